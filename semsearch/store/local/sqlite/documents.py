"""Reads documents, by key or by id, inside a caller's transaction."""

import json
from collections.abc import Iterable, Iterator, Sequence
from sqlite3 import Connection
from typing import Any

import numpy as np

from semsearch.store.local.sqlite.codec import Damaged, verified, verify
from semsearch.store.local.sqlite.sql import LISTED, Keys, fetch, fetch_among, fetch_keys, listing
from semsearch.store.local.sqlite.state import read_state
from semsearch.store.protocol import Stored
from semsearch.types import Document

DOCUMENT_COLUMNS = "id, checksum, metadata, text"  # as `verified` takes them

_ALL = f"SELECT key, {DOCUMENT_COLUMNS} FROM documents ORDER BY key"
_LISTED = f"SELECT key, {DOCUMENT_COLUMNS} FROM documents WHERE key IN {LISTED} ORDER BY key"

# SQLite takes `entry.id` from its index and `documents.id` from the table, so that the two can be compared.
_ENTRY = "entry.id, documents.id, documents.key"
_ENTRIES = "documents AS entry LEFT JOIN documents ON documents.key = entry.key"
_BY_IDS = f"SELECT {_ENTRY} FROM {_ENTRIES} WHERE entry.id IN ({{}})"
_NEIGHBOURS = (
    f"SELECT {_ENTRY} FROM {_ENTRIES} WHERE entry.id > :id ORDER BY entry.id LIMIT 1",
    f"SELECT {_ENTRY} FROM {_ENTRIES} WHERE entry.id < :id ORDER BY entry.id DESC LIMIT 1",
)
_STORED = f"""
    SELECT {_ENTRY}, documents.text, documents.metadata, given, changes, overrides.checksum
    FROM {_ENTRIES} LEFT JOIN overrides ON document = documents.key WHERE entry.id IN ({{}})"""


def all_keys(connection: Connection) -> Keys:
    """Return the keys of all documents, in order."""
    keys = fetch_keys(connection, "SELECT group_concat(key) FROM documents")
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
    statement = f"{_ALL if keys is None else _LISTED} LIMIT :limit OFFSET :offset"
    page = {"offset": offset, "limit": -1 if limit is None else limit, **listing(() if keys is None else keys)}
    expected = max(0, (read_state(connection).documents if keys is None else len(keys)) - offset)
    count = 0
    for key, *columns in connection.execute(statement, page):
        count += 1
        yield key, verified(*columns)
    _check_count(count, expected if limit is None else min(expected, limit))


def _by_ids(connection: Connection, statement: str, ids: Sequence[str]) -> list[Any]:
    rows = fetch_among(connection, statement, ids)
    _check_entries(rows)
    return rows


def _check_entries(rows: Sequence[Any]) -> None:
    if any(row[0] != row[1] for row in rows):
        raise Damaged("its index of ids does not match its documents")


def _check_count(count: int, expected: int) -> None:
    if count != expected:
        raise Damaged("a document is missing")
