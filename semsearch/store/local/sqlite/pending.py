"""Finds and fills the passages whose encoding was deferred, inside a caller's transaction."""

from collections.abc import Iterable, Mapping
from sqlite3 import Connection

from semsearch._utils.vectors import as_matrix
from semsearch.store.local.sqlite.codec import Damaged, digest, pack
from semsearch.store.local.sqlite.documents import documents_at
from semsearch.store.local.sqlite.rows import of_listed_documents, passages_at
from semsearch.store.local.sqlite.schema import IS_PENDING, PASSAGE_BITS
from semsearch.store.local.sqlite.sql import fetch, listing
from semsearch.store.local.sqlite.state import add_to_state, read_state
from semsearch.store.protocol import check_space
from semsearch.types import ModelInfo, Vectors

_OLDEST = f"SELECT key FROM passages INDEXED BY pending_passages WHERE {IS_PENDING} ORDER BY key LIMIT ?"
_OF_LISTED = f"SELECT passage.key FROM {of_listed_documents()} WHERE {IS_PENDING} LIMIT :limit"
_FILL = "UPDATE passages SET vector = ? WHERE digest = ? AND vector IS NULL"


def pending_keys(connection: Connection, limit: int) -> list[int]:
    """Return the keys of the oldest pending passages."""
    keys = [key for (key,) in fetch(connection, _OLDEST, [limit])]
    if len(keys) != min(limit, read_state(connection).pending):
        raise Damaged("its count of pending passages is wrong")
    return keys


def pending_texts(connection: Connection, limit: int, document_keys: Iterable[int] | None) -> list[str]:
    """Return the distinct texts of the oldest `limit` pending passages, of all documents or of these."""
    if document_keys is None:
        keys = pending_keys(connection, limit)
    else:
        keys = [key for (key,) in fetch(connection, _OF_LISTED, {**listing(sorted(document_keys)), "limit": limit})]
    stored = passages_at(connection, keys)
    documents = documents_at(connection, (key >> PASSAGE_BITS for key in keys))
    texts = [documents[key >> PASSAGE_BITS].text[span.start : span.end] for key, (span, _, _) in stored.items()]
    # A passage that no text fills would keep its caller encoding for ever.
    if len(stored) < len(keys) or any(
        not passage.is_pending or digest(text) != passage.digest
        for text, passage in zip(texts, stored.values(), strict=True)
    ):
        raise Damaged("a pending passage does not match its text")
    return list(dict.fromkeys(texts))


def fill(connection: Connection, model: ModelInfo, vectors: Mapping[str, Vectors]) -> int:
    """Give every pending passage that has one of these texts its vector, and count them."""
    state, matrix = read_state(connection), as_matrix(list(vectors.values()), None)
    check_space(model, matrix.shape[1], state.model, state.dimension)
    count = connection.executemany(_FILL, zip(pack(matrix), map(digest, vectors), strict=True)).rowcount
    add_to_state(connection, pending=-count, filled=count)
    return count
