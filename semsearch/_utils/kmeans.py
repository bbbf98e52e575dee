"""Spherical k-means, which groups vectors by direction, and the sums and groups of its labels."""

import numpy as np
from numpy.typing import NDArray

from semsearch._utils.batching import batched
from semsearch._utils.blas import one_blas_thread
from semsearch._utils.threads import in_parallel
from semsearch._utils.vectors import normalize
from semsearch.types import Vectors

type Labels = NDArray[np.int64]

_BLOCK_ROWS = 2048
_LEAST_TASK_SCORES = 1 << 17  # fewer do not repay a thread
_LEAST_GAIN = 1e-4  # the rounds end once one improves the objective by a smaller share


def spherical_kmeans(vectors: Vectors, centroids: Vectors, rounds: int) -> tuple[Vectors, Labels]:
    """Return unit centroids after at most this many of Lloyd's rounds from the given ones, and each row's label."""
    labels, closeness = _assign(vectors, centroids)
    sums, objective = sums_by_label(vectors, labels, len(centroids)), closeness.sum(dtype=float)
    for _ in range(rounds):
        centroids = normalize(sums)
        if len(empty := np.flatnonzero(np.bincount(labels, minlength=len(centroids)) == 0)):
            centroids[empty] = vectors[closeness.argsort()[: len(empty)]]  # they start again where the fit is worst
        before, (labels, closeness) = labels, _assign(vectors, centroids)
        gain, objective = closeness.sum(dtype=float) - objective, closeness.sum(dtype=float)
        if gain <= _LEAST_GAIN * abs(objective):
            break
        moved = np.flatnonzero(labels != before)
        movers = vectors[moved]
        sums += sums_by_label(movers, labels[moved], len(sums)) - sums_by_label(movers, before[moved], len(sums))
    return centroids, labels


@one_blas_thread()
def kmeans_plusplus(vectors: Vectors, count: int, generator: np.random.Generator) -> Vectors:
    """Return seeds by greedy k-means++ (Arthur and Vassilvitskii 2007): each is the best of a few far rows."""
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


def rows_by_label(labels: NDArray[np.integer], count: int) -> list[Labels]:
    """Return the rows that have each label."""
    return list(np.split(np.argsort(labels, kind="stable"), np.bincount(labels, minlength=count).cumsum()[:-1]))


def sums_by_label(vectors: Vectors, labels: Labels, count: int) -> NDArray[np.float64]:
    """Return the sum of each label's vectors."""
    sums = np.zeros((count, vectors.shape[1]))
    for label, rows in enumerate(rows_by_label(labels, count)):
        for block in batched(rows, _BLOCK_ROWS):
            sums[label] += vectors.take(block, axis=0).sum(axis=0)
    return sums


@one_blas_thread()
def _assign(vectors: Vectors, centroids: Vectors) -> tuple[Labels, Vectors]:
    """Return each vector's nearest centroid, and its inner product with that."""

    def assign(block: Vectors) -> tuple[Labels, Vectors]:
        scores = block @ centroids.T
        labels = scores.argmax(axis=1)
        return labels, scores[np.arange(len(block)), labels]

    rows = max(_BLOCK_ROWS, _LEAST_TASK_SCORES // len(centroids))
    labels, closeness = zip(*in_parallel(assign, np.array_split(vectors, len(vectors) // rows + 1)), strict=True)
    return np.concatenate(labels), np.concatenate(closeness)
