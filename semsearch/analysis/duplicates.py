"""Finds near-duplicates without comparing every document with every other.

Documents fall into lists around centroids. A list's documents are compared only with those for which its
centroid scores within a margin of their best. The margin is measured on the collection, for the threshold.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from semsearch._utils.kmeans import Labels, rows_by_label, spherical_kmeans
from semsearch._utils.vectors import normalize
from semsearch.analysis.collection import Collection
from semsearch.errors import InputError
from semsearch.types import Vectors

EXACT_ROWS = 10_000
_TARGET_RECALL = 0.995  # of pairs that only just reach the threshold; closer ones are found more often
_ROWS_PER_CENTROID = 32
_MEASURING_ROWS = 3000
_HOME_ROWS, _VISITOR_ROWS = 1024, 2048  # compared at once
_ROUNDING = 1e-6


class Duplicate(NamedTuple):
    id: str
    text: str
    score: float


@dataclass(frozen=True)
class DuplicateGroup:
    """Every duplicate's `score`, its cosine to the representative, reaches the threshold."""

    id: str
    text: str
    duplicates: list[Duplicate]


class _Matches(NamedTuple):
    first: Labels
    second: Labels
    scores: Vectors


def find_groups(collection: Collection, threshold: float, *, exact: bool) -> list[DuplicateGroup]:
    """The groups, largest first. A document with many duplicates becomes a representative before one with few."""
    ids, texts, vectors = collection
    is_free, groups = np.ones(len(ids), bool), []
    for home, visitors in _neighbourhoods(vectors, _checked(threshold), exact):
        found = _matches(vectors, home[is_free[home]], visitors[is_free[visitors]], threshold)
        order = np.lexsort((-found.scores, found.first))
        rows, starts, counts = np.unique(found.first[order], return_index=True, return_counts=True)
        for place in np.argsort(-counts, kind="stable"):
            own = order[starts[place] : starts[place] + counts[place]]
            own = own[is_free[found.second[own]]]
            if is_free[row := rows[place]] and len(own):
                is_free[row] = is_free[found.second[own]] = False
                members = zip(found.second[own].tolist(), found.scores[own].tolist(), strict=True)
                duplicates = [Duplicate(ids[other], texts[other], score) for other, score in members]
                groups.append(DuplicateGroup(ids[row], texts[row], duplicates))
    return sorted(groups, key=lambda group: -len(group.duplicates))


def find_pairs(collection: Collection, threshold: float, *, exact: bool) -> Iterator[tuple[str, str, float]]:
    """Each pair of ids once, with its cosine."""
    ids, _, vectors = collection
    is_done = np.zeros(len(ids), bool)
    for home, visitors in _neighbourhoods(vectors, _checked(threshold), exact):
        found = _matches(vectors, home, visitors, threshold)
        is_done[home] = True
        kept = ~is_done[found.second] | (found.first < found.second)
        for first, second, score in zip(*(values[kept].tolist() for values in found), strict=True):
            yield ids[min(first, second)], ids[max(first, second)], score


def _checked(threshold: float) -> float:
    if not (isinstance(threshold, int | float | np.number) and 0 < threshold <= 1):
        raise InputError(f"the threshold is {threshold!r}; give a cosine above 0 and at most 1")
    return threshold


def _matches(vectors: Vectors, home: Labels, visitors: Labels, threshold: float) -> _Matches:
    own, parts = vectors[home], [_Matches(home[:0], home[:0], np.empty(0, np.float32))]
    for start in range(0, len(visitors), _VISITOR_ROWS):
        others = visitors[start : start + _VISITOR_ROWS]
        scores = (own @ vectors[others].T).ravel()
        places = np.flatnonzero(scores >= min(threshold, 1 - _ROUNDING))
        first, second = home[places // len(others)], others[places % len(others)]
        distinct = first != second
        parts.append(_Matches(first[distinct], second[distinct], scores[places[distinct]].clip(max=1)))
    return _Matches(*map(np.concatenate, zip(*parts, strict=True)))


def _neighbourhoods(vectors: Vectors, threshold: float, exact: bool) -> Iterator[tuple[Labels, Labels]]:
    """Every row once as a home row, beside the rows that could match it and have not been home rows before."""
    is_waiting = np.ones(len(vectors), bool)
    everything = [(np.arange(len(vectors)), is_waiting)]
    for rows, may_match in everything if exact or len(vectors) <= EXACT_ROWS else _lists(vectors, threshold):
        for start in range(0, len(rows), _HOME_ROWS):
            home = rows[start : start + _HOME_ROWS]
            yield home, np.flatnonzero(may_match & is_waiting)
            is_waiting[home] = False


def _lists(vectors: Vectors, threshold: float) -> Iterator[tuple[Labels, np.ndarray]]:
    count, generator = round(len(vectors) ** 0.5), np.random.default_rng(0)
    sample = vectors[generator.choice(len(vectors), min(len(vectors), count * _ROWS_PER_CENTROID), replace=False)]
    centre = sample.mean(axis=0)
    centroids = spherical_kmeans(sample - centre, normalize(sample[:count] - centre), rounds=6)[0]
    offsets = centroids @ centre

    def shortfalls(rows: Vectors) -> Vectors:
        scores = rows @ centroids.T - offsets
        return np.asarray(scores.max(axis=1, keepdims=True) - scores)

    rows, partners = sample[:_MEASURING_ROWS], _partners(sample, threshold)
    margin = max(
        np.quantile(shortfalls(one)[np.arange(len(one)), shortfalls(other).argmin(axis=1)], _TARGET_RECALL)
        for one, other in ((rows, partners), (partners, rows))
    )
    homes, visits = [], []
    for start in range(0, len(vectors), _VISITOR_ROWS):
        own = shortfalls(vectors[start : start + _VISITOR_ROWS])
        homes.append(own.argmin(axis=1))
        visits.append(np.packbits(margin + _ROUNDING >= own.T, axis=1))
    for members, bits in zip(rows_by_label(np.concatenate(homes), count), np.hstack(visits), strict=True):
        yield members, np.unpackbits(bits, count=len(vectors)).view(bool)


def _partners(sample: Vectors, threshold: float) -> Vectors:
    """For the first rows, a vector at exactly the threshold, in the direction of the nearest row beyond it."""
    partners = []
    for rows in np.array_split(sample[:_MEASURING_ROWS], 12):
        scores = rows @ sample.T
        nearest = sample[np.where(scores < threshold - _ROUNDING, scores, -2).argmax(axis=1)]
        sideways = normalize(nearest - rows * (nearest * rows).sum(axis=1, keepdims=True))
        partners.append(threshold * rows + (1 - threshold**2) ** 0.5 * sideways)
    return np.concatenate(partners)
