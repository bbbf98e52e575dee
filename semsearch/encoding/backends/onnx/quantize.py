"""Matrix products in int8. No scale depends on the batch, so neither does any text's vector."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semsearch.encoding.backends.onnx.graph import Graph
from semsearch.encoding.backends.onnx.transformer import Float32, Levels, Product
from semsearch.types import Vectors

_HEADROOM = 1.1  # beyond the range that calibration saw
_GELU_MINIMUM = 0.17  # in magnitude
_ACTIVATION_ZERO = 16  # of the 256 levels, this many are kept for GELU's negative values
_LEAST_STEP = _GELU_MINIMUM / _ACTIVATION_ZERO


@dataclass
class Observed:
    """What calibration saw of a product's input, channel by channel, with a sample of its tokens."""

    low: Vectors
    high: Vectors
    mean: Vectors
    sample: Vectors


class Int8(Float32):
    """The observed products in int8, and any others in float32."""

    is_exact = False

    def __init__(self, products: Mapping[str, Product], seen: Mapping[str, Observed]) -> None:
        self._seen = seen
        static = (name for name in seen if not products[name].follows_activation)
        self._levels = {name: _channel_levels(products[name], seen[name]) for name in static}

    def levels(self, name: str) -> Levels | None:
        return self._levels.get(name)

    def multiply(self, graph: Graph, value: str, product: Product) -> list[str]:
        if (seen := self._seen.get(product.name)) is None:
            return super().multiply(graph, value, product)
        if product.follows_activation:
            return [_with_token_scales(graph, value, product, seen)]
        step, zero = self._levels[product.name]
        whole, outputs = graph("QuantizeLinear", value, 1.0, np.uint8(0)), []
        for weight, bias in product.layers:
            rounded, scale = _round_weights(weight * step)
            # The bias takes up the zero points, and the average error of the rounded weights.
            bias = bias + weight @ seen.mean - scale * (rounded @ (seen.mean / step + zero))
            outputs.append(graph("MatMulIntegerToFloat", whole, rounded.T, 1.0, scale, "", "", bias))
        return outputs


def expected_error(product: Product, seen: Observed) -> float:
    """The squared error that int8 adds to a typical token's output, relative to that output."""
    weight = np.concatenate([layer.weight for layer in product.layers])
    if product.follows_activation:
        step = np.maximum(seen.sample.max(axis=1, keepdims=True) / (255 - _ACTIVATION_ZERO), _LEAST_STEP)
        channel_step = np.ones_like(seen.mean)
    else:
        step = channel_step = _channel_levels(product, seen).step
    rounded, scale = _round_weights(weight * channel_step)
    exact = (seen.sample - seen.mean) @ weight.T
    rough = (np.rint(seen.sample / step) * step - seen.mean) / channel_step @ rounded.T * scale
    return float(np.mean(np.square(rough - exact).sum(axis=1) / (np.square(exact).sum(axis=1) + 1e-12)))


def _with_token_scales(graph: Graph, value: str, product: Product, seen: Observed) -> str:
    """After the activation, a few tokens have values far above the rest, so each gets its own scale."""
    [(weight, bias)] = product.layers
    rounded, scale = _round_weights(weight)
    zero = np.uint8(_ACTIVATION_ZERO)
    step = graph("Max", graph("Mul", graph("ReduceMax", value, [-1]), 1 / (255 - _ACTIVATION_ZERO)), _LEAST_STEP)
    steps = graph("Reshape", step, [-1])
    levels = graph("QuantizeLinear", value, steps, graph("Expand", zero, graph("Shape", steps)), axis=0)
    output = graph("Mul", graph("MatMulIntegerToFloat", levels, rounded.T, 1.0, scale, zero), step)
    return graph("Add", output, bias + weight @ seen.mean - scale * (rounded @ seen.mean))


def _channel_levels(product: Product, seen: Observed) -> Levels:
    """A step and a zero point for each channel, which the weights absorb.

    Tight steps for wide channels would make the weights uneven, so the two share the unevenness
    (SmoothQuant, Xiao et al. 2023). No channel's range is narrower than what was seen.
    """
    reach = (seen.high - seen.low) / 2 * _HEADROOM + 1e-6
    weight_size = np.sqrt(np.mean([np.square(layer.weight).mean(axis=0) for layer in product.layers], axis=0))
    shared = np.sqrt(reach / (weight_size + 1e-8))
    step = (np.maximum(reach, shared * np.quantile(reach / shared, 0.9)) / 127.5).astype(np.float32)
    return Levels(step, 127.5 - (seen.high + seen.low) / 2 / step)


def _round_weights(weight: NDArray[Any]) -> tuple[NDArray[np.int8], Vectors]:
    """Round with one scale for each output.

    x86 CPUs without VNNI add two neighbouring products in 16 bits, and saturate. While neighbouring
    weights sum to at most 128, 255 times that sum fits. This costs half a bit, where 7-bit weights cost one.
    """
    even = np.pad(weight, [(0, 0), (0, weight.shape[1] % 2)])
    largest = np.maximum(np.abs(weight).max(axis=1), np.abs(even[:, 0::2] + even[:, 1::2]).max(axis=1))
    scale = (np.maximum(largest, 1e-20) / 127).astype(np.float32)
    return np.rint(weight / scale[:, None]).astype(np.int8), scale
