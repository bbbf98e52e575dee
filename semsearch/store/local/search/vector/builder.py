"""Decides when a snapshot is due, and builds it without holding up any search or small write."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from sqlite3 import Connection
from typing import Literal

import numpy as np

from semsearch._utils.files import flush_to_disk
from semsearch._utils.margins import ROWS_PER_CENTROID, list_count
from semsearch.errors import StorageError
from semsearch.store.local.search.background import until_cancelled
from semsearch.store.local.search.files import is_intact, remove_strays
from semsearch.store.local.search.vector import training
from semsearch.store.local.search.vector.recall import RecallTest
from semsearch.store.local.search.vector.snapshot import PREFIX, Snapshot
from semsearch.store.local.sqlite.database import Database
from semsearch.store.local.sqlite.rows import vector_keys, vectors_after, vectors_at
from semsearch.store.local.sqlite.snapshot_record import SnapshotRecord
from semsearch.store.local.sqlite.sql import Keys
from semsearch.store.local.sqlite.state import State, read_state, write_state
from semsearch.types import Vectors

EXACT_ROWS = 10_000  # up to here, a scan of every vector takes about a millisecond
RECENT_ROWS = 4096  # written since the snapshot, before it is extended
# The rest are shares of the snapshot's rows.
_EXTEND_AFTER_WRITES = 0.02  # if that is more, since measuring an extension reads every vector
_RETRAIN_AFTER_WRITES = 0.5
_RETRAIN_AFTER_DELETES = 0.2

_LEAST_ROWS = 32
_TEST_QUERIES = 120  # in a group
_ROWS_PER_TEST_QUERY = 100
_OUTLIER_SAMPLE = 8192


def snapshot_due(state: State, *, intact: bool = True) -> Literal["drop", "train", "extend"] | None:
    """Return the work that the snapshot needs. Nothing is built while passages are pending: it would miss them."""
    record = state.snapshot
    if state.passages <= EXACT_ROWS:
        return "drop" if record else None
    if not (record and intact):
        return "train" if not state.pending else "drop" if record else None
    if state.pending:
        return None
    recent = state.written - record.written
    if (
        state.written - record.trained_written > _RETRAIN_AFTER_WRITES * record.trained_rows
        or record.rows + recent - state.passages > _RETRAIN_AFTER_DELETES * record.rows
    ):
        return "train"
    return "extend" if record.name and recent > max(RECENT_ROWS, _EXTEND_AFTER_WRITES * record.rows) else None


def is_damaged(folder: Path, record: SnapshotRecord | None) -> bool:
    """Return whether the record names a file that is missing or altered."""
    return bool(record and record.name and not is_intact(folder / record.name, record.checksum))


def refresh_snapshot(database: Database, *, rebuild: bool = False) -> None:
    """Do what is due, or train the snapshot anew. The caller holds the lock."""
    try:
        with database.read() as connection:
            state = read_state(connection)
            step = snapshot_due(state, intact=not (rebuild or is_damaged(database.folder, state.snapshot)))
            record = _extend(connection, state, database.folder) if step == "extend" else None
            if record is None and step in ("train", "extend"):
                record = _train(connection, state, database.folder)
        if step:
            with database.write() as connection:
                if read_state(connection).epoch == state.epoch:
                    write_state(connection, snapshot=record)
    finally:
        _remove_strays(database)


def _train(connection: Connection, state: State, folder: Path) -> SnapshotRecord:
    """Return the record of a new snapshot. It names no file if none reaches the recall, and searches then scan."""
    record = SnapshotRecord(state.last_key, state.passages, state.written, state.passages, state.written)
    keys = vector_keys(connection)
    if len(keys) < _LEAST_ROWS:  # the model can read hardly any passage
        return record
    sample = _sample(connection, state, keys, list_count(len(keys)) * ROWS_PER_CENTROID)
    snapshot, size = training.train(sample, len(keys)), _group_size(state)
    # The newest rows and the outliers are tested apart: they are of other kinds, and too few to show in the whole.
    unseen = _sample(connection, state, keys, _OUTLIER_SAMPLE, seed=1)
    newest = _sample(connection, state, keys[-RECENT_ROWS:], size)
    groups = [unseen[: 2 * size], newest, training.outliers(snapshot, unseen, size)]
    return _complete(connection, state, folder, snapshot, record, groups) or record


def _extend(connection: Connection, state: State, folder: Path) -> SnapshotRecord | None:
    """Return the record of the snapshot with the recent vectors added, or None if they do not suit its lists."""
    old, keys = state.snapshot, vector_keys(connection)
    snapshot = old and Snapshot.read(folder, old)
    if not (old and snapshot) or len(keys) < _LEAST_ROWS:
        return None
    recent, size = keys[keys > snapshot.keys[-1]], _group_size(state)
    record = replace(old, last_key=state.last_key, rows=old.rows + state.written - old.written, written=state.written)
    sample = _sample(connection, state, recent if len(recent) else keys, _OUTLIER_SAMPLE)
    groups = [sample[:size], training.outliers(snapshot, sample, size)]
    return _complete(connection, state, folder, snapshot, record, groups)


def _complete(
    connection: Connection,
    state: State,
    folder: Path,
    snapshot: Snapshot,
    record: SnapshotRecord,
    test_groups: list[Vectors],
) -> SnapshotRecord | None:
    """Add the vectors that the snapshot lacks, and test it on each group of queries. Write it only if it passes."""
    extension = training.Extension(snapshot)
    test = RecallTest(test_groups, extension.passing(until_cancelled(vectors_after(connection, 0, state.dimension))))
    snapshot = extension.snapshot()
    if not test.calibrate(snapshot, connection, state):
        return None
    name, checksum = snapshot.write(folder)
    flush_to_disk(folder)
    margins = tuple(snapshot.margins)
    return replace(record, name=name, checksum=checksum, margins=margins, deviations=snapshot.deviations)


def _group_size(state: State) -> int:
    return min(_TEST_QUERIES, 2 + state.passages // _ROWS_PER_TEST_QUERY)


def _sample(connection: Connection, state: State, keys: Keys, count: int, seed: int = 0) -> Vectors:
    """Return the vectors of up to `count` of these passages, in random order."""
    generator = np.random.default_rng(seed)
    chosen = generator.choice(keys, min(count, len(keys)), replace=False)
    return generator.permutation(vectors_at(connection, chosen, state.dimension).vectors)


def _remove_strays(database: Database) -> None:
    with suppress(StorageError), database.read() as connection:
        record = read_state(connection).snapshot
        remove_strays(database.folder.glob(f"{PREFIX}*"), [record.name] if record else [])
