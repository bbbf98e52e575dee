"""Writes the BERT family's forward pass as an ONNX graph, straight from the weights."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from semsearch.encoding.backends.onnx.graph import Graph
from semsearch.encoding.model.architectures import ACTIVATIONS, ARCHITECTURES
from semsearch.encoding.model.config import ModelConfig
from semsearch.encoding.model.hub import weight_files
from semsearch.encoding.model.weights import read_weights
from semsearch.errors import ModelError
from semsearch.types import Vectors


class Levels(NamedTuple):
    """A value counted in int8's steps, channel by channel: `value / step + zero`."""

    step: Vectors
    zero: Vectors


class Linear(NamedTuple):
    weight: Vectors  # (outputs, inputs), or a norm's scale for each output
    bias: Vectors

    def giving(self, levels: Levels | None) -> "Linear":
        """The layer whose output is in these levels, which then cost no pass of their own."""
        if levels is None:
            return self
        return Linear((self.weight.T / levels.step).T, self.bias / levels.step + levels.zero)


class Product(NamedTuple):
    """Linear layers that share one input. They take most of the time, and are what int8 replaces."""

    name: str
    layers: Sequence[Linear]
    follows_activation: bool


class Float32:
    """How a graph multiplies. Other schemes differ from this one."""

    is_exact = True
    also_output: Sequence[str] = ()

    def levels(self, name: str) -> Levels | None:
        """Those in which this product takes its input, if any."""
        return None

    def multiply(self, graph: Graph, value: str, product: Product) -> list[str]:
        return [graph("Gemm", value, weight, bias, transB=1) for weight, bias in product.layers]


class Transformer:
    """A model's weights, ready to be written as a graph from token ids to token states."""

    def __init__(self, description: ModelConfig) -> None:
        self._description = description
        self._config = description.config
        self._parts = ARCHITECTURES[self._config["model_type"]]
        self._weights = _plain_names(read_weights(weight_files(description.folder)))

    def write(self, file: Path, scheme: Float32) -> None:
        with file.with_suffix(".bin").open("wb") as weights_file:
            graph = Graph(weights_file)
            length = graph("Shape", "ids", start=1)
            states, bias = self._embeddings(graph, length), self._attention_bias(graph, length)
            # Only attention needs to know where a text ends. All else takes one row for each token.
            by_text, states = graph("Shape", states), graph("Flatten", states, axis=2)
            norm = "embeddings.LayerNorm"
            for prefix in map(self._parts.layer.format, range(self._config[self._parts.layers_key])):
                states = self._attention(graph, scheme, states, norm, prefix, (by_text, bias))
                states = self._feed_forward(graph, scheme, states, prefix + self._parts.attention_norm, prefix)
                norm = prefix + self._parts.output_norm
            states = graph("Reshape", self._norm(graph, states, norm, None), by_text)
            graph.save(file, [states, *scheme.also_output])

    def _weight(self, name: str) -> Vectors:
        if name not in self._weights:
            raise ModelError(
                f'model "{self._description.location.name}" lacks the weight {name}; save or download it again'
            )
        return self._weights[name]

    def _linear(self, name: str) -> Linear:
        return Linear(self._weight(f"{name}.weight"), self._weight(f"{name}.bias"))

    def _norm(self, graph: Graph, value: str, name: str, levels: Levels | None) -> str:
        epsilon = self._config.get("layer_norm_eps", 1e-12)
        return graph("LayerNormalization", value, *self._linear(name).giving(levels), epsilon=epsilon)

    def _embeddings(self, graph: Graph, length: str) -> str:
        table = self._weight("embeddings.position_embeddings.weight")
        if (token_types := self._weights.get("embeddings.token_type_embeddings.weight")) is not None:
            table = table + token_types[0]
        if self._parts.counts_from_padding:
            padding = self._parts.first_position(self._config) - 1
            counted = graph("Cast", graph("Not", graph("Equal", "ids", padding)), to=TensorProto.INT64)
            numbers = graph("Add", graph("Mul", graph("CumSum", counted, 1), counted), padding)
            positions = graph("Gather", table, numbers)
        else:
            positions = graph("Slice", table, [0], length)
        vocabulary = self._weight("embeddings.word_embeddings.weight")
        if self._description.reads_pairs and token_types is not None:
            second = graph("Gather", token_types - token_types[0], graph("Div", "ids", len(vocabulary)))
            words = graph("Add", graph("Gather", vocabulary, graph("Mod", "ids", len(vocabulary))), second)
        else:
            words = graph("Gather", vocabulary, "ids")
        return graph("Add", words, positions)

    def _attention_bias(self, graph: Graph, length: str) -> str:
        if not self._parts.relative_bias:
            return ""
        square = graph("Concat", length, length, axis=0)
        buckets = graph("Slice", _distance_buckets(self._description.max_length), [0, 0], square)
        return graph("Gather", self._weight(self._parts.relative_bias).T[None], buckets, axis=2)

    def _attention(
        self, graph: Graph, scheme: Float32, states: str, norm: str, prefix: str, shared: Sequence[str]
    ) -> str:
        names, last = [prefix + name for name in self._parts.query_key_value], prefix + self._parts.attention_output
        states = self._norm(graph, states, norm, levels := scheme.levels(names[0]))
        query, key, value = map(self._linear, names)
        # Attention takes averages of the values, so it keeps their levels.
        product = Product(names[0], [query, key, value.giving(scheme.levels(last))], follows_activation=False)
        heads = self._config[self._parts.heads_key]
        by_text, bias = shared
        inputs = [graph("Reshape", rows, by_text) for rows in scheme.multiply(graph, states, product)]
        attended = graph("Attention", *inputs, bias, q_num_heads=heads, kv_num_heads=heads)
        attended = graph("Reshape", attended, [-1, self._description.width])
        return self._added(graph, scheme, attended, last, states, levels, follows_activation=False)

    def _feed_forward(self, graph: Graph, scheme: Float32, states: str, norm: str, prefix: str) -> str:
        name, last = prefix + self._parts.expand, prefix + self._parts.contract
        states = self._norm(graph, states, norm, levels := scheme.levels(name))
        [expanded] = scheme.multiply(graph, states, Product(name, [self._linear(name)], follows_activation=False))
        activation, attributes = ACTIVATIONS[self._config.get(self._parts.activation_key, "gelu")]
        if activation == "Gelu" and not scheme.is_exact:  # its error is far below int8's rounding
            attributes = {"approximate": "tanh"}
        expanded = graph(activation, expanded, **attributes)
        return self._added(graph, scheme, expanded, last, states, levels, follows_activation=True)

    def _added(
        self, graph: Graph, scheme: Float32, value: str, name: str, residual: str, levels: Levels | None, **kind: bool
    ) -> str:
        """A block's last product plus its input. A plain Add beats the runtime's fusion with the norm many times."""
        weight, bias = self._linear(name)
        if levels:
            residual, bias = graph("Mul", residual, levels.step), bias - levels.zero * levels.step
        return graph("Add", *scheme.multiply(graph, value, Product(name, [Linear(weight, bias)], **kind)), residual)


def _plain_names(weights: Mapping[str, Vectors]) -> dict[str, Vectors]:
    """Checkpoints saved with a task head prefix their names, and old ones say gamma and beta."""
    prefix = re.compile(r"^(bert|distilbert|roberta|mpnet)\.")
    return {
        prefix.sub("", name).replace(".gamma", ".weight").replace(".beta", ".bias"): weight
        for name, weight in weights.items()
    }


def _distance_buckets(length: int) -> NDArray[np.int32]:
    """MPNet's 32 buckets, 16 each way: 8 exact distances, then 8 that widen until a distance of 128."""
    offsets = np.arange(length)[None, :] - np.arange(length)[:, None]
    widening = np.ceil(8 * 2 ** (np.arange(1, 8) / 2))
    buckets = np.searchsorted([*range(1, 9), *widening], np.abs(offsets), side="right")
    return np.asarray(buckets + 16 * (offsets > 0), np.int32)
