"""Stages a reindex: new passages gather beside the old ones, and replace them in one commit."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from sqlite3 import Connection
from typing import Any

from semsearch.errors import InputError
from semsearch.store.changes import apply_changes
from semsearch.store.local.sqlite.codec import verified
from semsearch.store.local.sqlite.connections import translated_errors
from semsearch.store.local.sqlite.database import Database
from semsearch.store.local.sqlite.documents import DOCUMENT_COLUMNS, keys_of
from semsearch.store.local.sqlite.folder import locked
from semsearch.store.local.sqlite.rows import belongs_to, of_listed_documents, vectors_for_texts
from semsearch.store.local.sqlite.schema import IS_READY, PASSAGE_BITS, PASSAGE_INDEXES, passage_table
from semsearch.store.local.sqlite.sql import fetch_value, listing
from semsearch.store.local.sqlite.state import new_epoch, read_state, write_state
from semsearch.store.local.sqlite.writes import insert_passages
from semsearch.store.protocol import Passages, check_space
from semsearch.types import Document, ModelInfo, Vectors, same_space

BATCH_DOCUMENTS = 4096
_BATCH_CHARACTERS = 500_000

_BATCH = f"""
    SELECT key, EXISTS (SELECT 1 FROM passages WHERE key = documents.key << {PASSAGE_BITS} AND {IS_READY}),
        {DOCUMENT_COLUMNS}
    FROM documents WHERE key > ? ORDER BY key LIMIT ?"""
_READY_TEXTS = f"""
    SELECT id, text FROM passages CROSS JOIN documents ON documents.key = passages.key >> {PASSAGE_BITS}
    WHERE {IS_READY}"""
_KEEP = f"INSERT INTO staged_passages SELECT passage.* FROM {of_listed_documents()}"
_PASSAGE_COUNT = f"(SELECT count(*) FROM passages WHERE key {belongs_to('documents.key')})"
_SWITCH = (
    "DROP TABLE passages",
    "DROP INDEX staged_passages_by_digest",
    "ALTER TABLE staged_passages RENAME TO passages",
    passage_table("staged_passages"),
    *PASSAGE_INDEXES,
    f"UPDATE documents SET passages = {_PASSAGE_COUNT} WHERE passages != {_PASSAGE_COUNT}",
)


@contextmanager
def staging(database: Database, model: ModelInfo, settings: Mapping[str, Any]) -> Iterator[LocalStaging]:
    """Begin a reindex, or resume one with the same model and settings, while holding the lock for it."""
    database.require_writable()
    with ExitStack() as stack:
        with translated_errors(database.folder):  # but not the errors of the caller's encoder
            stack.enter_context(locked(database.folder, "reindex"))
        with database.write() as connection:
            state = read_state(connection)
            keeps_ready = same_space(state.model, model)
            if not keeps_ready and (blank := [id for id, text in connection.execute(_READY_TEXTS) if not text.strip()]):
                raise _would_lose_vectors(blank)
            if not (same_space(state.staged_model, model) and state.staged_settings == settings):
                connection.execute("DELETE FROM staged_passages")
                write_state(connection, staged_model=model, staged_settings=settings, staged_key=0)
            last = read_state(connection).staged_key
            done = fetch_value(connection, "SELECT count(*) FROM documents WHERE key <= ?", [last])
        yield LocalStaging(database, model, done, keeps_ready=keeps_ready)


class LocalStaging:
    """Goes through the documents by key. Changed text gets a higher key, so this also catches up with other writers."""

    def __init__(self, database: Database, model: ModelInfo, done: int, *, keeps_ready: bool) -> None:
        self._database, self._model, self._done, self._keeps_ready = database, model, done, keeps_ready
        self._keys: dict[str, int] = {}  # of the last batch
        self._texts: dict[str, str] = {}  # of those in it that are to be encoded

    def known_vectors(self, texts: Sequence[str], model: ModelInfo) -> dict[str, Vectors]:
        """Return the vectors that this reindex has already given to any of these texts."""
        with self._database.read() as connection:
            return vectors_for_texts(connection, "staged_passages", texts, model.dimension)

    def next_batch(self) -> tuple[dict[str, Document], float]:
        """Return the next documents to encode, and the share done after them. Ready vectors stay where they can."""
        self._keys, batch, characters = {}, {}, 0
        with self._database.read() as connection:
            state = read_state(connection)
            for key, is_ready, id, *columns in connection.execute(_BATCH, (state.staged_key, BATCH_DOCUMENTS)):
                self._keys[id], document = key, verified(id, *columns)
                if is_ready and self._keeps_ready:
                    continue
                if is_ready and not document.text.strip():  # another writer has just added it
                    raise _would_lose_vectors([id])
                batch[id], characters = document, characters + len(document.text)
                if characters >= _BATCH_CHARACTERS:
                    break
        self._texts = {id: document.text for id, document in batch.items()}
        return batch, min(1, (self._done + len(self._keys)) / max(state.documents, 1))

    def stage(self, passages: Passages) -> None:
        """Store the passages of the last batch, but for the documents that have changed or gone meanwhile."""
        if not self._keys:
            return
        check_space(passages.model, passages.vectors.shape[1], self._model, self._model.dimension)
        with self._database.write() as connection:
            current = {id: key for id, key in keys_of(connection, list(self._keys)).items() if key == self._keys[id]}
            insert_passages(connection, "staged_passages", passages, self._texts, current)
            connection.execute(_KEEP, listing(key for id, key in current.items() if id not in self._texts))
            write_state(connection, staged_key=max(self._keys.values()))
        self._done += len(self._keys)

    def commit(self) -> bool:
        """Replace the old passages at one stroke, or return False if there are documents left to stage."""
        with self._database.write() as connection:
            if fetch_value(connection, "SELECT max(key) > ? FROM documents", [read_state(connection).staged_key]):
                return False
            _switch(connection, self._model)
            return True


def _switch(connection: Connection, model: ModelInfo) -> None:
    for statement in _SWITCH:
        connection.execute(statement)
    state, count = read_state(connection), fetch_value(connection, "SELECT count(*) FROM passages")
    write_state(
        connection,
        epoch=new_epoch(),
        model=model,
        dimension=model.dimension,
        settings=apply_changes(state.settings, state.staged_settings),
        passages=count,
        written=count,
        pending=0,
        snapshot=None,
        keywords=None,
        staged_model=None,
        staged_settings={},
        staged_key=0,
    )


def _would_lose_vectors(ids: Sequence[str]) -> InputError:
    others = f" and {len(ids) - 1:,} more" if len(ids) > 1 else ""
    return InputError(
        f'another model cannot replace the ready vector of "{ids[0]}"{others}, since there is no text to encode; '
        "save such documents with `semsearch export`, then delete them or give them text"
    )
