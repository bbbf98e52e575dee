"""k-means by direction, on NumPy's matrix product."""

import numpy as np
from numpy.typing import NDArray

from semsearch.records import Vectors
from semsearch.vectors import unit

_BLOCK_ROWS = 2048


def spherical_centroids(vectors: Vectors, count: int, rounds: int = 6) -> Vectors:
    """Unit centroids, starting from the first `count` of these shuffled vectors."""
    centroids = unit(vectors[:count])
    for _ in range(rounds):
        labels = nearest_centroids(vectors, centroids)
        order = np.argsort(labels, kind="stable")
        used, starts = np.unique(labels[order], return_index=True)
        centroids[used] = unit(np.array([vectors[rows].sum(axis=0) for rows in np.split(order, starts[1:])]))
    return centroids


def nearest_centroids(vectors: Vectors, centroids: Vectors) -> NDArray[np.int64]:
    starts = range(0, len(vectors), _BLOCK_ROWS)
    return np.concatenate([(vectors[start : start + _BLOCK_ROWS] @ centroids.T).argmax(axis=1) for start in starts])
