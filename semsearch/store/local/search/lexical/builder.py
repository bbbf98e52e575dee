"""Keeps the segments' files up to date: appends a segment for new documents, and merges or rebuilds old ones."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple

from semsearch._utils.batching import batched_by_weight
from semsearch._utils.files import flush_to_disk
from semsearch.errors import StorageError
from semsearch.store.local.search.background import until_cancelled
from semsearch.store.local.search.files import is_intact, remove_strays
from semsearch.store.local.search.lexical.fields import analyze_after, recipe
from semsearch.store.local.search.lexical.segment import PREFIX, Segment, merge, merge_weight
from semsearch.store.local.sqlite.database import Database
from semsearch.store.local.sqlite.documents import all_keys
from semsearch.store.local.sqlite.schema import PASSAGE_BITS
from semsearch.store.local.sqlite.sql import contains
from semsearch.store.local.sqlite.state import State, read_state, write_state

RECENT_PASSAGES = 128  # up to this many are analyzed by each searching process, in a few milliseconds
SEGMENT_POSTINGS = 8_000_000  # a segment this large is merged no further, which bounds a merge's memory
_PURGE_AFTER_DELETES = 0.25  # as a share of the segments' rows


class SegmentFile(NamedTuple):
    """A segment's entry in the index's state."""

    name: str
    checksum: int
    rows: int
    postings: int


class KeywordRecord(NamedTuple):
    """The segments that belong to a database, oldest first. No other file is ever used."""

    files: Sequence[SegmentFile] = ()
    last_key: int = 0  # they cover the documents up to this one
    written: int = 0  # the index's count of passages when the last was made

    @classmethod
    def of(cls, state: State) -> KeywordRecord:
        """Return the state's record, or an empty one if another recipe made its segments."""
        stored = state.keywords
        if not stored or stored["recipe"] != recipe(state):
            return cls()
        return cls([SegmentFile(*file) for file in stored["files"]], stored["last_key"], stored["written"])

    def is_intact(self, folder: Path) -> bool:
        """Return whether every file is as it was written."""
        return all(is_intact(folder / file.name, file.checksum) for file in self.files)


def keywords_due(state: State) -> bool:
    """Return whether so much was written or deleted that the files need work."""
    record = KeywordRecord.of(state)
    return state.written - record.written > RECENT_PASSAGES or _needs_purge(record, state)


def refresh_keywords(database: Database, *, rebuild: bool = False) -> None:
    """Do what is due, or write all the files anew, without what was deleted. The caller holds the lock."""
    try:
        with database.read() as connection:
            state = read_state(connection)
            if not (rebuild or keywords_due(state)):
                return
            files = _updated(connection, state, database.folder, purge=rebuild)
            if files is None:
                files = _write(analyze_after(connection, state, 0), database.folder)
        flush_to_disk(database.folder)
        record = {"recipe": recipe(state), "files": files, "last_key": state.last_key, "written": state.written}
        with database.write() as connection:
            if read_state(connection).epoch == state.epoch:
                write_state(connection, keywords=record)
    finally:
        _remove_strays(database)


def _needs_purge(record: KeywordRecord, state: State) -> bool:
    rows = sum(file.rows for file in record.files)
    deleted = rows + state.written - record.written - state.passages
    return rows > 0 and deleted > max(RECENT_PASSAGES, _PURGE_AFTER_DELETES * rows)


def _updated(connection: Connection, state: State, folder: Path, *, purge: bool) -> list[SegmentFile] | None:
    """Return the files after an append and its merges, or None if one that had to be read is damaged."""
    record = KeywordRecord.of(state)
    files = [*record.files, *_write(analyze_after(connection, state, record.last_key), folder)]
    purges = purge or _needs_purge(record, state)
    first = 0 if purges else first_to_merge([merge_weight(file.rows, file.postings) for file in files])
    if not purges and first >= len(files) - 1:
        return files
    segments = [segment for file in files[first:] if (segment := Segment.read(folder / file.name, file.checksum))]
    if len(segments) < len(files[first:]):
        return None
    if not purges:
        return files[:first] + _write([merge(segments)], folder)
    live = all_keys(connection)
    return _write((merge([segment], contains(live, segment.keys >> PASSAGE_BITS)) for segment in segments), folder)


def first_to_merge(postings: Sequence[int]) -> int:
    """Return where the last segments begin that are of like size. Merging those keeps the number logarithmic."""
    first, size = len(postings) - 1, sum(postings[-1:])
    while first > 0 and postings[first - 1] <= 2 * size and max(size, postings[first - 1]) < SEGMENT_POSTINGS:
        first -= 1
        size += postings[first]
    return max(first, 0)


def joined_segments(segments: Iterable[Segment]) -> Iterator[Segment]:
    """Join a run of segments into as few as their size allows."""
    filled = (segment for segment in segments if len(segment.keys))
    return map(merge, batched_by_weight(filled, lambda segment: segment.weight, SEGMENT_POSTINGS))


def _write(segments: Iterable[Segment], folder: Path) -> list[SegmentFile]:
    joined = joined_segments(until_cancelled(segments))
    return [SegmentFile(*segment.write(folder), len(segment.keys), len(segment.gaps)) for segment in joined]


def _remove_strays(database: Database) -> None:
    with suppress(StorageError), database.read() as connection:
        names = {file.name for file in KeywordRecord.of(read_state(connection)).files}
        remove_strays(database.folder.glob(f"{PREFIX}*"), names)
