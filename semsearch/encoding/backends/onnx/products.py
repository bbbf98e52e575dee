"""The matrix products with weights, which take most of a model's time, and how a graph computes them."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from semsearch.encoding.backends.onnx.graph import Graph
from semsearch.encoding.backends.onnx.network import Linear
from semsearch.types import Vectors


class Product(NamedTuple):
    """Linear layers that share one input."""

    name: str
    layers: Sequence[Linear]
    source: Literal["norm", "attention", "activation", "gate"]  # what computes that input


class Scaling(NamedTuple):
    """An affine map for each channel, `value / step + zero`, that prepares a product's input for int8."""

    step: Vectors
    zero: Vectors


def scale_output(layer: Linear, scaling: Scaling | None) -> Linear:
    """Return the layer with the scaling folded into it, where it costs no pass over the data."""
    if scaling is None:
        return layer
    return Linear((layer.weight.T / scaling.step).T, layer.bias / scaling.step + scaling.zero)


class Float32:
    """The scheme that computes every product in float32. Other schemes derive from it."""

    is_exact = True
    extra_outputs: Sequence[str] = ()

    def scaling(self, name: str) -> Scaling | None:
        """Return the scaling that the named product expects its input to have, if any."""
        return None

    def multiply(self, graph: Graph, value: str, product: Product) -> list[str]:
        """Add the product to the graph, and return the output of each of its layers."""
        return [graph("Gemm", value, weight, bias, transB=1) for weight, bias in product.layers]
