"""The nearest documents, within one transaction.

The snapshot and the recent vectors only propose. The database then says which candidates still exist and
pass the filter, and gives their exact cosines. Proposals widen until no other passage could enter the top k.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from semsearch._utils.batching import batched
from semsearch._utils.threads import in_parallel
from semsearch._utils.vectors import cosines
from semsearch.store.local.search.cache import Loaded
from semsearch.store.local.search.exact import Candidates, scan
from semsearch.store.local.search.snapshot import DEPTHS
from semsearch.store.local.sqlite import rows
from semsearch.store.local.sqlite.facts import Matcher
from semsearch.store.local.sqlite.rows import Block
from semsearch.store.local.sqlite.schema import PASSAGE_BITS
from semsearch.store.local.sqlite.sql import Keys, contains, distinct
from semsearch.store.local.sqlite.state import State
from semsearch.types import Vectors

FEW_DOCUMENTS = 600  # reading this many vectors beats any scan
NARROW_SHARE = 0.025  # a filter that keeps less is listed first; a broader one is tested on candidates
_CANDIDATES_PER_HIT = 16
_DEVIATIONS = 3.0  # of the estimates' error, by which a candidate must trail to be ruled out
_LEAST_SAMPLE = 32  # estimates, to judge that error from
_DEPTH_SLACK = 1.25  # a deleted row or two must not double the work
_ROUNDING = 1e-6
_SCORES_AT_ONCE = 1 << 22


class Ranking:
    """One query's best passage of each document so far."""

    def __init__(self, query: Vectors, k: int, shift: int) -> None:
        self.query, self.k, self._shift = query, k, shift
        self.judged: dict[int, float] = {}  # exact scores, or the proposed ones of rows that did not pass
        self.best: list[tuple[int, float]] = []
        self.errors: list[float] = []  # exact less estimated scores

    def add(self, block: Block) -> Vectors:
        scores = cosines(block.vectors, self.query)
        scored = dict(zip(block.keys.tolist(), scores.tolist(), strict=True))
        self.judged |= scored
        merged = sorted([*self.best, *scored.items()], key=_by_rank)
        by_document: dict[int, tuple[int, float]] = {}
        for pair in merged:
            by_document.setdefault(pair[0] >> self._shift, pair)
            if len(by_document) == self.k:
                break
        self.best = list(by_document.values())
        return scores

    def threshold(self, *, estimated: bool) -> float:
        """The proposed score at or below which a candidate cannot enter."""
        if len(self.best) < self.k or (estimated and len(self.errors) < _LEAST_SAMPLE):
            return -np.inf
        errors = np.array(self.errors)
        slack = errors.mean() + _DEVIATIONS * errors.std() if estimated else 0
        return float(self.best[-1][1] - slack + _ROUNDING)

    def depth(self) -> int:
        """How many rows lie nearer than the last hit, counting the deleted and the filtered out."""
        last = self.best[-1][1] + _ROUNDING
        return sum(score > last for score in self.judged.values())


def _by_rank(pair: tuple[int, float]) -> tuple[float, int]:
    return -pair[1], pair[0]


class Search:
    def __init__(self, connection: Connection, state: State, loaded: Loaded, matcher: Matcher | None) -> None:
        self._connection, self._state, self._loaded, self._matcher = connection, state, loaded, matcher
        self._allowed: Keys | None = None  # the filter's documents, once they are listed
        self._selection: NDArray[np.uint8] | None = None

    def nearest(self, queries: Vectors, k: int, shift: int) -> list[dict[int, float]]:
        """Each query's best passage keys, with their cosines."""
        k = min(k, self._state.passages)
        rankings = [Ranking(query, k, shift) for query in queries]
        self._rank(rankings, k)
        return [dict(ranking.best) for ranking in rankings]

    def _rank(self, rankings: Sequence[Ranking], k: int) -> None:
        if self._is_narrow:
            self._list_allowed()
        few = self._allowed is not None and len(self._allowed) <= max(FEW_DOCUMENTS, 4 * k)
        if self._loaded.snapshot and not few and k * _CANDIDATES_PER_HIT < len(self._loaded.snapshot.keys):
            count = max(k, DEPTHS[0]) * _CANDIDATES_PER_HIT
            self._widen(rankings, self._from_snapshot, count * (3 if self._tests_candidates else 1), estimated=True)
            after = self._loaded.covered_key
        else:
            after = 0
        if after < self._state.last_key:
            self._widen(rankings, lambda queries, count: self._from_scan(queries, count, after), 2 * k + 8)

    def _widen(
        self,
        rankings: Sequence[Ranking],
        propose: Callable[[Vectors, int], list[Candidates]],
        count: int,
        *,
        estimated: bool = False,
    ) -> None:
        while rankings:
            unsettled = []
            for group in batched(rankings, max(1, _SCORES_AT_ONCE // max(count, rows.BLOCK_ROWS))):
                proposals = propose(np.array([ranking.query for ranking in group]), count)
                pairs = zip(group, proposals, strict=True)
                unsettled += [ranking for ranking, found in pairs if not self._judge(ranking, found, estimated)]
            if self._tests_candidates and any(not ranking.best for ranking in unsettled):
                self._list_allowed()  # no candidate passed, so more of them would hardly help
            else:
                count *= 4
            rankings = unsettled

    def _judge(self, ranking: Ranking, found: Candidates, estimated: bool) -> bool:
        """Score the candidates that could enter, and say whether that settles the ranking."""
        start, step = 0, ranking.k + (_LEAST_SAMPLE if estimated else 2)
        while start < len(found.keys):
            end = min(start + step, int(np.count_nonzero(found.scores > ranking.threshold(estimated=estimated))))
            if end <= start:
                break
            proposed = dict(zip(found.keys[start:end].tolist(), found.scores[start:end].tolist(), strict=True))
            new = {key: score for key, score in proposed.items() if key not in ranking.judged}
            ranking.judged |= new
            keys = np.fromiter(new, np.int64)
            block = rows.vectors_at(self._connection, self._passing(keys), self._state.dimension)
            scores = ranking.add(block)
            if estimated:
                ranking.errors += (scores - [proposed[key] for key in block.keys.tolist()]).tolist()
            start, step = end, 2 * step
        if found.complete:
            return True
        rest_trails = len(found.keys) and found.scores[-1] <= ranking.threshold(estimated=estimated)
        return bool(rest_trails and ranking.depth() <= _DEPTH_SLACK * found.depth)

    def _from_snapshot(self, queries: Vectors, count: int) -> list[Candidates]:
        snapshot = self._loaded.snapshot
        assert snapshot
        depth = count / _CANDIDATES_PER_HIT
        if self._tests_candidates and depth > DEPTHS[-1]:  # the matching rows lie far from the query
            self._list_allowed()
        if self._allowed is not None and self._selection is None:
            self._selection = snapshot.selection(self._allowed)
        return in_parallel(lambda query: snapshot.propose(query, count, depth, self._selection), list(queries))

    def _from_scan(self, queries: Vectors, count: int, after: int) -> list[Candidates]:
        in_memory = self._loaded.recent is not None and after == self._loaded.covered_key
        if self._tests_candidates and (not in_memory or count > FEW_DOCUMENTS):
            self._list_allowed()
        return scan(queries, self._blocks(after, in_memory), count)

    def _blocks(self, after: int, in_memory: bool) -> Iterator[Block]:
        dimension = self._state.dimension
        if in_memory:
            for block in self._loaded.recent or []:
                if self._allowed is None:
                    yield block
                else:
                    kept = contains(self._allowed, block.keys >> PASSAGE_BITS)
                    yield Block(block.keys[kept], block.vectors[kept])
        elif self._allowed is None:
            yield from rows.vectors_after(self._connection, after, dimension)
        else:
            yield from rows.vectors_of(self._connection, self._allowed[self._allowed > after], dimension)

    def _passing(self, keys: Keys) -> Keys:
        if self._matcher is None or self._allowed is not None:  # then only allowed rows were proposed
            return keys
        documents = keys >> PASSAGE_BITS
        return keys[contains(self._matcher.keys(among=distinct(documents)), documents)]

    def _list_allowed(self) -> None:
        if self._matcher and self._allowed is None:
            self._allowed = self._matcher.keys()

    @property
    def _tests_candidates(self) -> bool:
        return self._matcher is not None and self._allowed is None

    @cached_property
    def _is_narrow(self) -> bool:
        cap = max(FEW_DOCUMENTS, int(self._state.documents * NARROW_SHARE))
        return self._matcher is not None and self._matcher.count(cap) < cap
