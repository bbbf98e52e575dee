"""The tables, which docs/storage.md describes. Any change to them needs a migration."""

from typing import Any

from sqlalchemy import (
    Boolean,
    Column,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)
from sqlalchemy.types import UserDefinedType

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"SEMS")

# A passage's key is its document's key followed by its own number, so a document's passages are one range.
PASSAGE_BITS = 24


class _AnyValue(UserDefinedType[Any]):
    """SQLite converts nothing in a BLOB column, so numbers compare as numbers and "007" stays text."""

    cache_ok = True

    def get_col_spec(self, **kw: Any) -> str:
        return "BLOB"


tables = MetaData()

index_state = Table(
    "index_state",
    tables,
    Column("state", Text, nullable=False),  # a JSON object; the table has one row
    Column("checksum", Integer, nullable=False),
)

documents = Table(
    "documents",
    tables,
    Column("key", Integer, primary_key=True),  # never reused; changed text gets a new one
    Column("id", Text, nullable=False, unique=True),
    Column("added", Boolean, nullable=False),  # held by a call of add
    Column("passages", Integer, nullable=False),
    Column("checksum", Integer, nullable=False),
    Column("metadata", Text, nullable=False),  # with the overrides applied
    Column("text", Text, nullable=False),
)

overrides = Table(
    "overrides",
    tables,
    Column("document", Integer, primary_key=True),
    Column("given", Text, nullable=False),  # the metadata without the overrides
    Column("changes", Text, nullable=False),
    Column("checksum", Integer, nullable=False),
)


def _passages(name: str) -> Table:
    return Table(
        name,
        tables,
        Column("key", Integer, primary_key=True),
        Column("start", Integer, nullable=False),
        Column("stop", Integer, nullable=False),
        Column("digest", LargeBinary),  # of the text; null where it is unreadable, or the vector came ready
        Column("vector", LargeBinary),  # null where the text is unreadable, or its encoding is pending
        Column("heading", Text),
        Column("checksum", _AnyValue, nullable=False),  # of all but the vector, which has its own
        UniqueConstraint("digest", "key"),  # unlike a named index, it follows the table when that is renamed
    )


passages = _passages("passages")
staged_passages = _passages("staged_passages")  # an unfinished reindex
IS_PENDING = passages.c.vector.is_(None) & passages.c.digest.is_not(None)
pending_passages = Index("pending_passages", passages.c.key, sqlite_where=IS_PENDING)

sources = Table(
    "sources",
    tables,
    Column("key", Integer, primary_key=True),
    Column("path", Text, nullable=False, unique=True),
    Column("options", Text),
    Column("signature", Text),  # null unless the index holds exactly what the file held in that state
)

occurrences = Table(
    "occurrences",
    tables,
    Column("document", Integer, primary_key=True),
    Column("source", Integer, primary_key=True),
    Column("lines", _AnyValue),  # a number, a JSON list of several, or null where there are none
    Index("occurrences_by_source", "source"),
    sqlite_with_rowid=False,
)

fields = Table(
    "fields",
    tables,
    Column("key", Integer, primary_key=True),
    Column("digest", LargeBinary, nullable=False),  # of the name
    Column("kind", Text, nullable=False),
    Column("name", Text),  # compact erases it once no document has the field, and filters on it still work
    Column("multiple", Boolean, nullable=False, server_default="0"),  # some document has had several values in it
    UniqueConstraint("digest", "kind"),
)

field_values = Table(
    "field_values",
    tables,
    Column("document", Integer, primary_key=True),
    Column("field", Integer, primary_key=True),
    Column("value", _AnyValue, primary_key=True),
    Index("field_values_by_value", "field", "value"),
    sqlite_with_rowid=False,
)
