"""Indexes metadata as (document, field, value) rows, inside a caller's transaction."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from itertools import repeat
from sqlite3 import Connection
from typing import Any, NamedTuple

import numpy as np

from semsearch.filters.numbers import with_numbers
from semsearch.filters.tree import Kind, typed
from semsearch.store.fields import typed_values
from semsearch.store.local.sqlite.codec import Damaged, digest
from semsearch.store.local.sqlite.sql import LISTED, fetch, fetch_value, insert_columns, listing

_FIELD_BITS = 24
_LONGEST_VALUE = 64  # longer text is kept as its digest
_KINDS = ("text", "number", "date", "boolean")
_IN_USE = "EXISTS (SELECT 1 FROM field_values WHERE field = key)"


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
            rows = fetch(self._connection, f"SELECT name, digest FROM fields WHERE {_IN_USE}")
            if any(not isinstance(name, str) or digest(name) != name_digest for name, name_digest in rows):
                raise Damaged("a field's name fails its checksum")
            self._names = sorted({name for name, _ in rows})
        return self._names

    def kinds(self, name: str) -> dict[Kind, Field]:
        """Return a field for each kind of value that this name has ever had."""
        if name not in self._fields:
            statement = "SELECT kind, key, name, multiple FROM fields WHERE digest = ?"
            rows = fetch(self._connection, statement, [digest(name)])
            if any(kind not in _KINDS or stored_name not in (name, None) for kind, _, stored_name, _ in rows):
                raise Damaged("a field fails its checksum")
            self._fields[name] = {kind: Field(*columns) for kind, *columns in rows}
        return self._fields[name]

    def has_text(self, name: str) -> bool:
        """Return whether some document has text in the field."""
        field = self.kinds(name).get("text")
        return bool(
            field and fetch(self._connection, "SELECT 1 FROM field_values WHERE field = ? LIMIT 1", [field.key])
        )

    def is_single_valued(self, name: str) -> bool:
        """Return whether no document has ever had several values of one kind in the field."""
        return not any(field.multiple for field in self.kinds(name).values())


def insert_values(connection: Connection, keys: Sequence[int], metadata: Sequence[Mapping[str, Any]]) -> None:
    """Index the metadata of the documents with these keys. Those with the same fields are taken column by column."""
    tables: dict[tuple[str, ...], list[Any]] = defaultdict(list)  # each document's key, and then its values
    for key, fields in zip(keys, map(with_numbers, metadata), strict=True):
        table = tables[tuple(fields)]
        table.append(key)
        table += fields.values()
    field_key = cache(partial(_field_key, connection))
    documents: list[int] = []
    field_keys: list[int] = []
    values: list[Any] = []
    for names, table in tables.items():
        width = len(names) + 1
        for place, name in enumerate(names, 1):
            columns = _table_columns(name, table[::width], table[place::width], field_key)
            for column, part in zip((documents, field_keys, values), columns, strict=False):
                column += part
    pairs = np.array(documents, np.int64) << _FIELD_BITS | np.array(field_keys, np.int64)
    order = pairs.argsort(kind="stable")  # the table's own, which fills its pages
    pairs = pairs[order]
    document, field = (column.tolist() for column in np.divmod(pairs, 1 << _FIELD_BITS))
    value = list(map(values.__getitem__, order.tolist()))
    insert_columns(connection, "field_values", repeats=True, document=document, field=field, value=value)
    multiple = np.unique(pairs[1:][pairs[1:] == pairs[:-1]] % (1 << _FIELD_BITS))
    connection.execute(f"UPDATE fields SET multiple = 1 WHERE key IN {LISTED} AND NOT multiple", listing(multiple))


def stored_values(metadata: Mapping[str, Any]) -> list[tuple[str, Kind, Any]]:
    """Return the name, kind and stored form of each value."""
    return [(name, kind, as_stored(value)) for name, (kind, value) in typed_values(metadata)]


def as_stored(value: str | float) -> str | float | bytes:
    """Return a typed value as the table holds it."""
    return digest(value) if isinstance(value, str) and len(value) > _LONGEST_VALUE else value


def erase_unused_names(connection: Connection) -> None:
    """Erase the names of the fields that no document has any more."""
    connection.execute(f"UPDATE fields SET name = NULL WHERE NOT {_IN_USE}")


def _table_columns(
    name: str, keys: list[int], column: list[Any], field_key: Callable[[str, Kind], int]
) -> Iterable[Iterable[Any]]:
    """Return the table's three columns for one field of some documents. Plain numbers and texts take the least work."""
    types = set(map(type, column))
    if types <= {int, float} and max(map(abs, column)) < 2**63:
        return keys, repeat(field_key(name, "number"), len(keys)), column
    if types == {str}:
        values = {text: typed(text) for text in set(column)}
        fields = {text: field_key(name, kind) for text, (kind, _) in values.items()}
        stored = {text: as_stored(value) for text, (_, value) in values.items()}
        return keys, map(fields.__getitem__, column), map(stored.__getitem__, column)
    rows = (
        (key, field_key(full_name, kind), stored_value)
        for key, value in zip(keys, column, strict=True)
        for full_name, kind, stored_value in stored_values({name: value})
    )
    return zip(*rows, strict=True)


def _field_key(connection: Connection, name: str, kind: Kind) -> int:
    field = FieldCatalog(connection).kinds(name).get(kind)
    if field is None:
        statement = "INSERT INTO fields (digest, kind, name) VALUES (?, ?, ?) RETURNING key"
        return int(fetch_value(connection, statement, (digest(name), kind, name)))
    if field.name is None:
        connection.execute("UPDATE fields SET name = ? WHERE key = ?", (name, field.key))
    return field.key
