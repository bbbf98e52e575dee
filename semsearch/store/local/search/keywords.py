"""BM25 over inverted lists. The terms are stored with each passage, and the lists are derived from them."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from semsearch._utils.files import flush_to_disk
from semsearch.store.local.search.snapshot import checksum_of, is_intact
from semsearch.store.local.sqlite.rows import terms_after
from semsearch.store.local.sqlite.sql import NO_KEYS, Keys
from semsearch.types import Vectors

K1, B = 1.2, 0.75  # BM25's k1 and b
SEGMENT_TERMS = 2_000_000  # bounds the memory that inverting takes
_TERM = np.dtype("<u8")


class Segment(NamedTuple):
    """Some passages' inverted lists: term `terms[n]` occurs in `rows[starts[n]:starts[n + 1]]`."""

    keys: Keys
    lengths: NDArray[np.uint16]
    terms: NDArray[np.uint64]
    starts: NDArray[np.uint32]
    rows: NDArray[np.uint32]
    counts: NDArray[np.uint8]


class Matches(NamedTuple):
    """Every passage that has a term of a query, in key order. Some may have been deleted since."""

    keys: Keys
    scores: Vectors

    def score_of(self, keys: Keys) -> list[float]:
        if not len(self.keys):
            return [0.0] * len(keys)
        places = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return list((self.scores[places] * (self.keys[places] == keys)).tolist())


class Keywords:
    def __init__(self, segments: Sequence[Segment]) -> None:
        self._segments = segments
        self._passages = sum(len(segment.keys) for segment in segments)
        self._mean_length = sum(int(segment.lengths.sum()) for segment in segments) / max(self._passages, 1) or 1

    def matches(self, query_terms: bytes) -> Matches:
        terms = np.frombuffer(query_terms, _TERM)
        lists = [_lists(segment, terms) for segment in self._segments]
        frequencies = sum((ends - starts for starts, ends in lists), np.zeros(len(terms)))
        idf = np.log1p((self._passages - frequencies + 0.5) / (frequencies + 0.5)).astype(np.float32)
        keys, scores = [NO_KEYS], [np.empty(0, np.float32)]
        for segment, (starts, ends) in zip(self._segments, lists, strict=True):
            totals = np.zeros(len(segment.keys), np.float32)
            for term in np.flatnonzero(ends > starts):
                own = slice(starts[term], ends[term])
                rows, counts = segment.rows[own].astype(np.intp), segment.counts[own].astype(np.float32)
                relative = segment.lengths[rows] * np.float32(B / self._mean_length) + (1 - B)
                totals[rows] += idf[term] * (K1 + 1) * counts / (counts + K1 * relative)
            found = np.flatnonzero(totals > 0)
            keys.append(segment.keys[found])
            scores.append(totals[found])
        return Matches(np.concatenate(keys), np.concatenate(scores))


def segments_after(connection: Connection, document_key: int) -> Iterator[Segment]:
    rows: list[tuple[int, bytes]] = []
    size = 0
    for block in terms_after(connection, document_key):
        rows += block
        size += sum(len(terms) for _, terms in block) // _TERM.itemsize
        if size >= SEGMENT_TERMS:
            yield _inverted(rows)
            rows, size = [], 0
    if rows:
        yield _inverted(rows)


def write_segments(file: Path, segments: Iterable[Segment]) -> int:
    """Return the file's checksum."""
    with file.open("xb") as stream:
        for segment in segments:
            for array in segment:
                np.save(stream, array)
    flush_to_disk(file)
    return checksum_of(file)


def read_segments(file: Path, checksum: int) -> list[Segment] | None:
    """None unless the file is the very one that was written."""
    if not is_intact(file, checksum):
        return None
    try:
        with file.open("rb") as stream:
            segments = []
            while stream.peek(1):
                segments.append(Segment(*(np.load(stream) for _ in Segment._fields)))
            return segments
    except OSError:  # just replaced
        return None


def _lists(segment: Segment, terms: NDArray[np.uint64]) -> tuple[NDArray[Any], NDArray[Any]]:
    starts, ends = (segment.starts[np.searchsorted(segment.terms, terms, side)] for side in ("left", "right"))
    return starts, ends


def _inverted(passages: Sequence[tuple[int, bytes]]) -> Segment:
    lengths = np.array([len(terms) for _, terms in passages]) // _TERM.itemsize
    terms, numbers = np.unique(np.frombuffer(b"".join(terms for _, terms in passages), _TERM), return_inverse=True)
    pairs, counts = np.unique(numbers << 32 | np.repeat(np.arange(len(passages)), lengths), return_counts=True)
    return Segment(
        np.array([key for key, _ in passages], np.int64),
        lengths.clip(max=2**16 - 1).astype(np.uint16),
        terms,
        np.searchsorted(pairs, np.arange(len(terms) + 1) << 32).astype(np.uint32),
        pairs.astype(np.uint32),
        counts.clip(max=255).astype(np.uint8),
    )
