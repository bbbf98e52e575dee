"""The search for the nearest passages, within one transaction.

The snapshot and the recent vectors only propose. The database then says which proposals still exist and
pass the filter, and gives their exact cosines. Proposals widen until no other passage could enter the top k.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from sqlite3 import Connection
from typing import NamedTuple

import numpy as np

from semsearch._utils.batching import batched
from semsearch._utils.threads import in_parallel
from semsearch.store.local.search.scope import Scope
from semsearch.store.local.search.vector.cache import CachedVectors
from semsearch.store.local.search.vector.exact import Proposals, scan
from semsearch.store.local.search.vector.quantizer import Query
from semsearch.store.local.search.vector.snapshot import DEPTHS, Rows, Snapshot
from semsearch.store.local.search.vector.top_k import TopK
from semsearch.store.local.sqlite.rows import BLOCK_ROWS, Block, vectors_after, vectors_at, vectors_of
from semsearch.store.local.sqlite.schema import PASSAGE_BITS
from semsearch.store.local.sqlite.sql import Keys, contains
from semsearch.store.local.sqlite.state import State
from semsearch.types import Vectors

FEW_DOCUMENTS = 600  # a filter that keeps fewer is listed first, however small the index
_NARROW_SHARE = 0.025  # so is one that keeps less than this. A broader one is tested on proposals
_NARROW_SHARE_IN_COLUMNS = 0.08  # where listing needs no database
_SPARE_PROPOSALS, _PROPOSALS_PER_HIT = 360, 12
_FILTERED_DEPTH = 3  # the first guess at the passages that lie nearer than the last hit, for each hit
_DEPTH_SLACK = 1.25  # a deleted row or two must not double the work
_GROWTH = 3
_SCORES_AT_ONCE = 1 << 22


class _Effort(NamedTuple):
    """How hard the snapshot looks for one query."""

    proposals: int
    depth: float  # the lists must hold this many nearest passages
    is_listed: bool  # every passage in scope is looked at, in place of the lists


def _proposal_count(depth: float) -> int:
    """Return how many passages to propose. Signs misplace a passage by hundreds of ranks, however few are wanted."""
    return _SPARE_PROPOSALS + int(depth * _PROPOSALS_PER_HIT)


class NearestSearch:
    """Finds the nearest passages among those in a scope."""

    def __init__(self, connection: Connection, state: State, cached: CachedVectors, scope: Scope) -> None:
        self._connection, self._state, self._cached, self._scope = connection, state, cached, scope
        self._filter = None
        if cached.columns and scope.matcher and scope.documents is None:
            self._filter = cached.columns.bind(connection, state, scope.matcher)

    def run(self, queries: Vectors, k: int, shift: int) -> list[TopK]:
        """Return each query's best k passages."""
        k = min(k, self._state.passages)
        tops = [TopK(query, k, shift) for query in queries]
        snapshot, after = self._cached.snapshot, 0
        if not self._filter:
            self._scope.list_documents(if_fewer_than=max(FEW_DOCUMENTS, int(self._state.documents * _NARROW_SHARE)))
        if snapshot and 16 * k < len(snapshot.keys):
            effort = self._first_effort(snapshot, k, shift)
            for group in batched(tops, max(1, _SCORES_AT_ONCE // effort.proposals)):
                self._search_snapshot(snapshot, group, effort)
            after = self._cached.covered_key
        if after < self._state.last_key:
            self._scan(tops, 2 * k + 8, after)
        return tops

    def _first_effort(self, snapshot: Snapshot, k: int, shift: int) -> _Effort:
        depth: float = max(k, DEPTHS[0])
        if shift:  # a near document tends to have several near passages
            depth *= min(self._state.passages / self._state.documents, _GROWTH)
        if self._filter:
            is_narrow = self._filter.count() <= max(FEW_DOCUMENTS, _NARROW_SHARE_IN_COLUMNS * len(snapshot.keys))
        else:
            is_narrow = self._scope.documents is not None
        if self._scope.matcher and not is_narrow:
            depth *= _FILTERED_DEPTH
        return _Effort(_proposal_count(depth), depth, is_narrow)

    def _search_snapshot(self, snapshot: Snapshot, tops: Sequence[TopK], first: _Effort) -> None:
        queries = [snapshot.quantizer.prepare(top.query) for top in tops]
        rows = self._rows if first.is_listed else None  # the database is read in this thread alone
        all_proposals = in_parallel(lambda query: self._propose(snapshot, query, first, rows), queries)
        for top, query, proposals in zip(tops, queries, all_proposals, strict=True):
            effort = first
            while True:
                top.rescore(proposals, self._read if effort.is_listed or self._filter else self._read_in_scope)
                if not (wider := self._wider(snapshot, effort, top, proposals)):
                    break
                effort = wider
                proposals = self._propose(snapshot, query, effort, self._rows if effort.is_listed else None)

    def _propose(self, snapshot: Snapshot, query: Query, effort: _Effort, rows: Rows | None) -> Proposals:
        if rows is not None:
            return snapshot.propose_among(query, effort.proposals, rows)
        return snapshot.propose_near(
            query, effort.proposals, effort.depth, self._filter.passes if self._filter else None
        )

    def _wider(self, snapshot: Snapshot, effort: _Effort, top: TopK, proposals: Proposals) -> _Effort | None:
        """Return the effort to try next, or None if no other passage is likely to enter."""
        count = effort.proposals * (_GROWTH if proposals.ceiling > top.threshold else 1)
        depth = effort.depth
        if proposals.depth < np.inf:
            reached = top.depth(proposals) if top.threshold > -np.inf else 2 * _GROWTH * depth
            if reached > _DEPTH_SLACK * depth:
                depth, count = reached, max(count, _proposal_count(reached))
        if (count, depth) == effort[:2]:
            return None
        is_far = self._scope.matcher is not None and (depth > DEPTHS[-1] or not len(top.keys))
        if not effort.is_listed and (is_far or 8 * count > len(snapshot.keys)):
            return _Effort(effort.proposals, depth, is_listed=True)
        return _Effort(count, depth, effort.is_listed)

    @cached_property
    def _rows(self) -> Rows:
        """Return the snapshot's rows that are in scope."""
        assert self._cached.snapshot
        if self._filter:
            return self._filter.rows()
        self._scope.list_documents()
        if self._scope.documents is None:
            return np.arange(len(self._cached.snapshot.keys))
        return self._cached.snapshot.rows_of(self._scope.documents)

    def _scan(self, tops: Sequence[TopK], count: int, after: int) -> None:
        """Compare the queries with every vector of the documents after this one."""
        in_memory = self._cached.recent is not None and after == self._cached.covered_key
        while tops:
            if not in_memory or count > FEW_DOCUMENTS:
                self._scope.list_documents()
            unsettled = []
            for group in batched(tops, max(1, _SCORES_AT_ONCE // max(count, BLOCK_ROWS))):
                scanned = scan(np.array([top.query for top in group]), self._blocks(after, in_memory), count)
                for top, proposals in zip(group, scanned, strict=True):
                    top.rescore(proposals, self._read_in_scope)
                    unsettled += [top] * (proposals.ceiling > top.threshold)
            if self._scope.is_unlisted and any(not len(top.keys) for top in unsettled):
                self._scope.list_documents()  # no proposal passed, so more of them would hardly help
            else:
                count *= 4
            tops = unsettled

    def _blocks(self, after: int, in_memory: bool) -> Iterator[Block]:
        documents, dimension = self._scope.documents, self._state.dimension
        if in_memory:
            for block in self._cached.recent or []:
                if documents is None:
                    yield block
                else:
                    kept = contains(documents, block.keys >> PASSAGE_BITS)
                    yield Block(block.keys[kept], block.vectors[kept])
        elif documents is None:
            yield from vectors_after(self._connection, after, dimension)
        else:
            yield from vectors_of(self._connection, documents[documents > after], dimension)

    def _read(self, keys: Keys) -> Block:
        return vectors_at(self._connection, keys, self._state.dimension)

    def _read_in_scope(self, keys: Keys) -> Block:
        return self._read(self._scope.keep(keys))
