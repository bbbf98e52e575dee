"""One search within one transaction: chooses passages by vector, by keywords and among the pending."""

from collections.abc import Callable, Iterable, Iterator
from sqlite3 import Connection

import numpy as np

from semsearch._utils.batching import batched
from semsearch._utils.vectors import cosines
from semsearch.store.candidates import Candidate, FieldScores, KeywordQuery, SearchRequest
from semsearch.store.local.search.lexical.bm25 import InvertedIndex, Scores
from semsearch.store.local.search.lexical.matches import Matches
from semsearch.store.local.search.reader import Passage, Reader
from semsearch.store.local.search.scope import Scope
from semsearch.store.local.search.vector.cache import CachedVectors
from semsearch.store.local.search.vector.nearest import NearestSearch
from semsearch.store.local.sqlite.pending import pending_keys
from semsearch.store.local.sqlite.rows import BLOCK_ROWS, vectors_at
from semsearch.store.local.sqlite.schema import PASSAGE_BITS
from semsearch.store.local.sqlite.sql import NO_KEYS, Keys
from semsearch.store.local.sqlite.state import State
from semsearch.types import Vectors

_TESTED_CANDIDATES = 2000  # a filter that has rejected too many of these is listed instead
_NO_KEYWORDS = KeywordQuery({})


class CandidateSearch:
    """Answers one request. `index` is needed where it has keywords, and `vectors` where it asks by vector."""

    def __init__(
        self,
        connection: Connection,
        state: State,
        request: SearchRequest,
        vectors: CachedVectors | None,
        index: InvertedIndex | None,
    ) -> None:
        self._connection, self._state, self._request = connection, state, request
        self._vectors, self._index = vectors, index
        self._scope = Scope(connection, request)
        self._reader = Reader(connection, state.dimension)
        self._shift = 0 if request.passages else PASSAGE_BITS  # keys that are equal after it count as one

    def run(self) -> list[list[Candidate]]:
        """Return each query's candidates."""
        request = self._request
        keywords = request.keywords or [_NO_KEYWORDS] * request.query_count
        nearest = self._nearest([number for number, query in enumerate(keywords) if not query.accepts])
        pending = self._pending(are_tested=any(query.accepts for query in keywords))
        return [
            self._answer(None if request.vectors is None else request.vectors[n], query, nearest.get(n, []), pending)
            for n, query in enumerate(keywords)
        ]

    def _nearest(self, numbers: list[int]) -> dict[int, list[int]]:
        """Return the nearest passages of some queries, which are quicker to seek together."""
        request = self._request
        if self._vectors is None or request.vectors is None:
            return {}
        numbers = [number for number in numbers if request.vectors[number].any()]  # an unreadable query has zeros
        if not numbers:
            return {}
        search = NearestSearch(self._connection, self._state, self._vectors, self._scope)
        tops = search.run(request.vectors[numbers], request.by_vector, self._shift)
        return {number: top.keys.tolist() for number, top in zip(numbers, tops, strict=True)}

    def _pending(self, *, are_tested: bool) -> Keys:
        """Return enough of the oldest pending passages in scope."""
        request, count = self._request, self._state.pending
        if not (request.by_pending and count):
            return NO_KEYS
        if not (are_tested or request.filter or request.sources is not None):
            count = min(count, request.by_pending)
        return self._scope.keep(np.array(pending_keys(self._connection, count), np.int64))

    def _answer(
        self, vector: Vectors | None, query: KeywordQuery, nearest: list[int], pending: Keys
    ) -> list[Candidate]:
        request = self._request
        if query.accepts and request.by_vector and vector is not None:
            chosen = self._take([self._by_cosine(query, vector)], request.by_vector, vector, query.accepts, self._shift)
        else:
            chosen = self._passing(nearest, vector, None)
        scores = self._index.score(query.terms) if self._index else None
        if scores and request.by_keywords:
            chosen |= self._take(self._by_bm25(query, scores), request.by_keywords, vector, query.accepts, self._shift)
        if len(pending):
            chosen |= self._take([pending], request.by_pending, vector, query.accepts, shift=0)
        bm25 = self._index.scores_of(list(chosen), scores) if self._index and scores else [FieldScores()] * len(chosen)
        return self._reader.candidates(chosen, bm25, request.context)

    def _by_cosine(self, query: KeywordQuery, vector: Vectors) -> Keys:
        """Return the passages in scope that have all the words of the query's phrases, nearest first."""
        assert self._index
        keys, scores = [NO_KEYS], [np.empty(0, np.float32)]
        for batch in batched(self._scope.keep(self._index.having(query.required)).tolist(), BLOCK_ROWS):
            block = vectors_at(self._connection, np.array(batch), self._state.dimension)
            keys.append(block.keys)
            scores.append(cosines(block.vectors, vector))
        return np.concatenate(keys)[np.argsort(-np.concatenate(scores), kind="stable")]

    def _by_bm25(self, query: KeywordQuery, scores: Scores) -> Iterator[Keys]:
        """Yield the matching passages in scope, best first."""
        assert self._index
        matches = self._index.weighted(scores, self._request.field_weights, query.expansion or {})
        keys = self._index.keys
        if query.accepts:
            # A phrase of stop words or symbols may have none of the query's terms, and is a match all the same.
            possible = keys.searchsorted(self._index.having(query.required))
            matches = Matches(possible, matches.at(possible))
        for rows in matches.best_first(2 * self._request.by_keywords + 16):
            if len(rows) > _TESTED_CANDIDATES:
                self._scope.list_documents()
            yield self._scope.keep(keys[rows])

    def _take(
        self,
        ranked: Iterable[Keys],
        count: int,
        vector: Vectors | None,
        accepts: Callable[[str], bool] | None,
        shift: int,
    ) -> dict[int, Passage]:
        """Return the first passages that exist and pass the tests, at most one of those equal after the shift."""
        taken: dict[int, tuple[int, Passage]] = {}
        may_fail = accepts is not None or self._request.min_score is not None
        for keys in ranked:
            if shift and not may_fail:  # then only each document's best passage need be read
                keys = keys[np.sort(np.unique(keys >> shift, return_index=True)[1])]
            start, step = 0, min(count - len(taken), BLOCK_ROWS)
            while start < len(keys):
                batch = [key for key in keys[start : start + step].tolist() if key >> shift not in taken]
                for key, passage in self._passing(batch, vector, accepts).items():
                    taken.setdefault(key >> shift, (key, passage))
                    if len(taken) == count:
                        return dict(taken.values())
                start, step = start + step, min(2 * step, BLOCK_ROWS)
        return dict(taken.values())

    def _passing(
        self, keys: list[int], vector: Vectors | None, accepts: Callable[[str], bool] | None
    ) -> dict[int, Passage]:
        read, least = self._reader.passages(keys, vector), self._request.min_score
        if least is not None and vector is not None:
            read = {key: passage for key, passage in read.items() if _may_reach(passage, least)}
        if accepts:
            read = {key: read[key] for key, text in zip(read, self._reader.texts(read), strict=True) if accepts(text)}
        return read


def _may_reach(passage: Passage, least_cosine: float) -> bool:
    is_pending = passage.span.readable and passage.vector is None
    return is_pending or (passage.cosine or 0) >= least_cosine
