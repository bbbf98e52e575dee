"""Changes documents and their passages, inside a caller's transaction."""

import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from sqlalchemy import Connection, Table, bindparam, delete, func, select, update

from semsearch._utils.batching import batched, batched_by_weight
from semsearch._utils.validation import Row
from semsearch.store.changes import Holders, find_changes, stored_row, visible_metadata
from semsearch.store.fields import is_file
from semsearch.store.local.sqlite import sources
from semsearch.store.local.sqlite.codec import checksum, digest, pack, passage_checksum
from semsearch.store.local.sqlite.documents import lookup, read_documents
from semsearch.store.local.sqlite.fields import insert_values
from semsearch.store.local.sqlite.rows import BLOCK_ROWS, passages_of
from semsearch.store.local.sqlite.schema import (
    IS_PENDING,
    PASSAGE_BITS,
    documents,
    field_values,
    occurrences,
    overrides,
    passages,
    staged_passages,
)
from semsearch.store.local.sqlite.sql import Keys, fetch, insert_rows, listed, listed_keys, listing
from semsearch.store.local.sqlite.state import add_to_state, read_state, write_state
from semsearch.store.protocol import Passages, Written, check_space

_BATCH_CHARACTERS = 4_000_000
_LISTED = documents.c.key.in_(listed_keys)
_SIZES = select(documents.c.passages, documents.c.metadata, documents.c.text).where(_LISTED)
_METADATA = select(documents.c.metadata).where(_LISTED)
_COUNT_PENDING = (
    select(func.count()).join_from(listed, passages, passages_of(passages, listed.c.value)).where(IS_PENDING)
)
_SET_METADATA = update(documents).where(documents.c.key == bindparam("document"))
_DROP_METADATA = [delete(table).where(table.c.document.in_(listed_keys)) for table in (field_values, overrides)]
_DROP_DOCUMENTS = [
    *(
        delete(table).where(
            table.c.key.in_(select(alias.c.key).join_from(listed, alias, passages_of(alias, listed.c.value)))
        )
        for table, alias in ((table, table.alias()) for table in (passages, staged_passages))
    ),
    *_DROP_METADATA,
    delete(occurrences).where(occurrences.c.document.in_(listed_keys)),
    delete(documents).where(_LISTED),
]


def put(connection: Connection, rows: Sequence[Row], encoded: Passages, changing: Collection[str]) -> Written:
    """Store a batch, as `Store.put` describes."""
    state = read_state(connection)
    if encoded.spans and state.dimension:
        check_space(encoded.model, encoded.vectors.shape[1], state.model, state.dimension)
    elif encoded.spans:
        write_state(connection, dimension=encoded.vectors.shape[1], model=encoded.model)
    stored = lookup(connection, list({row.id: None for row in rows}))

    def holders_of(ids: list[str]) -> dict[str, Holders]:
        holders = sources.holders(connection, [stored[id].key for id in ids])
        return {id: holders[stored[id].key] for id in ids}

    new, retagged, replaced, refused = find_changes(rows, stored, encoded, holders_of, changing)
    sources.mark_changed(connection, [stored[id].key for id in replaced])
    new_keys = {row.id: key for key, row in enumerate(new, state.last_key + 1)}
    moves = {stored[id].key: key for id, key in new_keys.items() if id in stored}
    carried = sources.carry_over(connection, moves)
    _drop(connection, list(moves))
    _insert(connection, new, new_keys, encoded, {row.id: row.text for row in rows})
    retag(connection, [(stored[row.id].key, row) for row in retagged])
    sources.restore(connection, *carried)

    keys = {id: old.key for id, old in stored.items() if id not in refused} | new_keys
    already_added = {row.id for row in new if not row.source}
    held = [row for row in rows if row.id in keys and (row.source or row.id not in already_added)]
    sources.hold(connection, held, keys)
    return Written(keys, added=len(new) - len(moves), updated=len(moves) + len(retagged), refused=refused)


def override(connection: Connection, keys: Keys, changes: Mapping[str, Any]) -> None:
    """Add these changes to the overrides of these documents."""
    for block in batched(keys, BLOCK_ROWS):
        sizes = [(str(document.id), len(document.text)) for _, document in read_documents(connection, block)]
        for batch in batched_by_weight(sizes, lambda size: size[1], _BATCH_CHARACTERS):
            stored = lookup(connection, [id for id, _ in batch])
            retag(connection, [(old.key, stored_row(id, old, changes)) for id, old in stored.items()])


def remove(connection: Connection, keys: Keys) -> int:
    """Delete these documents, and count them."""
    sources.mark_changed(connection, keys.tolist())
    return _drop(connection, keys.tolist())


def insert_passages(
    connection: Connection, table: Table, encoded: Passages, texts: Mapping[str, str], keys: Mapping[str, int]
) -> tuple[int, int]:
    """Insert the passages of the documents in `keys`, and count all of them and the pending ones."""
    blobs, deferred = iter(pack(np.asarray(encoded.vectors))), set(encoded.pending)
    rows: list[tuple[Any, ...]] = []
    pending = 0
    for id, spans in encoded.spans.items():
        for number, (start, end, readable, heading) in enumerate(spans):
            text = texts[id][start:end] if readable and encoded.model else None
            blob = next(blobs) if readable and text not in deferred else None
            if id in keys:
                key, text_digest = keys[id] << PASSAGE_BITS | number, None if text is None else digest(text)
                row_checksum = passage_checksum(key, start, end, text_digest, heading)
                rows.append((key, start, end, text_digest, blob, heading, row_checksum))
                pending += text in deferred
    insert_rows(connection, table, rows)
    return len(rows), pending


def _insert(
    connection: Connection, rows: Sequence[Row], keys: Mapping[str, int], encoded: Passages, texts: Mapping[str, str]
) -> None:
    if not rows:
        return
    visible = [visible_metadata(row) for row in rows]
    values = [
        (keys[id], id, source is None, len(encoded.spans[id]), checksum(id, metadata_json, text), metadata_json, text)
        for (id, text, _, _, source, _, _), (_, metadata_json) in zip(rows, visible, strict=True)
    ]
    insert_rows(connection, documents, values)
    files = _insert_metadata(connection, [(keys[row.id], row) for row in rows], [metadata for metadata, _ in visible])
    count, pending = insert_passages(connection, passages, encoded, texts, keys)
    add_to_state(
        connection,
        last_key=len(rows),
        documents=len(rows),
        files=files,
        characters=sum(len(row.text) for row in rows),
        passages=count,
        written=count,
        pending=pending,
    )


def retag(connection: Connection, rows: Sequence[tuple[int, Row]]) -> None:
    """Give the documents with these keys the rows' metadata and overrides."""
    if not rows:
        return
    chosen, visible = listing(key for key, _ in rows), [visible_metadata(row) for _, row in rows]
    files_before = sum(_was_file(metadata_json) for (metadata_json,) in fetch(connection, _METADATA, chosen))
    changes = [
        {"document": key, "metadata": metadata_json, "checksum": checksum(row.id, metadata_json, row.text)}
        for (key, row), (_, metadata_json) in zip(rows, visible, strict=True)
    ]
    connection.execute(_SET_METADATA, changes)
    for statement in _DROP_METADATA:
        connection.execute(statement, chosen)
    files = _insert_metadata(connection, rows, [metadata for metadata, _ in visible])
    add_to_state(connection, files=files - files_before)


def _insert_metadata(connection: Connection, rows: Sequence[tuple[int, Row]], visible: list[Mapping[str, Any]]) -> int:
    """Store the rows' overrides and index their visible metadata, and count the whole files among them."""
    changed = [(key, row.id, row.metadata_json, json.dumps(row.overrides)) for key, row in rows if row.overrides]
    insert_rows(connection, overrides, [(key, *columns, checksum(id, *columns)) for key, id, *columns in changed])
    indexed = [(key, metadata) for (key, _), metadata in zip(rows, visible, strict=True) if metadata]
    insert_values(connection, indexed)
    return sum(is_file(metadata) for _, metadata in indexed)


def _drop(connection: Connection, keys: Sequence[int]) -> int:
    if not keys:
        return 0
    chosen, count, files, characters, passage_count = listing(keys), 0, 0, 0, 0
    for size, metadata_json, text in connection.execute(_SIZES, chosen):
        count, passage_count = count + 1, passage_count + size
        files, characters = files + _was_file(metadata_json), characters + len(text)
    [(pending,)] = fetch(connection, _COUNT_PENDING, chosen) if read_state(connection).pending else [(0,)]
    for statement in _DROP_DOCUMENTS:
        connection.execute(statement, chosen)
    add_to_state(
        connection, documents=-count, files=-files, characters=-characters, passages=-passage_count, pending=-pending
    )
    return count


def _was_file(metadata_json: str) -> bool:
    with suppress(ValueError, TypeError):  # a damaged document can still be deleted
        return '"format"' in metadata_json and is_file(json.loads(metadata_json))
    return False
