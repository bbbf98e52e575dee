"""Reads of documents and vectors, inside a caller's transaction."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Connection, Executable, FromClause, Table, bindparam, select

from semsearch._utils.batching import batched
from semsearch._utils.vectors import normalize
from semsearch.store.local.sqlite.codec import Damaged, digest, unpack, verified, verify
from semsearch.store.local.sqlite.schema import PASSAGE_BITS, documents, passages
from semsearch.store.local.sqlite.sql import (
    VARIABLES,
    Keys,
    Query,
    fetch,
    fetch_keys,
    joined,
    listed,
    listed_keys,
    listing,
)
from semsearch.store.protocol import Stored
from semsearch.text.sections import hit_in
from semsearch.types import Document, Hit, Span, Vectors

BLOCK_ROWS = 4096

DOCUMENT_COLUMNS = documents.c.id, documents.c.checksum, documents.c.metadata, documents.c.text
_HAS_VECTOR = passages.c.vector.is_not(None)
_VECTORS = select(passages.c.key, passages.c.vector).where(_HAS_VECTOR)


def passages_of(table: FromClause, document_key: ColumnElement[Any]) -> ColumnElement[bool]:
    first = document_key * (1 << PASSAGE_BITS)
    return table.c.key.between(first, first + ((1 << PASSAGE_BITS) - 1))


_VECTORS_AT = _VECTORS.where(passages.c.key.in_(listed_keys))
_VECTORS_FROM, _TERMS_FROM = (
    statement.where(passages.c.key >= bindparam("first")).order_by(passages.c.key).limit(BLOCK_ROWS)
    for statement in (_VECTORS, select(passages.c.key, passages.c.terms))
)
_PASSAGE_KEYS = joined(passages.c.key).where(passages.c.key.in_(listed_keys))
_VECTOR_KEYS = joined(passages.c.key).where(_HAS_VECTOR)
_VECTORS_OF = _VECTORS.select_from(listed.join(passages, passages_of(passages, listed.c.value)))
_HITS = (
    select(passages.c.key, passages.c.start, passages.c.stop, passages.c.heading, *DOCUMENT_COLUMNS)
    .join(documents, documents.c.key == passages.c.key.bitwise_rshift(PASSAGE_BITS))
    .where(passages.c.key.in_(listed_keys))
)
_BY_IDS = documents.c.id.in_(bindparam("ids", expanding=True))
_STORED = select(documents.c.id, documents.c.key, documents.c.text, documents.c.metadata).where(_BY_IDS)
_ALL_KEYS = joined(documents.c.key)
_KEYS = select(documents.c.key).where(_BY_IDS)
_DOCUMENTS = select(documents.c.key, *DOCUMENT_COLUMNS).order_by(documents.c.key)
_DOCUMENTS_AT = _DOCUMENTS.where(documents.c.key.in_(listed_keys))


class Block(NamedTuple):
    keys: Keys  # of passages
    vectors: Vectors


def vectors_at(connection: Connection, keys: Keys, dimension: int) -> Block:
    """Those of these passages that still exist, in key order."""
    return _block(fetch(connection, _VECTORS_AT, listing(keys)), dimension)


def vectors_after(connection: Connection, document_key: int, dimension: int) -> Iterator[Block]:
    return (_block(rows, dimension) for rows in _blocks_after(connection, _VECTORS_FROM, document_key))


def terms_after(connection: Connection, document_key: int) -> Iterator[list[tuple[int, bytes]]]:
    for rows in _blocks_after(connection, _TERMS_FROM, document_key):
        if not all(isinstance(terms, bytes) and len(terms) % 8 == 0 for _, terms in rows):
            raise Damaged("a passage's terms have the wrong size")
        yield rows


def existing(connection: Connection, passage_keys: Keys) -> Keys:
    return fetch_keys(connection, _PASSAGE_KEYS, listing(passage_keys))


def vector_keys(connection: Connection) -> Keys:
    return fetch_keys(connection, _VECTOR_KEYS)


def vectors_of(connection: Connection, document_keys: Keys, dimension: int) -> Iterator[Block]:
    with connection.execute(_VECTORS_OF, listing(document_keys)) as result:
        for rows in result.partitions(BLOCK_ROWS):
            yield _block(rows, dimension)


def all_keys(connection: Connection) -> Keys:
    return fetch_keys(connection, _ALL_KEYS)


def document_vectors(
    connection: Connection, keys: Keys, dimension: int
) -> Iterator[tuple[list[str], list[str], Vectors]]:
    for start in range(0, len(keys), BLOCK_ROWS):
        block = _block(fetch(connection, _VECTORS_OF, listing(keys[start : start + BLOCK_ROWS])), dimension)
        owners, firsts = np.unique(block.keys >> PASSAGE_BITS, return_index=True)
        means = block.vectors if len(owners) == len(block.keys) else normalize(np.add.reduceat(block.vectors, firsts))
        stored = fetch(connection, _DOCUMENTS_AT, listing(owners))
        for _, *columns in stored:
            verify(*columns)
        yield [row[1] for row in stored], [row[-1] for row in stored], means


def vectors_for_texts(connection: Connection, table: Table, texts: Sequence[str], dimension: int) -> dict[str, Vectors]:
    by_digest = {digest(text): text for text in texts}
    blobs: dict[str, bytes] = {}
    for digests in batched(list(by_digest), VARIABLES):
        blobs |= {by_digest[key]: blob for key, blob in connection.execute(_by_digests(table), {"digests": digests})}
    return dict(zip(blobs, unpack(list(blobs.values()), dimension), strict=True))


def lookup(connection: Connection, ids: Sequence[str]) -> dict[str, Stored]:
    return {
        id: Stored(key, text, metadata)
        for chunk in batched(ids, VARIABLES)
        for id, key, text, metadata in connection.execute(_STORED, {"ids": chunk})
    }


def keys_of(connection: Connection, ids: Sequence[str]) -> Keys:
    return np.array(
        [key for chunk in batched(ids, VARIABLES) for key in connection.scalars(_KEYS, {"ids": chunk})], np.int64
    )


def read_documents(
    connection: Connection, keys: Keys | None = None, offset: int = 0, limit: int | None = None
) -> Iterator[tuple[int, Document]]:
    statement = (_DOCUMENTS if keys is None else _DOCUMENTS_AT).offset(offset).limit(limit)
    with connection.execute(statement, {} if keys is None else listing(keys)) as result:
        for key, *columns in result:
            yield key, verified(*columns)


def read_hits(connection: Connection, ranking: Mapping[int, tuple[float, float]]) -> list[Hit]:
    """The hits for passage keys with their scores and rank scores, in the same order."""
    hits = {}
    for key, start, end, heading, *columns in fetch(connection, _HITS, listing(ranking)):
        hits[key] = hit_in(verified(*columns), Span(start, end, heading=heading), *ranking[key])
    if len(hits) < len(ranking):
        raise Damaged("a passage has no document")
    return [hits[key] for key in ranking]


def _blocks_after(connection: Connection, statement: Query, document_key: int) -> Iterator[list[Any]]:
    first = (document_key + 1) << PASSAGE_BITS
    while rows := fetch(connection, statement, {"first": first}):
        yield rows
        first = rows[-1][0] + 1


def _block(rows: Sequence[Any], dimension: int) -> Block:
    return Block(np.array([row[0] for row in rows], np.int64), unpack([row[1] for row in rows], dimension))


@cache
def _by_digests(table: Table) -> Executable:
    chosen = table.c.digest.in_(bindparam("digests", expanding=True))
    return select(table.c.digest, table.c.vector).where(chosen).group_by(table.c.digest)
