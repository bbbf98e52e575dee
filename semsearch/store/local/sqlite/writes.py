"""Changes to documents and their passages, inside a caller's transaction."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from sqlalchemy import Connection, Table, bindparam, delete, func, select, update

from semsearch._utils.validation import Row
from semsearch.store.changes import check_space, find_changes
from semsearch.store.local.sqlite import sources
from semsearch.store.local.sqlite.codec import checksum, digest, pack
from semsearch.store.local.sqlite.facts import add_facts
from semsearch.store.local.sqlite.rows import lookup, passages_of
from semsearch.store.local.sqlite.schema import PASSAGE_BITS, documents, facts, holdings, passages, staged_passages
from semsearch.store.local.sqlite.sql import Keys, insert_rows, listed, listed_keys, listing
from semsearch.store.local.sqlite.state import read_state, write_state
from semsearch.store.protocol import Passages, Written
from semsearch.text.analyzer import passage_terms

_LISTED = documents.c.key.in_(listed_keys)
_SIZES = select(func.count(), func.coalesce(func.sum(documents.c.passages), 0)).where(_LISTED)
_SET_METADATA = update(documents).where(documents.c.key == bindparam("document"))
_DROP_FACTS = delete(facts).where(facts.c.document.in_(listed_keys))
_DROP_DOCUMENTS = [
    *(
        delete(table).where(table.c.key.in_(select(own.c.key).join_from(listed, own, passages_of(own, listed.c.value))))
        for table, own in ((table, table.alias()) for table in (passages, staged_passages))
    ),
    _DROP_FACTS,
    delete(holdings).where(holdings.c.document.in_(listed_keys)),
    delete(documents).where(_LISTED),
]


def put(connection: Connection, rows: Sequence[Row], encoded: Passages, changing: Collection[str]) -> Written:
    state = read_state(connection)
    if encoded.spans and state.dimension:
        check_space(encoded, state.model, state.dimension)
    elif encoded.spans:
        write_state(connection, dimension=encoded.vectors.shape[1], model=encoded.model)
    by_id = {row.id: row for row in rows}
    stored = lookup(connection, list(by_id))
    new, retagged, differing = find_changes(by_id, stored, encoded)
    sources.claim(connection, {stored[row.id].key: row for row in differing}, changing)
    new_keys = {row.id: key for key, row in enumerate(new, state.last_key + 1)}
    moves = {stored[id].key: key for id, key in new_keys.items() if id in stored}
    carried = sources.holders(connection, list(moves))
    _drop(connection, list(moves))
    _insert(connection, new, new_keys, encoded)
    _retag(connection, [(stored[row.id].key, row) for row in retagged])

    keys = {id: old.key for id, old in stored.items()} | new_keys
    held = [(moves[key], holder) for key, own in carried.items() for holder in own]
    # A new row is written as held by add, or not, so only the others need marking.
    held += [(keys[row.id], row.source) for row in rows if row.source or row.id not in new_keys or by_id[row.id].source]
    sources.hold(connection, held)
    return Written(keys, added=len(new) - len(moves), updated=len(moves) + len(retagged))


def remove(connection: Connection, keys: Keys) -> int:
    sources.mark_changed(connection, keys.tolist())
    return _drop(connection, keys.tolist())


def insert_passages(
    connection: Connection, table: Table, encoded: Passages, texts: Mapping[str, str], keys: Mapping[str, int]
) -> int:
    """Insert the passages of the documents in `keys`, and count them."""
    blobs = iter(pack(np.asarray(encoded.vectors)))
    rows: list[tuple[Any, ...]] = []
    for id, spans in encoded.spans.items():
        for number, (start, end, readable, heading) in enumerate(spans):
            blob = next(blobs) if readable else None
            if id in keys:
                text = texts[id][start:end]
                own_digest = digest(text) if blob and encoded.model else None
                rows.append(
                    (keys[id] << PASSAGE_BITS | number, start, end, own_digest, blob, heading, passage_terms(text))
                )
    insert_rows(connection, table, rows)
    return len(rows)


def _insert(connection: Connection, rows: Sequence[Row], keys: Mapping[str, int], encoded: Passages) -> None:
    if not rows:
        return
    values = [
        (keys[id], id, source is None, len(encoded.spans[id]), checksum(id, metadata, text), metadata, text)
        for id, text, _, metadata, source in rows
    ]
    insert_rows(connection, documents, values)
    add_facts(connection, [(keys[row.id], row.metadata) for row in rows if row.metadata])
    count = insert_passages(connection, passages, encoded, {row.id: row.text for row in rows}, keys)
    state = read_state(connection)
    write_state(
        connection,
        last_key=state.last_key + len(rows),
        documents=state.documents + len(rows),
        passages=state.passages + count,
        written=state.written + count,
    )


def _retag(connection: Connection, rows: Sequence[tuple[int, Row]]) -> None:
    if not rows:
        return
    changes = [
        {"document": key, "metadata": row.metadata_json, "checksum": checksum(row.id, row.metadata_json, row.text)}
        for key, row in rows
    ]
    connection.execute(_SET_METADATA, changes)
    connection.execute(_DROP_FACTS, listing(key for key, _ in rows))
    add_facts(connection, [(key, row.metadata) for key, row in rows])


def _drop(connection: Connection, keys: Sequence[int]) -> int:
    if not keys:
        return 0
    chosen = listing(keys)
    count, passage_count = connection.execute(_SIZES, chosen).one()
    for statement in _DROP_DOCUMENTS:
        connection.execute(statement, chosen)
    state = read_state(connection)
    write_state(connection, documents=state.documents - count, passages=state.passages - passage_count)
    return int(count)
