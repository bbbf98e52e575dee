"""Writes the BERT family's forward pass as an ONNX graph, straight from the weights."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TypeAlias

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from semsearch.encoding.architectures import ACTIVATIONS, ARCHITECTURES
from semsearch.encoding.description import Description
from semsearch.encoding.hub import weight_files
from semsearch.encoding.weights import read_weights
from semsearch.errors import ModelError
from semsearch.records import Vectors

_RUNTIME_DOMAIN = "com.microsoft"
_RUNTIME_OPERATORS = {"FastGelu", "MatMulIntegerToFloat", "MultiHeadAttention"}
_INLINE_BYTES = 1024
_ALIGNMENT = 64


class Graph:
    """Nodes in order. Large constants go to a file of their own, which the runtime maps into memory."""

    def __init__(self, weights_file: BinaryIO) -> None:
        self._weights_file = weights_file
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node and name its output. An input is an earlier output, "" for none, or a constant."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"{operator}_{len(self._nodes)}"
        domain = _RUNTIME_DOMAIN if operator in _RUNTIME_OPERATORS else ""
        self._nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def save(self, file: Path, outputs: Sequence[str]) -> None:
        graph = helper.make_graph(
            self._nodes,
            "encoder",
            [helper.make_tensor_value_info("ids", TensorProto.INT64, ["texts", "tokens"])],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            self._constants,
        )
        versions = [helper.make_opsetid("", 21), helper.make_opsetid(_RUNTIME_DOMAIN, 1)]
        file.write_bytes(helper.make_model(graph, ir_version=10, opset_imports=versions).SerializeToString())

    def _constant(self, value: Any) -> str:
        array, name = np.asarray(value), f"constant_{len(self._constants)}"
        if array.dtype == np.float64:
            array = array.astype(np.float32)
        if array.nbytes <= _INLINE_BYTES:
            tensor = numpy_helper.from_array(array, name)
        else:
            file = self._weights_file
            file.write(bytes(-file.tell() % _ALIGNMENT))
            place = {"location": Path(file.name).name, "offset": file.tell(), "length": array.nbytes}
            file.write(np.ascontiguousarray(array).data)
            tensor = TensorProto(
                name=name,
                dims=array.shape,
                data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
                data_location=TensorProto.EXTERNAL,
                external_data=[{"key": key, "value": str(entry)} for key, entry in place.items()],
            )
        self._constants.append(tensor)
        return name


class Linear(NamedTuple):
    weight: Vectors  # (outputs, inputs)
    bias: Vectors


class Product(NamedTuple):
    """Linear layers that share one input. They take nearly all the time, and are what int8 replaces."""

    name: str
    layers: Sequence[Linear]
    follows_activation: bool


Multiply: TypeAlias = Callable[[Graph, str, Product], list[str]]


def multiply_in_float32(graph: Graph, value: str, product: Product) -> list[str]:
    return [graph("Add", graph("MatMul", value, weight.T), bias) for weight, bias in product.layers]


class Transformer:
    """A model's weights, ready to be written as a graph from token ids to token states."""

    def __init__(self, description: Description) -> None:
        self._description = description
        self._config = description.config
        self._parts = ARCHITECTURES[self._config["model_type"]]
        self._weights = _plain_names(read_weights(weight_files(description.folder)))

    def write(
        self,
        folder: Path,
        multiply: Multiply = multiply_in_float32,
        *,
        exact: bool = True,
        also_output: Sequence[str] = (),
    ) -> None:
        """Write graph.onnx. `multiply` may add to `also_output` while it runs."""
        with (folder / "weights.bin").open("wb") as weights_file:
            graph = Graph(weights_file)
            length = graph("Shape", "ids", start=1)
            states, bias = self._embeddings(graph, length), self._attention_bias(graph, length)
            for number in range(self._config[self._parts.layers_key]):
                states = self._layer(graph, states, bias, self._parts.layer.format(number), multiply, exact)
            graph.save(folder / "graph.onnx", [states, *also_output])

    def _weight(self, name: str) -> Vectors:
        if name not in self._weights:
            raise ModelError(
                f'model "{self._description.location.name}" lacks the weight {name}; save or download it again'
            )
        return self._weights[name]

    def _linear(self, name: str) -> Linear:
        return Linear(self._weight(f"{name}.weight"), self._weight(f"{name}.bias"))

    def _norm(self, graph: Graph, value: str, name: str) -> str:
        epsilon = self._config.get("layer_norm_eps", 1e-12)
        return graph("LayerNormalization", value, *self._linear(name), epsilon=epsilon)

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
        return self._norm(graph, graph("Add", words, positions), "embeddings.LayerNorm")

    def _attention_bias(self, graph: Graph, length: str) -> str:
        if not self._parts.relative_bias:
            return ""
        square = graph("Concat", length, length, axis=0)
        buckets = graph("Slice", _distance_buckets(self._description.max_length), [0, 0], square)
        return graph("Gather", self._weight(self._parts.relative_bias).T[None], buckets, axis=2)

    def _layer(self, graph: Graph, states: str, bias: str, prefix: str, multiply: Multiply, exact: bool) -> str:
        parts = self._parts

        def linear(value: str, *names: str) -> list[str]:
            layers = [self._linear(prefix + name) for name in names]
            return multiply(graph, value, Product(prefix + names[0], layers, names[0] == parts.contract))

        query, key, value = linear(states, *parts.query_key_value)
        heads = self._config[parts.heads_key]
        attended = graph("MultiHeadAttention", query, key, value, "", "", bias, num_heads=heads)
        # A plain Add and LayerNormalization beat the runtime's fused operator several times over.
        states = graph("Add", *linear(attended, parts.attention_output), states)
        states = self._norm(graph, states, prefix + parts.attention_norm)
        activation, attributes = ACTIVATIONS[self._config.get(parts.activation_key, "gelu")]
        if activation == "Gelu" and not exact:  # its error is far below int8's rounding
            activation, attributes = "FastGelu", {}
        expanded = graph(activation, *linear(states, parts.expand), **attributes)
        states = graph("Add", *linear(expanded, parts.contract), states)
        return self._norm(graph, states, prefix + parts.output_norm)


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
