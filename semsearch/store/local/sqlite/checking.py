"""Verifies all that a database holds."""

from itertools import groupby
from typing import Any

from sqlalchemy import Connection, Table, exists, func, select

from semsearch.store.local.sqlite.codec import Damaged, digest
from semsearch.store.local.sqlite.facts import stored_facts
from semsearch.store.local.sqlite.rows import read_documents, vectors_after
from semsearch.store.local.sqlite.schema import PASSAGE_BITS, documents, facts, fields, holdings, passages, sources
from semsearch.store.local.sqlite.state import read_state
from semsearch.text.analyzer import passage_terms


def check_database(connection: Connection) -> None:
    verdict = connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar()
    if verdict != "ok":
        raise Damaged(" ".join(str(verdict).split()))
    _check_counts(connection)
    _check_documents(connection)
    for _ in vectors_after(connection, 0, read_state(connection).dimension):  # reading verifies them
        pass


def _check_counts(connection: Connection) -> None:
    def count(table: Table, *conditions: Any) -> int:
        return connection.execute(select(func.count()).select_from(table).where(*conditions)).scalar_one()

    def lacks_document(key: Any) -> Any:
        return ~exists().where(documents.c.key == key)

    state = read_state(connection)
    expected_passages = connection.scalar(select(func.coalesce(func.sum(documents.c.passages), 0)))
    unheld = ~documents.c.added, ~exists().where(holdings.c.document == documents.c.key)
    faults = {
        "its count of documents is wrong": count(documents) != state.documents,
        "passages are missing": not count(passages) == state.passages == expected_passages,
        "a key is out of range": count(documents, documents.c.key > state.last_key),
        "a passage has no document": count(passages, lacks_document(passages.c.key.bitwise_rshift(PASSAGE_BITS))),
        "metadata has no document": count(facts, lacks_document(facts.c.document)),
        "a source holds a missing document": count(holdings, lacks_document(holdings.c.document)),
        "a source is missing": count(holdings, ~exists().where(sources.c.key == holdings.c.source)),
        "nothing holds a document": count(documents, *unheld),
    }
    for fault, found in faults.items():
        if found:
            raise Damaged(fault)


def _check_documents(connection: Connection) -> None:
    """Walk documents, their facts and their passages side by side, all in key order."""
    indexed_facts = _Groups(
        connection,
        select(facts.c.document, fields.c.name, fields.c.kind, facts.c.value)
        .outerjoin(fields, fields.c.key == facts.c.field)
        .order_by(facts.c.document),
    )
    owner = passages.c.key.bitwise_rshift(PASSAGE_BITS)
    columns = passages.c.start, passages.c.stop, passages.c.digest, passages.c.terms
    stored_passages = _Groups(connection, select(owner, *columns).order_by(passages.c.key))
    for key, document in read_documents(connection):
        if set(indexed_facts.take(key)) != set(stored_facts(document.metadata)):
            raise Damaged(f'the filter values of document "{document.id}" do not match its metadata')
        for start, stop, stored_digest, terms in stored_passages.take(key):
            text = document.text[start:stop]
            if terms != passage_terms(text) or stored_digest not in (None, digest(text)):
                raise Damaged(f'a passage of document "{document.id}" does not match its text')


class _Groups:
    """A statement's rows, handed out by their first column in ascending order."""

    def __init__(self, connection: Connection, statement: Any) -> None:
        rows = groupby(connection.execute(statement), key=lambda row: row[0])
        self._groups = ((key, [tuple(row[1:]) for row in group]) for key, group in rows)
        self._next = next(self._groups, None)

    def take(self, key: int) -> list[tuple[Any, ...]]:
        if self._next is None or self._next[0] != key:
            return []
        group, self._next = self._next[1], next(self._groups, None)
        return group
