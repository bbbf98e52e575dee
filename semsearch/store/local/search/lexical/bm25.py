"""BM25 by field, over the segments of one state of an index."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from semsearch.store.candidates import FieldScores
from semsearch.store.local.search.lexical.segment import Field, Segment, hash_terms
from semsearch.store.local.sqlite.schema import PASSAGE_BITS
from semsearch.store.local.sqlite.sql import NO_KEYS, Keys, contains
from semsearch.types import Vectors

K1, B = 1.2, 0.75
_CACHED_POSTINGS = 1 << 20
_TERM_OVERHEAD = 50  # the memory of a cached term, in postings
_STRIPES = 256  # scores are folded this many times to find a floor for the best


class _Impacts(NamedTuple):
    """What one term adds to the score of each passage or document that has it."""

    rows: Keys
    scores: Vectors


class InvertedIndex:
    """Segments as one list of passages. Those that `is_live` leaves out neither match nor count in the statistics."""

    def __init__(self, segments: Sequence[Segment], is_live: NDArray[np.bool_] | None) -> None:
        self._segments, self._is_live = segments, is_live
        keys = [segment.keys for segment in segments]
        self.keys = keys[0] if len(keys) == 1 else np.concatenate([NO_KEYS, *keys])
        self._offsets = np.cumsum([0, *(len(segment.keys) for segment in segments)]).tolist()
        self._passages = len(self.keys) if is_live is None else int(is_live.sum())
        self._known_lengths: dict[str, tuple[NDArray[Any], float]] = {}
        self._cache: dict[tuple[str, str], _Impacts] = {}
        self._cached = 0

    def idf(self, terms: Collection[str]) -> dict[str, float]:
        """Return the inverse frequency among passages of each term that occurs."""
        frequencies = {term: len(self._impacts(term, "passage").rows) for term in terms}
        return {term: idf(frequency, self._passages) for term, frequency in frequencies.items() if frequency}

    def having(self, terms: Collection[str]) -> Keys:
        """Return the keys of the passages that have all these terms."""
        lists = sorted((self._impacts(term, "passage").rows for term in terms), key=len)
        rows = lists[0] if lists else np.arange(len(self.keys))
        for others in lists[1:]:
            rows = rows[contains(others, rows)]
        return self.keys[rows]

    def passage_scores(self, terms: Mapping[str, float]) -> Vectors | None:
        """Score every passage's own text for some weighted terms, or return None if none of them occurs."""
        return self._sum(terms, "passage", len(self.keys))

    def score(self, terms: Mapping[str, float]) -> Scores:
        """Score every passage in every field."""
        passage = self.passage_scores(terms)
        names = self._sum(terms, "names", len(self.keys)) if self._has[Field.NAMES] else None
        if not self._has_parts:
            path = self._sum(terms, "path", len(self.keys)) if self._has[Field.PATH] else None
            return Scores(self.keys, passage, passage, path, names)
        by_document = (self._sum(terms, field, len(self._firsts)) for field in ("document", "path"))
        document, path = (None if scores is None else scores[self._owners] for scores in by_document)
        return Scores(self.keys, passage, document, path, names)

    def _sum(self, terms: Mapping[str, float], field: str, size: int) -> Vectors | None:
        total = None
        for term, weight in terms.items():
            rows, scores = self._impacts(term, field)
            if len(rows):
                total = np.zeros(size, np.float32) if total is None else total
                np.add.at(total, rows, scores if weight == 1 else scores * np.float32(weight))
        return total

    def _impacts(self, term: str, field: str) -> _Impacts:
        """Return a term's impacts. They are cached, since the common terms that cost the most recur in queries."""
        if (impacts := self._cache.get((term, field))) is None:
            impacts = self._compute_impacts(term, field)
            if self._cached > _CACHED_POSTINGS:
                self._cache, self._cached = {}, 0
            self._cache[term, field] = impacts
            self._cached += len(impacts.rows) + _TERM_OVERHEAD
        return impacts

    def _compute_impacts(self, term: str, field: str) -> _Impacts:
        rows, size = self._occurrences(term, _LISTED_IN[field]), self._passages
        if not len(rows):
            return _Impacts(rows, np.empty(0, np.float32))
        if self._is_by_document(field):
            rows, size = self._owners[rows], self._documents
        is_bound = np.ones(len(rows) + 1, bool)
        np.not_equal(rows[1:], rows[:-1], out=is_bound[1:-1])
        bounds = is_bound.nonzero()[0]
        rows, counts = rows.take(bounds[:-1]), (bounds[1:] - bounds[:-1]).astype(np.float32)
        lengths, mean = self._lengths(field)
        norms = lengths.take(rows) * np.float32(K1 * B / mean) + K1 * (1 - B)
        return _Impacts(rows, idf(len(rows), size) * (K1 + 1) * counts / (counts + norms))

    def _occurrences(self, term: str, field: Field) -> Keys:
        """Return the live row of each occurrence of a term, ascending."""
        hashed = hash_terms([term], field)[0]
        parts = [
            segment.occurrences(hashed) + offset for segment, offset in zip(self._segments, self._offsets, strict=False)
        ]
        rows = parts[0] if len(parts) == 1 else np.concatenate([NO_KEYS, *parts])
        return rows if self._is_live is None else rows[self._is_live[rows]]

    def _lengths(self, field: str) -> tuple[NDArray[Any], float]:
        """Return every row's length in a field, and the mean over the live ones that have the field."""
        if field not in self._known_lengths:
            lengths = np.concatenate([segment.lengths[_LISTED_IN[field]] for segment in self._segments])
            if self._is_live is not None:
                lengths *= self._is_live
            if self._is_by_document(field):
                lengths = np.add.reduceat(lengths, self._firsts, dtype=np.float32)
            self._known_lengths[field] = lengths, float(lengths.sum(dtype=float) / np.count_nonzero(lengths))
        return self._known_lengths[field]

    def _is_by_document(self, field: str) -> bool:
        return self._has_parts and field in ("document", "path")

    @cached_property
    def _has(self) -> list[bool]:
        return [any(segment.lengths[field].any() for segment in self._segments) for field in Field]

    @cached_property
    def _has_parts(self) -> bool:
        """Return whether any document has several passages. If none has, rows serve for documents too."""
        return bool(np.bitwise_or.reduce(self.keys) & ((1 << PASSAGE_BITS) - 1))

    @cached_property
    def _firsts(self) -> Keys:
        """Return the row of each document's first passage."""
        return np.flatnonzero(np.diff(self.keys >> PASSAGE_BITS, prepend=-1))

    @cached_property
    def _owners(self) -> Keys:
        """Return each row's document, as a position in `_firsts`."""
        return np.arange(len(self._firsts)).repeat(np.diff(self._firsts, append=len(self.keys)))

    @cached_property
    def _documents(self) -> int:
        return len(self._firsts) if self._is_live is None else int(self._is_live[self._firsts].sum())


class Scores(NamedTuple):
    """One query's BM25 for every passage. A field is None where nothing matches in it."""

    keys: Keys
    passage: Vectors | None
    document: Vectors | None
    path: Vectors | None
    names: Vectors | None

    def of(self, keys: Sequence[int]) -> list[FieldScores]:
        """Return the scores of some passages."""
        rows = self.keys.searchsorted(keys)
        columns = ([0.0] * len(keys) if field is None else field[rows].tolist() for field in self[1:])
        return list(map(FieldScores._make, zip(*columns, strict=True)))

    def weighted(self, weights: FieldScores, expansion: Vectors | None) -> Vectors:
        """Return values in the order of the weighted sums, with 0 for a passage where only its document matches.

        `expansion` is more scores of the passage field.
        """
        pairs = [*zip(self[1:], weights, strict=True), (expansion, weights.passage)]
        fields: list[tuple[Any, float]] = [(field, weight) for field, weight in pairs if field is not None and weight]
        if self.passage is not None and fields and all(field is self.passage for field, _ in fields):
            return self.passage
        totals, matches = np.zeros(len(self.keys), np.float32), np.zeros(len(self.keys), bool)
        for field, weight in fields:
            totals += field * np.float32(weight)
            if field is not self.document and field is not self.passage:
                matches |= field > 0
        return totals * (matches if self.passage is None else matches | (self.passage > 0))


def best_first(scores: Vectors, count: int) -> Iterator[Keys]:
    """Yield the rows with positive scores, best and then oldest first, in growing batches that start at `count`."""
    done = 0
    while True:
        folded = len(scores) - len(scores) % _STRIPES
        # The best few of the stripes' maxima are as many distinct scores, so the least of them is a floor.
        peaks = scores[:folded].reshape(_STRIPES, -1).max(axis=0) if count < folded // _STRIPES else scores
        floor = np.partition(peaks, -count)[-count] if count < len(peaks) else 0
        rows = np.flatnonzero(scores >= floor if floor > 0 else scores > 0)
        yield rows[np.argsort(-scores[rows], kind="stable")[done:count]]
        if len(rows) < count:
            return
        done, count = count, 4 * count


_LISTED_IN = {"passage": Field.PASSAGE, "document": Field.PASSAGE, "path": Field.PATH, "names": Field.NAMES}


def idf(frequency: int, size: int) -> float:
    return math.log1p((size - frequency + 0.5) / (frequency + 0.5))
