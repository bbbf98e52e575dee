"""Reads documents, by key or by id, inside a caller's transaction."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from sqlalchemy import Connection, Executable, bindparam, select

from semsearch._utils.batching import batched
from semsearch.store.local.sqlite.codec import Damaged, verified, verify
from semsearch.store.local.sqlite.schema import documents, overrides
from semsearch.store.local.sqlite.sql import VARIABLES, Keys, fetch, fetch_keys, joined, listed_keys, listing
from semsearch.store.local.sqlite.state import read_state
from semsearch.store.protocol import Stored
from semsearch.types import Document

DOCUMENT_COLUMNS = documents.c.id, documents.c.checksum, documents.c.metadata, documents.c.text

_ALL_KEYS = joined(documents.c.key)
_ALL = select(documents.c.key, *DOCUMENT_COLUMNS).order_by(documents.c.key)
_LISTED = _ALL.where(documents.c.key.in_(listed_keys))

# SQLite takes `entry.id` from its index and `documents.id` from the table, so that the two can be compared.
_entry = documents.alias("entry")
_ENTRIES = select(_entry.c.id, documents.c.id, documents.c.key).outerjoin(documents, documents.c.key == _entry.c.key)
_BY_IDS = _ENTRIES.where(_entry.c.id.in_(bindparam("ids", expanding=True)))
_NEIGHBOURS = (
    _ENTRIES.where(_entry.c.id > bindparam("id")).order_by(_entry.c.id).limit(1),
    _ENTRIES.where(_entry.c.id < bindparam("id")).order_by(_entry.c.id.desc()).limit(1),
)
_STORED = _BY_IDS.add_columns(
    documents.c.text, documents.c.metadata, overrides.c.given, overrides.c.changes, overrides.c.checksum
).outerjoin(overrides, overrides.c.document == documents.c.key)


def all_keys(connection: Connection) -> Keys:
    """Return the keys of all documents, in order."""
    keys = fetch_keys(connection, _ALL_KEYS)
    _check_count(len(keys), read_state(connection).documents)
    return keys


def keys_of(connection: Connection, ids: Sequence[str]) -> dict[str, int]:
    """Return the keys of those of these ids that exist."""
    return {id: key for _, id, key in _by_ids(connection, _BY_IDS, ids)}


def key_of(connection: Connection, id: str) -> int | None:
    """Return a document's key, or None."""
    key = keys_of(connection, [id]).get(id)
    if key is None:
        # A search that a damaged index entry has misled ends beside that entry.
        for statement in _NEIGHBOURS:
            _check_entries(fetch(connection, statement, {"id": id}))
    return key


def lookup(connection: Connection, ids: Sequence[str]) -> dict[str, Stored]:
    """Return those of these documents that exist, as they were given. A damaged one can thus be replaced."""
    stored = {}
    for _, id, key, text, metadata_json, given, changes, checksum in _by_ids(connection, _STORED, ids):
        if checksum is None:
            stored[id] = Stored(key, text, metadata_json, {})
        else:
            verify(id, checksum, given, changes)
            stored[id] = Stored(key, text, given, json.loads(changes))
    return stored


def documents_at(connection: Connection, keys: Keys | Iterable[int]) -> dict[int, Document]:
    """Return the documents with these keys, all of which must exist."""
    return {key: verified(*columns) for key, *columns in rows_at(connection, keys)}


def rows_at(connection: Connection, keys: Keys | Iterable[int]) -> list[Any]:
    """Return the unverified key and `DOCUMENT_COLUMNS` of these documents, in key order. All must exist."""
    wanted = set(keys.tolist() if isinstance(keys, np.ndarray) else keys)
    rows = fetch(connection, _LISTED, listing(wanted))
    _check_count(len(rows), len(wanted))
    return rows


def read_documents(
    connection: Connection, keys: Keys | None = None, offset: int = 0, limit: int | None = None
) -> Iterator[tuple[int, Document]]:
    """Yield these documents, or all, with their keys and in key order."""
    statement = (_ALL if keys is None else _LISTED).offset(offset).limit(limit)
    expected = max(0, (read_state(connection).documents if keys is None else len(keys)) - offset)
    count = 0
    with connection.execute(statement, {} if keys is None else listing(keys)) as result:
        for key, *columns in result:
            count += 1
            yield key, verified(*columns)
    _check_count(count, expected if limit is None else min(expected, limit))


def _by_ids(connection: Connection, statement: Executable, ids: Sequence[str]) -> list[Any]:
    rows = [row for batch in batched(ids, VARIABLES) for row in connection.execute(statement, {"ids": batch})]
    _check_entries(rows)
    return rows


def _check_entries(rows: Sequence[Any]) -> None:
    if any(row[0] != row[1] for row in rows):
        raise Damaged("its index of ids does not match its documents")


def _check_count(count: int, expected: int) -> None:
    if count != expected:
        raise Damaged("a document is missing")
