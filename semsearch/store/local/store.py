"""The Store protocol, as transactions on one folder."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from sqlalchemy import Connection

from semsearch._utils.validation import Row
from semsearch.filters.tree import Filter
from semsearch.store.local.reindexing import reindex
from semsearch.store.local.search.builder import SnapshotBuilder, due, has_snapshot
from semsearch.store.local.search.cache import SearchCache
from semsearch.store.local.search.candidates import find_hits
from semsearch.store.local.sqlite import rows, schema, sources, writes
from semsearch.store.local.sqlite.checking import check_database
from semsearch.store.local.sqlite.database import Database
from semsearch.store.local.sqlite.entries import read_entries
from semsearch.store.local.sqlite.facts import Matcher, erase_unused_names, field_names
from semsearch.store.local.sqlite.sql import NO_KEYS, Keys, distinct
from semsearch.store.local.sqlite.state import State, read_state, write_state
from semsearch.store.protocol import (
    Contents,
    Entry,
    FinishedSource,
    KnownSource,
    Passages,
    SearchRequest,
    Stored,
    Written,
)
from semsearch.types import Document, Hit, Info, ModelInfo, Vectors, same_space


class LocalStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._memory = SearchCache(database.folder)
        self._upkeep = SnapshotBuilder(database)

    @classmethod
    def open(cls, folder: Path, *, create: bool) -> "LocalStore":
        return cls(Database.open(folder, may_create=create))

    def contents(self) -> Contents:
        state = self._state()
        return Contents(state.model, state.dimension or None, is_new=not state.last_key)

    def count(self) -> int:
        return self._state().documents

    def info(self) -> Info:
        size = 0
        with self._database.read() as connection:
            state = read_state(connection)
            for file in self._database.folder.iterdir():
                with suppress(FileNotFoundError):
                    size += file.stat().st_size
            return Info(
                documents=state.documents,
                passages=state.passages,
                model=state.model,
                dimension=state.dimension or None,
                sources=sources.count(connection),
                fields=tuple(field_names(connection)),
                search="approximate" if self._has_snapshot(state) else "exact",
                bytes=size,
            )

    def use_model(self, model: ModelInfo) -> None:
        with self._database.write() as connection:
            if not read_state(connection).last_key:
                write_state(connection, model=model, dimension=model.dimension)

    def lookup(self, ids: Sequence[str]) -> dict[str, Stored]:
        with self._database.read() as connection:
            return rows.lookup(connection, ids)

    def known_vectors(self, texts: Sequence[str], model: ModelInfo) -> dict[str, Vectors]:
        with self._database.read() as connection:
            state = read_state(connection)
            for table, owner in ((schema.passages, state.model), (schema.staged_passages, state.staged_model)):
                if same_space(owner, model):
                    return rows.vectors_for_texts(connection, table, texts, model.dimension)
        return {}

    def put(self, rows: Sequence[Row], passages: Passages, changing: Collection[str]) -> Written:
        with self._database.write() as connection:
            return writes.put(connection, rows, passages, changing)

    def sources(self, path: str | None) -> dict[str, KnownSource]:
        with self._database.read() as connection:
            return sources.under(connection, path)

    def finish_sources(self, finished: Sequence[FinishedSource]) -> int:
        with self._database.write() as connection:
            return writes.remove(connection, sources.finish(connection, finished))

    def get(self, id: str) -> Document | None:
        with self._database.read() as connection:
            found = dict(rows.read_documents(connection, rows.keys_of(connection, [id])))
        return next(iter(found.values()), None)

    def vectors_of(self, id: str) -> Vectors | None:
        with self._database.read() as connection:
            keys = rows.keys_of(connection, [id])
            entries = read_entries(connection, keys, read_state(connection).dimension)
            return next((entry.vectors for entry in list(entries)), None)

    def documents(self, filter: Filter | None, offset: int, limit: int | None) -> Iterator[Document]:
        with self._database.read() as connection:
            state, keys = read_state(connection), None
            if filter and state.documents:
                wanted = state.documents if limit is None else offset + limit
                keys = Matcher(connection, filter).first_keys(wanted, state.last_key)
            yield from (document for _, document in rows.read_documents(connection, keys, offset, limit))

    def entries(self, filter: Filter | None) -> Iterator[Entry]:
        with self._database.read() as connection:
            keys = _matching(connection, filter) if filter else None
            yield from read_entries(connection, keys, read_state(connection).dimension)

    def document_vectors(
        self, filter: Filter | None, sample: int | None
    ) -> Iterator[tuple[list[str], list[str], Vectors]]:
        with self._database.read() as connection:
            keys = _matching(connection, filter) if filter else rows.all_keys(connection)
            if sample and sample < len(keys):
                keys = np.sort(np.random.default_rng(0).choice(keys, sample, replace=False))
            yield from rows.document_vectors(connection, keys, read_state(connection).dimension)

    def delete(self, ids: Sequence[str] | None, filter: Filter | None) -> int:
        with self._database.write() as connection:
            keys = None if ids is None else distinct(rows.keys_of(connection, ids))
            if filter:
                keys = _matching(connection, filter, keys)
            return writes.remove(connection, NO_KEYS if keys is None else keys)

    def search(self, request: SearchRequest) -> list[list[Hit]]:
        with self._database.read() as connection:
            state = read_state(connection)
            if not state.passages:
                return [[] for _ in request.vectors]
            request.check_space(state.model, state.dimension)
            hits = find_hits(connection, state, self._memory, request)
        if due(state, intact=not self._memory.found_damage(state)):
            self._upkeep.refresh_later()
        return hits

    def refresh_snapshot(self, *, wait: bool) -> None:
        if wait:
            self._upkeep.refresh()
        elif due(self._state()):
            self._upkeep.refresh_later()

    def reindex(self, model: ModelInfo, passages_of: Callable[[dict[str, Document], float], Passages]) -> None:
        reindex(self._database, model, passages_of)
        self._upkeep.refresh()

    def compact(self) -> None:
        with self._database.write() as connection:
            sources.prune(connection)
            erase_unused_names(connection)
        self._upkeep.refresh(retrain=True)
        self._database.vacuum()

    def check(self) -> list[str]:
        with self._database.read() as connection:
            check_database(connection)
        state = self._state()
        if self._has_snapshot(state) or due(state, intact=False) != "train":
            return []
        if not self._database.writable:
            return ["the snapshot is missing or damaged, so searches are exact and slow until the index is writable"]
        self._upkeep.refresh()
        return ["the snapshot was missing or damaged, and has been rebuilt"]

    def close(self) -> None:
        try:
            self._upkeep.finish()
        finally:
            self._database.close()
            self._memory = SearchCache(self._database.folder)

    def _state(self) -> State:
        with self._database.read() as connection:
            return read_state(connection)

    def _has_snapshot(self, state: State) -> bool:
        return has_snapshot(self._database.folder, state)


def _matching(connection: Connection, filter: Filter, among: Keys | None = None) -> Keys:
    # An empty index has no fields, and no filter on it is a mistake.
    return Matcher(connection, filter).keys(among) if read_state(connection).documents else NO_KEYS
