"""From a transformer's token states to one vector a text: pooling, then any Dense layers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semsearch.encoding.model.weights import read_weights
from semsearch.errors import ModelError
from semsearch.types import Vectors

# What each token of a text counts for, from the tokens' numbers, which start at 1. "max" is no such sum.
_WEIGHTS: dict[str, Callable[[NDArray[Any]], NDArray[Any]]] = {
    "mean": lambda numbers: np.full(len(numbers), 1 / len(numbers)),
    "cls": lambda numbers: numbers == numbers[0],
    "mean_sqrt_len_tokens": lambda numbers: np.full(len(numbers), len(numbers) ** -0.5),
    "weightedmean": lambda numbers: numbers / numbers.sum(),
    "lasttoken": lambda numbers: numbers == numbers[-1],
}
POOLING = (*_WEIGHTS, "max")
_ACTIVATIONS: dict[str, Callable[[Vectors], Vectors]] = {
    "Identity": lambda values: values,
    "Tanh": np.tanh,
    "ReLU": lambda values: np.maximum(values, 0),
    "Sigmoid": lambda values: (1 + np.tanh(values / 2)) / 2,
}


@lru_cache(maxsize=4096)
def token_weights(mode: str, length: int, skip: int) -> Vectors:
    """The first `skip` tokens are a prompt to leave out. For "max", the others get any weight but 0."""
    weights = np.zeros(length, np.float32)
    weights[skip:] = _WEIGHTS.get(mode, np.ones_like)(np.arange(skip + 1, length + 1))
    return weights


@dataclass(frozen=True)
class Dense:
    file: Path
    width: int
    activation: str

    def __post_init__(self) -> None:
        if self.activation not in _ACTIVATIONS:
            raise ModelError(f"unknown Dense activation {self.activation!r}; semsearch has {', '.join(_ACTIVATIONS)}")

    @cached_property
    def _weights(self) -> dict[str, Vectors]:
        return read_weights([self.file])

    def __call__(self, vectors: Vectors) -> Vectors:
        # One product for each text, so that its sums do not depend on its batch.
        product = (vectors[:, None] @ self._weights["linear.weight"].T)[:, 0]
        return _ACTIVATIONS[self.activation](product + self._weights.get("linear.bias", 0))


@dataclass(frozen=True)
class Head:
    pooling: tuple[str, ...]
    dense: tuple[Dense, ...]
    normalizes: bool

    def dimension(self, width: int) -> int:
        return self.dense[-1].width if self.dense else width * len(self.pooling)

    def __call__(self, states: Vectors, skip: int = 0) -> Vectors:
        """States are (texts, tokens, width), with no padding."""
        return self.after_pooling([_pooled(states, mode, skip) for mode in self.pooling])

    def after_pooling(self, pooled: list[Vectors]) -> Vectors:
        vectors = np.concatenate(pooled, axis=1)
        for layer in self.dense:
            vectors = layer(vectors)
        return vectors


def _pooled(states: Vectors, mode: str, skip: int) -> Vectors:
    if mode == "max":
        return np.asarray(states[:, skip:].max(axis=1))
    # Not a matrix product, which would wake BLAS's threads to compete with the encoder's.
    return np.asarray(np.einsum("t,btw->bw", token_weights(mode, states.shape[1], skip), states))
