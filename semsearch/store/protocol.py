"""The interface between an index and the place that keeps its documents and vectors."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple, Protocol

from semsearch._utils.validation import Row
from semsearch.errors import DimensionError
from semsearch.filters.tree import Filter
from semsearch.store.candidates import Candidate, SearchRequest
from semsearch.types import (
    PASSAGE_TOKENS,
    Document,
    FieldSummary,
    Info,
    ModelInfo,
    Occurrence,
    Span,
    Vectors,
    same_space,
)


class WriteConflict(Exception):
    """Another writer changed what this work was prepared from. Nothing was written, so prepare it again."""


def check_space(
    model: ModelInfo | None, dimension: int, index_model: ModelInfo | None, index_dimension: int | None
) -> None:
    """Raise unless vectors of this model and size can be compared with the index's. Ready vectors have no model."""
    if model and not same_space(model, index_model):
        raise WriteConflict
    if dimension != index_dimension:
        raise DimensionError(f"the vectors have {dimension} dimensions, where the index has {index_dimension}")


class Contents(NamedTuple):
    """A summary that is cheap enough to read for every query. In Milvus the counts are those of one batch."""

    model: ModelInfo | None
    dimension: int | None
    is_new: bool  # nothing was ever stored, so any model will do
    settings: Mapping[str, Any] = MappingProxyType({})
    documents: int = 0
    passages: int = 0
    pending: int = 0  # passages whose vectors are still to come
    characters: int = 0
    files: int = 0  # documents that are whole files
    revision: str = ""  # changes whenever a document, its metadata or its places do; empty where that is unknown
    searches_keywords: bool = True
    can_defer: bool = True

    @property
    def language(self) -> str:
        """Return the language that keywords are stemmed in."""
        return str(self.settings.get("language", "en"))

    @property
    def passage_tokens(self) -> int:
        """Return the limit on a passage's tokens."""
        return int(self.settings.get("passage_tokens", PASSAGE_TOKENS))


class Stored(NamedTuple):
    """A document as its file or `add` gave it, with the overrides that are laid over its metadata."""

    key: int  # the store's number for the document
    text: str
    metadata_json: str
    overrides: Mapping[str, Any]


@dataclass(frozen=True)
class Passages:
    """The passages of some documents, by id. The vectors of those that are readable and not pending follow in order."""

    spans: Mapping[str, Sequence[Span]]
    vectors: Vectors
    model: ModelInfo | None  # None for ready vectors
    pending: Collection[str] = ()  # the passage texts whose encoding is deferred

    def by_id(self) -> dict[str, Vectors]:
        """Return each document's vectors. No passage may be pending."""
        ends = accumulate((sum(span.readable for span in spans) for spans in self.spans.values()), initial=0)
        return {id: self.vectors[start:end] for id, (start, end) in zip(self.spans, pairwise(ends), strict=True)}


class Entry(NamedTuple):
    """All that is stored of a document."""

    document: Document
    stored: Stored
    occurrences: Sequence[Occurrence]
    is_added: bool  # a call of add holds it, so it outlives its files
    spans: Sequence[Span]
    vectors: Vectors  # of the passages that have one
    is_ready: bool  # the user brought the vector


class VectorBlock(NamedTuple):
    """Some documents, each with the unit mean of its passages' vectors."""

    ids: list[str]
    texts: list[str]
    vectors: Vectors
    occurrences: list[Sequence[Occurrence]]


class Written(NamedTuple):
    """The outcome of a `put`."""

    keys: dict[str, int]  # of all the ids but the refused ones
    added: int
    updated: int
    refused: dict[str, str]  # a message for each id that another source holds with other content


class KnownSource(NamedTuple):
    """A source as the last sync left it."""

    options: str | None
    signature: str | None  # None unless the index holds exactly what the file held in that state
    documents: int


class FinishedSource(NamedTuple):
    """A source that has been read to its end, or is gone."""

    path: str
    options: str | None  # None for a source that is gone
    signature: str | None  # of the file as it was read
    keys: Collection[int]  # one for each line or row, repeats included
    lines: Sequence[int | None] = ()  # in step with the keys

    def lines_by_key(self) -> dict[int, tuple[int, ...]]:
        """Return the lines of each document that the source holds, in ascending order."""
        first: dict[int, tuple[int, ...]] = dict.fromkeys(self.keys, ())
        repeats: dict[int, set[int]] = {}
        for key, line in zip(self.keys, self.lines, strict=False):
            if line is not None and first[key]:
                repeats.setdefault(key, set(first[key])).add(line)
            elif line is not None:
                first[key] = (line,)
        return first | {key: tuple(sorted(lines)) for key, lines in repeats.items()}


class VectorLookup(Protocol):
    """Spares an encoder the texts that it has encoded before."""

    def known_vectors(self, texts: Sequence[str], model: ModelInfo) -> dict[str, Vectors]:
        """Return the vectors that this model has already given to any of these texts."""


class Staging(VectorLookup, Protocol):
    """The new passages of a reindex, which gather beside the old ones. Only these count as known vectors."""

    def next_batch(self) -> tuple[dict[str, Document], float]:
        """Return the next documents to encode, by id, and the share of the index that is done after them."""

    def stage(self, passages: Passages) -> None:
        """Store the passages of the last batch."""

    def commit(self) -> bool:
        """Replace the old passages at one stroke, or return False if there are documents left to stage."""


class Store(VectorLookup, Protocol):
    """A folder or a Milvus collection. Every call may come from any thread."""

    @property
    def folder(self) -> Path | None:
        """Return the index's folder, or None on a server."""

    @property
    def writable(self) -> bool:
        """Return whether writes are allowed, as far as can be told without trying one."""

    def contents(self) -> Contents:
        """Return the model, the settings and the counts."""

    def count(self, filter: Filter | None = None) -> int:
        """Return the number of documents that match."""

    def info(self) -> Info:
        """Return the summary that users see."""

    def use_model(self, model: ModelInfo) -> None:
        """Record the model of a store that is still new."""

    def update_settings(self, changes: Mapping[str, Any]) -> None:
        """Set these JSON values in the settings. None removes one."""

    def lookup(self, ids: Sequence[str]) -> dict[str, Stored]:
        """Return those of these documents that exist."""

    def put(self, rows: Sequence[Row], passages: Passages, changing: Collection[str]) -> Written:
        """Store each document whole or not at all. Rows with one id must agree, and new text must have its passages.

        A file may not overwrite what another source holds, unless that one is `changing` too.
        """

    def update(self, ids: Sequence[str] | None, filter: Filter | None, changes: Mapping[str, Any]) -> int:
        """Override fields of the documents that have these ids and match, and count them. None removes a field."""

    def delete(self, ids: Sequence[str] | None, filter: Filter | None) -> int:
        """Delete the documents that have these ids and match, and count them."""

    def pending(self, limit: int, ids: Sequence[str] | None = None) -> list[str]:
        """Return the distinct texts of the oldest `limit` pending passages, of all documents or of these."""

    def fill(self, model: ModelInfo, vectors: Mapping[str, Vectors]) -> int:
        """Give every pending passage that has one of these texts its vector, and count them."""

    def sources(self, path: str | None) -> dict[str, KnownSource]:
        """Return the sources at or under a path, or all of them."""

    def signatures(self, paths: Collection[str]) -> dict[str, str | None]:
        """Return the signature of each of these paths that is a source."""

    def finish_sources(self, finished: Sequence[FinishedSource]) -> int:
        """Let each source hold just its `keys`, at its `lines`, and count the documents that nothing holds any more."""

    def move_sources(self, moves: Mapping[str, str], settings: Mapping[str, Any]) -> None:
        """Give sources new paths, and change the settings, at one stroke. Only a folder can."""

    def occurrences(self, ids: Sequence[str]) -> dict[str, list[Occurrence]]:
        """Return the places of each of these documents that a source holds, by path and line."""

    def id_at(self, path: str, line: int) -> str | None:
        """Return the id of the line or row that occurs at this line of a source, or None."""

    def get(self, id: str) -> Document | None:
        """Return a document, or None."""

    def vectors_of(self, id: str) -> Vectors | None:
        """Return the vectors that a document has so far, or None where there is no such document."""

    def documents(self, filter: Filter | None, offset: int, limit: int | None) -> Iterator[Document]:
        """Yield the documents that match, oldest text first."""

    def entries(self, filter: Filter | None) -> Iterator[Entry]:
        """Yield all that is stored of the documents that match, oldest text first."""

    def vector_blocks(self, filter: Filter | None, sample: int | None) -> Iterator[VectorBlock]:
        """Yield the matching documents that have vectors, or a seeded sample. No passage may be pending."""

    def fields(self, names: Sequence[str] | None, filter: Filter | None, limit: int) -> list[FieldSummary]:
        """Summarize these fields, or all, over the documents that match, with the `limit` most common values."""

    def suggest(self, filter: Filter) -> str | None:
        """Return a sentence with the nearest value, if the filter asks for a text that no document has."""

    def candidates(self, request: SearchRequest) -> list[list[Candidate]]:
        """Return each query's candidates for ranking."""

    def idf(self, terms: Collection[str]) -> dict[str, float]:
        """Return the inverse frequency among passages of each term that occurs."""

    def refresh_snapshot(self, *, wait: bool) -> None:
        """Bring the snapshot up to date after writes, now or in the background."""

    def staging(self, model: ModelInfo, settings: Mapping[str, Any]) -> AbstractContextManager[Staging]:
        """Begin or resume a reindex to this model, with these changes to the settings. Only one runs at a time."""

    def compact(self) -> None:
        """Free unused space, and erase deleted text."""

    def check(self) -> list[str]:
        """Verify everything, and list the repairs made. Damage beyond repair is an error."""

    def close(self) -> None:
        """Let background work end, and release the connections."""
