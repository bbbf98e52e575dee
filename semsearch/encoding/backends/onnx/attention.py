"""Writes self-attention: over a whole text or a sliding window, with rotary positions or a relative bias."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semsearch.encoding.backends.onnx.graph import Graph
from semsearch.encoding.backends.onnx.network import Layer, Network

_QUERIES_PER_BLOCK = 64
_SHORT_MODEL_TOKENS = 1024  # up to here, a whole matrix of scores is small, and quicker than flash attention


class _Blocks(NamedTuple):
    """A text cut into blocks of queries, each with the stretch of keys that its windows reach."""

    queries: str  # token numbers, (blocks, queries)
    keys: str  # token numbers, (blocks, keys)
    mask: str  # (texts * blocks, 1, queries, keys)


class Attention:
    """Adds the attention of each layer to one graph. What layers have in common is computed once."""

    def __init__(self, graph: Graph, network: Network, max_length: int) -> None:
        self._graph, self._heads, self._max_length = graph, network.heads, max_length
        self._width = network.embeddings.words.shape[1]
        self._texts, self._length = graph("Shape", "ids", end=1), graph("Shape", "ids", start=1)
        self._text_shape = graph("Concat", self._texts, [-1, self._width], axis=0)
        self._blocks: dict[int, _Blocks] = {}
        self._relative_bias = ""
        if network.relative_bias is not None:
            square = graph("Concat", self._length, self._length, axis=0)
            buckets = graph("Slice", _distance_buckets(max_length), [0, 0], square)
            self._relative_bias = graph("Gather", network.relative_bias.T[None], buckets, axis=2)

    def __call__(self, layer: Layer, projections: Sequence[str], kept: int | None) -> str:
        """Return the attention's output, with one row a token, for the first `kept` tokens of each text or for all."""
        query, key, value = map(self.by_text, projections)
        if layer.rope_theta:
            query, key = self._rotate([query, key], layer.rope_theta)
        if layer.window is not None and kept is None:
            return self.by_token(self._attend_in_blocks(query, key, value, layer.window))
        query, bias = self.leading(query, kept), ""
        if layer.window is not None:
            bias = self._window_mask(self._token_numbers(query), self._token_numbers(key), layer.window)
        elif self._relative_bias:
            bias = self.leading(self._relative_bias, kept, axis=2)
        return self.by_token(self._attend(query, key, value, bias))

    def by_text(self, rows: str) -> str:
        """Reshape (tokens, width) to (texts, tokens, width)."""
        return self._graph("Reshape", rows, self._text_shape)

    def by_token(self, states: str) -> str:
        """Reshape (texts, tokens, width) to (tokens, width)."""
        return self._graph("Reshape", states, [-1, self._width])

    def leading(self, value: str, count: int | None, axis: int = 1) -> str:
        """Keep the first `count` tokens of each text. None keeps all."""
        return value if count is None else self._graph("Slice", value, [0], [count], [axis])

    def _attend(self, query: str, key: str, value: str, bias: str) -> str:
        if not bias and self._max_length > _SHORT_MODEL_TOKENS:
            # This operator is flash attention, whose memory grows with the length and not with its square.
            return self._graph("MultiHeadAttention", query, key, value, num_heads=self._heads)
        return self._graph("Attention", query, key, value, bias, q_num_heads=self._heads, kv_num_heads=self._heads)

    def _attend_in_blocks(self, query: str, key: str, value: str, window: int) -> str:
        """Compute sliding-window attention in time and memory that are linear in the length."""
        graph = self._graph
        if window not in self._blocks:
            self._blocks[window] = self._cut_blocks(window)
        blocks = self._blocks[window]

        def gather(states: str, numbers: str) -> str:
            shape = graph("Concat", [-1], graph("Shape", numbers, start=1), [self._width], axis=0)
            return graph("Reshape", graph("Gather", states, numbers, axis=1), shape)

        inputs = gather(query, blocks.queries), gather(key, blocks.keys), gather(value, blocks.keys)
        return graph("Slice", self.by_text(self._attend(*inputs, blocks.mask)), [0], self._length, [1])

    def _cut_blocks(self, window: int) -> _Blocks:
        graph, length = self._graph, self._graph("Squeeze", self._length)
        last = graph("Sub", length, 1)
        count = graph("Add", graph("Div", last, _QUERIES_PER_BLOCK), 1)
        size = graph("Add", graph("Div", last, count), 1)
        reach = graph("Min", graph("Add", size, 2 * window), length)
        starts = graph("Unsqueeze", graph("Range", 0, length, size), [1])
        queries = graph("Min", graph("Add", starts, graph("Range", 0, size, 1)), last)  # the last block is padded
        first_keys = graph("Clip", graph("Sub", starts, window), 0, graph("Sub", length, reach))
        keys = graph("Add", first_keys, graph("Range", 0, reach, 1))
        repeats = graph("Concat", self._texts, [1, 1, 1], axis=0)
        return _Blocks(queries, keys, graph("Tile", self._window_mask(queries, keys, window), repeats))

    def _window_mask(self, queries: str, keys: str, window: int) -> str:
        graph = self._graph
        offsets = graph("Sub", graph("Unsqueeze", queries, [1, 3]), graph("Unsqueeze", keys, [1, 2]))
        return graph("Where", graph("Greater", graph("Abs", offsets), window), -np.inf, 0.0)

    def _token_numbers(self, states: str) -> str:
        """Return 0, 1, 2... for the tokens of a text, as (1, tokens)."""
        graph = self._graph
        return graph("Unsqueeze", graph("Range", 0, graph("Gather", graph("Shape", states), 1), 1), [0])

    def _rotate(self, values: Sequence[str], theta: float) -> list[str]:
        graph, head_width = self._graph, self._width // self._heads
        # The angles are rounded to float32 as in transformers, which matters at late positions.
        frequencies = 1 / np.float32(theta) ** (np.arange(0, head_width, 2, dtype=np.float32) / head_width)
        angles = np.arange(self._max_length, dtype=np.float32)[:, None] * frequencies
        tables = graph.constant(np.cos(angles)), graph.constant(np.sin(angles))
        positions = graph("Expand", self._token_numbers(values[0]), graph("Shape", values[0], end=2))
        return [graph("RotaryEmbedding", value, *tables, positions, num_heads=self._heads) for value in values]


def _distance_buckets(length: int) -> NDArray[np.int32]:
    """Return MPNet's bucket for each pair of tokens. Each way has 8 exact distances, then 8 that widen up to 128."""
    offsets = np.arange(length)[None, :] - np.arange(length)[:, None]
    widening = np.ceil(8 * 2 ** (np.arange(1, 8) / 2))
    buckets = np.searchsorted([*range(1, 9), *widening], np.abs(offsets), side="right")
    return np.asarray(buckets + 16 * (offsets > 0), np.int32)
