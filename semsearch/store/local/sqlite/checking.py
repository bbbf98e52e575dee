"""Verifies all that a database holds."""

import json
from itertools import groupby
from sqlite3 import Connection
from typing import Any

from semsearch.store.changes import apply_changes
from semsearch.store.local.sqlite.codec import Damaged, digest
from semsearch.store.local.sqlite.entries import read_entries
from semsearch.store.local.sqlite.fields import FieldCatalog, stored_values
from semsearch.store.local.sqlite.rows import belongs_to
from semsearch.store.local.sqlite.schema import IS_PENDING, PASSAGE_BITS
from semsearch.store.local.sqlite.sql import fetch_value
from semsearch.store.local.sqlite.state import read_state


def check_database(connection: Connection) -> None:
    """Raise if SQLite's structure, a checksum or a count is wrong, or if two tables contradict each other."""
    verdict = fetch_value(connection, "PRAGMA integrity_check(1)")
    if verdict != "ok":
        raise Damaged(" ".join(str(verdict).split()))
    _check_counts(connection)
    _check_documents(connection)
    FieldCatalog(connection).names()  # reading verifies them


def _check_counts(connection: Connection) -> None:
    def count(rows: str) -> int:
        return int(fetch_value(connection, f"SELECT count(*) FROM {rows}"))

    def strays(table: str, document_key: str = "document") -> int:
        return count(f"{table} WHERE {document_key} NOT IN (SELECT key FROM documents)")

    state = read_state(connection)
    passages = f"(SELECT count(*) FROM passages WHERE key {belongs_to('documents.key')})"
    faults = {
        "its count of documents is wrong": count("documents") != state.documents,
        "its count of passages is wrong": count("passages") != state.passages,
        "its count of pending passages is wrong": count(f"passages WHERE {IS_PENDING}") != state.pending,
        "a passage is missing": count(f"documents WHERE passages != {passages}"),
        "a key is out of range": count(f"documents WHERE key > {state.last_key}"),
        "a passage has no document": strays("passages", f"key >> {PASSAGE_BITS}"),
        "metadata has no document": strays("field_values"),
        "overrides have no document": strays("overrides"),
        "a source holds a missing document": strays("occurrences"),
        "a source is missing": count("occurrences WHERE source NOT IN (SELECT key FROM sources)"),
        "nothing holds a document": count(
            "documents WHERE NOT added AND NOT EXISTS (SELECT 1 FROM occurrences WHERE document = key)"
        ),
    }
    for fault, is_present in faults.items():
        if is_present:
            raise Damaged(fault)


def _check_documents(connection: Connection) -> None:
    """Walk the documents, their filter values and their digests side by side. Reading verifies the checksums."""
    values = "SELECT document, name, kind, value FROM field_values LEFT JOIN fields ON key = field ORDER BY document"
    indexed_values = _Groups(connection, values)
    digests = _Groups(connection, f"SELECT key >> {PASSAGE_BITS}, digest FROM passages ORDER BY key")
    for document, stored, *_, spans, _, _ in read_entries(connection, None):
        if set(indexed_values.take(stored.key)) != set(stored_values(document.metadata)):
            raise Damaged(f'the filter values of document "{document.id}" do not match its metadata')
        if stored.overrides and apply_changes(json.loads(stored.metadata_json), stored.overrides) != document.metadata:
            raise Damaged(f'the overrides of document "{document.id}" do not match its metadata')
        for span, (stored_digest,) in zip(spans, digests.take(stored.key), strict=True):
            if span.end > len(document.text) or stored_digest not in (
                None,
                digest(document.text[span.start : span.end]),
            ):
                raise Damaged(f'a passage of document "{document.id}" does not match its text')


class _Groups:
    """Hands out a statement's rows by their first column, in ascending order."""

    def __init__(self, connection: Connection, statement: str) -> None:
        rows = groupby(connection.execute(statement), key=lambda row: row[0])
        self._groups = ((key, [row[1:] for row in group]) for key, group in rows)
        self._next = next(self._groups, None)

    def take(self, key: int) -> list[tuple[Any, ...]]:
        if self._next is None or self._next[0] != key:
            return []
        group, self._next = self._next[1], next(self._groups, None)
        return group
