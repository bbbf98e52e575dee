"""Searching an index whose vectors are still to come.

Keywords propose a fixed number of passages, and only those are encoded. Prose gets a second round, with the strongest
terms of the best passages so far, which reaches answers that the query's own words rank low. Code gains little from it.
"""

import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from math import log
from typing import TYPE_CHECKING

import numpy as np

from semsearch._utils.batching import batched
from semsearch._utils.progress import ProgressTracker
from semsearch._utils.vectors import cosines
from semsearch.search.code_priors import code_priors, is_code
from semsearch.search.fusion import field_weights, fuse, keyword_scores
from semsearch.search.queries import analyzer_of
from semsearch.search.ranked import identity, rank, spread_over_documents
from semsearch.store.candidates import Candidate, KeywordQuery, SearchRequest
from semsearch.store.protocol import Contents, Store
from semsearch.types import ProgressCallback, Vectors

if TYPE_CHECKING:
    from semsearch.encoding.encoder import Encoder

ROUND_CHARACTERS = 12_000  # about 24 passages of code
ROUND_LIMITS = (24, 256)  # in passages
REPEAT_WEIGHT = 0.85  # of a passage's claim to be encoded, for each better one in its document
_OFFERED = 4  # passages that keywords offer for each one that is encoded
FEW_ROUNDS = 3  # a remainder of up to this many rounds is encoded at once
EXPANSION_PASSAGES = 3
EXPANSION_TERMS = 20
EXPANSION_WEIGHT = 0.5
MIN_COVERAGE = 0.3  # of the query's terms by idf, in the best keyword match
_FILL_TEXTS = 1024  # in one transaction, so that a kill loses little


def finish_encoding(
    store: Store, encoder: Encoder, progress: ProgressCallback | None = None, limit: int | None = None
) -> int:
    """Encode and store the pending passages, or the oldest `limit` of them, and return the number of texts encoded."""
    tracker, contents, encoded = ProgressTracker(progress), store.contents(), 0
    most = sys.maxsize if limit is None else limit
    while encoded < most and (texts := store.pending(min(_FILL_TEXTS, most - encoded))):
        total = min(encoded + store.contents().pending, most)
        encoded += len(texts)
        tracker.begin_batch(len(texts), encoded / max(total, encoded))
        vectors = encoder.encode(texts, role="passage", bulk=_is_large(contents), progress=tracker.follow)
        store.fill(encoder.model, dict(zip(texts, vectors, strict=True)))
    if encoded:
        store.refresh_snapshot(wait=False)
    return encoded


def _is_large(contents: Contents) -> bool:
    """Return whether encoding the index at once would be bulk work. Its vectors then get that same precision."""
    from semsearch.encoding.encoder import is_bulk

    return is_bulk(contents.passages, contents.characters)


class DeferredSearch:
    """The candidates of one call on a partly encoded index, each with its exact cosine."""

    def __init__(self, store: Store, contents: Contents, encoder: Encoder, progress: ProgressCallback | None) -> None:
        self._store, self._contents, self._encoder, self._progress = store, contents, encoder, progress
        self._round = int(np.clip(ROUND_CHARACTERS * contents.passages // max(contents.characters, 1), *ROUND_LIMITS))
        self._vectors: dict[str, Vectors] = {}  # by text; a read-only index has nowhere else to keep them

    def complete(self, request: SearchRequest) -> list[list[Candidate]]:
        """Return a complete index's candidates, after encoding all that the request could find."""
        if self._store.writable and request.filter is None and request.sources is None:
            finish_encoding(self._store, self._encoder, self._progress)
        else:
            self._encode(self._pending_texts(request, self._contents.pending), self._progress)
        if self._store.writable:
            return self.as_requested(request)
        pools = self.as_requested(replace(request, by_pending=self._contents.pending))
        return [_cut_to_request(pool, request) for pool in pools]

    def as_requested(self, request: SearchRequest) -> list[list[Candidate]]:
        """Return the store's candidates, after encoding the pending ones among them."""
        return self._with_cosines(request, self._store.candidates(request))

    def promising(
        self, request: SearchRequest, texts: Sequence[str], keywords: Sequence[KeywordQuery], wanted: int
    ) -> list[list[Candidate]]:
        """Return the candidates that keywords propose, and the nearest of those encoded already."""
        size = max(self._round, wanted)
        if self._little_remains(request, max(FEW_ROUNDS, 2 * len(keywords)) * size):
            return self.complete(request)
        by_keywords = replace(request, keywords=keywords, by_vector=0, by_keywords=size, min_score=None)
        best_of_each = self._store.candidates(by_keywords)
        if not all(map(self._is_convincing, keywords, best_of_each, strict=True)):
            return self.complete(request)
        others = self._store.candidates(replace(by_keywords, by_keywords=_OFFERED * size, passages=True))
        offers = zip(texts, best_of_each, others, strict=True)
        shortlists = [_shortlist(text, _distinct([*best, *rest]), by_keywords, wanted) for text, best, rest in offers]
        first = self._with_cosines(by_keywords, shortlists)
        second = [[] for _ in first] if all(map(is_code, first)) else self._second_round(by_keywords, keywords, first)
        if self._little_remains(request, FEW_ROUNDS * size):  # or else the same search would next give other hits
            return self.complete(request)
        nearest = self._store.candidates(replace(request, by_keywords=0))
        return [
            _at_least(_distinct(chain(*pools)), request.min_score) for pools in zip(nearest, first, second, strict=True)
        ]

    def _second_round(
        self, request: SearchRequest, keywords: Sequence[KeywordQuery], first: Sequence[Sequence[Candidate]]
    ) -> list[list[Candidate]]:
        """Return as many new candidates again, chosen with the help of the first round's best."""
        expanded = list(map(self._expanded, keywords, first, strict=True))
        pools = self._store.candidates(replace(request, keywords=expanded, by_keywords=2 * request.by_keywords))
        fresh = [
            _distinct([*earlier, *pool])[len(earlier) :][: request.by_keywords]
            for earlier, pool in zip(first, pools, strict=True)
        ]
        return self._with_cosines(request, fresh)

    def _expanded(self, query: KeywordQuery, pool: Sequence[Candidate]) -> KeywordQuery:
        """Return the query with the terms that have the highest tf-idf in its best candidates."""
        analyzer = analyzer_of(self._contents)
        shares: Counter[str] = Counter()
        for candidate, _ in rank(pool, fuse(pool, field_weights(passages=True)))[:EXPANSION_PASSAGES]:
            terms = analyzer.terms(candidate.text)
            shares.update({term: count / len(terms) for term, count in Counter(terms).items()})
        strengths = Counter({term: shares[term] * idf for term, idf in self._store.idf(list(shares)).items()})
        best = strengths.most_common(EXPANSION_TERMS)
        return query._replace(expansion={term: EXPANSION_WEIGHT * strength / best[0][1] for term, strength in best})

    def _is_convincing(self, query: KeywordQuery, pool: Sequence[Candidate]) -> bool:
        """Return whether some candidate matches enough of the query for keywords to be trusted."""
        if query.accepts:  # a passage without the phrase is no answer
            return True
        idf = self._store.idf(list(query.terms))
        unseen = log(2 * self._contents.passages)
        whole = sum(idf.get(term, unseen) for term in query.terms)
        return any(max(entry.bm25.passage, entry.bm25.path) >= MIN_COVERAGE * whole > 0 for entry in pool)

    def _little_remains(self, request: SearchRequest, limit: int) -> bool:
        if request.filter is None and request.sources is None:
            return bool(self._store.contents().pending <= limit)
        return len(self._pending_texts(request, limit + 1)) <= limit

    def _pending_texts(self, request: SearchRequest, limit: int) -> list[str]:
        """Return the texts of the oldest pending passages that pass the request's filter and sources."""
        scope = SearchRequest(
            None, [KeywordQuery({})], filter=request.filter, sources=request.sources, by_pending=limit
        )
        return [candidate.text for candidate in self._store.candidates(scope)[0]]

    def _with_cosines(self, request: SearchRequest, pools: Sequence[Sequence[Candidate]]) -> list[list[Candidate]]:
        self._encode((candidate.text for pool in pools for candidate in pool if candidate.pending), None)
        queries = [None] * len(pools) if request.vectors is None else request.vectors
        return [
            _at_least([self._filled(entry, query) if entry.pending else entry for entry in pool], request.min_score)
            for pool, query in zip(pools, queries, strict=True)
        ]

    def _filled(self, candidate: Candidate, query: Vectors | None) -> Candidate:
        vector = self._vectors[candidate.text]
        cosine = None if query is None else float(cosines(vector[None], query)[0])
        return candidate._replace(vector=vector, cosine=cosine)

    def _encode(self, texts: Iterable[str], progress: ProgressCallback | None) -> None:
        new = [text for text in dict.fromkeys(texts) if text not in self._vectors]
        tracker, done = ProgressTracker(progress), 0
        for batch in batched(new, _FILL_TEXTS):
            done += len(batch)
            tracker.begin_batch(len(batch), done / len(new))
            vectors = self._encoder.encode(
                batch, role="passage", bulk=_is_large(self._contents), progress=tracker.follow
            )
            encoded = dict(zip(batch, vectors, strict=True))
            self._vectors |= encoded
            if self._store.writable:
                self._store.fill(self._encoder.model, encoded)


def _shortlist(text: str, offered: Sequence[Candidate], request: SearchRequest, wanted: int) -> list[Candidate]:
    """Return the passages to encode: enough for the hits wanted, and then more of the most promising documents.

    A long file's best passage by words is often not its best by meaning, so it gets several chances.
    """
    if not offered:
        return []
    scores = keyword_scores(offered, request.field_weights) * code_priors(text, offered)
    hits = rank(offered, scores, passages=request.passages)[:wanted]
    by_claim = spread_over_documents(rank(offered, scores), REPEAT_WEIGHT)
    return _distinct(entry.candidate for entry in (*hits, *by_claim))[: request.by_keywords]


def _distinct(candidates: Iterable[Candidate]) -> list[Candidate]:
    return list({identity(candidate, passages=True): candidate for candidate in candidates}.values())


def _at_least(candidates: list[Candidate], min_score: float | None) -> list[Candidate]:
    return candidates if min_score is None else [entry for entry in candidates if (entry.cosine or 0) >= min_score]


def _cut_to_request(pool: Sequence[Candidate], request: SearchRequest) -> list[Candidate]:
    """Return those of the candidates that a store would offer if it held all their vectors."""
    readable = [entry for entry in pool if entry.cosine is not None]
    matches = [entry for entry in pool if entry.bm25.passage or entry.bm25.path or entry.bm25.names]
    by_vector = rank(readable, (entry.cosine or 0 for entry in readable), passages=request.passages)
    by_keywords = rank(
        matches, (entry.bm25.weighted(request.field_weights) for entry in matches), passages=request.passages
    )
    return _distinct(entry.candidate for entry in by_vector[: request.by_vector] + by_keywords[: request.by_keywords])
