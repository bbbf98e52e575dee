"""What a searching process keeps in memory: the snapshot, and the rows written since it was made."""

import threading
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from semsearch.store.local.search.keywords import Keywords, Segment, read_segments, segments_after
from semsearch.store.local.search.snapshot import Snapshot
from semsearch.store.local.sqlite.rows import BLOCK_ROWS, Block, vectors_after
from semsearch.store.local.sqlite.state import State

MAX_RECENT_ROWS = 32_768  # more are read from disk for each search, until a snapshot covers them


class Loaded(NamedTuple):
    """It may hold deleted passages, but lacks none. `recent` is None where there are too many to keep."""

    snapshot: Snapshot | None
    covered_key: int  # the snapshot's last document
    recent: list[Block] | None


class _Recent(NamedTuple):
    blocks: list[Block]
    first: State  # when the first block was read
    last: State


class SearchCache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._snapshot: tuple[str, Snapshot | None] = ("", None)
        self._recent: dict[tuple[str, int], _Recent] = {}
        self._segments: tuple[str, list[Segment] | None] = ("", None)
        self._keywords: tuple[State, Keywords] | None = None

    def found_damage(self, state: State) -> bool:
        return bool(state.snapshot and (state.snapshot.name, None) in (self._snapshot, self._segments))

    def keywords(self, connection: Connection, state: State) -> Keywords:
        with self._lock:
            if not (self._keywords and self._keywords[0] == state):
                record = state.snapshot
                if record and record.name != self._segments[0]:
                    self._segments = record.name, read_segments(*record.files(self._folder)[1])
                stored = self._segments[1] if record else None
                recent = segments_after(connection, record.last_key if record and stored else 0)
                self._keywords = state, Keywords([*(stored or []), *recent])
            return self._keywords[1]

    def load(self, connection: Connection, state: State) -> Loaded:
        with self._lock:
            snapshot = self._current_snapshot(state)
            record = state.snapshot if snapshot else None
            covered_key = record.last_key if record else 0
            if min(state.passages, state.written - (record.written if record else 0)) > MAX_RECENT_ROWS:
                return Loaded(snapshot, covered_key, None)
            return Loaded(snapshot, covered_key, self._recent_blocks(connection, state, covered_key))

    def _current_snapshot(self, state: State) -> Snapshot | None:
        record = state.snapshot
        name = record.name if record else ""
        if name != self._snapshot[0]:
            self._snapshot = ("", None)  # free the old one first
            if record:
                self._snapshot = (name, Snapshot.read(*record.files(self._folder)[0], record.margins))
        return self._snapshot[1]

    def _recent_blocks(self, connection: Connection, state: State, covered_key: int) -> list[Block]:
        known = self._recent.get((state.epoch, covered_key))
        if known and _still_serves(known, state):
            if known.last.last_key == state.last_key:
                return known.blocks
            blocks, first, after = known.blocks, known.first, known.last.last_key
        else:
            blocks, first, after = [], state, covered_key
        for block in vectors_after(connection, after, state.dimension):
            blocks = _appended(blocks, block)
        self._recent = {(state.epoch, covered_key): _Recent(blocks, first, state)}
        return blocks


def _still_serves(known: _Recent, state: State) -> bool:
    # A transaction older than these blocks must see rows that were deleted before they were read.
    is_older = state.last_key < known.last.last_key or state.removed < known.last.removed
    rows = sum(len(block.keys) for block in known.blocks)
    return not is_older and state.removed - known.first.removed <= rows // 4


def _appended(blocks: list[Block], block: Block) -> list[Block]:
    """Small blocks merge with their like, so that adding a row neither copies many nor leaves many blocks."""
    if blocks and len(blocks[-1].keys) <= min(2 * len(block.keys), BLOCK_ROWS // 2):
        last = blocks[-1]
        return _appended(
            blocks[:-1], Block(np.hstack([last.keys, block.keys]), np.vstack([last.vectors, block.vectors]))
        )
    return [*blocks, block]
