"""Changes documents and their passages, inside a caller's transaction."""

import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from itertools import chain, compress, count, repeat
from operator import itemgetter
from sqlite3 import Connection
from typing import Any

import numpy as np

from semsearch._utils.batching import batched, batched_by_weight
from semsearch._utils.validation import Row
from semsearch.store.changes import Holders, find_changes, stored_row, visible_metadata
from semsearch.store.fields import is_file
from semsearch.store.local.sqlite import sources
from semsearch.store.local.sqlite.codec import checksum, digest, pack, passage_checksum
from semsearch.store.local.sqlite.documents import lookup, read_documents
from semsearch.store.local.sqlite.fields import insert_values
from semsearch.store.local.sqlite.rows import BLOCK_ROWS, of_listed_documents
from semsearch.store.local.sqlite.schema import IS_PENDING, PASSAGE_BITS
from semsearch.store.local.sqlite.sql import LISTED, Keys, fetch, fetch_value, insert_columns, listing, ranges
from semsearch.store.local.sqlite.state import add_to_state, read_state, write_state
from semsearch.store.protocol import Passages, Written, check_space

_BATCH_CHARACTERS = 4_000_000
_COUNT_PENDING = f"SELECT count(*) FROM {of_listed_documents()} WHERE {IS_PENDING}"
_DROP_METADATA = [f"DELETE FROM {table} WHERE document IN {LISTED}" for table in ("field_values", "overrides")]
_DROP_DOCUMENTS = [
    *(
        f"DELETE FROM {table} WHERE key IN (SELECT passage.key FROM {of_listed_documents(table)})"
        for table in ("passages", "staged_passages")
    ),
    *_DROP_METADATA,
    f"DELETE FROM occurrences WHERE document IN {LISTED}",
    f"DELETE FROM documents WHERE key IN {LISTED}",
]


def put(connection: Connection, rows: Sequence[Row], encoded: Passages, changing: Collection[str]) -> Written:
    """Store a batch, as `Store.put` describes."""
    state = read_state(connection)
    if encoded.spans and state.dimension:
        check_space(encoded.model, encoded.vectors.shape[1], state.model, state.dimension)
    elif encoded.spans:
        write_state(connection, dimension=encoded.vectors.shape[1], model=encoded.model)
    stored = lookup(connection, list({row.id for row in rows})) if state.documents else {}

    def holders_of(ids: list[str]) -> dict[str, Holders]:
        holders = sources.holders(connection, [stored[id].key for id in ids])
        return {id: holders[stored[id].key] for id in ids}

    new, retagged, replaced, refused = find_changes(rows, stored, encoded, holders_of, changing)
    sources.mark_changed(connection, [stored[id].key for id in replaced])
    new_keys = dict(zip((row.id for row in new), count(state.last_key + 1), strict=False))
    moves = {old.key: new_keys[id] for id, old in stored.items() if id in new_keys}
    carried = sources.carry_over(connection, moves)
    _drop(connection, list(moves))
    _insert(connection, new, new_keys, encoded, {row.id: row.text for row in rows} if encoded.model else {})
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
    connection: Connection, table: str, encoded: Passages, texts: Mapping[str, str], keys: Mapping[str, int]
) -> tuple[int, int]:
    """Insert the passages of the documents in `keys`, and count all of them and the pending ones.

    `texts` has the text of every document in `encoded`, unless their vectors came ready.
    """
    spans = list(chain.from_iterable(encoded.spans.values()))
    sizes = np.fromiter(map(len, encoded.spans.values()), np.int64)
    owners = np.fromiter(map(keys.get, encoded.spans, repeat(0)), np.int64).repeat(sizes)
    numbers = ranges(np.zeros_like(sizes), sizes)
    digests: list[bytes | None] = [None] * len(spans)
    has_vector = [span.readable for span in spans]
    if encoded.model:
        pieces = [texts[id][start:end] for id, group in encoded.spans.items() for start, end, _, _ in group]
        digests = [digest(piece) if readable else None for piece, readable in zip(pieces, has_vector, strict=True)]
        deferred = set(encoded.pending)
        has_vector = [readable and piece not in deferred for piece, readable in zip(pieces, has_vector, strict=True)]
    blobs = iter(pack(np.asarray(encoded.vectors)))
    vectors = [next(blobs) if is_given else None for is_given in has_vector]
    start, stop, heading = (list(map(itemgetter(place), spans)) for place in (0, 1, 3))
    columns: dict[str, list[Any]] = {
        "key": (owners << PASSAGE_BITS | numbers).tolist(),
        "start": start,
        "stop": stop,
        "digest": digests,
        "heading": heading,
    }
    columns |= {"checksum": list(map(passage_checksum, *columns.values(), strict=True)), "vector": vectors}
    if not owners.all():
        columns = {name: list(compress(column, owners)) for name, column in columns.items()}
    insert_columns(connection, table, repeats=False, **columns)
    pending = sum(vector is None for vector in compress(columns["vector"], columns["digest"]))
    return len(columns["key"]), pending


def retag(connection: Connection, rows: Sequence[tuple[int, Row]]) -> None:
    """Give the documents with these keys the rows' metadata and overrides."""
    if not rows:
        return
    keys = [key for key, _ in rows]
    chosen = listing(keys)
    before = fetch(connection, f"SELECT metadata FROM documents WHERE key IN {LISTED}", chosen)
    for statement in _DROP_METADATA:
        connection.execute(statement, chosen)
    jsons, checksums, files = _insert_metadata(connection, keys, [row for _, row in rows])
    statement = "UPDATE documents SET metadata = ?, checksum = ? WHERE key = ?"
    connection.executemany(statement, zip(jsons, checksums, keys, strict=True))
    files -= sum(_was_file(metadata_json) for (metadata_json,) in before)
    add_to_state(connection, files=files, retagged=len(rows), changes=1)


def _insert(
    connection: Connection, rows: Sequence[Row], keys: Mapping[str, int], encoded: Passages, texts: Mapping[str, str]
) -> None:
    """Insert new documents. `keys` is in the order of the rows."""
    if not rows:
        return
    jsons, checksums, files = _insert_metadata(connection, list(keys.values()), rows)
    document_texts = [row.text for row in rows]
    insert_columns(
        connection,
        "documents",
        key=list(keys.values()),
        id=list(keys),
        added=[0 if row.source else 1 for row in rows],
        passages=list(map(len, map(encoded.spans.__getitem__, keys))),
        checksum=checksums,
        metadata=jsons,
        text=document_texts,
    )
    passages, pending = insert_passages(connection, "passages", encoded, texts, keys)
    add_to_state(
        connection,
        last_key=len(rows),
        documents=len(rows),
        files=files,
        characters=sum(map(len, document_texts)),
        passages=passages,
        written=passages,
        pending=pending,
        changes=1,
    )


def _insert_metadata(connection: Connection, keys: list[int], rows: Sequence[Row]) -> tuple[list[str], list[int], int]:
    """Store the rows' overrides and filter values. Return their metadata's JSON, checksums and count of whole files."""
    metadata: list[Mapping[str, Any]] = [row.metadata for row in rows]
    jsons = [row.metadata_json for row in rows]
    for place in compress(count(), (row.overrides for row in rows)):
        row, changes = rows[place], json.dumps(rows[place].overrides)
        values = keys[place], row.metadata_json, changes, checksum(row.id, row.metadata_json, changes)
        connection.execute("INSERT INTO overrides VALUES (?, ?, ?, ?)", values)
        metadata[place], jsons[place] = visible_metadata(row)
    insert_values(connection, list(compress(keys, metadata)), list(filter(None, metadata)))
    checksums = list(map(checksum, (row.id for row in rows), jsons, (row.text for row in rows), strict=True))
    return jsons, checksums, sum(is_file(fields) for fields in metadata if "format" in fields)


def _drop(connection: Connection, keys: Sequence[int]) -> int:
    if not keys:
        return 0
    chosen, documents, files, characters, passages = listing(keys), 0, 0, 0, 0
    statement = f"SELECT passages, metadata, text FROM documents WHERE key IN {LISTED}"
    for size, metadata_json, text in connection.execute(statement, chosen):
        documents, passages = documents + 1, passages + size
        files, characters = files + _was_file(metadata_json), characters + len(text)
    pending = fetch_value(connection, _COUNT_PENDING, chosen) if read_state(connection).pending else 0
    for statement in _DROP_DOCUMENTS:
        connection.execute(statement, chosen)
    add_to_state(
        connection,
        documents=-documents,
        files=-files,
        characters=-characters,
        passages=-passages,
        pending=-pending,
        changes=1,
    )
    return documents


def _was_file(metadata_json: str) -> bool:
    with suppress(ValueError, TypeError):  # a damaged document can still be deleted
        return '"format"' in metadata_json and is_file(json.loads(metadata_json))
    return False
