"""Measures a snapshot against exact search, and calibrates it until it reaches the promised recall."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from sqlite3 import Connection

import numpy as np

from semsearch._utils.batching import batched
from semsearch._utils.kmeans import Labels
from semsearch._utils.margins import calibrate_margin, shortfalls
from semsearch._utils.vectors import normalize
from semsearch.store.candidates import SearchRequest
from semsearch.store.local.search.background import until_cancelled
from semsearch.store.local.search.cache import CachedVectors
from semsearch.store.local.search.exact import DEPTHS, scan
from semsearch.store.local.search.nearest import NearestSearch
from semsearch.store.local.search.scope import Scope
from semsearch.store.local.search.snapshot import Snapshot
from semsearch.store.local.search.training import quantization_noise
from semsearch.store.local.sqlite.rows import Block
from semsearch.store.local.sqlite.state import State
from semsearch.types import Vectors

LEAST_RECALL = 0.995  # measured, so that queries which were not measured still get 0.99
_LIST_RECALL = 0.998  # the share of true neighbours that the scanned lists must hold
_NOISE_SHARES = (0.75, 1.0, 1.4, 2.0, 3.0)  # of the quantization noise, tried in turn
_WIDENING = 1.1  # of the margins, with each try
_TIE = 2e-6
_READ_COST = 25_000  # of one row from the database, in numbers that a scan could compare instead
_LEAST_READS = 400  # no query is too slow that reads only these
_QUERIES_AT_ONCE = 8


class RecallTest:
    """Groups of queries with their true neighbours. Each group must reach the recall by itself.

    Stored vectors stand in for queries, without counting as their own neighbours. So do blends of two: where every
    row has many near-copies, rows alone would call a margin enough that fails any query between them.
    """

    def __init__(self, samples: Sequence[Vectors], blocks: Iterable[Block]) -> None:
        """Take shuffled samples of the stored vectors, and compare them with all the vectors in `blocks`."""
        rows = np.concatenate(samples)
        blends = normalize(rows[::3] + np.roll(rows, 1, axis=0)[::3] * 0.9)  # unequal, so that opposites do not cancel
        self._queries = np.concatenate([rows, blends])
        self._is_stored = np.arange(len(self._queries)) < len(rows)
        bounds = np.cumsum([0, *map(len, samples), len(blends)])
        self._groups = [slice(start, end) for start, end in pairwise(bounds)]
        truth = scan(self._queries, blocks, DEPTHS[-1] + 1)
        self._keys, self._scores = np.array([row.keys for row in truth]), np.array([row.scores for row in truth])

    def calibrate(self, snapshot: Snapshot, connection: Connection, state: State) -> bool:
        """Widen the snapshot's margins and noise as needed. Return whether it then has the recall, and beats a scan."""
        snapshot.margins = np.maximum(self._margins(snapshot), snapshot.margins or 0).tolist()
        noise = quantization_noise(snapshot, self._queries[self._groups[0]])
        search = NearestSearch(
            connection, state, CachedVectors(snapshot, state.last_key, []), Scope(connection, SearchRequest())
        )
        most_reads = max(_LEAST_READS, len(snapshot.keys) * state.dimension / _READ_COST)
        for share in _NOISE_SHARES:
            snapshot.noise = max(snapshot.noise, share * noise)
            recalls = self._recalls(search, most_reads)
            if recalls is None:
                return False
            if all(recalls[group].mean() >= LEAST_RECALL for group in self._groups):
                return True
            snapshot.margins = [_WIDENING * margin for margin in snapshot.margins]
        return False

    def _margins(self, snapshot: Snapshot) -> Vectors:
        gaps = shortfalls(snapshot.project(self._queries), snapshot.centroids)
        lists = _lists_by_position(snapshot)[snapshot.keys.searchsorted(self._keys)]
        lists = np.where(self._is_stored[:, None], lists[:, 1:], lists[:, :-1])
        margins = [
            max(calibrate_margin(gaps[group], lists[group, :depth], _LIST_RECALL) for group in self._groups)
            for depth in DEPTHS
        ]
        return np.maximum.accumulate(np.array(margins, np.float32))

    def _recalls(self, search: NearestSearch, most_reads: float) -> Vectors | None:
        """Return each query's recall at the first depth, or None as soon as the mean query reads too many rows."""
        k, recalls, reads = DEPTHS[0] + 1, [], 0
        for numbers in until_cancelled(batched(range(len(self._queries)), _QUERIES_AT_ONCE)):
            for number, ranking in zip(numbers, search.run(self._queries[list(numbers)], k, shift=0), strict=True):
                misses = k - sum(score >= self._scores[number, k - 1] - _TIE for _, score in ranking.best)
                recalls.append(1 - misses / (k - self._is_stored[number]))
                reads += len(ranking.judged)
            if reads > most_reads * min(len(recalls) + 4 * _QUERIES_AT_ONCE, len(self._queries)):
                return None
        return np.array(recalls)


def _lists_by_position(snapshot: Snapshot) -> Labels:
    import faiss

    lists = snapshot.index.invlists
    list_of = np.empty(len(snapshot.keys), np.int64)
    for number in range(lists.nlist):
        if size := lists.list_size(number):
            list_of[faiss.rev_swig_ptr(lists.get_ids(number), size)] = number
    return list_of
