"""Spherical k-means, which groups vectors by direction, and the sums and groups of its labels."""

import numpy as np
from numpy.typing import NDArray

from semsearch._utils.threads import in_background
from semsearch.types import Vectors

type Labels = NDArray[np.int64]

_BLOCK_ROWS = 2048
_LEAST_GAIN = 1e-4  # the rounds end once one improves the objective by a smaller share


def spherical_kmeans(vectors: Vectors, centroids: Vectors, rounds: int) -> tuple[Vectors, Labels]:
    """Return unit centroids after at most this many of Lloyd's rounds from the given ones, and each row's label."""
    import faiss

    kmeans = faiss.Kmeans(
        vectors.shape[1],
        len(centroids),
        niter=rounds,
        spherical=True,
        early_stop_threshold=_LEAST_GAIN,
        min_points_per_centroid=1,  # FAISS would print a warning
        max_points_per_centroid=len(vectors),  # or take a sample
    )
    # OpenMP's threads end with the thread that began them. Left idle, they would hang the child of a fork.
    in_background(lambda: kmeans.train(vectors, init_centroids=centroids)).result()
    return kmeans.centroids, nearest_centroids(vectors, kmeans.centroids)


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


def nearest_centroids(vectors: Vectors, centroids: Vectors) -> Labels:
    """Return the number of each vector's nearest centroid."""
    blocks = np.array_split(vectors, len(vectors) // _BLOCK_ROWS + 1)
    return np.concatenate([(block @ centroids.T).argmax(axis=1) for block in blocks])


def rows_by_label(labels: Labels, count: int) -> list[Labels]:
    """Return the rows that have each label."""
    return np.split(np.argsort(labels, kind="stable"), np.bincount(labels, minlength=count).cumsum()[:-1])


def sums_by_label(vectors: Vectors, labels: Labels, count: int) -> NDArray[np.float64]:
    """Return the sum of each label's vectors."""
    sums = np.zeros((count, vectors.shape[1]))
    for label, rows in enumerate(rows_by_label(labels, count)):
        for block in np.array_split(rows, len(rows) // _BLOCK_ROWS + 1):
            sums[label] += vectors[block].sum(axis=0)
    return sums
