"""Groups documents by topic, and describes each group."""

from dataclasses import dataclass, field

import numpy as np

from semsearch._utils.batching import batched
from semsearch._utils.blas import one_blas_thread
from semsearch._utils.kmeans import (
    Labels,
    kmeans_plusplus,
    rows_by_label,
    spherical_kmeans,
    sums_by_label,
)
from semsearch._utils.threads import in_parallel
from semsearch._utils.validation import check_count
from semsearch.analysis.collection import Collection
from semsearch.analysis.labels import distinctive_keywords
from semsearch.errors import InputError
from semsearch.types import Vectors

MOST_CLUSTERS = 20  # when none is asked for: what a person reads through
_SAMPLE_ROWS = 4000
_ROWS_PER_CLUSTER = 400  # in the sample that places the centroids
_START_BUDGET = 2_000_000  # rows times clusters, over all starts
_LEAST_COST = 16  # fewer clusters take as long as these, since the time goes into reading the rows
_MOST_STARTS = 50
_KEYWORD_TEXTS = 500
_MAP_POINTS = 6000


@dataclass(frozen=True)
class Cluster:
    """A group of documents on one topic.

    Attributes:
        number: Its rank by size, from 1.
        label: Its first three keywords.
        size: The number of its documents. A line or row that repeats counts each time it occurs.
        keywords: Words that are common in it and rare in the other clusters.
        example: The text of its most central document.
        ids: Its documents, the most central first.
        points: Coordinates on a plane for a sample of its documents, by id.
        texts: The texts of that sample, by id.
    """

    number: int
    label: str
    size: int
    keywords: list[str]
    example: str
    ids: list[str]
    points: dict[str, tuple[float, float]] = field(repr=False, compare=False)
    texts: dict[str, str] = field(repr=False, compare=False)


@one_blas_thread()
def find_clusters(collection: Collection, k: int | None, seed: int) -> list[Cluster]:
    """Return the clusters, largest first. There are fewer than k only where there are fewer distinct vectors."""
    ids, texts, vectors, occurrences, language = collection
    check_count(seed, "the seed", least=0)
    if k is not None:
        check_count(k, "k")
        if k > len(ids):
            raise InputError(f"k is {k}, but only {len(ids):,} documents can be clustered; ask for fewer clusters")
    if not ids:
        return []
    generator = np.random.default_rng(seed)
    centroids, labels = _fit(vectors, k or _best_count(vectors, generator), generator)
    groups = [
        rows[np.argsort(-_closeness(vectors, rows, centroid), kind="stable")]
        for rows, centroid in zip(rows_by_label(labels, len(centroids)), centroids, strict=True)
        if len(rows)
    ]
    copies = np.array([len(places) or 1 for places in occurrences])
    groups.sort(key=lambda rows: (-copies[rows].sum(), rows[0]))
    keywords = distinctive_keywords(
        [[texts[row] for row in _evenly(rows, _KEYWORD_TEXTS)] for rows in groups], language
    )
    shown = [_evenly(rows, 1 + _MAP_POINTS * len(rows) // len(ids)) for rows in groups]
    points = iter(pca_2d(vectors[np.concatenate(shown)]).tolist())
    clusters: list[Cluster] = []
    for number, (rows, words, plotted) in enumerate(zip(groups, keywords, shown, strict=True), 1):
        label = ", ".join(words[:3])
        if not label or any(label == other.label for other in clusters):
            label = f"{label or 'cluster'} {number}"
        placed = {ids[row]: tuple(next(points)) for row in plotted}
        members, plotted_texts = [ids[row] for row in rows], {ids[row]: texts[row] for row in plotted}
        size = int(copies[rows].sum())
        clusters.append(Cluster(number, label, size, words, texts[rows[0]], members, placed, plotted_texts))
    return clusters


def _fit(
    vectors: Vectors, k: int, generator: np.random.Generator, budget: int = _START_BUDGET
) -> tuple[Vectors, Labels]:
    """Run k-means from several starts on a sample, and refine the best on every row."""
    sample = _sample(vectors, max(_SAMPLE_ROWS, k * _ROWS_PER_CLUSTER), generator)
    starts = min(max(1, budget // (len(sample) * max(k, _LEAST_COST))), _MOST_STARTS)
    seeds = [kmeans_plusplus(sample, k, generator) for _ in range(starts)]
    fits = in_parallel(lambda centroids: spherical_kmeans(sample, centroids, rounds=50), seeds)
    centroids, labels = max(fits, key=lambda fit: _cohesion(sample, fit[1], k))
    return (centroids, labels) if sample is vectors else spherical_kmeans(vectors, centroids, rounds=10)


def _cohesion(vectors: Vectors, labels: Labels, k: int) -> float:
    """Return the sum of every row's cosine to its centroid."""
    return float(np.linalg.norm(sums_by_label(vectors, labels, k), axis=1).sum())


def _best_count(vectors: Vectors, generator: np.random.Generator) -> int:
    """Return the number of clusters, up to a screenful, that has the best silhouette."""
    sample = _sample(vectors, _SAMPLE_ROWS // 2, generator)
    counts = range(2, min(MOST_CLUSTERS, len(sample) // 2) + 1)
    generators = dict(zip(counts, generator.spawn(len(counts)), strict=True))

    def silhouette(k: int) -> float:
        return _silhouette(sample, _fit(sample, k, generators[k], _START_BUDGET // MOST_CLUSTERS)[1], k)

    return counts[int(np.argmax(in_parallel(silhouette, counts)))] if counts else 1


def _silhouette(vectors: Vectors, labels: Labels, k: int) -> float:
    """Return the mean silhouette by cosine distance. A row's mean distance to a cluster follows from its sum."""
    sizes, assigned = np.bincount(labels, minlength=k), (np.arange(len(labels)), labels)
    totals = sizes - vectors @ sums_by_label(vectors, labels, k).T
    inside = totals[assigned] / np.maximum(sizes[labels] - 1, 1)
    means = np.where(sizes > 0, totals / np.maximum(sizes, 1), 2)
    means[assigned] = 2
    outside = means.min(axis=1)
    return float(np.mean((outside - inside) / np.maximum(np.maximum(inside, outside), 1e-9) * (sizes[labels] > 1)))


@one_blas_thread()
def pca_2d(vectors: Vectors) -> Vectors:
    """Project the vectors onto their first two principal components."""
    centred = np.pad(vectors - vectors.mean(axis=0), [(0, 0), (0, 1)])  # even one dimension makes a plane
    return np.asarray(centred @ np.linalg.eigh(centred.T @ centred)[1][:, [-1, -2]])


def _closeness(vectors: Vectors, rows: Labels, centroid: Vectors) -> Vectors:
    return np.concatenate([vectors[piece] @ centroid for piece in batched(rows, 4096)])


def _sample(vectors: Vectors, size: int, generator: np.random.Generator) -> Vectors:
    return vectors if len(vectors) <= size else vectors[np.sort(generator.choice(len(vectors), size, replace=False))]


def _evenly(rows: Labels, size: int) -> Labels:
    return rows[:: -(-len(rows) // size)]
