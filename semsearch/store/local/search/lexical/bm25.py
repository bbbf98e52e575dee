"""BM25 by field, over the segments of one state of an index."""

import math
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from semsearch.store.candidates import FieldScores
from semsearch.store.local.search.lexical.matches import NO_MATCHES, Matches, total
from semsearch.store.local.search.lexical.segment import Field, Segment, hash_terms
from semsearch.store.local.sqlite.schema import PASSAGE_BITS
from semsearch.store.local.sqlite.sql import NO_KEYS, Keys, contains, ranges

K1, B = 1.2, 0.75
_CACHED_POSTINGS = 1 << 20
_TERM_OVERHEAD = 50  # the memory of a cached term, in postings


class InvertedIndex:
    """Segments as one list of passages. Those that `is_live` leaves out neither match nor count in the statistics."""

    def __init__(self, segments: Sequence[Segment], is_live: NDArray[np.bool_] | None) -> None:
        self._segments, self._is_live = segments, is_live
        keys = [segment.keys for segment in segments]
        self.keys = keys[0] if len(keys) == 1 else np.concatenate([NO_KEYS, *keys])
        self._offsets = np.cumsum([0, *(len(segment.keys) for segment in segments)]).tolist()
        self._passages = len(self.keys) if is_live is None else int(is_live.sum())
        self._known_lengths: dict[str, tuple[NDArray[Any], float]] = {}
        self._cache: dict[tuple[str, str], Matches] = {}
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

    def score(self, terms: Mapping[str, float]) -> Scores:
        """Score the passages and documents that have any of these weighted terms, in every field."""
        passage = self._sum(terms, "passage")
        return Scores(
            passage,
            self._sum(terms, "document") if self._has_parts else passage,
            self._sum(terms, "path") if self._has[Field.PATH] else NO_MATCHES,
            self._sum(terms, "names") if self._has[Field.NAMES] else NO_MATCHES,
        )

    def scores_of(self, keys: Sequence[int], scores: Scores) -> list[FieldScores]:
        """Return the scores of some passages."""
        rows = self.keys.searchsorted(keys)
        owners = self._owners[rows] if self._has_parts else rows
        columns = (
            field.at(places).tolist() for field, places in zip(scores, (rows, owners, owners, rows), strict=True)
        )
        return list(map(FieldScores._make, zip(*columns, strict=True)))

    def weighted(self, scores: Scores, weights: FieldScores, expansion: Mapping[str, float]) -> Matches:
        """Return values in the order of the weighted sums, leaving out a passage where only its document matches.

        `expansion` is more weighted terms of the passage field.
        """
        is_one_field = scores.document is scores.passage and not (len(scores.path.rows) or len(scores.names.rows))
        if is_one_field and not expansion and weights.passage + weights.document:
            return scores.passage
        parts = [
            (self._by_passage(scores.path), weights.path),
            (scores.names, weights.names),
            (self._sum(expansion, "passage"), weights.passage),
        ]
        rows, sums = total([scores.passage.times(weights.passage), *(part.times(w) for part, w in parts if w)])
        sums = sums + scores.document.at(self._owners[rows] if self._has_parts else rows) * np.float32(weights.document)
        return Matches(rows[sums > 0], sums[sums > 0])

    def _by_passage(self, documents: Matches) -> Matches:
        """Return some documents' scores for each of their passages."""
        if not self._has_parts:
            return documents
        firsts = self._firsts[documents.rows]
        sizes = self._owners.searchsorted(documents.rows, "right") - firsts
        return Matches(ranges(firsts, sizes), documents.scores.repeat(sizes))

    def _sum(self, terms: Mapping[str, float], field: str) -> Matches:
        return total([self._impacts(term, field).times(weight) for term, weight in terms.items()])

    def _impacts(self, term: str, field: str) -> Matches:
        """Return what a term adds to each score. That is cached, since the common terms that cost the most recur."""
        if (impacts := self._cache.get((term, field))) is None:
            impacts = self._compute_impacts(term, field)
            if self._cached > _CACHED_POSTINGS:
                self._cache, self._cached = {}, 0
            self._cache[term, field] = impacts
            self._cached += len(impacts.rows) + _TERM_OVERHEAD
        return impacts

    def _compute_impacts(self, term: str, field: str) -> Matches:
        rows, size = self._occurrences(term, _LISTED_IN[field]), self._passages
        if not len(rows):
            return NO_MATCHES
        if self._is_by_document(field):
            rows, size = self._owners[rows], self._documents
        is_bound = np.ones(len(rows) + 1, bool)
        np.not_equal(rows[1:], rows[:-1], out=is_bound[1:-1])
        bounds = is_bound.nonzero()[0]
        rows, counts = rows.take(bounds[:-1]), (bounds[1:] - bounds[:-1]).astype(np.float32)
        lengths, mean = self._lengths(field)
        norms = lengths.take(rows) * np.float32(K1 * B / mean) + K1 * (1 - B)
        return Matches(rows, idf(len(rows), size) * (K1 + 1) * counts / (counts + norms))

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
    """One query's BM25 in each field. The rows of `document` and `path` are those of documents."""

    passage: Matches
    document: Matches
    path: Matches
    names: Matches


_LISTED_IN = {"passage": Field.PASSAGE, "document": Field.PASSAGE, "path": Field.PATH, "names": Field.NAMES}


def idf(frequency: int, size: int) -> float:
    return math.log1p((size - frequency + 0.5) / (frequency + 0.5))
