"""What reading a file yields: its documents, and what the user should know about how it was read."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from semsearch.types import Document


class Record(NamedTuple):
    """One document of a file."""

    document: str | Document
    vector: Any  # None unless the file brings one
    line: int | None  # of a line or row; None for a whole file
    place: str  # for messages
    bytes_read: int
    vector_model: str | None = None  # the fingerprint that an export gave with its vector


class Extract(NamedTuple):
    """The text that a document reader got from a file, or from one message of a mailbox."""

    text: str
    metadata: Mapping[str, Any] = {}
    line: int | None = None  # where a message begins; None for a whole file


class Notice(NamedTuple):
    """A sentence for the summary, which names its file."""

    message: str


class RowFailure(NamedTuple):
    """A row that cannot be stored. The rest of its file is read all the same."""

    message: str


class TableSummary(NamedTuple):
    """How a table was read. It follows the table's records."""

    chosen_columns: tuple[list[str], str | None] | None  # for the text and the id, unless the user named both
    blank_rows: int


type ReadEvent = Record | Notice | RowFailure | TableSummary
