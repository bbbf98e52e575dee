"""k-means by direction, on NumPy's matrix product."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from semsearch._utils.vectors import normalize
from semsearch.types import Vectors

Labels: TypeAlias = NDArray[np.int64]

_BLOCK_ROWS = 2048


def spherical_kmeans(vectors: Vectors, centroids: Vectors, rounds: int, settled: float = 0) -> tuple[Vectors, Labels]:
    """Lloyd's rounds, until at most the share `settled` of rows moves. The centroids are the labels' own."""
    labels = nearest_centroids(vectors, centroids)
    sums = sums_by_label(vectors, labels, len(centroids))
    for _ in range(rounds - 1):
        previous, labels = labels, nearest_centroids(vectors, _directions(sums, centroids))
        moved = np.flatnonzero(previous != labels)
        sums += sums_by_label(vectors, labels, len(sums), moved) - sums_by_label(vectors, previous, len(sums), moved)
        if len(moved) <= settled * len(vectors):
            break
    return _directions(sums, centroids), labels


def kmeans_plusplus(vectors: Vectors, count: int, generator: np.random.Generator) -> Vectors:
    """Greedy k-means++ (Arthur and Vassilvitskii 2007): of a few far rows, each seed is the one that helps most."""
    rows = [int(generator.integers(len(vectors)))]
    closeness = vectors @ vectors[rows[0]]
    for _ in range(count - 1):
        weights = np.cumsum((1 - closeness).clip(min=0), dtype=np.float64)
        tried = np.searchsorted(weights, generator.random(2 + int(2 * np.log(count))) * weights[-1])
        outcomes = np.maximum(vectors[tried] @ vectors.T, closeness)
        best = outcomes.sum(axis=1).argmax()
        rows.append(tried[best])
        closeness = outcomes[best]
    return vectors[rows]


def nearest_centroids(vectors: Vectors, centroids: Vectors) -> Labels:
    starts = range(0, len(vectors), _BLOCK_ROWS)
    return np.concatenate([(vectors[start : start + _BLOCK_ROWS] @ centroids.T).argmax(axis=1) for start in starts])


def rows_by_label(labels: Labels, count: int) -> list[Labels]:
    return np.split(np.argsort(labels, kind="stable"), np.bincount(labels, minlength=count).cumsum()[:-1])


def sums_by_label(vectors: Vectors, labels: Labels, count: int, rows: Labels | None = None) -> NDArray[np.float64]:
    groups = rows_by_label(labels, count) if rows is None else [rows[own] for own in rows_by_label(labels[rows], count)]
    sums = np.zeros((count, vectors.shape[1]))
    for label, group in enumerate(groups):
        for start in range(0, len(group), _BLOCK_ROWS):
            sums[label] += vectors[group[start : start + _BLOCK_ROWS]].sum(axis=0)
    return sums


def _directions(sums: NDArray[np.float64], fallback: Vectors) -> Vectors:
    """A centroid with no rows stays where it began."""
    return np.where(np.abs(sums).max(axis=1, keepdims=True) > 1e-4, normalize(sums), fallback)
