"""Moves an index to another model. New passages gather beside the old, and replace them in one commit."""

import uuid
from collections.abc import Callable

from sqlalchemy import Connection, delete, func, select, update

from semsearch.store.local.sqlite.codec import verified
from semsearch.store.local.sqlite.database import Database, translated_errors
from semsearch.store.local.sqlite.folder import locked
from semsearch.store.local.sqlite.rows import DOCUMENT_COLUMNS, keys_of, passages_of
from semsearch.store.local.sqlite.schema import documents, passages, staged_passages
from semsearch.store.local.sqlite.state import read_state, write_state
from semsearch.store.local.sqlite.writes import insert_passages
from semsearch.store.protocol import Passages
from semsearch.types import Document, ModelInfo, same_space

BATCH_DOCUMENTS = 4096
_BATCH_CHARACTERS = 500_000


def reindex(
    database: Database, model: ModelInfo, passages_for: Callable[[dict[str, Document], float], Passages]
) -> None:
    database.require_writable()
    with translated_errors(database.folder), locked(database.folder, "reindex"):
        with database.write() as connection:
            state = read_state(connection)
            if not same_space(state.staged_model, model):
                connection.execute(delete(staged_passages))
                write_state(connection, staged_model=model, staged_key=0)
            if same_space(state.model, model):  # the same model, perhaps in another place
                write_state(connection, model=model, staged_model=None)
                return None
            done = connection.scalar(select(func.count()).where(documents.c.key <= read_state(connection).staged_key))
        # Changed text gets a new, higher key, so following the keys also catches up with other writers.
        while True:
            with database.read() as connection:
                keys, batch = _next_batch(connection)
                total = read_state(connection).documents
            done = (done or 0) + len(keys)
            encoded = passages_for(batch, min(1, done / total)) if keys else None
            with database.write() as connection:
                if encoded:
                    alive = set(keys_of(connection, list(keys)).tolist())
                    kept = {id: key for id, key in keys.items() if key in alive}
                    texts = {id: document.text for id, document in batch.items()}
                    insert_passages(connection, staged_passages, encoded, texts, kept)
                    write_state(connection, staged_key=max(keys.values()))
                elif not _next_batch(connection)[0]:
                    return _switch(connection, model)


def _next_batch(connection: Connection) -> tuple[dict[str, int], dict[str, Document]]:
    later = documents.c.key > read_state(connection).staged_key
    statement = select(documents.c.key, *DOCUMENT_COLUMNS).where(later).order_by(documents.c.key)
    keys, batch, characters = {}, {}, 0
    with connection.execute(statement.limit(BATCH_DOCUMENTS)) as result:
        for key, id, *columns in result:
            keys[id], batch[id] = key, verified(id, *columns)
            characters += len(batch[id].text)
            if characters >= _BATCH_CHARACTERS:
                break
    return keys, batch


def _switch(connection: Connection, model: ModelInfo) -> None:
    passages.drop(connection)
    connection.exec_driver_sql(f"ALTER TABLE {staged_passages.name} RENAME TO {passages.name}")
    staged_passages.create(connection)
    own = select(func.count()).where(passages_of(passages, documents.c.key)).scalar_subquery()
    connection.execute(update(documents).where(documents.c.passages != own).values(passages=own))
    count = connection.scalar(select(func.count()).select_from(passages))
    write_state(
        connection,
        epoch=uuid.uuid4().hex,
        model=model,
        dimension=model.dimension,
        passages=count,
        written=count,
        snapshot=None,
        staged_model=None,
        staged_key=0,
    )
