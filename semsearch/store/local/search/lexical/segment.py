"""A segment: the immutable inverted lists of a run of documents, in memory or in a mapped file."""

import hashlib
import mmap
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semsearch.store.local.search.checksums import checksum_of, is_intact
from semsearch.store.local.sqlite.sql import Keys

type Hashes = NDArray[np.uint64]

# A posting is sorted as one integer: its term's number, then its row, then its count.
_ROW_BITS, _COUNT_BITS = 28, 8
_MAX_COUNT = (1 << _COUNT_BITS) - 1
_DTYPES = ("<i8", "<u8", "<u4", "<u4", "<u4", "u1")  # the widest first, which keeps every array aligned


class Field(IntEnum):
    """The parts of a passage that have inverted lists. A document's path is listed with its first passage."""

    PASSAGE = 0
    NAMES = 1
    PATH = 2


@dataclass(frozen=True, eq=False)
class Segment:
    """The term with the hash `terms[n]` occurs in `rows[starts[n]:starts[n + 1]]`, which are positions in `keys`."""

    keys: Keys  # of passages, ascending
    terms: Hashes  # ascending; a term's hash plus its field's number
    lengths: NDArray[np.uint32]  # in terms, with one row for each field
    starts: NDArray[np.uint32]
    rows: NDArray[np.uint32]
    counts: NDArray[np.uint8]
    mapping: mmap.mmap | None = None

    @classmethod
    def read(cls, file: Path, checksum: int) -> Segment | None:
        """Map a segment's file, or return None unless it is the very one that was written."""
        if not is_intact(file, checksum):
            return None
        try:
            with file.open("rb") as stream:
                mapping = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
        except OSError:  # just replaced
            return None
        sizes = np.frombuffer(mapping, "<i8", len(_DTYPES))
        arrays, offset = [], sizes.nbytes
        for dtype, size in zip(_DTYPES, sizes.tolist(), strict=True):
            arrays.append(np.frombuffer(mapping, dtype, size, offset))
            offset += arrays[-1].nbytes
        keys, terms, lengths, starts, rows, counts = arrays
        return cls(keys, terms, lengths.reshape(len(Field), -1), starts, rows, counts, mapping)

    def write(self, file: Path) -> int:
        """Write the arrays' sizes and then the arrays, and return the file's checksum."""
        arrays: list[NDArray[Any]] = [self.keys, self.terms, self.lengths, self.starts, self.rows, self.counts]
        with file.open("xb") as stream:
            stream.write(np.array([array.size for array in arrays], "<i8").data)
            for array, dtype in zip(arrays, _DTYPES, strict=True):
                stream.write(np.ascontiguousarray(array, dtype).ravel().data)
            stream.flush()
            os.fsync(stream.fileno())
        return checksum_of(file)

    def is_truncated(self) -> bool:
        """Return whether another program has cut the mapped file short. Reading it would then kill the process."""
        return self.mapping is not None and self.mapping.size() < len(self.mapping)

    def postings(self, term: np.uint64) -> slice:
        """Return the part of `rows` and `counts` that belongs to a term."""
        position = self.terms.searchsorted(term)
        if position == len(self.terms) or self.terms[position] != term:
            return slice(0)
        return slice(self.starts[position], self.starts[position + 1])


def hash_terms(terms: Iterable[str], field: Field) -> Hashes:
    """Return the hashes that terms are listed under in a field."""
    digests = (hashlib.blake2b(term.encode(errors="replace"), digest_size=8).digest() for term in terms)
    return np.asarray(np.frombuffer(b"".join(digests), "<u8") + np.uint64(field))


def invert(keys: Keys, fields: Sequence[tuple[Hashes, NDArray[Any], NDArray[Any]]]) -> Segment:
    """Build a segment. Each field has a vocabulary, all passages' terms as positions in it, and their lengths."""
    terms, numbers = _joint_vocabulary([vocabulary for vocabulary, _, _ in fields])
    rows = np.arange(len(keys), dtype=np.uint64)
    pairs = np.concatenate(
        [
            renumbered[occurrences] << _ROW_BITS | rows.repeat(lengths)
            for renumbered, (_, occurrences, lengths) in zip(numbers, fields, strict=True)
        ]
    )
    pairs, counts = np.unique(pairs, return_counts=True)
    postings = np.asarray(pairs << _COUNT_BITS | counts.clip(max=_MAX_COUNT).astype(np.uint64), np.uint64)
    return _unpacked(keys, terms, np.array([lengths for _, _, lengths in fields], np.uint32), postings)


def merge(segments: Sequence[Segment], is_live: NDArray[np.bool_] | None = None) -> Segment:
    """Join consecutive segments, keeping only the passages that `is_live` marks."""
    if len(segments) == 1 and is_live is None:
        return segments[0]
    keys = np.concatenate([segment.keys for segment in segments])
    kept = np.ones(len(keys), bool) if is_live is None else is_live
    new_rows = (kept.cumsum() - kept).astype(np.uint64)
    terms, numbers = _joint_vocabulary([segment.terms for segment in segments])
    parts, offset = [], 0
    for segment, renumbered in zip(segments, numbers, strict=True):
        packed = renumbered.repeat(np.diff(segment.starts)) << _ROW_BITS | new_rows[offset:][segment.rows]
        parts.append((packed << _COUNT_BITS | segment.counts)[kept[offset:][segment.rows]])
        offset += len(segment.keys)
    postings = np.concatenate(parts)
    postings.sort()
    return _unpacked(keys[kept], terms, np.hstack([segment.lengths for segment in segments])[:, kept], postings)


def _joint_vocabulary(vocabularies: Sequence[Hashes]) -> tuple[Hashes, list[Hashes]]:
    """Return the sorted union, and the position in it of each vocabulary's terms."""
    terms, positions = np.unique(np.concatenate(vocabularies), return_inverse=True)
    return terms, np.split(positions.astype(np.uint64), np.cumsum([len(part) for part in vocabularies[:-1]], dtype=int))


def _unpacked(keys: Keys, terms: Hashes, lengths: NDArray[np.uint32], postings: NDArray[np.uint64]) -> Segment:
    starts = postings.searchsorted(np.arange(len(terms), dtype=np.uint64) << (_ROW_BITS + _COUNT_BITS))
    occurs = np.diff(starts, append=len(postings)) > 0
    rows = (postings >> _COUNT_BITS).astype(np.uint32) & np.uint32((1 << _ROW_BITS) - 1)
    bounds = np.append(starts[occurs], len(postings)).astype(np.uint32)
    return Segment(keys, terms[occurs], lengths, bounds, rows, postings.astype(np.uint8))
