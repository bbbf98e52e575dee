"""Reads passages and their vectors, inside a caller's transaction."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import batched
from sqlite3 import Connection
from typing import Any, NamedTuple

import numpy as np

from semsearch.store.fields import is_file
from semsearch.store.local.sqlite.codec import Damaged, digest, unpack, unpack_joined, verify, verify_passage
from semsearch.store.local.sqlite.documents import rows_at
from semsearch.store.local.sqlite.schema import PASSAGE_BITS
from semsearch.store.local.sqlite.sql import Keys, fetch, fetch_among, fetch_keys, listing, parse_keys
from semsearch.store.local.sqlite.state import read_state
from semsearch.types import Span, Vectors

type PassageText = tuple[int, str, str | None, str | None]  # its key, text and heading, and its file's path

BLOCK_ROWS = 4096


class Block(NamedTuple):
    """Passages with their unit vectors."""

    keys: Keys
    vectors: Vectors


class StoredPassage(NamedTuple):
    """A verified passage."""

    span: Span
    vector: bytes | None  # packed
    digest: bytes | None

    @property
    def is_pending(self) -> bool:
        """Return whether its vector is still to come."""
        return self.vector is None and self.digest is not None

    @property
    def is_ready(self) -> bool:
        """Return whether the user brought its vector."""
        return self.vector is not None and self.digest is None


def belongs_to(document_key: str) -> str:
    """Return the SQL condition that a passage belongs to the document whose key this expression gives."""
    return f"BETWEEN {document_key} << {PASSAGE_BITS} AND (({document_key} + 1) << {PASSAGE_BITS}) - 1"


def of_listed_documents(table: str = "passages") -> str:
    """Return the SQL for the passages of the documents in a `listing`, under the name `passage`."""
    return f"json_each(:keys) AS listed CROSS JOIN {table} AS passage ON passage.key {belongs_to('listed.value')}"


_COLUMNS = "passage.key, start, stop, digest, heading, checksum, vector"
_LISTED_PASSAGES = "json_each(:keys) AS listed CROSS JOIN passages AS passage ON passage.key = listed.value"
_NEXT_BLOCK = f"FROM passages AS passage WHERE key >= :first ORDER BY key LIMIT {BLOCK_ROWS}"
# Vectors come joined in one row. With a row for each, the driver would wait for the interpreter's lock every time.
_BLOCK = "group_concat(passage.key) FILTER (WHERE vector IS NOT NULL), CAST(group_concat(vector, '') AS BLOB)"
_VECTORS_AT = f"SELECT {_BLOCK} FROM {_LISTED_PASSAGES}"
_VECTORS_FROM = f"SELECT group_concat(key), {_BLOCK} FROM (SELECT key, vector {_NEXT_BLOCK}) AS passage"
_VECTORS_OF = f"SELECT passage.key, vector FROM {of_listed_documents()} WHERE vector IS NOT NULL"
_PASSAGES_AT = f"SELECT {_COLUMNS} FROM {_LISTED_PASSAGES}"
_PASSAGES_OF = f"SELECT {_COLUMNS} FROM {of_listed_documents()}"
_SPANS_FROM = f"SELECT {_COLUMNS.removesuffix(', vector')} {_NEXT_BLOCK}"


def passages_at(connection: Connection, keys: Keys | Iterable[int]) -> dict[int, StoredPassage]:
    """Return those of these passages that still exist."""
    return _verified(fetch(connection, _PASSAGES_AT, listing(keys)))


def document_passages(connection: Connection, document_keys: Iterable[int]) -> dict[int, list[StoredPassage]]:
    """Return the passages of each of these documents, in order."""
    grouped: dict[int, list[StoredPassage]] = {key: [] for key in document_keys}
    for key, passage in sorted(_verified(fetch(connection, _PASSAGES_OF, listing(grouped))).items()):
        if key >> PASSAGE_BITS not in grouped or key % (1 << PASSAGE_BITS) != len(grouped[key >> PASSAGE_BITS]):
            raise Damaged("a passage is missing")
        grouped[key >> PASSAGE_BITS].append(passage)
    return grouped


def passage_texts(connection: Connection, document_key: int) -> Iterator[list[PassageText]]:
    """Yield the passages of each later document that has any, in key order."""

    def read(first: int) -> tuple[Keys, list[Any]]:
        rows = fetch(connection, _SPANS_FROM, {"first": first})
        return np.array([row[0] for row in rows], np.int64), rows

    owner, passages = None, list[PassageText]()
    for rows in _blocks_after(connection, read, document_key):
        documents = {}
        for key, id, checksum, metadata_json, text in rows_at(connection, {row[0] >> PASSAGE_BITS for row in rows}):
            verify(id, checksum, metadata_json, text)
            metadata = json.loads(metadata_json) if '"format"' in metadata_json else None  # few rows need parsing
            documents[key] = text, metadata["path"] if metadata and is_file(metadata) else None
        for key, start, stop, text_digest, heading, checksum in rows:
            verify_passage(key, start, stop, text_digest, heading, checksum)
            if key >> PASSAGE_BITS != owner:
                if passages:
                    yield passages
                owner, passages = key >> PASSAGE_BITS, []
            text, path = documents[owner]
            passages.append((key, text[start:stop], heading, path))
    if passages:
        yield passages


def vectors_at(connection: Connection, keys: Keys, dimension: int) -> Block:
    """Return the vectors of those of these distinct passages that still exist and have one, in key order."""
    keys = np.sort(keys)
    if len(keys) > BLOCK_ROWS:  # SQLite limits a value's size
        halves = (vectors_at(connection, half, dimension) for half in np.array_split(keys, 2))
        return Block(*map(np.concatenate, zip(*halves, strict=True)))
    [(key_text, packed)] = fetch(connection, _VECTORS_AT, listing(keys))
    return _joined_block(key_text, packed, dimension)


def vectors_after(connection: Connection, document_key: int, dimension: int) -> Iterator[Block]:
    """Yield the vectors of all later documents, in key order."""

    def read(first: int) -> tuple[Keys, Block]:
        [(all_keys, key_text, packed)] = fetch(connection, _VECTORS_FROM, {"first": first})
        return parse_keys(all_keys), _joined_block(key_text, packed, dimension)

    return (block for block in _blocks_after(connection, read, document_key) if len(block.keys))


def vectors_of(connection: Connection, document_keys: Keys, dimension: int) -> Iterator[Block]:
    """Yield the vectors of these documents."""
    for rows in batched(connection.execute(_VECTORS_OF, listing(document_keys)), BLOCK_ROWS, strict=False):
        yield Block(np.array([row[0] for row in rows], np.int64), unpack([row[1] for row in rows], dimension))


def vector_keys(connection: Connection) -> Keys:
    """Return the keys of all passages that have a vector."""
    return fetch_keys(connection, "SELECT group_concat(key) FROM passages WHERE vector IS NOT NULL")


def vectors_for_texts(connection: Connection, table: str, texts: Sequence[str], dimension: int) -> dict[str, Vectors]:
    """Return the vectors that the table's model has given to any of these texts."""
    by_digest = {digest(text): text for text in texts}
    chosen = "digest IN ({}) AND digest IS NOT NULL AND vector IS NOT NULL"
    rows = fetch_among(
        connection, f"SELECT {_COLUMNS} FROM {table} AS passage WHERE {chosen} GROUP BY digest", [*by_digest]
    )
    # The digest comes from SQLite's index, so the checksum also shows that this leads to the right row.
    blobs = {by_digest[key]: vector for _, vector, key in _verified(rows).values() if vector and key in by_digest}
    return dict(zip(blobs, unpack(list(blobs.values()), dimension), strict=True))


def _blocks_after[Part](
    connection: Connection, read: Callable[[int], tuple[Keys, Part]], document_key: int
) -> Iterator[Part]:
    """Yield what `read` gives for each block of later passages, from the block's first key.

    The keys must ascend, and a scan of all must find as many as the state counts.
    """
    first, count = (document_key + 1) << PASSAGE_BITS, 0
    while True:
        keys, part = read(first)
        if not len(keys):
            break
        if (np.diff(keys, prepend=first - 1) <= 0).any():
            raise Damaged("its passages are out of order")
        yield part
        first, count = int(keys[-1]) + 1, count + len(keys)
    if not document_key and count != read_state(connection).passages:
        raise Damaged("a passage is missing")


def _verified(rows: Iterable[Any]) -> dict[int, StoredPassage]:
    stored = {}
    for key, start, stop, text_digest, heading, checksum, vector in rows:
        verify_passage(key, start, stop, text_digest, heading, checksum)
        stored[key] = StoredPassage(Span(start, stop, bool(vector or text_digest), heading), vector, text_digest)
    return stored


def _joined_block(key_text: str | None, packed: bytes | None, dimension: int) -> Block:
    keys = parse_keys(key_text)
    return Block(keys, unpack_joined(packed or b"", len(keys), dimension))
