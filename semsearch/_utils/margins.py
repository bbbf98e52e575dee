"""Inverted lists around centroids, and the margin that says which of them hold a vector's neighbours.

A list is visited when its centroid scores within a margin of the best one. That visits few lists for a vector
close to the data and many for one that is not, which a fixed number of probes cannot do.
"""

import numpy as np

from semsearch._utils.blas import matmul
from semsearch._utils.kmeans import Labels, spherical_kmeans
from semsearch._utils.vectors import normalize
from semsearch.types import Vectors

ROWS_PER_CENTROID = 32  # in a training sample
_ROUNDS = 6


def list_count(rows: int) -> int:
    """Return the number of lists for this many vectors."""
    return max(1, min(round(rows**0.5), rows // ROWS_PER_CENTROID))


def fit_centroids(centred: Vectors, count: int) -> Vectors:
    """Return unit centroids for a shuffled sample whose mean has been subtracted."""
    return spherical_kmeans(centred, normalize(centred[:count]), _ROUNDS)[0]


def shortfalls(centred: Vectors, centroids: Vectors) -> Vectors:
    """Return how far each centroid scores below a vector's best one."""
    scores = centroids @ centred if centred.ndim == 1 else matmul(centred, centroids.T)
    return np.asarray(scores.max(axis=-1, keepdims=True) - scores)


def calibrate_margin(query_shortfalls: Vectors, neighbour_lists: Labels, recall: float) -> float:
    """Return the margin that reaches this share of the neighbours, given a row of their lists for each query."""
    return float(np.quantile(np.take_along_axis(query_shortfalls, neighbour_lists, axis=1), recall))
