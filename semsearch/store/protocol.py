"""What an index asks of the place where its documents and vectors are kept."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple, Protocol

from semsearch._utils.validation import Row
from semsearch.filters.tree import Filter
from semsearch.types import Document, Hit, Info, ModelInfo, Span, Vectors, same_space


class Contents(NamedTuple):
    model: ModelInfo | None
    dimension: int | None
    is_new: bool  # nothing was ever stored, so any model will do


class Stored(NamedTuple):
    key: int  # the store's own number for the document
    text: str
    metadata_json: str


@dataclass(frozen=True)
class Passages:
    """The passages of some documents, by id. The readable ones' vectors follow in the same order."""

    spans: Mapping[str, Sequence[Span]]
    vectors: Vectors
    model: ModelInfo | None  # None for vectors that the user brought

    def by_id(self) -> dict[str, Vectors]:
        ends = accumulate((sum(span.readable for span in own) for own in self.spans.values()), initial=0)
        return {id: self.vectors[start:end] for id, (start, end) in zip(self.spans, pairwise(ends), strict=True)}


class Entry(NamedTuple):
    """All that is stored of a document."""

    document: Document
    holders: Sequence[str | None]  # paths of sources, and None for a call of add
    spans: Sequence[Span]
    vectors: Vectors  # of the readable passages
    is_ready: bool  # the user brought the vector


class Written(NamedTuple):
    keys: dict[str, int]
    added: int
    updated: int


class KnownSource(NamedTuple):
    options: str | None
    signature: str | None
    documents: int


class FinishedSource(NamedTuple):
    path: str
    options: str | None  # None for a source that is gone
    signature: str | None  # of the file as it was read
    keys: Collection[int]


class SearchRequest(NamedTuple):
    """Each query's best k documents, or passages: those nearest its vector, those best for its terms, or both."""

    vectors: Vectors
    k: int
    filter: Filter | None
    exact: bool
    passages: bool
    by_vector: bool
    terms: Sequence[bytes] | None = None
    model: ModelInfo | None = None  # the one that encoded the queries, if any did

    def check_space(self, model: ModelInfo | None, dimension: int | None) -> None:
        if (self.model and not same_space(self.model, model)) or self.vectors.shape[1] != dimension:
            raise WriteConflict


class WriteConflict(Exception):
    """Another writer changed what this work was prepared from. Nothing was written; prepare it again."""


class Store(Protocol):
    def contents(self) -> Contents: ...

    def count(self) -> int:
        """Of documents."""

    def info(self) -> Info: ...

    def use_model(self, model: ModelInfo) -> None:
        """Record the model of a store that is still new."""

    def lookup(self, ids: Sequence[str]) -> dict[str, Stored]: ...

    def known_vectors(self, texts: Sequence[str], model: ModelInfo) -> dict[str, Vectors]:
        """The vectors that this model has already given to any of these texts."""

    def put(self, rows: Sequence[Row], passages: Passages, changing: Collection[str]) -> Written:
        """Store each document whole or not at all. Every row whose text is not stored yet must have its passages.

        A file may not overwrite what another source holds, unless that one is `changing` too.
        """

    def sources(self, path: str | None) -> dict[str, KnownSource]:
        """Those at or under a path, or all."""

    def finish_sources(self, finished: Sequence[FinishedSource]) -> int:
        """Let each source hold just its `keys`, and count the documents that nothing holds any more."""

    def get(self, id: str) -> Document | None: ...

    def vectors_of(self, id: str) -> Vectors | None: ...

    def documents(self, filter: Filter | None, offset: int, limit: int | None) -> Iterator[Document]:
        """Oldest text first."""

    def entries(self, filter: Filter | None) -> Iterator[Entry]:
        """In the same order."""

    def document_vectors(
        self, filter: Filter | None, sample: int | None
    ) -> Iterator[tuple[list[str], list[str], Vectors]]:
        """Blocks of ids, texts and unit vectors, for the documents that have any: the mean of their passages'."""

    def delete(self, ids: Sequence[str] | None, filter: Filter | None) -> int: ...

    def search(self, request: SearchRequest) -> list[list[Hit]]:
        """With terms, each hit's `rank_score` is its BM25. Hits by terms follow those by vector."""

    def refresh_snapshot(self, *, wait: bool) -> None:
        """Bring the search structure up to date after writes, now or in the background."""

    def reindex(self, model: ModelInfo, passages_of: Callable[[dict[str, Document], float], Passages]) -> None:
        """Move to a model at one stroke. `passages_of` gets documents by id, and the share done after them."""

    def compact(self) -> None: ...

    def check(self) -> list[str]:
        """Verify everything, and list the repairs made. Damage beyond repair is an error."""

    def close(self) -> None: ...
