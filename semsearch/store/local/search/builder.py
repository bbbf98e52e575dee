"""Decides when a snapshot is due, and builds it without holding up any search or small write."""

import threading
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Literal

import numpy as np
from sqlalchemy import Connection

from semsearch._utils.files import flush_to_disk
from semsearch.errors import StorageError
from semsearch.store.local.search import training
from semsearch.store.local.search.keywords import read_segments, segments_after, write_segments
from semsearch.store.local.search.snapshot import Snapshot, is_intact
from semsearch.store.local.sqlite.database import Database, translated_errors
from semsearch.store.local.sqlite.folder import locked
from semsearch.store.local.sqlite.rows import BLOCK_ROWS, Block, vector_keys, vectors_after, vectors_at
from semsearch.store.local.sqlite.sql import Keys
from semsearch.store.local.sqlite.state import SnapshotRecord, State, read_state, write_state
from semsearch.types import Vectors

EXACT_ROWS = 10_000  # up to here, a scan of every vector takes about a millisecond
RECENT_ROWS = 4096  # written since the snapshot, before it is extended
_RETRAIN_AFTER_WRITES = 0.5  # as shares of the rows it had
_RETRAIN_AFTER_DELETES = 0.2
_MEASURE_AFTER_GROWTH = 0.1
_RETRY_SECONDS = 60


class _Cancelled(Exception):
    pass


def due(state: State, *, intact: bool = True) -> Literal["drop", "train", "extend"] | None:
    record = state.snapshot
    if state.passages <= EXACT_ROWS:
        return "drop" if record else None
    if not (record and intact):
        return "train"
    recent = state.written - record.written
    if (
        state.written - record.trained_written > _RETRAIN_AFTER_WRITES * record.trained_rows
        or record.rows + recent - state.passages > _RETRAIN_AFTER_DELETES * record.rows
    ):
        return "train"
    return "extend" if recent > RECENT_ROWS else None


def has_snapshot(folder: Path, state: State) -> bool:
    return bool(state.snapshot and all(is_intact(*file) for file in state.snapshot.files(folder)))


class SnapshotBuilder:
    """Builds run in a thread of their own, so that OpenMP's threads end with them."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._builder: _Builder | None = None
        self._starting = threading.Lock()

    def refresh(self, *, retrain: bool = False) -> None:
        """Do what is due, and wait for it."""
        self._database.require_writable()
        builder = _Builder(self._database, wait=True, retrain=retrain)
        builder.start()
        builder.finish()
        if builder.error:
            raise builder.error

    def refresh_later(self) -> None:
        """Do what is due in the background, unless someone is already at it."""
        if self._database.writable and self._starting.acquire(blocking=False):
            try:
                last = self._builder
                if last is None or not (last.is_alive() or time.monotonic() < last.not_again_before):
                    builder = _Builder(self._database, wait=False, retrain=False)
                    builder.start()
                    self._builder = builder
            finally:
                self._starting.release()

    def finish(self) -> None:
        """Let a background build end: short-lived programs would otherwise never leave a snapshot."""
        if self._builder:
            self._builder.finish()


class _Builder(threading.Thread):
    def __init__(self, database: Database, *, wait: bool, retrain: bool) -> None:
        super().__init__(name="semsearch-snapshot")
        self._database, self._wait, self._retrain = database, wait, retrain
        self._cancelled = False
        self.error: Exception | None = None
        self.not_again_before = 0.0

    def finish(self) -> None:
        try:
            self.join()
        finally:
            self._cancelled = True

    def run(self) -> None:
        folder = self._database.folder
        try:
            with translated_errors(folder), locked(folder, "build", wait=self._wait) as ours:
                if ours:
                    self._refresh()
                else:
                    self.not_again_before = time.monotonic() + 1
        except Exception as error:  # in the background, searches stay exact and the next bulk write reports it
            self.error = error
            self.not_again_before = time.monotonic() + _RETRY_SECONDS

    def _refresh(self) -> None:
        folder = self._database.folder
        try:
            with self._database.read() as connection:
                state = read_state(connection)
                step = due(state, intact=not self._retrain and has_snapshot(folder, state))
                record = self._build(connection, state, step == "extend") if step in ("train", "extend") else None
            if step:
                with self._database.write() as connection:
                    if read_state(connection).epoch == state.epoch:
                        write_state(connection, snapshot=record)
        finally:
            self._remove_strays()

    def _build(self, connection: Connection, state: State, extend: bool) -> SnapshotRecord:
        folder, record = self._database.folder, state.snapshot if extend else None
        snapshot = record and Snapshot.read(*record.files(folder)[0], ())
        segments = record and read_segments(*record.files(folder)[1])
        generator = np.random.default_rng(0)
        if not (record and snapshot and segments):
            keys = vector_keys(connection)
            chosen = generator.choice(keys, training.training_rows(len(keys)), replace=False)
            snapshot = training.train(generator.permutation(_vectors(connection, chosen, state)), len(keys))
            record, segments = SnapshotRecord("", 0, 0, 0, 0, 0, state.passages, state.written, 0, []), []
        training.fill(snapshot, self._until_cancelled(vectors_after(connection, record.last_key, state.dimension)))
        rows = len(snapshot.keys)
        if rows >= record.measured_rows * (1 + _MEASURE_AFTER_GROWTH):
            chosen = generator.choice(snapshot.keys, min(rows, training.MEASURING_ROWS), replace=False)
            sample = generator.permutation(_vectors(connection, chosen, state))
            record = replace(record, measured_rows=rows, margins=training.measure_margins(snapshot, sample))
        record = replace(record, name=f"snapshot-{uuid.uuid4().hex}")
        (vectors_file, _), (terms_file, _) = record.files(folder)
        record = replace(
            record,
            checksum=snapshot.write(vectors_file),
            terms_checksum=write_segments(terms_file, chain(segments, segments_after(connection, record.last_key))),
            last_key=state.last_key,
            rows=record.rows + state.written - record.written if record.rows else state.passages,
            written=state.written,
        )
        flush_to_disk(folder)
        return record

    def _until_cancelled(self, blocks: Iterable[Block]) -> Iterator[Block]:
        for block in blocks:
            if self._cancelled:
                raise _Cancelled
            yield block

    def _remove_strays(self) -> None:
        with suppress(StorageError), self._database.read() as connection:
            record = read_state(connection).snapshot
            for file in self._database.folder.glob("snapshot-*"):
                if not record or file.stem != record.name:
                    file.unlink()


def _vectors(connection: Connection, keys: Keys, state: State) -> Vectors:
    pieces = np.array_split(np.sort(keys), len(keys) // BLOCK_ROWS + 1)
    return np.concatenate([vectors_at(connection, piece, state.dimension).vectors for piece in pieces])
