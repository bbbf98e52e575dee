"""From a transformer's token states to one vector for each text, in NumPy and in torch."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from semsearch._utils.vectors import normalize
from semsearch.encoding.model.files import read_json, weight_files
from semsearch.encoding.model.weights import read_weights
from semsearch.errors import ModelError
from semsearch.types import Vectors

if TYPE_CHECKING:
    from torch import Tensor

# Each mode is a weighted sum of the tokens' states. These give the weights from the positions, which start at 1.
_WEIGHTS: dict[str, Callable[[NDArray[Any]], NDArray[Any]]] = {
    "mean": lambda positions: np.full(len(positions), 1 / len(positions)),
    "cls": lambda positions: positions == positions[0],
    "mean_sqrt_len_tokens": lambda positions: np.full(len(positions), len(positions) ** -0.5),
    "weightedmean": lambda positions: positions / positions.sum(),
    "lasttoken": lambda positions: positions == positions[-1],
    "max": np.ones_like,  # not a sum: its weights only mark the tokens that count
}
# Folders written before sentence-transformers 5.4 have one flag for each mode.
POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
_ACTIVATIONS: dict[str, Callable[[Vectors], Vectors]] = {
    "Identity": lambda values: values,
    "Tanh": np.tanh,
    "ReLU": lambda values: np.maximum(values, 0),
    "Sigmoid": lambda values: (1 + np.tanh(values / 2)) / 2,
}


def pooling_modes(config: Mapping[str, Any]) -> tuple[str, ...]:
    """Return the modes that a Pooling module's config.json names. Their results are concatenated."""
    stated = config.get("pooling_mode") or [mode for flag, mode in POOLING_FLAGS.items() if config.get(flag)]
    modes = (stated,) if isinstance(stated, str) else tuple(stated) or ("mean",)
    if unknown := set(modes) - set(_WEIGHTS):
        raise ModelError(f"unknown pooling mode {min(unknown)!r}; semsearch has {', '.join(_WEIGHTS)}")
    return modes


def pool_array(states: Vectors, mode: str, skip: int) -> Vectors:
    """Pool states of shape (texts, tokens, width) with no padding, leaving out the first `skip` tokens."""
    if mode == "max":
        return np.asarray(states[:, skip:].max(axis=1))
    # A matrix product would wake BLAS's threads to compete with the encoder's.
    return np.asarray(np.einsum("t,btw->bw", _token_weights(mode, states.shape[1], skip), states))


def pool_tensor(
    states: Tensor, mode: str, starts: Sequence[int], lengths: Sequence[int], skips: Sequence[int]
) -> Tensor:
    """Pool torch states of shape (tokens, width), padded or packed, on their device and with gradients.

    Each text has its `length` tokens from row `start` on, of which the first `skip` are left out.
    """
    positions = np.arange(max(lengths))
    is_token = positions < np.array(lengths)[:, None]
    table = np.zeros(is_token.shape, np.float32)
    table[is_token] = np.concatenate([_token_weights(mode, *text) for text in zip(lengths, skips, strict=True)])
    rows = np.array(starts)[:, None] + positions * is_token
    by_text, weights = states[rows], states.new_tensor(table)[:, :, None]
    if mode == "max":
        return by_text.masked_fill(weights == 0, -np.inf).amax(dim=1)
    return (weights.mT @ by_text)[:, 0]


@lru_cache(maxsize=4096)
def _token_weights(mode: str, length: int, skip: int) -> Vectors:
    weights = np.zeros(length, np.float32)
    weights[skip:] = _WEIGHTS[mode](np.arange(skip + 1, length + 1))
    return weights


@dataclass(frozen=True)
class Dense:
    """A linear layer and its activation, applied after pooling."""

    file: Path
    width: int
    activation: str

    @classmethod
    def read(cls, folder: Path) -> Dense:
        """Read a Dense module's settings. Its weights are read on first use."""
        config = read_json(folder / "config.json", required=True)
        if config.get("use_residual") or config.get("module_input_name", "sentence_embedding") != "sentence_embedding":
            raise ModelError(f'the Dense layer in "{folder}" is not a plain one; choose another model')
        activation = config.get("activation_function", "Tanh").rpartition(".")[2]
        if activation not in _ACTIVATIONS:
            raise ModelError(f"unknown Dense activation {activation!r}; semsearch has {', '.join(_ACTIVATIONS)}")
        files = weight_files(folder) or [folder / "model.safetensors"]
        return cls(files[0], config["out_features"], activation)

    @cached_property
    def _weights(self) -> dict[str, Vectors]:
        return read_weights([self.file])

    def __call__(self, vectors: Vectors) -> Vectors:
        # One product for each text, so that its sums do not depend on its batch.
        product = (vectors[:, None] @ self._weights["linear.weight"].T)[:, 0]
        return _ACTIVATIONS[self.activation](product + self._weights.get("linear.bias", 0))


@dataclass(frozen=True)
class Head:
    """The steps after the transformer, in their order: pooling, Dense layers, normalizing and truncating."""

    pooling: tuple[str, ...]
    dense: tuple[Dense, ...]
    normalizes: bool
    truncate_dim: int | None = None

    @property
    def gives_unit_vectors(self) -> bool:
        return self.normalizes and not self.truncate_dim

    def dimension(self, width: int) -> int:
        """Return the size of the vectors, given that of a token's state."""
        full = self.dense[-1].width if self.dense else width * len(self.pooling)
        return min(full, self.truncate_dim or full)

    def __call__(self, states: Vectors, skip: int = 0) -> Vectors:
        """Return the vectors for states of shape (texts, tokens, width), with no padding."""
        return self.after_pooling([pool_array(states, mode, skip) for mode in self.pooling])

    def after_pooling(self, pooled: list[Vectors]) -> Vectors:
        """Return the vectors, given the result of each pooling mode."""
        vectors = np.concatenate(pooled, axis=1)
        for layer in self.dense:
            vectors = layer(vectors)
        return (normalize(vectors) if self.normalizes else vectors)[:, : self.truncate_dim or None]
