"""Matrix products in int8. No scale depends on the batch, so neither does any text's vector."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semsearch.encoding.backends.onnx.graph import Graph
from semsearch.encoding.backends.onnx.products import Float32, Product, Scaling
from semsearch.types import Vectors

_HEADROOM = 1.1  # beyond the range that calibration saw
_GELU_MINIMUM = 0.17  # in magnitude
_GELU_ZERO_POINT = 16  # of the 256 levels, this many are kept for GELU's negative values
_GATE_ZERO_POINT = 128  # a gate's output has either sign
_MIN_GELU_STEP = _GELU_MINIMUM / _GELU_ZERO_POINT
_MIN_GATE_STEP = 1e-12
_PER_TOKEN = ("activation", "gate")


@dataclass
class InputStatistics:
    """What calibration saw of a product's input: each channel's range and mean, and a sample of its tokens."""

    low: Vectors
    high: Vectors
    mean: Vectors
    sample: Vectors


class Int8(Float32):
    """The scheme that computes the products with statistics in int8, and any others in float32."""

    is_exact = False

    def __init__(self, products: Mapping[str, Product], statistics: Mapping[str, InputStatistics]) -> None:
        self._statistics = statistics
        self._scalings = {name: _channel_scaling(products[name], statistics[name]) for name in statistics}

    def scaling(self, name: str) -> Scaling | None:
        return self._scalings.get(name)

    def multiply(self, graph: Graph, value: str, product: Product) -> list[str]:
        if (statistics := self._statistics.get(product.name)) is None:
            return super().multiply(graph, value, product)
        step, zero = self._scalings[product.name]
        if product.source in _PER_TOKEN:
            quantized, token_steps, zero_point = _quantize_per_token(graph, value, product)
        else:
            quantized = graph("QuantizeLinear", value, 1.0, np.uint8(0))
        outputs = []
        for weight, bias in product.layers:
            rounded, scale = _round_weights(weight * step)
            # The bias takes up the zero points, and the average error of the rounded weights.
            bias = bias + weight @ statistics.mean - scale * (rounded @ (statistics.mean / step + zero))
            if product.source in _PER_TOKEN:
                output = graph("MatMulIntegerToFloat", quantized, rounded.T, 1.0, scale, zero_point)
                outputs.append(graph("Add", graph("Mul", output, token_steps), bias))
            else:
                outputs.append(graph("MatMulIntegerToFloat", quantized, rounded.T, 1.0, scale, "", "", bias))
        return outputs


def expected_error(product: Product, statistics: InputStatistics) -> float:
    """Return the squared error that int8 adds to a typical token's output, relative to that output."""
    weight = np.concatenate([layer.weight for layer in product.layers])
    sample, mean = statistics.sample, statistics.mean
    step = channel_step = _channel_scaling(product, statistics).step
    if product.source == "activation":
        step = np.maximum(sample.max(axis=1, keepdims=True) / (255 - _GELU_ZERO_POINT), _MIN_GELU_STEP)
    elif product.source == "gate":
        step = step * np.maximum(np.abs(sample / step).max(axis=1, keepdims=True) / 127, _MIN_GATE_STEP)
    rounded, scale = _round_weights(weight * channel_step)
    exact = (sample - mean) @ weight.T
    approximate = (np.rint(sample / step) * step - mean) / channel_step @ rounded.T * scale
    return float(np.mean(np.square(approximate - exact).sum(axis=1) / (np.square(exact).sum(axis=1) + 1e-12)))


def _quantize_per_token(graph: Graph, value: str, product: Product) -> tuple[str, str, np.uint8]:
    """Return the value in uint8, each token's step, and the zero point.

    After the activation, a few tokens have values far above the rest, so no static step suits them all.
    """
    peak = graph("ReduceMax", value, [-1])
    zero_point, min_step = _GELU_ZERO_POINT, _MIN_GELU_STEP
    if product.source == "gate":
        peak = graph("Max", peak, graph("Neg", graph("ReduceMin", value, [-1])))
        zero_point, min_step = _GATE_ZERO_POINT, _MIN_GATE_STEP
    column = graph("Max", graph("Mul", peak, 1 / (255 - zero_point)), min_step)
    steps = graph("Reshape", column, [-1])
    zero_points = graph("Expand", np.uint8(zero_point), graph("Shape", steps))
    return graph("QuantizeLinear", value, steps, zero_points, axis=0), column, np.uint8(zero_point)


def _channel_scaling(product: Product, statistics: InputStatistics) -> Scaling:
    """Return a step and a zero point for each channel of the input, which the weights absorb.

    Tight steps for wide channels would make the weights uneven, so the two share the unevenness
    (SmoothQuant, Xiao et al. 2023). No channel's range is narrower than what calibration saw.
    """
    zeros = np.zeros_like(statistics.mean)
    if product.source == "activation":  # no layer comes between the activation and the product to take a scaling
        return Scaling(zeros + 1, zeros)
    reach = (statistics.high - statistics.low) / 2 * _HEADROOM + 1e-6
    weight_size = np.sqrt(np.mean([np.square(layer.weight).mean(axis=0) for layer in product.layers], axis=0))
    shared = np.sqrt(reach / (weight_size + 1e-8))
    if product.source == "gate":  # the range is set for each token, so this only evens out the channels
        return Scaling(shared, zeros)
    step = (np.maximum(reach, shared * np.quantile(reach / shared, 0.9)) / 127.5).astype(np.float32)
    return Scaling(step, 127.5 - (statistics.high + statistics.low) / 2 / step)


def _round_weights(weight: NDArray[Any]) -> tuple[NDArray[np.int8], Vectors]:
    """Return the weights in int8, and one scale for each output.

    x86 CPUs without VNNI add two neighbouring products in 16 bits, and saturate. While neighbouring
    weights sum to at most 128, 255 times that sum fits. This costs half a bit, where 7-bit weights cost one.
    """
    even = np.pad(weight, [(0, 0), (0, weight.shape[1] % 2)])
    largest = np.maximum(np.abs(weight).max(axis=1), np.abs(even[:, 0::2] + even[:, 1::2]).max(axis=1))
    scale = (np.maximum(largest, 1e-20) / 127).astype(np.float32)
    return np.rint(weight / scale[:, None]).astype(np.int8), scale
