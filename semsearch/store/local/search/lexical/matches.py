"""Sparse scores, so that a query's work follows the number of its matches and not the size of the index."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from semsearch.store.local.sqlite.sql import NO_KEYS, Keys
from semsearch.types import Vectors


class Matches(NamedTuple):
    """The scores of some rows, none of them negative. Any other row scores 0."""

    rows: Keys  # ascending
    scores: Vectors

    def at(self, rows: Keys) -> Vectors:
        """Return the scores of these rows."""
        if not len(self.rows):
            return np.zeros(len(rows), np.float32)
        places = self.rows.searchsorted(rows)
        return np.asarray(self.scores.take(places, mode="clip") * (self.rows.take(places, mode="clip") == rows))

    def times(self, weight: float) -> Matches:
        """Return the matches with their scores weighted."""
        return self if weight == 1 else Matches(self.rows, self.scores * np.float32(weight))

    def best_first(self, count: int) -> Iterator[Keys]:
        """Yield the rows, best and then oldest first, in growing batches that start at `count`."""
        done = 0
        while done < len(self.rows):
            floor = np.partition(self.scores, -count)[-count] if count < len(self.rows) else 0
            best = (self.scores >= floor).nonzero()[0]
            yield self.rows[best[(-self.scores[best]).argsort(kind="stable")[done:count]]]
            done, count = count, 4 * count


NO_MATCHES = Matches(NO_KEYS, np.empty(0, np.float32))


def total(parts: Sequence[Matches]) -> Matches:
    """Return the sum of several lists of matches."""
    parts = [part for part in parts if len(part.rows)]
    if len(parts) <= 1:
        return parts[0] if parts else NO_MATCHES
    # A row and its score are sorted as one integer, which is far quicker than sorting one by the other.
    pairs = np.concatenate([part.rows for part in parts]) << 32
    pairs |= np.concatenate([part.scores for part in parts]).view(np.uint32)
    pairs.sort()
    rows, scores = pairs >> 32, pairs.astype(np.uint32).view(np.float32)
    is_first = np.ones(len(rows), bool)
    np.not_equal(rows[1:], rows[:-1], out=is_first[1:])
    sums, repeats = scores[is_first], (~is_first).nonzero()[0]
    np.add.at(sums, repeats - np.arange(1, len(repeats) + 1), scores[repeats])
    return Matches(rows[is_first], sums)
