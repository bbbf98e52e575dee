"""A segment: the immutable inverted lists of a run of documents, and its file."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semsearch.store.local.search.files import pack_keys, read_arrays, unpack_keys, write_arrays
from semsearch.store.local.sqlite.sql import NO_KEYS, Keys

type Hashes = NDArray[np.uint64]

PREFIX = "keywords-"
_ROW_BITS = 32  # an occurrence is sorted as one integer: its term's number, and then its row
_SKIP = 0xFFFF  # a gap that only moves on, so that a longer one fits in several
_MAX_LENGTH = 0xFFFF
_LEAST_POSTINGS_PER_ROW = 12


class Field(IntEnum):
    """The parts of a passage that have inverted lists. A document's path is listed with its first passage."""

    PASSAGE = 0
    NAMES = 1
    PATH = 2


_DTYPES = ("<i8", "<u8", "<u4", "<u2", *["<u2"] * len(Field))


@dataclass(frozen=True, eq=False)
class Segment:
    """The term with the hash `terms[n]` has the list `gaps[starts[n]:starts[n + 1]]`.

    A list has an entry for each occurrence: how far its row, a position in `keys`, lies after the one before.
    """

    keys: Keys  # of passages, ascending
    terms: Hashes  # ascending; a term's hash plus its field's number
    starts: NDArray[np.uint32]
    gaps: NDArray[np.uint16]
    lengths: NDArray[np.uint16]  # in terms, with one row for each field

    @classmethod
    def read(cls, file: Path, checksum: int) -> Segment | None:
        """Return a file's segment, or None if the file is missing or altered."""
        if not (arrays := read_arrays(file, checksum, _DTYPES)):
            return None
        runs, terms, starts, gaps, *stored_lengths = arrays
        keys = unpack_keys(runs)
        lengths = np.zeros((len(Field), len(keys)), np.uint16)
        for target, stored in zip(lengths, stored_lengths, strict=True):
            target[: len(stored)] = stored
        return cls(keys, terms, starts, gaps, lengths)

    def write(self, folder: Path) -> tuple[str, int]:
        """Write a new file, and return its name and checksum."""
        lengths = [row if row.any() else row[:0] for row in self.lengths]
        return write_arrays(
            folder, PREFIX, [pack_keys(self.keys), self.terms, self.starts, self.gaps, *lengths], _DTYPES
        )

    @property
    def weight(self) -> int:
        """Return the size that decides which segments are merged."""
        return merge_weight(len(self.keys), len(self.gaps))

    def occurrences(self, term: np.uint64) -> Keys:
        """Return the row of each occurrence of a term, ascending."""
        position = self.terms.searchsorted(term)
        if position == len(self.terms) or self.terms[position] != term:
            return NO_KEYS
        gaps = self.gaps[self.starts[position] : self.starts[position + 1]]
        return gaps.cumsum(dtype=np.int64)[gaps != _SKIP]


def merge_weight(rows: int, postings: int) -> int:
    """Return a segment's size, in postings. Rows count too: among many, each rare term needs a long run of skips."""
    return max(postings, _LEAST_POSTINGS_PER_ROW * rows)


def hash_terms(terms: Iterable[str], field: Field) -> Hashes:
    """Return the hashes that terms are listed under in a field."""
    digests = [hashlib.blake2b(term.encode(errors="replace"), digest_size=8).digest() for term in terms]
    return np.asarray(np.frombuffer(b"".join(digests), "<u8") + np.uint64(field))


def invert(keys: Keys, fields: Sequence[tuple[Hashes, NDArray[Any], NDArray[Any]]]) -> Segment:
    """Build a segment. Each field has a vocabulary, all passages' terms as positions in it, and their lengths."""
    terms, numbers = _joint_vocabulary([vocabulary for vocabulary, _, _ in fields])
    occurrences = [
        renumbered.take(positions) | np.arange(len(keys)).repeat(lengths)
        for renumbered, (_, positions, lengths) in zip(numbers, fields, strict=True)
    ]
    lengths = np.array([lengths for _, _, lengths in fields]).clip(max=_MAX_LENGTH).astype(np.uint16)
    return _listed(keys, terms, np.concatenate(occurrences), lengths)


def merge(segments: Sequence[Segment], is_live: NDArray[np.bool_] | None = None) -> Segment:
    """Join consecutive segments, keeping only the passages that `is_live` marks."""
    if len(segments) == 1 and is_live is None:
        return segments[0]
    keys = np.concatenate([segment.keys for segment in segments])
    kept = np.ones(len(keys), bool) if is_live is None else is_live
    new_rows = kept.cumsum() - 1
    terms, numbers = _joint_vocabulary([segment.terms for segment in segments])
    parts, offset = [], 0
    for segment, renumbered in zip(segments, numbers, strict=True):
        sizes, firsts = np.diff(segment.starts), segment.starts[:-1]
        rows = segment.gaps.cumsum(dtype=np.int64)
        rows -= (rows[firsts] - segment.gaps[firsts] - offset).repeat(sizes)
        parts.append((renumbered.repeat(sizes) | new_rows.take(rows))[(segment.gaps != _SKIP) & kept.take(rows)])
        offset += len(segment.keys)
    lengths = np.hstack([segment.lengths for segment in segments])[:, kept]
    return _listed(keys[kept], terms, np.concatenate(parts), lengths)


def _joint_vocabulary(vocabularies: Sequence[Hashes]) -> tuple[Hashes, list[Keys]]:
    """Return the sorted union, and the number in it of each vocabulary's terms, shifted to leave room for a row."""
    terms, numbers = np.unique(np.concatenate(vocabularies), return_inverse=True)
    return terms, np.split(numbers << _ROW_BITS, np.cumsum([len(part) for part in vocabularies[:-1]], dtype=int))


def _listed(keys: Keys, terms: Hashes, occurrences: Keys, lengths: NDArray[np.uint16]) -> Segment:
    """Return the segment with these occurrences, each a term's number and a row."""
    occurrences.sort()
    starts = occurrences.searchsorted(np.arange(len(terms) + 1) << _ROW_BITS)
    occurs = np.diff(starts) > 0
    firsts, rows = starts[:-1][occurs], occurrences.astype(np.uint32)
    gaps = np.diff(rows, prepend=np.uint32(0))
    gaps[firsts] = rows[firsts]
    skips, rests = np.divmod(gaps, _SKIP)
    bounds = np.cumulative_sum(skips + 1, dtype=np.uint32, include_initial=True)  # of each gap's entries
    entries = np.full(bounds[-1], _SKIP, np.uint16)
    entries[bounds[1:] - 1] = rests
    return Segment(keys, terms[occurs], bounds[np.append(firsts, len(gaps))], entries, lengths)
