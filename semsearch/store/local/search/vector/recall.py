"""Measures a snapshot against exact search, and calibrates it until it reaches the promised recall."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from sqlite3 import Connection

import numpy as np

from semsearch._utils.batching import batched
from semsearch._utils.margins import calibrate_margin, shortfalls
from semsearch._utils.vectors import normalize
from semsearch.store.candidates import SearchRequest
from semsearch.store.local.search.background import until_cancelled
from semsearch.store.local.search.scope import Scope
from semsearch.store.local.search.vector.cache import CachedVectors
from semsearch.store.local.search.vector.exact import scan
from semsearch.store.local.search.vector.nearest import NearestSearch
from semsearch.store.local.search.vector.snapshot import DEPTHS, Snapshot
from semsearch.store.local.sqlite.rows import Block
from semsearch.store.local.sqlite.state import State
from semsearch.types import Vectors

LEAST_RECALL = 0.995  # measured, so that queries which were not measured still get 0.99
_LIST_RECALL = 0.998  # the share of true neighbours that the scanned lists must hold
_DEVIATIONS = (2.7, 3.2, 4.0, 6.0)  # tried in turn
_WIDENING = 1.15  # of the margins, with each try
_TIE = 2e-6
_READ_COST = 25_000  # of one row from the database, in numbers that a scan could compare instead
_LEAST_READS = 400  # no query is too slow that reads only these
_QUERIES_AT_ONCE = 16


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
        self._keys, self._scores = np.array([row.keys for row in truth]), np.array([row.estimates for row in truth])

    def calibrate(self, snapshot: Snapshot, connection: Connection, state: State) -> bool:
        """Widen the snapshot's margins and deviations as needed. Return whether it has the recall, and beats a scan."""
        snapshot.margins = np.maximum(self._margins(snapshot), snapshot.margins or 0).tolist()
        search = NearestSearch(
            connection, state, CachedVectors(snapshot, state.last_key, []), Scope(connection, SearchRequest())
        )
        most_reads = max(_LEAST_READS, len(snapshot.keys) * state.dimension / _READ_COST)
        for deviations in _DEVIATIONS:
            snapshot.deviations = max(snapshot.deviations, deviations)
            recalls = self._recalls(search, most_reads)
            if recalls is None:
                return False
            if all(recalls[group].mean() >= LEAST_RECALL for group in self._groups):
                return True
            snapshot.margins = [_WIDENING * margin for margin in snapshot.margins]
        return False

    def _margins(self, snapshot: Snapshot) -> Vectors:
        gaps = shortfalls(normalize(snapshot.quantizer.rotate(self._queries)), snapshot.centroids)
        lists = snapshot.labels[snapshot.keys.searchsorted(self._keys)].astype(np.int64)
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
            for number, top in zip(numbers, search.run(self._queries[list(numbers)], k, shift=0), strict=True):
                misses = k - np.count_nonzero(top.scores >= self._scores[number, k - 1] - _TIE)
                recalls.append(1 - misses / (k - self._is_stored[number]))
                reads += len(top.tried)
            if reads > most_reads * min(len(recalls) + 2 * _QUERIES_AT_ONCE, len(self._queries)):
                return None
        return np.array(recalls)
