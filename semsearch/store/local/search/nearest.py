"""The search for the nearest passages, within one transaction.

The snapshot and the recent vectors only propose. The database then says which proposals still exist and
pass the filter, and gives their exact cosines. Proposals widen until no other passage could enter the top k.
"""

from collections.abc import Callable, Iterator, Sequence
from sqlite3 import Connection

import numpy as np
from numpy.typing import NDArray

from semsearch._utils.batching import batched
from semsearch._utils.threads import in_parallel
from semsearch._utils.vectors import cosines
from semsearch.store.local.search.cache import CachedVectors
from semsearch.store.local.search.exact import DEPTHS, Proposals, scan
from semsearch.store.local.search.scope import Scope
from semsearch.store.local.sqlite import rows
from semsearch.store.local.sqlite.rows import Block
from semsearch.store.local.sqlite.schema import PASSAGE_BITS
from semsearch.store.local.sqlite.sql import contains
from semsearch.store.local.sqlite.state import State
from semsearch.types import Vectors

FEW_DOCUMENTS = 600  # reading this many vectors beats any scan
NARROW_SHARE = 0.025  # a filter that keeps less is listed first; a broader one is tested on proposals
_PROPOSALS_PER_HIT = 16
_DEVIATIONS = 3.0  # of the estimates' error, by which a proposal must trail to be ruled out
_LEAST_SAMPLE = 32  # estimates, to judge that error from
_DEPTH_SLACK = 1.25  # a deleted row or two must not double the work
_ROUNDING = 1e-6
_SCORES_AT_ONCE = 1 << 22


class TopK:
    """One query's best passages so far, with at most one of those whose keys are equal after the shift."""

    def __init__(self, query: Vectors, k: int, shift: int) -> None:
        self.query, self.k, self._shift = query, k, shift
        self.judged: dict[int, float] = {}  # exact scores, or the proposed ones of rows that did not pass
        self.best: list[tuple[int, float]] = []
        self.errors: Vectors = np.empty(0, np.float32)  # exact less estimated scores

    def add(self, block: Block) -> Vectors:
        """Take in some passages, and return their cosines."""
        scores = cosines(block.vectors, self.query)
        scored = dict(zip(block.keys.tolist(), scores.tolist(), strict=True))
        self.judged |= scored
        by_document: dict[int, tuple[int, float]] = {}
        for pair in sorted([*self.best, *scored.items()], key=_by_rank):
            by_document.setdefault(pair[0] >> self._shift, pair)
            if len(by_document) == self.k:
                break
        self.best = list(by_document.values())
        return scores

    def threshold(self, noise: float | None) -> float:
        """Return the proposed score at or below which a passage cannot enter.

        `noise` is None for exact scores. For estimates it is the least deviation to assume of their error: rows that
        lie close together share their error, so that a sample of them understates it.
        """
        if len(self.best) < self.k or (noise is not None and len(self.errors) < _LEAST_SAMPLE):
            return -np.inf
        slack = 0 if noise is None else self.errors.mean() + _DEVIATIONS * max(float(self.errors.std()), noise)
        return float(self.best[-1][1] - slack + _ROUNDING)

    def depth(self) -> int:
        """Return how many rows lie nearer than the last hit, counting the deleted and the filtered out."""
        last = self.best[-1][1] + _ROUNDING
        return sum(score > last for score in self.judged.values())


def _by_rank(pair: tuple[int, float]) -> tuple[float, int]:
    return -pair[1], pair[0]


class NearestSearch:
    """Finds the nearest passages among those in a scope."""

    def __init__(self, connection: Connection, state: State, cached: CachedVectors, scope: Scope) -> None:
        self._connection, self._state, self._cached, self._scope = connection, state, cached, scope
        self._selection: NDArray[np.uint8] | None = None  # the scope's rows in the snapshot, once it is listed

    def run(self, queries: Vectors, k: int, shift: int) -> list[TopK]:
        """Return each query's best k passages."""
        k = min(k, self._state.passages)
        rankings = [TopK(query, k, shift) for query in queries]
        scope, snapshot = self._scope, self._cached.snapshot
        scope.list_documents(if_fewer_than=max(FEW_DOCUMENTS, int(self._state.documents * NARROW_SHARE)))
        are_few = scope.documents is not None and len(scope.documents) <= max(FEW_DOCUMENTS, 4 * k)
        if are_few and snapshot and scope.documents is not None:  # unless they are long
            are_few = snapshot.count_passages(scope.documents) <= max(4 * FEW_DOCUMENTS, 4 * k)
        after = 0
        if snapshot and not are_few and k * _PROPOSALS_PER_HIT < len(snapshot.keys):
            count = max(k, DEPTHS[0]) * _PROPOSALS_PER_HIT * (3 if scope.is_unlisted else 1)
            self._widen(rankings, self._from_snapshot, count, snapshot.noise)
            after = self._cached.covered_key
        if after < self._state.last_key:
            self._widen(rankings, lambda queries, count: self._from_scan(queries, count, after), 2 * k + 8, None)
        return rankings

    def _widen(
        self,
        rankings: Sequence[TopK],
        propose: Callable[[Vectors, int], list[Proposals]],
        count: int,
        noise: float | None,
    ) -> None:
        while rankings:
            unsettled = []
            for group in batched(rankings, max(1, _SCORES_AT_ONCE // max(count, rows.BLOCK_ROWS))):
                pairs = zip(group, propose(np.array([ranking.query for ranking in group]), count), strict=True)
                unsettled += [ranking for ranking, proposals in pairs if not self._judge(ranking, proposals, noise)]
            if self._scope.is_unlisted and any(not ranking.best for ranking in unsettled):
                self._scope.list_documents()  # no proposal passed, so more of them would hardly help
            else:
                count *= 4
            rankings = unsettled

    def _judge(self, ranking: TopK, proposals: Proposals, noise: float | None) -> bool:
        """Score the proposals that could enter, and return whether that settles the ranking."""
        start, step = 0, ranking.k + (2 if noise is None else _LEAST_SAMPLE)
        threshold = ranking.threshold(noise)
        while start < (end := min(start + step, int(np.count_nonzero(proposals.scores > threshold)))):
            proposed = dict(zip(proposals.keys[start:end].tolist(), proposals.scores[start:end].tolist(), strict=True))
            new = {key: score for key, score in proposed.items() if key not in ranking.judged}
            ranking.judged |= new
            keys = np.fromiter(new, np.int64)
            if self._scope.is_unlisted:  # otherwise only rows in scope were proposed
                keys = self._scope.keep(keys)
            block = rows.vectors_at(self._connection, keys, self._state.dimension)
            scores = ranking.add(block)
            if noise is not None:
                estimates = np.array([proposed[key] for key in block.keys.tolist()], np.float32)
                ranking.errors = np.append(ranking.errors, scores - estimates)
            start, step, threshold = end, 2 * step, ranking.threshold(noise)
        if proposals.complete:
            return True
        rest_trails = len(proposals.keys) and proposals.scores[-1] <= threshold
        return bool(rest_trails and ranking.depth() <= _DEPTH_SLACK * proposals.depth)

    def _from_snapshot(self, queries: Vectors, count: int) -> list[Proposals]:
        snapshot = self._cached.snapshot
        assert snapshot
        depth = count / _PROPOSALS_PER_HIT
        if depth > DEPTHS[-1]:  # the rows in scope lie far from the query
            self._scope.list_documents()
        if self._scope.documents is not None and self._selection is None:
            self._selection = snapshot.selection(self._scope.documents)
        return in_parallel(lambda query: snapshot.propose(query, count, depth, self._selection), list(queries))

    def _from_scan(self, queries: Vectors, count: int, after: int) -> list[Proposals]:
        in_memory = self._cached.recent is not None and after == self._cached.covered_key
        if not in_memory or count > FEW_DOCUMENTS:
            self._scope.list_documents()
        return scan(queries, self._blocks(after, in_memory), count)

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
            yield from rows.vectors_after(self._connection, after, dimension)
        else:
            yield from rows.vectors_of(self._connection, documents[documents > after], dimension)
