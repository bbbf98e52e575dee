"""The tables. docs/storage.md describes this format, which every later release must open."""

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

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"SEMS")

# A passage's key is its document's key followed by its own number, so a document's passages are one range.
PASSAGE_BITS = 24


class _AnyValue(UserDefinedType[Any]):
    """SQLite converts nothing in a BLOB column, so numbers compare as numbers and "007" stays text."""

    cache_ok = True

    def get_col_spec(self, **kw: Any) -> str:
        return "BLOB"


tables = MetaData()

state = Table(
    "state",
    tables,
    Column("epoch", Text, nullable=False),  # changes when every vector does
    Column("last_key", Integer, nullable=False, default=0),
    Column("documents", Integer, nullable=False, default=0),
    Column("passages", Integer, nullable=False, default=0),
    Column("written", Integer, nullable=False, default=0),  # passages, the deleted ones included
    Column("dimension", Integer),
    Column("model", Text),
    Column("snapshot", Text),
    Column("staged_model", Text),
    Column("staged_key", Integer, nullable=False, default=0),
    Column("checksum", Integer, nullable=False, default=0),  # of the columns before it
)

documents = Table(
    "documents",
    tables,
    Column("key", Integer, primary_key=True),  # never reused; changed text gets a new one
    Column("id", Text, nullable=False, unique=True),
    Column("added", Boolean, nullable=False),  # held by a call of add
    Column("passages", Integer, nullable=False),
    Column("checksum", Integer, nullable=False),
    Column("metadata", Text, nullable=False),
    Column("text", Text, nullable=False),
)


def _passages(name: str) -> Table:
    return Table(
        name,
        tables,
        Column("key", Integer, primary_key=True),
        Column("start", Integer, nullable=False),
        Column("stop", Integer, nullable=False),
        Column("digest", LargeBinary),  # of the text; null unless the model made the vector
        Column("vector", LargeBinary),  # null where the model cannot read the text
        Column("heading", Text),
        Column("terms", LargeBinary, nullable=False),
        UniqueConstraint("digest", "key"),  # unlike a named index, it follows the table when that is renamed
    )


passages = _passages("passages")
staged_passages = _passages("staged_passages")  # an unfinished reindex

sources = Table(
    "sources",
    tables,
    Column("key", Integer, primary_key=True),
    Column("path", Text, nullable=False, unique=True),
    Column("options", Text),
    Column("signature", Text),  # null unless the index holds just what the file held in that state
)

holdings = Table(
    "holdings",
    tables,
    Column("document", Integer, primary_key=True),
    Column("source", Integer, primary_key=True),
    Index("holdings_by_source", "source"),
    sqlite_with_rowid=False,
)

fields = Table(
    "fields",
    tables,
    Column("key", Integer, primary_key=True),
    Column("digest", LargeBinary, nullable=False),  # of the name
    Column("kind", Text, nullable=False),
    Column("name", Text),  # compact erases it once no document has the field, and filters on it still work
    UniqueConstraint("digest", "kind"),
)

facts = Table(
    "facts",
    tables,
    Column("document", Integer, primary_key=True),
    Column("field", Integer, primary_key=True),
    Column("value", _AnyValue, primary_key=True),
    Index("facts_by_value", "field", "value"),
    sqlite_with_rowid=False,
)
