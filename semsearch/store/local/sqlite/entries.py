"""Reads documents together with their vectors and occurrences, inside a caller's transaction."""

from collections.abc import Iterator
from sqlite3 import Connection

import numpy as np

from semsearch._utils.batching import batched, batched_by_weight
from semsearch._utils.vectors import normalize
from semsearch.errors import InputError
from semsearch.store.local.sqlite.codec import Damaged, unpack, verify
from semsearch.store.local.sqlite.documents import all_keys, lookup, read_documents, rows_at
from semsearch.store.local.sqlite.rows import BLOCK_ROWS, document_passages, vectors_of
from semsearch.store.local.sqlite.schema import PASSAGE_BITS
from semsearch.store.local.sqlite.sources import added_keys, read_occurrences
from semsearch.store.local.sqlite.sql import Keys
from semsearch.store.local.sqlite.state import read_state
from semsearch.store.protocol import Entry, VectorBlock

_BLOCK_CHARACTERS = 1_000_000


def read_entries(connection: Connection, keys: Keys | None) -> Iterator[Entry]:
    """Yield all that is stored of these documents, or of all, in key order."""
    state, count = read_state(connection), 0
    documents = read_documents(connection, keys)
    for block in batched_by_weight(documents, lambda row: 500 + len(row[1].text), _BLOCK_CHARACTERS):
        block_keys = [key for key, _ in block]
        stored = lookup(connection, [str(document.id) for _, document in block])
        if len(stored) < len(block):
            raise Damaged("its index of ids does not match its documents")
        occurrences, added = read_occurrences(connection, block_keys), added_keys(connection, block_keys)
        passages = document_passages(connection, block_keys)
        vectors = unpack(
            [passage.vector for key in block_keys for passage in passages[key] if passage.vector], state.dimension
        )
        start = 0
        for key, document in block:
            end = start + sum(bool(passage.vector) for passage in passages[key])
            yield Entry(
                document,
                stored[str(document.id)],
                occurrences.get(key, ()),
                is_added=key in added,
                spans=[passage.span for passage in passages[key]],
                vectors=vectors[start:end],
                is_ready=any(passage.is_ready for passage in passages[key]),
            )
            start, count = end, count + len(passages[key])
    if keys is None and count != state.passages:
        raise Damaged("a passage is missing")


def read_entry(connection: Connection, key: int) -> Entry:
    """Return all that is stored of a document that exists."""
    [entry] = read_entries(connection, np.array([key]))
    return entry


def read_vector_blocks(connection: Connection, keys: Keys | None, sample: int | None) -> Iterator[VectorBlock]:
    """Yield those of these documents, or of all, that have vectors, each with the mean of them."""
    state = read_state(connection)
    if state.pending:
        raise InputError(f"{state.pending:,} passages have no vector yet; finish the encoding with `semsearch index`")
    keys = all_keys(connection) if keys is None else keys
    if sample and sample < len(keys):
        keys = np.sort(np.random.default_rng(0).choice(keys, sample, replace=False))
    for batch in batched(keys, BLOCK_ROWS):
        if not (blocks := list(vectors_of(connection, batch, state.dimension))):
            continue
        vectors = np.concatenate([block.vectors for block in blocks])
        owners, firsts = np.unique(np.concatenate([block.keys for block in blocks]) >> PASSAGE_BITS, return_index=True)
        means = vectors if len(owners) == len(vectors) else normalize(np.add.reduceat(vectors, firsts))
        rows, occurrences = rows_at(connection, owners), read_occurrences(connection, owners.tolist())
        for _, *columns in rows:
            verify(*columns)
        yield VectorBlock(
            [row[1] for row in rows], [row[-1] for row in rows], means, [occurrences.get(row[0], ()) for row in rows]
        )
