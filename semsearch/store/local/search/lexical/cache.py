"""The segments that a searching process holds: the stored ones, and those it made of the documents written since."""

import threading
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semsearch.store.local.search.lexical.bm25 import InvertedIndex
from semsearch.store.local.search.lexical.builder import KeywordRecord, SegmentFile, first_to_merge, joined_segments
from semsearch.store.local.search.lexical.fields import analyze_after, recipe
from semsearch.store.local.search.lexical.segment import Segment, merge
from semsearch.store.local.search.vector.cache import precedes
from semsearch.store.local.sqlite.documents import all_keys
from semsearch.store.local.sqlite.schema import PASSAGE_BITS
from semsearch.store.local.sqlite.sql import Keys, contains
from semsearch.store.local.sqlite.state import State

# Listing the live documents takes time in proportion to their number. Above this many, a few deleted passages
# stay in BM25's statistics instead, and are dropped only when a search tries to read them.
LISTED_DOCUMENTS = 100_000
_TOLERATED_DELETES = 0.002  # as a share of the passages


class _Recent(NamedTuple):
    segment: Segment
    state: State  # it covers the documents up to this state's last, but for any deleted by then


class _Listing(NamedTuple):
    documents: Keys
    state: State


class KeywordCache:
    """Gives each transaction the inverted index of its own state, and reuses all that it can from the last."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._files: dict[SegmentFile, Segment | None] = {}
        self._recent: dict[tuple[str, str, int], list[_Recent]] = {}  # by epoch, recipe and the last key before them
        self._listing: _Listing | None = None
        self._index: tuple[State, InvertedIndex] | None = None

    def found_damage(self, state: State) -> bool:
        """Return whether a file of this state was found missing or damaged."""
        files = self._files
        return None in files.values() and any(files.get(file, file) is None for file in KeywordRecord.of(state).files)

    def load(self, connection: Connection, state: State) -> InvertedIndex:
        """Return an index that holds every passage of this state."""
        with self._lock:
            if self._index and self._index[0] == state:
                return self._index[1]
            stored, covered_key = self._stored_segments(state)
            segments = stored + self._recent_segments(connection, state, covered_key)
            index = InvertedIndex(segments, self._liveness(connection, state, segments))
            self._index = state, index
            return index

    def _stored_segments(self, state: State) -> tuple[list[Segment], int]:
        """Return the segments before the first damaged one, and the last document that they cover."""
        record, known = KeywordRecord.of(state), self._files
        self._files = {
            file: known[file] if file in known else Segment.read(self._folder / file.name, file.checksum)
            for file in record.files
        }
        segments: list[Segment] = []
        for segment in self._files.values():
            if segment is None:
                return segments, int(segments[-1].keys[-1]) >> PASSAGE_BITS if segments else 0
            segments.append(segment)
        return segments, record.last_key

    def _recent_segments(self, connection: Connection, state: State, covered_key: int) -> list[Segment]:
        key = state.epoch, recipe(state), covered_key
        recent = [entry for entry in self._recent.get(key, []) if precedes(entry.state, state)]
        after = recent[-1].state.last_key if recent else covered_key
        if after < state.last_key:
            recent += [_Recent(segment, state) for segment in joined_segments(analyze_after(connection, state, after))]
            if recent:
                first = first_to_merge([entry.segment.weight for entry in recent])
                recent[first:] = [_Recent(merge([entry.segment for entry in recent[first:]]), state)]
        self._recent = {key: recent}
        return [entry.segment for entry in recent]

    def _liveness(self, connection: Connection, state: State, segments: list[Segment]) -> NDArray[np.bool_] | None:
        """Mark the rows that have not been deleted, or return None for all."""
        deleted = sum(len(segment.keys) for segment in segments) - state.passages
        tolerated = _TOLERATED_DELETES * state.passages if state.documents > LISTED_DOCUMENTS else 0
        if deleted <= tolerated:
            return None
        listing = self._listing
        if not (listing and precedes(listing.state, state) and state.removed - listing.state.removed <= tolerated):
            listing = self._listing = _Listing(all_keys(connection), state)
        owners = np.concatenate([segment.keys for segment in segments]) >> PASSAGE_BITS
        return contains(listing.documents, owners) | (owners > listing.state.last_key)
