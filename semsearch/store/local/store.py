"""The Store protocol, as transactions on one folder."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path
from sqlite3 import Connection
from typing import Any, NamedTuple

from semsearch._utils.validation import Row, checked_changes
from semsearch.filters.tree import Filter
from semsearch.store.candidates import Candidate, SearchRequest
from semsearch.store.changes import apply_changes
from semsearch.store.local.migrations import is_outdated, upgraded
from semsearch.store.local.search.searcher import Searcher
from semsearch.store.local.sqlite import documents, entries, pending, rows, sources, summaries, writes
from semsearch.store.local.sqlite.checking import check_database
from semsearch.store.local.sqlite.database import Database
from semsearch.store.local.sqlite.fields import FieldCatalog, erase_unused_names
from semsearch.store.local.sqlite.matching import keys_to_change, matching_documents, matching_keys
from semsearch.store.local.sqlite.moves import move_sources
from semsearch.store.local.sqlite.state import State, read_state, write_state
from semsearch.store.local.staging import staging
from semsearch.store.protocol import (
    Contents,
    Entry,
    FinishedSource,
    KnownSource,
    Passages,
    Staging,
    Stored,
    VectorBlock,
    Written,
)
from semsearch.types import (
    Document,
    FieldSummary,
    Info,
    ModelInfo,
    Occurrence,
    ProgressCallback,
    Vectors,
    same_space,
)


class _Opened(NamedTuple):
    """A database, with the search structures that are derived from it and from no other."""

    database: Database
    searcher: Searcher


def _open(folder: Path, *, create: bool, progress: ProgressCallback | None = None) -> _Opened:
    with ExitStack() as on_failure:
        database = Database.open(folder, may_create=create)
        on_failure.callback(database.close)
        if was_outdated := is_outdated(database):
            database = upgraded(database, progress)
        searcher = Searcher(database)
        if was_outdated and database.writable:
            searcher.refresh(wait=True)
        on_failure.pop_all()
    return _Opened(database, searcher)


class LocalStore:
    """An index in a folder.

    If another index takes its place, reads follow that one. Writes fail, since a job in progress may hold the old keys.
    """

    def __init__(self, opened: _Opened) -> None:
        self._opened = opened
        self._original = opened.database

    @classmethod
    def open(cls, folder: Path, *, create: bool, progress: ProgressCallback | None = None) -> LocalStore:
        """Open a folder, and migrate it if its format is older."""
        return cls(_open(folder, create=create, progress=progress))

    @property
    def folder(self) -> Path:
        return self._original.folder

    @property
    def writable(self) -> bool:
        return self._original.writable and not self._original.is_replaced()

    def contents(self) -> Contents:
        return _contents(self._state())

    def count(self, filter: Filter | None = None) -> int:
        with self._read() as connection:
            keys = matching_keys(connection, filter)
            return read_state(connection).documents if keys is None else len(keys)

    def info(self) -> Info:
        size = 0
        with self._read() as connection:
            state = read_state(connection)
            for file in self.folder.iterdir():
                with suppress(FileNotFoundError):
                    size += file.stat().st_size
            return Info(
                documents=state.documents,
                passages=state.passages,
                model=state.model,
                dimension=state.dimension or None,
                sources=sources.count(connection),
                fields=tuple(FieldCatalog(connection).names()),
                search="approximate" if self._opened.searcher.is_approximate(state) else "exact",
                bytes=size,
                language=_contents(state).language,
                passage_tokens=_contents(state).passage_tokens,
                encoded=1 - state.pending / max(state.passages, 1),
            )

    def use_model(self, model: ModelInfo) -> None:
        with self._original.write() as connection:
            if not read_state(connection).last_key:
                write_state(connection, model=model, dimension=model.dimension)

    def update_settings(self, changes: Mapping[str, Any]) -> None:
        with self._original.write() as connection:
            write_state(connection, settings=apply_changes(read_state(connection).settings, changes))

    def lookup(self, ids: Sequence[str]) -> dict[str, Stored]:
        with self._read() as connection:
            return documents.lookup(connection, ids)

    def known_vectors(self, texts: Sequence[str], model: ModelInfo) -> dict[str, Vectors]:
        with self._read() as connection:
            if not same_space(read_state(connection).model, model):
                return {}
            return rows.vectors_for_texts(connection, "passages", texts, model.dimension)

    def put(self, rows: Sequence[Row], passages: Passages, changing: Collection[str]) -> Written:
        with self._original.write() as connection:
            return writes.put(connection, rows, passages, changing)

    def update(self, ids: Sequence[str] | None, filter: Filter | None, changes: Mapping[str, Any]) -> int:
        changes = checked_changes(changes)
        with self._original.write() as connection:
            keys = keys_to_change(connection, ids, filter, changes)
            writes.override(connection, keys, changes)
            return len(keys)

    def delete(self, ids: Sequence[str] | None, filter: Filter | None) -> int:
        with self._original.write() as connection:
            return writes.remove(connection, keys_to_change(connection, ids, filter, ()))

    def pending(self, limit: int, ids: Sequence[str] | None = None) -> list[str]:
        with self._read() as connection:
            keys = None if ids is None else documents.keys_of(connection, ids).values()
            return pending.pending_texts(connection, limit, keys)

    def fill(self, model: ModelInfo, vectors: Mapping[str, Vectors]) -> int:
        if not vectors:
            return 0
        with self._original.write() as connection:
            return pending.fill(connection, model, vectors)

    def sources(self, path: str | None) -> dict[str, KnownSource]:
        with self._read() as connection:
            return sources.under(connection, path)

    def signatures(self, paths: Collection[str]) -> dict[str, str | None]:
        with self._read() as connection:
            return sources.signatures(connection, paths)

    def finish_sources(self, finished: Sequence[FinishedSource]) -> int:
        with self._original.write() as connection:
            return writes.remove(connection, sources.finish(connection, finished))

    def move_sources(self, moves: Mapping[str, str], settings: Mapping[str, Any]) -> None:
        with self._original.write() as connection:
            move_sources(connection, moves)
            write_state(connection, settings=apply_changes(read_state(connection).settings, settings))

    def occurrences(self, ids: Sequence[str]) -> dict[str, list[Occurrence]]:
        with self._read() as connection:
            keys = documents.keys_of(connection, ids)
            places = sources.read_occurrences(connection, list(keys.values()))
        return {id: places[key] for id, key in keys.items() if key in places}

    def id_at(self, path: str, line: int) -> str | None:
        with self._read() as connection:
            return sources.id_at(connection, path, line) if 0 <= line < 2**63 else None

    def get(self, id: str) -> Document | None:
        with self._read() as connection:
            key = documents.key_of(connection, id)
            return None if key is None else documents.documents_at(connection, [key])[key]

    def vectors_of(self, id: str) -> Vectors | None:
        with self._read() as connection:
            key = documents.key_of(connection, id)
            return None if key is None else entries.read_entry(connection, key).vectors

    def documents(self, filter: Filter | None, offset: int, limit: int | None) -> Iterator[Document]:
        return self._current().database.stream(lambda connection: matching_documents(connection, filter, offset, limit))

    def entries(self, filter: Filter | None) -> Iterator[Entry]:
        return self._current().database.stream(
            lambda connection: entries.read_entries(connection, matching_keys(connection, filter))
        )

    def vector_blocks(self, filter: Filter | None, sample: int | None) -> Iterator[VectorBlock]:
        return self._current().database.stream(
            lambda connection: entries.read_vector_blocks(connection, matching_keys(connection, filter), sample)
        )

    def fields(self, names: Sequence[str] | None, filter: Filter | None, limit: int) -> list[FieldSummary]:
        with self._read() as connection:
            return summaries.summarize(connection, names, matching_keys(connection, filter), limit)

    def suggest(self, filter: Filter) -> str | None:
        with self._read() as connection:
            return summaries.suggest(connection, filter)

    def candidates(self, request: SearchRequest) -> list[list[Candidate]]:
        return self._current().searcher.candidates(request)

    def idf(self, terms: Collection[str]) -> dict[str, float]:
        return self._current().searcher.idf(terms)

    def refresh_snapshot(self, *, wait: bool) -> None:
        self._current().searcher.refresh(wait=wait)

    def staging(self, model: ModelInfo, settings: Mapping[str, Any]) -> AbstractContextManager[Staging]:
        return staging(self._original, model, settings)

    def compact(self) -> None:
        with self._original.write() as connection:
            sources.prune(connection)
            erase_unused_names(connection)
        self._opened.searcher.rebuild()
        self._original.vacuum()

    def check(self) -> list[str]:
        database, searcher = self._current()
        with database.read() as connection:
            check_database(connection)
        return searcher.check()

    def close(self) -> None:
        try:
            self._opened.searcher.close()
        finally:
            self._opened.database.close()
            self._original.close()

    def _current(self) -> _Opened:
        """Return the index that lies at the path now."""
        opened = self._opened
        if opened.database.is_replaced() and opened.database.close.alive:
            opened = self._opened = _open(self.folder, create=False)
            self._original.disconnect()  # which frees the removed files' space
        return opened

    def _read(self) -> AbstractContextManager[Connection]:
        return self._current().database.read()

    def _state(self) -> State:
        with self._read() as connection:
            return read_state(connection)


def _contents(state: State) -> Contents:
    return Contents(
        state.model,
        state.dimension or None,
        is_new=not state.last_key,
        settings=state.settings,
        documents=state.documents,
        passages=state.passages,
        pending=state.pending,
        characters=state.characters,
        files=state.files,
        revision=f"{state.epoch}-{state.changes}",
    )
