"""The read path: queries to vectors and terms, the store's best passages for them, then fusing and reranking."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict

from numpy.typing import ArrayLike

from semsearch._utils.validation import check_text
from semsearch._utils.vectors import as_matrix, mean_vectors, normalize, peak_scaled
from semsearch.encoding.resolver import EncoderResolver, cannot_read, is_unreadable
from semsearch.errors import InputError, no_document
from semsearch.filters.tree import Filter, Where, parse_filter
from semsearch.search import request as request_module
from semsearch.store.protocol import Contents, SearchRequest, Store, WriteConflict
from semsearch.text.analyzer import query_terms
from semsearch.types import Hit, Mode, ProgressCallback, Vectors

if TYPE_CHECKING:
    from semsearch.encoding.encoder import Encoder

Query: TypeAlias = str | ArrayLike

MAX_QUERY_CHARACTERS = 1_000_000
KEYWORD_WEIGHT = 0.45  # in a hybrid ranking; the best on SciFact's train queries
CANDIDATES = 20  # at least this many are fused from each ranking, or reranked
_QUERIES_AT_ONCE = 1024


class SearchOptions(TypedDict, total=False):
    where: Where | None
    mode: Mode  # "dense" unless given
    rerank: bool
    min_score: float | None  # the least cosine
    exact: bool  # compare with every vector, however many
    passages: bool  # k passages, of which several may be of one document


class Request:
    @staticmethod
    def of(k: int, **options: Any) -> request_module.SearchOptions:
        return request_module.SearchOptions(k=k, **options)


@dataclass(frozen=True)
class _Request:
    k: int
    tree: Filter | None
    mode: Mode
    rerank: bool
    min_score: float | None
    exact: bool
    passages: bool

    def for_store(self, vectors: Vectors, **others: Any) -> SearchRequest:
        count = max(self.k, CANDIDATES) if self.rerank or self.mode == "hybrid" else self.k
        return SearchRequest(
            vectors, int(count), self.tree, self.exact, self.passages, self.mode != "keyword", **others
        )

    def keeps(self, hit: Hit) -> bool:
        return self.min_score is None or hit.score >= self.min_score


def auto_mode(contents: Contents) -> Mode:
    """Return the mode that `auto` takes for a text query."""
    is_long = contents.files or contents.characters > 300 * contents.documents
    return "hybrid" if is_long and contents.searches_keywords else "dense"


def search(
    store: Store,
    models: EncoderResolver,
    queries: Iterable[Query],
    options: request_module.SearchOptions,
    progress: ProgressCallback | None = None,
    vectors: ArrayLike | None = None,
) -> list[list[Hit]]:
    mode = "dense" if options.mode == "auto" else options.mode
    request = _Request(
        options.k,
        parse_filter(options.where),
        mode,
        options.reranks,
        options.min_score,
        options.exact,
        options.passages,
    )
    listed = list(queries)
    texts = [query for query in listed if isinstance(query, str)]
    if len(texts) < len(listed) and (texts or request.rerank or request.mode != "dense"):
        raise InputError("a vector has no words; search for vectors apart from texts, in dense mode, with no reranking")
    for text in texts:
        check_text(text, "a query", MAX_QUERY_CHARACTERS)
        if not text.strip():
            raise InputError("the query is empty; give some text to search for")
    hits = []
    for start in range(0, len(listed), _QUERIES_AT_ONCE):
        rows = slice(start, start + _QUERIES_AT_ONCE)
        hits += _by_texts(store, models, texts[rows], request) if texts else _by_vectors(store, listed[rows], request)
    return [list(filter(request.keeps, own))[: request.k] for own in hits]


def search_like(
    store: Store,
    models: EncoderResolver,
    id: str,
    request: request_module.SearchOptions,
    progress: ProgressCallback | None = None,
) -> list[Hit]:
    vectors = store.vectors_of(id)
    if vectors is None:
        raise no_document(id)
    if not len(vectors):
        raise InputError(f'document "{id}" has no text that the model can read, so nothing is like it')
    own = len(vectors) if request.passages else 1
    [hits] = search(store, models, [vectors.mean(axis=0)], replace(request, k=request.k + own))
    return [hit for hit in hits if hit.id != id][: request.k]


def _by_texts(store: Store, models: EncoderResolver, texts: Sequence[str], request: _Request) -> list[list[Hit]]:
    terms = None if request.mode == "dense" else [query_terms(text) for text in texts]
    while True:  # again only if the index moved to another model meanwhile
        contents = store.contents()
        if contents.is_new:
            return [[] for _ in texts]
        encoder = models.encoder(contents, "query")
        vectors = _encode(encoder, texts, must_read=request.mode != "keyword")
        try:
            found = store.search(request.for_store(vectors, terms=terms, model=encoder.model))
            break
        except WriteConflict:
            continue
    if request.mode == "hybrid":
        found = [_fused(hits, request) for hits in found]
    return _reranked(models, texts, found, request) if request.rerank else found


def _by_vectors(store: Store, queries: Sequence[Any], request: _Request) -> list[list[Hit]]:
    dimension = None
    while True:  # again only to name a wrong size
        try:
            return store.search(request.for_store(normalize(peak_scaled(as_matrix(queries, dimension)))))
        except WriteConflict:
            dimension = store.contents().dimension


def _fused(hits: Sequence[Hit], request: _Request) -> list[Hit]:
    """A weighted sum of the cosine and BM25, each as a share of its best."""
    best_cosine = max([0.01, *(hit.score for hit in hits)])
    best_keyword = max([1e-9, *(hit.rank_score for hit in hits)])
    sums = [
        (1 - KEYWORD_WEIGHT) * hit.score / best_cosine + KEYWORD_WEIGHT * hit.rank_score / best_keyword for hit in hits
    ]
    best: dict[object, Hit] = {}
    for hit in _ranked_by(sums, hits):
        best.setdefault((hit.id, hit.start) if request.passages else hit.id, hit)
    return list(best.values())


def _reranked(
    models: EncoderResolver, texts: Sequence[str], found: list[list[Hit]], request: _Request
) -> list[list[Hit]]:
    found = [list(filter(request.keeps, hits))[: max(request.k, CANDIDATES)] for hits in found]
    pairs = [(text, hit.text) for text, hits in zip(texts, found, strict=True) for hit in hits]
    scores = iter(models.reranker(None).score(pairs).tolist())
    return [_ranked_by([next(scores) for _ in hits], hits) for hits in found]


def _ranked_by(values: Sequence[float], hits: Sequence[Hit]) -> list[Hit]:
    rescored = [replace(hit, rank_score=value) for hit, value in zip(hits, values, strict=True)]
    return sorted(rescored, key=lambda hit: -hit.rank_score)


def _encode(encoder: Encoder, texts: Sequence[str], *, must_read: bool) -> Vectors:
    """A query longer than the model reads is the mean of its passages. One that it cannot read is all zeros."""
    pieces = []
    for text, spans in zip(texts, encoder.split(texts), strict=True):
        pieces.append([] if is_unreadable(spans) else [text[span.start : span.end] for span in spans if span.readable])
        if must_read and not pieces[-1]:
            raise cannot_read(encoder.model, f'the query "{text:.40}"')
    readable = [piece for own in pieces for piece in own]
    vectors: ArrayLike = encoder.encode(readable, role="query", bulk=False, progress=None) if readable else []
    return mean_vectors(pieces, as_matrix(vectors, encoder.model.dimension))
