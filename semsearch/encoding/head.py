"""From a transformer's token states to one vector a text: pooling, then any Dense layers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from semsearch.encoding.weights import read_weights
from semsearch.errors import ModelError
from semsearch.records import Vectors

# States are (texts, tokens, width), with no padding; the first `skip` tokens are a prompt to leave out.
POOLING: dict[str, Callable[[Vectors, int], Vectors]] = {
    "mean": lambda states, skip: states[:, skip:].mean(axis=1),
    "cls": lambda states, skip: states[:, skip],
    "max": lambda states, skip: states[:, skip:].max(axis=1),
    "mean_sqrt_len_tokens": lambda states, skip: states[:, skip:].sum(axis=1) / (states.shape[1] - skip) ** 0.5,
    "weightedmean": lambda states, skip: np.average(
        states[:, skip:], axis=1, weights=np.arange(skip + 1, states.shape[1] + 1, dtype=np.float32)
    ),
    "lasttoken": lambda states, skip: states[:, -1],
}
_ACTIVATIONS: dict[str, Callable[[Vectors], Vectors]] = {
    "Identity": lambda values: values,
    "Tanh": np.tanh,
    "ReLU": lambda values: np.maximum(values, 0),
    "Sigmoid": lambda values: (1 + np.tanh(values / 2)) / 2,
}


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
        vectors = np.concatenate([POOLING[mode](states, skip) for mode in self.pooling], axis=1)
        for layer in self.dense:
            vectors = layer(vectors)
        return vectors
