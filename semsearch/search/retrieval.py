"""The read path: queries become vectors and terms, the store offers candidates, and ranking turns those into hits."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from semsearch._utils.batching import batched
from semsearch.encoding.resolver import EncoderResolver
from semsearch.errors import InputError, no_document
from semsearch.filters.tree import parse_filter
from semsearch.search.deferred import DeferredSearch
from semsearch.search.fusion import field_weights
from semsearch.search.hits import build_hits
from semsearch.search.queries import Query as Query
from semsearch.search.queries import encode_queries, keyword_queries, query_texts, unit_vectors, unreadable_query
from semsearch.search.ranked import Ranked
from semsearch.search.ranking import Ranking
from semsearch.search.request import SearchOptions
from semsearch.search.scope import sources_in_scope
from semsearch.search.staleness import StalenessCheck
from semsearch.store.candidates import Candidate, KeywordQuery, SearchRequest
from semsearch.store.protocol import Contents, Store, WriteConflict
from semsearch.types import Hit, Mode, ProgressCallback, Vectors

LONG_TEXT = 300  # characters in the mean document, from which keywords help more than they hurt
_CHARACTER_WEIGHTS = {"zh": 3, "ja": 2, "ko": 2}  # how many Latin letters one of their characters is worth
_QUERIES_AT_ONCE = 256


def auto_mode(contents: Contents) -> Mode:
    """Return the mode that `auto` takes for a text: hybrid for files and long rows, and dense for short texts."""
    length = contents.characters * _CHARACTER_WEIGHTS.get(contents.language, 1)
    is_long = contents.files or length > LONG_TEXT * contents.documents
    return "hybrid" if is_long and contents.searches_keywords else "dense"


def search(
    store: Store,
    resolver: EncoderResolver,
    queries: Iterable[Query],
    options: SearchOptions,
    progress: ProgressCallback | None = None,
    vectors: Sequence[ArrayLike] | ArrayLike | None = None,
) -> list[list[Hit]]:
    """Return the hits of each query. The queries are texts or vectors, or texts that come with their `vectors`."""
    return _Search(store, resolver, options, progress).run(list(queries), vectors)


def search_like(
    store: Store, resolver: EncoderResolver, id: str, options: SearchOptions, progress: ProgressCallback | None = None
) -> list[Hit]:
    """Return the neighbours of a stored document, without the document itself."""
    vectors = store.vectors_of(id)
    if vectors is None:
        raise no_document(id)
    if pending := store.pending(2**31, [id]):
        encoder = resolver.encoder(store.contents(), "passage")
        vectors = np.vstack([vectors, encoder.encode(pending, role="passage", bulk=False)])
    if not len(vectors):
        raise InputError(f'document "{id}" has no text that the model can read, so nothing is like it')
    left_out = (id, len(vectors) if options.passages else 1)
    return _Search(store, resolver, options, progress, left_out).run([vectors.mean(axis=0)], None)[0]


class _Search:
    """One call: a batch of queries with one set of options. `left_out` is a document's id and its most hits."""

    def __init__(
        self,
        store: Store,
        resolver: EncoderResolver,
        options: SearchOptions,
        progress: ProgressCallback | None,
        left_out: tuple[str | None, int] = (None, 0),
    ) -> None:
        self._store, self._resolver, self._options, self._progress = store, resolver, options, progress
        self._left_out, self._spare = left_out
        self._filter = parse_filter(options.where)

    def run(self, queries: Sequence[Any], vectors: object) -> list[list[Hit]]:
        texts = query_texts(queries)
        if texts is None and (self._options.reranks or self._options.mode in ("keyword", "hybrid")):
            raise InputError(
                "a vector has no words, so it takes the dense mode and no reranking; "
                "to rank by both, give the query's text and its vector"
            )
        if texts is None and vectors is not None:
            raise InputError("the query is a vector already; give a vector only beside a text")
        while True:
            try:
                return self._attempt(self._store.contents(), texts, queries if texts is None else vectors)
            except WriteConflict:  # the index moved to another model meanwhile
                continue

    def _attempt(self, contents: Contents, texts: Sequence[str] | None, given: Any) -> list[list[Hit]]:
        options = self._options
        vectors = None if given is None else unit_vectors(given, contents.dimension)
        count = len(given if texts is None else texts)
        if vectors is not None and len(vectors) != count:
            raise InputError(f"there are {count:,} queries and {len(vectors):,} vectors; give one vector for each")
        if contents.is_new:
            return [[] for _ in range(count)]
        mode = options.mode if options.mode != "auto" else auto_mode(contents) if texts else "dense"
        request = SearchRequest(
            field_weights=field_weights(passages=False),
            passages=options.passages,
            filter=self._filter,
            sources=sources_in_scope(self._store, contents, options),
            min_score=options.min_score,
            exact=options.exact,
            context=options.context,
        )
        staleness = StalenessCheck(self._store)
        deferred = self._deferred(contents)
        hits: list[list[Hit]] = []
        for rows in map(list, batched(range(count), _QUERIES_AT_ONCE)):
            batch = [texts[row] for row in rows] if texts else []
            prepared = self._prepare(request, contents, mode, batch, None if vectors is None else vectors[rows])
            for row, ranking in enumerate(self._rank(prepared, contents, mode, batch, deferred)):
                if (
                    not ranking
                    and mode == "hybrid"
                    and prepared.model
                    and not np.any(np.asarray(prepared.vectors)[row])
                ):
                    raise unreadable_query(prepared.model, batch[row])  # "no hits" would hide why
                hits.append(build_hits(ranking[options.offset : options.offset + options.k], staleness))
        return hits

    def _deferred(self, contents: Contents) -> DeferredSearch | None:
        if not contents.pending:
            return None
        return DeferredSearch(self._store, contents, self._resolver.encoder(contents, "passage"), self._progress)

    def _prepare(
        self, request: SearchRequest, contents: Contents, mode: Mode, texts: Sequence[str], vectors: Vectors | None
    ) -> SearchRequest:
        """Return the request with the queries' vectors and keywords."""
        request = replace(
            request, vectors=vectors, keywords=None if mode == "dense" else keyword_queries(contents, texts)
        )
        if vectors is not None:
            return request
        if mode == "keyword" and contents.model is None:
            if request.min_score is not None:
                raise InputError("min_score is a cosine, and this index has no model; give the query's vector too")
            return request
        encoder = self._resolver.encoder(contents, "query")
        # Under `auto`, keywords alone still answer a query that the model cannot read.
        must_read = mode == "dense" or self._options.mode == "hybrid"
        return replace(request, vectors=encode_queries(encoder, texts, must_read=must_read), model=encoder.model)

    def _rank(
        self,
        request: SearchRequest,
        contents: Contents,
        mode: Mode,
        texts: Sequence[str],
        deferred: DeferredSearch | None,
    ) -> list[list[Ranked]]:
        options = self._options
        reranker = self._resolver.reranker(options.reranker) if options.reranks else None
        has_files = bool(contents.files)
        rankings = [
            Ranking(options, mode, text, reranker, has_files=has_files) for text in texts or [""] * request.query_count
        ]
        while unfinished := [row for row, ranking in enumerate(rankings) if not ranking.is_finished]:
            depth = rankings[unfinished[0]].depth + self._spare
            deeper = replace(
                request,
                vectors=None if request.vectors is None else request.vectors[unfinished],
                keywords=request.keywords and [request.keywords[row] for row in unfinished],
                by_vector=0 if mode == "keyword" else depth,
                by_keywords=0 if mode == "dense" else depth,
            )
            words = [texts[row] for row in unfinished] if texts else []
            for row, pool in zip(unfinished, self._candidates(deeper, contents, mode, words, deferred), strict=True):
                rankings[row].extend([entry for entry in pool if entry.document.id != self._left_out])
        return [ranking.entries for ranking in rankings]

    def _candidates(
        self,
        request: SearchRequest,
        contents: Contents,
        mode: Mode,
        texts: Sequence[str],
        deferred: DeferredSearch | None,
    ) -> list[list[Candidate]]:
        options = self._options
        if deferred is None:
            return self._store.candidates(request)
        if (
            options.exact
            or options.mode == "dense"
            or not texts
            or (mode == "keyword" and options.min_score is not None)
        ):
            return deferred.complete(request)
        if mode == "keyword":
            return deferred.as_requested(request)
        keywords = request.keywords or [KeywordQuery(query.terms) for query in keyword_queries(contents, texts)]
        return deferred.promising(request, texts, keywords, options.offset + options.k)
