"""The read path: queries to vectors, and vectors to the store's nearest passages."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from semsearch.errors import InputError, no_document
from semsearch.filters import Filter
from semsearch.models import Models, cannot_read, is_unreadable
from semsearch.records import Hit, Vectors
from semsearch.store.protocol import Overtaken, Store
from semsearch.validation import check_count, check_text
from semsearch.vectors import as_matrix, peak_scaled, unit

if TYPE_CHECKING:
    from semsearch.encoding.encoder import TextEncoder

Query: TypeAlias = str | ArrayLike

MAX_QUERY_CHARACTERS = 1_000_000
_QUERIES_AT_ONCE = 1024


@dataclass(frozen=True)
class Request:
    k: int
    tree: Filter | None
    min_score: float | None
    exact: bool

    def __post_init__(self) -> None:
        check_count(self.k, "k")
        score = self.min_score
        if score is not None and not (isinstance(score, int | float | np.number) and -1 <= score <= 1):
            raise InputError(f"the least score is {score!r}; a cosine lies between -1 and 1")


def search(store: Store, models: Models, queries: Iterable[Query], request: Request) -> list[list[Hit]]:
    listed = list(queries)
    if texts := [query for query in listed if isinstance(query, str)]:
        if len(texts) < len(listed):
            raise InputError("the queries mix texts and vectors; search for each kind on its own")
        for text in texts:
            check_text(text, "a query", MAX_QUERY_CHARACTERS)
            if not text.strip():
                raise InputError("the query is empty; give some text to search for")
    hits = []
    for start in range(0, len(listed), _QUERIES_AT_ONCE):
        rows = slice(start, start + _QUERIES_AT_ONCE)
        hits += _by_texts(store, models, texts[rows], request) if texts else _by_vectors(store, listed[rows], request)
    return [[hit for hit in own if request.min_score is None or hit.score >= request.min_score] for own in hits]


def search_like(store: Store, models: Models, id: str, request: Request) -> list[Hit]:
    vectors = store.vectors_of(id)
    if vectors is None:
        raise no_document(id)
    if not len(vectors):
        raise InputError(f'document "{id}" has no text that the model can read, so nothing is like it')
    [hits] = search(store, models, [vectors.mean(axis=0)], replace(request, k=request.k + 1))
    return [hit for hit in hits if hit.id != id][: request.k]


def _by_texts(store: Store, models: Models, texts: Sequence[str], request: Request) -> list[list[Hit]]:
    while True:  # again only if the index moved to another model meanwhile
        contents = store.contents()
        if contents.is_new:
            return [[] for _ in texts]
        encoder = models.encoder(contents, "query")
        vectors = _encode(encoder, texts)
        try:
            return store.nearest(vectors, int(request.k), request.tree, exact=request.exact, model=encoder.model)
        except Overtaken:
            continue


def _by_vectors(store: Store, queries: Sequence[Any], request: Request) -> list[list[Hit]]:
    dimension = None
    while True:  # again only to name a wrong size
        vectors = unit(peak_scaled(as_matrix(queries, dimension)))
        try:
            return store.nearest(vectors, int(request.k), request.tree, exact=request.exact, model=None)
        except Overtaken:
            dimension = store.contents().dimension


def _encode(encoder: TextEncoder, texts: Sequence[str]) -> Vectors:
    """A query longer than the model reads is the mean of its passages, so that all of it counts."""
    pieces: list[str] = []
    starts = []
    for text, spans in zip(texts, encoder.split(texts), strict=True):
        readable = [text[start:end] for start, end, is_readable in spans if is_readable]
        if not readable or is_unreadable(spans):
            raise cannot_read(encoder.model, f'the query "{text:.40}"')
        starts.append(len(pieces))
        pieces += readable
    vectors = as_matrix(encoder.encode(pieces, role="query", bulk=False, progress=None), encoder.model.dimension)
    weights = np.array([[len(piece)] for piece in pieces], np.float32)
    return unit(np.add.reduceat(unit(vectors) * weights, starts))
