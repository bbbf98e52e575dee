"""The vectors that a searching process holds: the snapshot, and those written since it was made."""

import threading
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple

import numpy as np

from semsearch._utils.batching import batched
from semsearch.store.local.search.vector.columns import ColumnCache
from semsearch.store.local.search.vector.snapshot import Snapshot
from semsearch.store.local.sqlite.rows import BLOCK_ROWS, Block, vectors_after, vectors_at
from semsearch.store.local.sqlite.schema import PASSAGE_BITS
from semsearch.store.local.sqlite.snapshot_record import SnapshotRecord
from semsearch.store.local.sqlite.sql import NO_KEYS, contains, fetch_keys
from semsearch.store.local.sqlite.state import State

MAX_RECENT_ROWS = 32_768  # more are read from disk for each search, until a snapshot covers them
_MAX_SCANNED_BYTES = 1 << 29  # the limit instead, where no snapshot is coming
_VECTOR_KEYS_FROM = "SELECT group_concat(key) FROM passages WHERE key >= :first AND vector IS NOT NULL"


class CachedVectors(NamedTuple):
    """Every vector of one state, and perhaps some that were deleted."""

    snapshot: Snapshot | None
    covered_key: int  # the snapshot's last document
    recent: list[Block] | None  # None where there are too many to keep
    columns: ColumnCache | None = None


class _Recent(NamedTuple):
    blocks: list[Block]
    first: State  # when the first block was read
    last: State


def precedes(earlier: State, later: State) -> bool:
    """Return whether what was read in one state can serve another. An older one would miss rows deleted since."""
    return (
        earlier.epoch == later.epoch
        and earlier.last_key <= later.last_key
        and earlier.removed <= later.removed
        and earlier.filled <= later.filled
    )


class VectorCache:
    """Gives each transaction the vectors of its own state, and reuses all that it can from the last."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._snapshot: tuple[str, Snapshot | None] = ("", None)
        self._columns: ColumnCache | None = None
        self._recent: dict[int, _Recent] = {}  # by the last key before them

    def found_damage(self, state: State) -> bool:
        """Return whether this state's snapshot was found missing or damaged."""
        return bool(state.snapshot and state.snapshot.name and self._snapshot == (state.snapshot.name, None))

    def load(self, connection: Connection, state: State) -> CachedVectors:
        """Return the vectors of this state."""
        with self._lock:
            snapshot = self._current_snapshot(state.snapshot)
            record = state.snapshot if snapshot else None
            covered_key = record.last_key if record else 0
            rows = min(state.passages, state.written - (record.written if record else 0)) - state.pending
            keeps_scanning = state.pending or (state.snapshot and not state.snapshot.name)
            if rows > MAX_RECENT_ROWS and not (keeps_scanning and 4 * rows * state.dimension <= _MAX_SCANNED_BYTES):
                self._recent = {}
                return CachedVectors(snapshot, covered_key, None, self._columns)
            return CachedVectors(
                snapshot, covered_key, self._recent_blocks(connection, state, covered_key), self._columns
            )

    def _current_snapshot(self, record: SnapshotRecord | None) -> Snapshot | None:
        if (record.name if record else "") != self._snapshot[0]:
            self._snapshot, self._columns = ("", None), None  # free the old one first
            if record and record.name:
                snapshot = Snapshot.read(self._folder, record)
                self._snapshot = record.name, snapshot
                self._columns = ColumnCache(snapshot, record.last_key) if snapshot else None
        return self._snapshot[1]

    def _recent_blocks(self, connection: Connection, state: State, covered_key: int) -> list[Block]:
        known = self._recent.get(covered_key)
        if not (known and _still_serves(known, state)):
            blocks, first = list(vectors_after(connection, covered_key, state.dimension)), state
        else:
            blocks, first = known.blocks, known.first
            if known.last.filled < state.filled:
                blocks = _with_missing(connection, state, covered_key, blocks)
            elif known.last.last_key < state.last_key:
                for block in vectors_after(connection, known.last.last_key, state.dimension):
                    blocks = _appended(blocks, block)
        self._recent = {covered_key: _Recent(blocks, first, state)}
        return blocks


def _still_serves(known: _Recent, state: State) -> bool:
    # Filled vectors come out of key order, which decides among equal scores. So a complete index is read afresh.
    is_completed = known.first.filled < state.filled and not state.pending
    rows = sum(len(block.keys) for block in known.blocks)
    return precedes(known.last, state) and not is_completed and state.removed - known.first.removed <= rows // 4


def _with_missing(connection: Connection, state: State, covered_key: int, blocks: list[Block]) -> list[Block]:
    keys = fetch_keys(connection, _VECTOR_KEYS_FROM, {"first": (covered_key + 1) << PASSAGE_BITS})
    held = np.sort(np.concatenate([NO_KEYS, *(block.keys for block in blocks)]))
    for missing in batched(keys[~contains(held, keys)].tolist(), BLOCK_ROWS):
        blocks = _appended(blocks, vectors_at(connection, np.array(missing), state.dimension))
    return blocks


def _appended(blocks: list[Block], block: Block) -> list[Block]:
    """Append a block. Small ones merge with their like, so that adding a row neither copies many nor leaves many."""
    if blocks and len(blocks[-1].keys) <= min(2 * len(block.keys), BLOCK_ROWS // 2):
        last = blocks[-1]
        return _appended(
            blocks[:-1], Block(np.hstack([last.keys, block.keys]), np.vstack([last.vectors, block.vectors]))
        )
    return [*blocks, block]
