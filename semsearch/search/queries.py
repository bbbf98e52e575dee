"""Queries as the user gives them, turned into the vectors and terms that a store compares."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from semsearch._utils.validation import check_text
from semsearch._utils.vectors import as_matrix, mean_vectors, normalize, peak_scaled
from semsearch.encoding.resolver import is_unreadable
from semsearch.errors import InputError, UnreadableQueryError
from semsearch.store.candidates import KeywordQuery
from semsearch.store.protocol import Contents
from semsearch.types import MULTILINGUAL_MODEL, ModelInfo, Vectors

if TYPE_CHECKING:
    from semsearch.encoding.encoder import Encoder
    from semsearch.text.analyzer import Analyzer

type Query = str | ArrayLike

MAX_QUERY_CHARACTERS = 1_000_000


def query_texts(queries: Sequence[Query]) -> list[str] | None:
    """Return the queries as checked texts, or None if they are vectors."""
    texts = [query for query in queries if isinstance(query, str)]
    if queries and not texts:
        return None
    if len(texts) < len(queries):
        raise InputError("some queries are texts and some are not; search for vectors apart from texts")
    for text in texts:
        check_text(text, "a query", MAX_QUERY_CHARACTERS)
        if not text.strip():
            raise InputError("the query is empty; give some text to search for")
    return texts


def unit_vectors(vectors: Any, dimension: int | None) -> Vectors:
    """Return the user's vectors, checked and at unit length."""
    return normalize(peak_scaled(as_matrix(vectors, dimension)))


def encode_queries(encoder: Encoder, texts: Sequence[str], *, must_read: bool) -> Vectors:
    """Return a vector for each query: the mean of its passages, or zeros if the model cannot read it."""
    pieces = []
    for text, spans in zip(texts, encoder.split(texts), strict=True):
        pieces.append([] if is_unreadable(spans) else [text[span.start : span.end] for span in spans if span.readable])
        if must_read and not pieces[-1]:
            raise unreadable_query(encoder.model, text)
    readable = [piece for query in pieces for piece in query]
    vectors: ArrayLike = encoder.encode(readable, role="query", bulk=False) if readable else []
    return mean_vectors(pieces, as_matrix(vectors, encoder.model.dimension))


def unreadable_query(model: ModelInfo, text: str) -> UnreadableQueryError:
    """Return the error for a query that the model cannot read."""
    return UnreadableQueryError(
        f'model "{model.name}" cannot read the query "{text:.40}"; search by words with the keyword mode, '
        f"or move the index to a multilingual model (`semsearch reindex --model {MULTILINGUAL_MODEL}`)"
    )


def keyword_queries(contents: Contents, texts: Sequence[str]) -> list[KeywordQuery]:
    """Return the terms and the quoted phrases of each query."""
    queries = map(analyzer_of(contents).query, texts)
    return [KeywordQuery(dict.fromkeys(query.terms, 1.0), query.accepts, query.required) for query in queries]


def analyzer_of(contents: Contents) -> Analyzer:
    """Return the analyzer for an index's language."""
    return _analyzer(contents.language)


@lru_cache(maxsize=8)
def _analyzer(language: str) -> Analyzer:
    from semsearch.text.analyzer import Analyzer

    return Analyzer(language)
