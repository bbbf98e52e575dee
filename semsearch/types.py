"""The records that every part of semsearch shares."""

import os
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

type PathLike = str | os.PathLike[str]
type Vectors = NDArray[np.float32]
type Precision = Literal["auto", "float32", "int8"]
type Mode = Literal["auto", "dense", "keyword", "hybrid"]
type Role = Literal["query", "passage"]

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "paraphrase-multilingual-MiniLM-L12-v2"
PASSAGE_TOKENS = 512  # the longest passage, unless an index is given another limit


@dataclass(frozen=True, slots=True)
class Document:
    """A text to be searched, with its id and metadata.

    Attributes:
        text: The text, of any length up to 16 million characters.
        id: Its name in the index. Without one, it gets a digest of its text and metadata.
        metadata: JSON values and dates, which filters can test.
    """

    text: str
    id: str | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Hit:
    """A passage that a search found.

    Attributes:
        id: The id of its document.
        text: The passage, which is the document's text from `start` to `end`.
        score: The cosine between the passage and the query, in every mode.
        metadata: The document's metadata.
        start: The offset of the passage's first character in the document.
        end: The offset just past its last character.
        rank_score: The value that the hits are ordered by.
        heading: The heading or the definition that it lies under.
        path: The file that it came from.
        lines: Its first and last line in that file, or its row in a table.
        page: Its page in a PDF.
        place: Where a reader finds it in a file that has no lines, as in "page 2", "slide 3" or "00:01:23".
        stale: Whether that file has "changed" or is "gone" since it was indexed.
    """

    id: str
    text: str
    score: float
    metadata: Mapping[str, Any]
    start: int
    end: int
    rank_score: float
    heading: str | None = None
    path: str | None = None
    lines: tuple[int, int] | None = None
    page: int | None = None
    place: str | None = None
    stale: Literal["changed", "gone"] | None = None


class Span(NamedTuple):
    """Where a passage lies in its text.

    Attributes:
        start: The offset of its first character.
        end: The offset just past its last character.
        readable: Whether the model knows enough of its words to give it a meaningful vector.
        heading: The heading or the definition that it lies under.
    """

    start: int
    end: int
    readable: bool = True
    heading: str | None = None


class Occurrence(NamedTuple):
    """One place where a line or row occurs.

    Attributes:
        path: The file.
        line: The line or row in it, where that is known.
    """

    path: str
    line: int | None


@dataclass(frozen=True, slots=True)
class ModelInfo:
    """The model that made an index's vectors.

    Attributes:
        name: Its hub name or folder.
        fingerprint: A digest of all that decides its vectors. Equal fingerprints mean the same vector space.
        dimension: The size of its vectors.
        revision: The hub commit that the index is pinned to.
        probe: Its vectors for a few fixed texts, which identify a model whose weights cannot be read.
    """

    name: str
    fingerprint: str
    dimension: int
    revision: str | None = None
    probe: str | None = field(default=None, repr=False, compare=False)


def same_space(left: ModelInfo | None, right: ModelInfo | None) -> bool:
    """Return whether two models' vectors can be compared."""
    return bool(left and right and left.fingerprint == right.fingerprint)


@dataclass(frozen=True, slots=True)
class Info:
    """An index at a glance.

    Attributes:
        documents: The number of documents.
        passages: The number of passages.
        model: The model, or None where the vectors came ready-made.
        dimension: The size of the vectors, or None before the first write.
        sources: The number of files that documents came from.
        fields: The names of the metadata fields.
        search: Whether a search by vector is "exact" or "approximate".
        bytes: The size on disk, or None on a server.
        mode: The mode that `mode="auto"` takes on this index.
        language: The language that keywords are stemmed in, as an ISO 639-1 code.
        passage_tokens: The limit on a passage's tokens, where the model allows that many.
        encoded: The share of passages whose encoding is done. It is below 1 after a deferred sync.
    """

    documents: int
    passages: int
    model: ModelInfo | None
    dimension: int | None
    sources: int
    fields: tuple[str, ...]
    search: Literal["exact", "approximate"]
    bytes: int | None
    mode: Mode = "dense"
    language: str = "en"
    passage_tokens: int = PASSAGE_TOKENS
    encoded: float = 1.0

    def flat(self) -> dict[str, Any]:
        """Return the fields as JSON values, with the model's name under `model`."""
        model = asdict(self.model) if self.model else {}
        return (
            asdict(self) | {"model": model.get("name")} | {key: model.get(key) for key in ("revision", "fingerprint")}
        )


class Status(NamedTuple):
    """The part of an index's state that is cheap enough to read for every request.

    Attributes:
        revision: A value that changes with every write of documents or metadata. It is empty on Milvus.
        encoded: The share of passages whose encoding is done.
        mode: The mode that `mode="auto"` takes.
        language: The language that keywords are stemmed in, as an ISO 639-1 code.
        roots: The folders that were synced.
    """

    revision: str
    encoded: float
    mode: Mode
    language: str
    roots: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class FieldSummary:
    """The values of one metadata field.

    Attributes:
        name: The field, with dots between nested names.
        kind: What most of its values are: "text", "number", "date" or "boolean".
        documents: How many documents have it.
        distinct: How many different values they have.
        values: The most common values, each with its number of documents.
        low: The least number or date.
        high: The greatest number or date.
    """

    name: str
    kind: str
    documents: int
    distinct: int
    values: list[tuple[Any, int]]
    low: Any = None
    high: Any = None


@dataclass(slots=True)
class Report:
    """What a write did.

    Attributes:
        added: The number of new documents.
        updated: The number of documents whose text or metadata changed.
        unchanged: The number of documents that were stored already.
        repeated: The number of lines and rows that repeat an earlier one. Each is stored once, with all its places.
        removed: The number of documents that no source holds any more.
        encoded: The number of passages that the model encoded.
        deferred: The number of passages whose vectors are still to come.
        blank: The number of rows with no text. Those with an id are stored all the same.
        unreadable: The ids of documents that the model cannot read in full, so that keywords alone find that text.
        empty_sources: The given paths that hold no text.
        missing_sources: The remembered paths that no longer exist.
        skipped: The files that a folder's walk passed over, by reason.
        notices: A sentence for each other thing that the user should know, such as a page that needs OCR.
        failures: A message for each file or row that could not be read.
        columns: The columns chosen for the text and for the id, by file.
    """

    added: int = 0
    updated: int = 0
    unchanged: int = 0
    repeated: int = 0
    removed: int = 0
    encoded: int = 0
    deferred: int = 0
    blank: int = 0
    unreadable: list[str] = field(default_factory=list)
    empty_sources: list[str] = field(default_factory=list)
    missing_sources: list[str] = field(default_factory=list)
    skipped: dict[str, list[str]] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    columns: dict[str, tuple[list[str], str | None]] = field(default_factory=dict)


class Progress(NamedTuple):
    """How far a long call has come. Every `progress=` function receives one, possibly from another thread.

    Attributes:
        texts: The number of texts done so far.
        share: The share of the whole job that is done, or None where its size is unknown.
    """

    texts: int
    share: float | None


type ProgressCallback = Callable[[Progress], None]
