"""What a search asks of a store, and the candidates that the store offers for ranking."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from semsearch.filters.tree import Filter
from semsearch.types import Document, ModelInfo, Occurrence, Span, Vectors


class FieldScores(NamedTuple):
    """A passage's BM25 in each keyword field, or the weight of each field."""

    passage: float = 0.0
    document: float = 0.0  # all the passages of its document together
    path: float = 0.0  # its file's name and nearest folders
    names: float = 0.0  # its heading, and the names that it defines

    def weighted(self, weights: FieldScores) -> float:
        """Return the weighted sum of the fields."""
        return sum(score * weight for score, weight in zip(self, weights, strict=True))


class KeywordQuery(NamedTuple):
    """The words of one query."""

    terms: Mapping[str, float]  # the analyzer's terms, each with a positive weight
    accepts: Callable[[str], bool] | None = None  # a test that every candidate's text must pass, for quoted phrases
    required: Collection[str] = ()  # terms that every such text has, so that few texts need the test
    expansion: Mapping[str, float] | None = None  # more terms, which help to choose candidates but are not in `bm25`


@dataclass(frozen=True, slots=True)
class SearchRequest:
    """A batch of queries, each with a vector, keywords or both.

    Attributes:
        vectors: One unit vector for each query, or None for keywords alone.
        keywords: The words of each query, or None for vectors alone.
        by_vector: How many of the nearest documents to take.
        by_keywords: How many documents to take by their weighted BM25. The passage, path or names must match.
        by_pending: How many pending passages to take besides, oldest first, whatever their documents.
        field_weights: The weights of that sum.
        passages: Whether those counts are of passages, so that one document may give several.
        filter: The filter that documents must pass.
        sources: The paths of the sources, one of which must hold a document, or None for no such limit.
        min_score: The least cosine, applied before the counts. A pending passage passes, and an unreadable one has 0.
        exact: Whether to compare with every vector.
        context: How many neighbouring passages to give on each side.
        model: The model that encoded the queries, if one did.
    """

    vectors: Vectors | None = None
    keywords: Sequence[KeywordQuery] | None = None
    by_vector: int = 0
    by_keywords: int = 0
    by_pending: int = 0
    field_weights: FieldScores = FieldScores(passage=1.0)  # noqa: RUF009 - a tuple is immutable
    passages: bool = False
    filter: Filter | None = None
    sources: Collection[str] | None = None
    min_score: float | None = None
    exact: bool = False
    context: int = 0
    model: ModelInfo | None = None

    @property
    def query_count(self) -> int:
        """Return the number of queries."""
        return len(self.keywords or ()) if self.vectors is None else len(self.vectors)


class Candidate(NamedTuple):
    """A passage on offer. A query gets those by vector, then those by keywords, then the pending, each only once."""

    document: Document  # one object for all the candidates that a search finds in it
    span: Span
    number: int  # of the passage in its document
    age: int  # orders equals, the oldest text first
    cosine: float | None  # None unless both the passage and the query have a vector
    vector: Vectors | None  # None where the passage is unreadable or pending
    bm25: FieldScores = FieldScores()
    occurrence: Occurrence | None = None  # the first place of a line or row
    context: Sequence[Span] = ()  # the passage among its neighbours, in order, where the request asks for them

    @property
    def text(self) -> str:
        """Return the passage's text."""
        return self.document.text[self.span.start : self.span.end]

    @property
    def pending(self) -> bool:
        """Return whether the passage's vector is still to come."""
        return self.span.readable and self.vector is None
