"""Indexes metadata as (document, field, value) rows, inside a caller's transaction."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, exists, insert, select, update

from semsearch.filters.tree import Kind
from semsearch.store.fields import typed_values
from semsearch.store.local.sqlite.codec import Damaged, digest
from semsearch.store.local.sqlite.schema import field_values, fields
from semsearch.store.local.sqlite.sql import fetch, insert_rows, listed_keys, listing

_LONGEST_VALUE = 64  # longer text is kept as its digest
_KINDS = ("text", "number", "date", "boolean")
_IN_USE = exists().where(field_values.c.field == fields.c.key)
_NAMES = select(fields.c.name, fields.c.digest).where(_IN_USE)
_NAMED = select(fields.c.kind, fields.c.key, fields.c.name, fields.c.multiple).where(
    fields.c.digest == bindparam("digest")
)
_ANY_VALUE = select(field_values.c.document).where(field_values.c.field == bindparam("field")).limit(1)
_MARK_MULTIPLE = update(fields).where(fields.c.key.in_(listed_keys), ~fields.c.multiple).values(multiple=True)


class Field(NamedTuple):
    """The values of one kind under one name."""

    key: int
    name: str | None  # None once compact has erased it
    multiple: bool


class FieldCatalog:
    """The fields of an index, as one transaction sees them."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._fields: dict[str, dict[Kind, Field]] = {}
        self._names: list[str] | None = None

    def names(self) -> list[str]:
        """Return the names of the fields that some document has, sorted."""
        if self._names is None:
            rows = fetch(self._connection, _NAMES)
            if any(not isinstance(name, str) or digest(name) != name_digest for name, name_digest in rows):
                raise Damaged("a field's name fails its checksum")
            self._names = sorted({name for name, _ in rows})
        return self._names

    def kinds(self, name: str) -> dict[Kind, Field]:
        """Return a field for each kind of value that this name has ever had."""
        if name not in self._fields:
            rows = fetch(self._connection, _NAMED, {"digest": digest(name)})
            if any(kind not in _KINDS or stored_name not in (name, None) for kind, _, stored_name, _ in rows):
                raise Damaged("a field fails its checksum")
            self._fields[name] = {kind: Field(*columns) for kind, *columns in rows}
        return self._fields[name]

    def has_text(self, name: str) -> bool:
        """Return whether some document has text in the field."""
        field = self.kinds(name).get("text")
        return bool(field and fetch(self._connection, _ANY_VALUE, {"field": field.key}))

    def is_single_valued(self, name: str) -> bool:
        """Return whether no document has ever had several values of one kind in the field."""
        return not any(field.multiple for field in self.kinds(name).values())


def insert_values(connection: Connection, metadata_by_key: Sequence[tuple[int, Mapping[str, Any]]]) -> None:
    """Index these documents' metadata."""
    field_keys: dict[tuple[str, Kind], int] = {}
    rows, last_document, multiple = [], dict[int, int](), set()
    for key, metadata in metadata_by_key:
        for name, kind, value in stored_values(metadata):
            if (field := field_keys.get((name, kind))) is None:
                field = field_keys[name, kind] = _field_key(connection, name, kind)
            if last_document.get(field) == key:
                multiple.add(field)
            last_document[field] = key
            rows.append((key, field, value))
    insert_rows(connection, field_values, rows, repeats=True)
    if multiple:
        connection.execute(_MARK_MULTIPLE, listing(multiple))


def stored_values(metadata: Mapping[str, Any]) -> list[tuple[str, Kind, Any]]:
    """Return the name, kind and stored form of each value."""
    return [(name, kind, as_stored(value)) for name, (kind, value) in typed_values(metadata)]


def as_stored(value: str | float) -> str | float | bytes:
    """Return a typed value as the table holds it."""
    return digest(value) if isinstance(value, str) and len(value) > _LONGEST_VALUE else value


def erase_unused_names(connection: Connection) -> None:
    """Erase the names of the fields that no document has any more."""
    connection.execute(update(fields).where(~_IN_USE).values(name=None))


def _field_key(connection: Connection, name: str, kind: Kind) -> int:
    field = FieldCatalog(connection).kinds(name).get(kind)
    if field is None:
        return connection.execute(insert(fields), {"digest": digest(name), "kind": kind, "name": name}).lastrowid
    if field.name is None:
        connection.execute(update(fields).where(fields.c.key == field.key).values(name=name))
    return field.key
