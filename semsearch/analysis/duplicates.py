"""Finds near-duplicates without comparing every document with every other.

Documents fall into lists around centroids. A list's documents are compared only with those for which its
centroid scores within a margin of their best. The margin is measured on the collection, for the threshold.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from semsearch._utils.batching import batched
from semsearch._utils.blas import matmul, one_blas_thread
from semsearch._utils.kmeans import Labels, rows_by_label
from semsearch._utils.margins import ROWS_PER_CENTROID, calibrate_margin, fit_centroids, list_count, shortfalls
from semsearch._utils.threads import in_parallel
from semsearch._utils.vectors import normalize
from semsearch.analysis.collection import Collection
from semsearch.errors import InputError
from semsearch.types import Vectors

EXACT_ROWS = 10_000
_TARGET_RECALL = 0.995  # of pairs that only just reach the threshold; closer ones are found more often
_MEASURING_ROWS = 3000
_HOME_ROWS, _VISITOR_ROWS = 1024, 512  # compared in one task
_ASSIGNED_ROWS = 4096
_ROUNDING = 1e-6
_NOWHERE: Any = (None, None)  # the place of a document that only add stored


class Duplicate(NamedTuple):
    """One member of a group of duplicates. A line or row that repeats is a member for each place where it occurs.

    Attributes:
        id: The document's id.
        text: Its text.
        score: Its cosine to the group's representative, which reaches the threshold.
        path: The file that it occurs in.
        line: Its line or row in that file.
    """

    id: str
    text: str
    score: float
    path: str | None = None
    line: int | None = None


@dataclass(frozen=True)
class DuplicateGroup:
    """A representative document with its near-duplicates.

    Attributes:
        id: The representative's id.
        text: Its text.
        duplicates: The other members, the closest first.
        path: The file that the representative first occurs in.
        line: Its line or row in that file.
    """

    id: str
    text: str
    duplicates: list[Duplicate]
    path: str | None = None
    line: int | None = None


class _Matches(NamedTuple):
    first: Labels
    second: Labels
    scores: Vectors


def find_groups(collection: Collection, threshold: float, *, exact: bool) -> list[DuplicateGroup]:
    """Return the groups, largest first. Documents with many duplicates become representatives first."""
    vectors = collection.vectors
    is_free, groups = np.ones(len(vectors), bool), []
    for home, visitors in _neighbourhoods(vectors, _checked(threshold), exact):
        matches = _matches(vectors, home[is_free[home]], visitors[is_free[visitors]], threshold)
        order = np.lexsort((-matches.scores, matches.first))
        rows, starts, counts = np.unique(matches.first[order], return_index=True, return_counts=True)
        for position in np.argsort(-counts, kind="stable"):
            pairs = order[starts[position] : starts[position] + counts[position]]
            pairs = pairs[is_free[matches.second[pairs]]]
            if is_free[row := int(rows[position])] and len(pairs):
                is_free[row] = is_free[matches.second[pairs]] = False
                others = zip(matches.second[pairs].tolist(), matches.scores[pairs].tolist(), strict=True)
                groups.append(_group(collection, [(row, 1.0), *others]))
    groups += [_group(collection, [(row, 1.0)]) for row in collection.repeats() if is_free[row]]
    return sorted(groups, key=lambda group: -len(group.duplicates))


def find_pairs(collection: Collection, threshold: float, *, exact: bool) -> Iterator[tuple[str, str, float]]:
    """Yield each pair of ids once, with its cosine. An id is paired with itself for each time that it repeats."""
    ids, vectors = collection.ids, collection.vectors
    is_done = np.zeros(len(ids), bool)
    for home, visitors in _neighbourhoods(vectors, _checked(threshold), exact):
        matches = _matches(vectors, home, visitors, threshold)
        is_done[home] = True
        kept = ~is_done[matches.second] | (matches.first < matches.second)
        for first, second, score in zip(*(values[kept].tolist() for values in matches), strict=True):
            yield ids[min(first, second)], ids[max(first, second)], score
    for row in collection.repeats():
        yield from [(ids[row], ids[row], 1.0)] * (len(collection.occurrences[row]) - 1)


def _group(collection: Collection, scored_rows: list[tuple[int, float]]) -> DuplicateGroup:
    """Return a group with a member for each occurrence of these rows. The first is the representative."""
    first, *others = (
        Duplicate(collection.ids[row], collection.texts[row], score, *place)
        for row, score in scored_rows
        for place in collection.occurrences[row] or [_NOWHERE]
    )
    return DuplicateGroup(first.id, first.text, others, first.path, first.line)


def _checked(threshold: float) -> float:
    if not (isinstance(threshold, int | float | np.number) and 0 < threshold <= 1):
        raise InputError(f"the threshold is {threshold!r}; give a cosine above 0 and at most 1")
    return threshold


@one_blas_thread()
def _matches(vectors: Vectors, home: Labels, visitors: Labels, threshold: float) -> _Matches:
    home_vectors = vectors[home]

    def among(others: Labels) -> _Matches:
        scores = (home_vectors @ vectors.take(others, axis=0).T).ravel()
        places = np.flatnonzero(scores >= min(threshold, 1 - _ROUNDING))
        first, second = home[places // len(others)], others[places % len(others)]
        distinct = first != second
        return _Matches(first[distinct], second[distinct], scores[places[distinct]].clip(max=1))

    parts = in_parallel(among, np.array_split(visitors, len(visitors) // _VISITOR_ROWS + 1))
    return _Matches(*map(np.concatenate, zip(*parts, strict=True)))


def _neighbourhoods(vectors: Vectors, threshold: float, exact: bool) -> Iterator[tuple[Labels, Labels]]:
    """Yield blocks of rows, each with the rows that could match it and have not been in an earlier block."""
    is_waiting = np.ones(len(vectors), bool)
    everything = [(np.arange(len(vectors)), is_waiting)]
    for rows, may_match in everything if exact or len(vectors) <= EXACT_ROWS else _lists(vectors, threshold):
        for home in batched(rows, _HOME_ROWS):
            yield home, np.flatnonzero(may_match & is_waiting)
            is_waiting[home] = False


def _lists(vectors: Vectors, threshold: float) -> Iterator[tuple[Labels, np.ndarray]]:
    """Yield each inverted list's rows, with a mask of the rows that have it within their margin."""
    count, generator = list_count(len(vectors)), np.random.default_rng(0)
    sample = vectors[generator.choice(len(vectors), min(len(vectors), count * ROWS_PER_CENTROID), replace=False)]
    centre = sample.mean(axis=0)
    centroids = fit_centroids(sample - centre, count)
    rows, partners = (
        shortfalls(side - centre, centroids) for side in (sample[:_MEASURING_ROWS], _partners(sample, threshold))
    )
    margin = max(
        calibrate_margin(one, other.argmin(axis=1, keepdims=True), _TARGET_RECALL)
        for one, other in ((rows, partners), (partners, rows))
    )
    homes, visits = [], []
    for block in batched(vectors, _ASSIGNED_ROWS):
        block_shortfalls = shortfalls(block - centre, centroids)
        homes.append(block_shortfalls.argmin(axis=1))
        visits.append(np.packbits(margin + _ROUNDING >= block_shortfalls.T, axis=1))
    for members, bits in zip(rows_by_label(np.concatenate(homes), count), np.hstack(visits), strict=True):
        yield members, np.unpackbits(bits, count=len(vectors)).view(bool)


def _partners(sample: Vectors, threshold: float) -> Vectors:
    """Return, for each of the first rows, a vector at exactly the threshold, towards the nearest row beyond it."""
    partners = []
    for rows in np.array_split(sample[:_MEASURING_ROWS], 12):
        scores = matmul(rows, sample.T)
        nearest = sample[np.where(scores < threshold - _ROUNDING, scores, -2).argmax(axis=1)]
        sideways = normalize(nearest - rows * (nearest * rows).sum(axis=1, keepdims=True))
        partners.append(threshold * rows + (1 - threshold**2) ** 0.5 * sideways)
    return np.concatenate(partners)
