"""Verifies all that a database holds."""

import json
from itertools import groupby
from typing import Any

from sqlalchemy import Connection, Table, exists, func, select

from semsearch.store.changes import apply_changes
from semsearch.store.local.sqlite.codec import Damaged, digest
from semsearch.store.local.sqlite.entries import read_entries
from semsearch.store.local.sqlite.fields import FieldCatalog, stored_values
from semsearch.store.local.sqlite.rows import passages_of
from semsearch.store.local.sqlite.schema import (
    IS_PENDING,
    PASSAGE_BITS,
    documents,
    field_values,
    fields,
    occurrences,
    overrides,
    passages,
    sources,
)
from semsearch.store.local.sqlite.state import read_state


def check_database(connection: Connection) -> None:
    """Raise if SQLite's structure, a checksum or a count is wrong, or if two tables contradict each other."""
    verdict = connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar()
    if verdict != "ok":
        raise Damaged(" ".join(str(verdict).split()))
    _check_counts(connection)
    _check_documents(connection)
    FieldCatalog(connection).names()  # reading verifies them


def _check_counts(connection: Connection) -> None:
    def count(table: Table, *conditions: Any) -> int:
        return connection.execute(select(func.count()).select_from(table).where(*conditions)).scalar_one()

    def lacks_document(key: Any) -> Any:
        return ~exists().where(documents.c.key == key)

    state = read_state(connection)
    passage_count = select(func.count()).where(passages_of(passages, documents.c.key)).scalar_subquery()
    unheld = ~documents.c.added, ~exists().where(occurrences.c.document == documents.c.key)
    faults = {
        "its count of documents is wrong": count(documents) != state.documents,
        "its count of passages is wrong": count(passages) != state.passages,
        "its count of pending passages is wrong": count(passages, IS_PENDING) != state.pending,
        "a passage is missing": count(documents, documents.c.passages != passage_count),
        "a key is out of range": count(documents, documents.c.key > state.last_key),
        "a passage has no document": count(passages, lacks_document(passages.c.key.bitwise_rshift(PASSAGE_BITS))),
        "metadata has no document": count(field_values, lacks_document(field_values.c.document)),
        "overrides have no document": count(overrides, lacks_document(overrides.c.document)),
        "a source holds a missing document": count(occurrences, lacks_document(occurrences.c.document)),
        "a source is missing": count(occurrences, ~exists().where(sources.c.key == occurrences.c.source)),
        "nothing holds a document": count(documents, *unheld),
    }
    for fault, is_present in faults.items():
        if is_present:
            raise Damaged(fault)


def _check_documents(connection: Connection) -> None:
    """Walk the documents, their filter values and their digests side by side. Reading verifies the checksums."""
    indexed_values = _Groups(
        connection,
        select(field_values.c.document, fields.c.name, fields.c.kind, field_values.c.value)
        .outerjoin(fields, fields.c.key == field_values.c.field)
        .order_by(field_values.c.document),
    )
    owner = passages.c.key.bitwise_rshift(PASSAGE_BITS)
    digests = _Groups(connection, select(owner, passages.c.digest).order_by(passages.c.key))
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

    def __init__(self, connection: Connection, statement: Any) -> None:
        rows = groupby(connection.execute(statement), key=lambda row: row[0])
        self._groups = ((key, [tuple(row[1:]) for row in group]) for key, group in rows)
        self._next = next(self._groups, None)

    def take(self, key: int) -> list[tuple[Any, ...]]:
        if self._next is None or self._next[0] != key:
            return []
        group, self._next = self._next[1], next(self._groups, None)
        return group
