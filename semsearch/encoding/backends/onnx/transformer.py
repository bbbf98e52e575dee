"""Writes a network's forward pass as an ONNX graph."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from onnx import TensorProto

from semsearch.encoding.backends.onnx.attention import Attention
from semsearch.encoding.backends.onnx.graph import Graph
from semsearch.encoding.backends.onnx.network import Block, Classifier, Layer, Linear, Network
from semsearch.encoding.backends.onnx.products import Float32, Product, scale_output
from semsearch.encoding.model.config import ModelConfig

# The name of each activation in config.json, and its operator with its attributes.
_ACTIVATIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "gelu": ("Gelu", {}),
    "gelu_new": ("Gelu", {"approximate": "tanh"}),
    "gelu_pytorch_tanh": ("Gelu", {"approximate": "tanh"}),
    "relu": ("Relu", {}),
    "silu": ("QuickGelu", {"alpha": 1.0}),
    "tanh": ("Tanh", {}),
}


def write_graph(file: Path, config: ModelConfig, network: Network, scheme: Float32) -> None:
    """Write the graph from token ids to token states, or to a cross-encoder's logits.

    The states are (texts, tokens, width). For a model that pools the first token, they hold only that token.
    """
    with file.with_suffix(".bin").open("wb") as weights_file:
        graph = Graph(weights_file)
        graph.save(file, [_Writer(graph, config, network).forward(scheme), *scheme.extra_outputs])


def _kept_tokens(layers: Sequence[Layer], pools_first: bool) -> list[int | None]:
    """Return, for each layer, how many leading tokens of its output are ever read. None stands for all.

    If pooling reads the first token, each windowed layer at the end reads one window further than the next.
    """
    counts, count = [], 1 if pools_first else None
    for layer in reversed(layers):
        counts.append(count)
        count = None if count is None or layer.window is None else count + layer.window
    return counts[::-1]


def _passes_token_types(config: ModelConfig) -> bool:
    """Return whether transformers would tell the model which text of a pair each token belongs to."""
    settings = config.tokenizer_config
    if "model_input_names" in settings:
        return "token_type_ids" in settings["model_input_names"]
    return settings.get("tokenizer_class") not in ("PreTrainedTokenizerFast", "TokenizersBackend")


class _Writer:
    """Adds a network's nodes to a graph. States have one row a token: only attention knows where a text ends."""

    def __init__(self, graph: Graph, config: ModelConfig, network: Network) -> None:
        self._graph, self._config, self._network = graph, config, network
        self._attention = Attention(graph, network, max([config.max_length, *config.other_lengths.values()]))

    def forward(self, scheme: Float32) -> str:
        network, config = self._network, self._config
        if network.classifier:
            pools_first = not network.classifier.pools_mean
        else:
            pools_first = config.head.pooling == ("cls",) and config.pools_prompt
        states = self._attention.by_token(self._embed())
        kept_tokens = _kept_tokens(network.layers, pools_first)
        for number, (layer, kept) in enumerate(zip(network.layers, kept_tokens, strict=True)):
            # With one token a text left, float32 costs little, and spares the pooled vector the last rounding.
            late_scheme = Float32() if kept == 1 else scheme
            states = self._attend(states, layer, f"{number}.attention", scheme, late_scheme, kept)
            states = self._feed_forward(states, layer.feed_forward, f"{number}.feed_forward", late_scheme)
        states = self._attention.by_text(self._norm(states, network.final_norm))
        return self._classify(states, network.classifier) if network.classifier else states

    def _embed(self) -> str:
        graph, tables, ids = self._graph, self._network.embeddings, "ids"
        if self._config.reads_pairs:  # the ids of a pair's second text come raised by the vocabulary's size
            ids = graph("Mod", "ids", len(tables.words))
        states, positions, types = graph("Gather", tables.words, ids), tables.positions, tables.token_types
        if positions is None:
            return states
        if types is not None:
            positions = positions + types[0]
            if self._config.reads_pairs and len(types) > 1 and _passes_token_types(self._config):
                states = graph("Add", states, graph("Gather", types - types[0], graph("Div", "ids", len(tables.words))))
        if tables.padding_id is None:
            return graph("Add", states, graph("Slice", positions, [0], graph("Shape", ids, start=1)))
        counted = graph("Cast", graph("Not", graph("Equal", ids, tables.padding_id)), to=TensorProto.INT64)
        numbers = graph("Add", graph("Mul", graph("CumSum", counted, 1), counted), tables.padding_id)
        return graph("Add", states, graph("Gather", positions, numbers))

    def _attend(
        self, states: str, layer: Layer, name: str, scheme: Float32, output_scheme: Float32, kept: int | None
    ) -> str:
        graph, attention = self._graph, self._attention
        query, key, value = layer.attention.projections
        # Attention averages the values, so a scaling that is folded into them passes through it.
        value = scale_output(value, output_scheme.scaling(f"{name}.output"))
        projections, residual, output = self._open_block(states, layer.attention, [query, key, value], name, scheme)
        if kept is not None:
            residual = attention.by_token(attention.leading(attention.by_text(residual), kept))
        product = Product(f"{name}.output", [output], "attention")
        return graph("Add", *output_scheme.multiply(graph, attention(layer, projections, kept), product), residual)

    def _feed_forward(self, states: str, block: Block, name: str, scheme: Float32) -> str:
        graph = self._graph
        expand, *gates = block.projections
        layers = [expand, *(scale_output(gate, scheme.scaling(f"{name}.output")) for gate in gates)]
        [hidden, *gate], residual, output = self._open_block(states, block, layers, name, scheme)
        activation = self._network.activation
        if activation == "gelu" and not scheme.is_exact:  # quicker, with an error far below int8's rounding
            activation = "gelu_new"
        hidden = self._activate(hidden, activation)
        if gate:
            hidden = graph("Mul", hidden, *gate)
        product = Product(f"{name}.output", [output], "gate" if gate else "activation")
        # A plain Add is many times quicker than the runtime's operator that fuses it with the norm.
        return graph("Add", *scheme.multiply(graph, hidden, product), residual)

    def _open_block(
        self, states: str, block: Block, layers: Sequence[Linear], name: str, scheme: Float32
    ) -> tuple[list[str], str, Linear]:
        """Normalize and project a block's input. Return the projections, the residual, and the block's output layer."""
        graph, scaling = self._graph, scheme.scaling(f"{name}.input")
        normalized = self._norm(states, scale_output(block.norm, scaling))
        projections = scheme.multiply(graph, normalized, Product(f"{name}.input", layers, "norm"))
        if not block.normalizes_residual:
            return projections, states, block.output
        if scaling is None:
            return projections, normalized, block.output
        # The residual must shed the scaling: its step here, and its zero point in the output layer's bias.
        output = Linear(block.output.weight, block.output.bias - scaling.zero * scaling.step)
        return projections, graph("Mul", normalized, scaling.step), output

    def _classify(self, states: str, head: Classifier) -> str:
        graph = self._graph
        pooled = graph("ReduceMean", states, [1], keepdims=0) if head.pools_mean else graph("Flatten", states)
        hidden = self._activate(graph("Gemm", pooled, *head.dense, transB=1), head.activation)
        return graph("Gemm", self._norm(hidden, head.norm) if head.norm else hidden, *head.output, transB=1)

    def _norm(self, value: str, norm: Linear) -> str:
        return self._graph("LayerNormalization", value, *norm, epsilon=self._network.epsilon)

    def _activate(self, value: str, activation: str) -> str:
        operator, attributes = _ACTIVATIONS[activation]
        return self._graph(operator, value, **attributes)
