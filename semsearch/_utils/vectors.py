"""Unit vectors, and the checks on those that users bring."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from semsearch.errors import InputError
from semsearch.types import Vectors


def normalize(vectors: NDArray[Any]) -> Vectors:
    """Return the vectors at unit length. A zero vector stays zero."""
    rows = np.asarray(vectors, np.float32)
    lengths = np.sqrt(np.einsum("...i,...i->...", rows, rows))[..., None]
    normalized: Vectors = rows / np.maximum(lengths, 1e-30)
    return normalized


def cosines(vectors: Vectors, query: Vectors) -> Vectors:
    """Return each unit vector's cosine to the query. Unlike a matrix product's, it never depends on the other rows."""
    scores: Vectors = np.einsum("ij,j->i", vectors, query).clip(-1, 1)
    return scores


def mean_vectors(pieces: Sequence[Sequence[str]], vectors: Vectors) -> Vectors:
    """Return each text's vector as the mean of its pieces', weighted by length. A text with none gets zeros."""
    sums, rows = np.zeros((len(pieces), vectors.shape[1]), np.float32), iter(normalize(vectors))
    for total, text_pieces in zip(sums, pieces, strict=True):
        for piece in text_pieces:
            total += max(len(piece), 1) * next(rows)
    return normalize(sums)


def as_matrix(vectors: ArrayLike, dimension: int | None) -> NDArray[Any]:
    """Return the vectors as the rows of an array, having checked that each is finite, not zero and the right size."""
    try:
        sizes = [np.size(row) for row in vectors] if isinstance(vectors, list | tuple) else []
        wrong = [row for row, size in enumerate(sizes) if size != (dimension or sizes[0])]
        matrix = np.asarray([] if wrong else vectors)
    except ValueError, TypeError:
        raise InputError("vectors must be rows of numbers, but these are nested unevenly") from None
    if wrong:
        raise _wrong_size(wrong[0], sizes[wrong[0]], dimension or sizes[0])
    if matrix.shape == (0,):
        return matrix.reshape(0, dimension or 0)
    if matrix.dtype.kind not in "fiu" or matrix.ndim != 2 or not matrix.shape[1]:
        raise InputError(f"vectors must be rows of numbers, not {matrix.dtype} of shape {matrix.shape}")
    if dimension and matrix.shape[1] != dimension:
        raise _wrong_size(0, matrix.shape[1], dimension)
    high, low = matrix.max(axis=1), matrix.min(axis=1)
    for fault, rows in (
        ("holds NaN or infinity", ~(np.isfinite(high) & np.isfinite(low))),
        ("is all zeros", (high == 0) & (low == 0)),
    ):
        if rows.any():
            raise InputError(f"the vector in row {rows.argmax()} {fault}, so it has no direction to compare")
    return matrix


def peak_scaled(vectors: NDArray[Any]) -> Vectors:
    """Scale each vector so that its largest magnitude is 1, which keeps its squares from overflowing."""
    rows = np.asarray(vectors, np.result_type(vectors.dtype, np.float32))
    return np.asarray(rows / np.abs(rows).max(axis=-1, keepdims=True), np.float32)


def _wrong_size(row: int, size: int, dimension: int) -> InputError:
    return InputError(f"the vector in row {row} has {size} dimensions, where {dimension} are expected")
