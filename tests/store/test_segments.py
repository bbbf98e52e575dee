"""Keyword segments at their real sizes, where a gap between two rows no longer fits in one entry."""

import numpy as np

from semsearch.store.local.search.lexical.builder import joined_segments
from semsearch.store.local.search.lexical.segment import invert

ROWS, BATCH = 3_000_000, 200_000


def with_a_term_for_each_row(first):
    rows = np.arange(BATCH)
    return invert(rows + first, [((rows + first).astype(np.uint64), rows, np.ones(BATCH, np.int64))])


def test_rare_terms_take_room_in_proportion_to_the_rows():
    segments = list(joined_segments(map(with_a_term_for_each_row, range(0, ROWS, BATCH))))
    assert sum(len(segment.gaps) for segment in segments) < 8 * ROWS  # one segment would have 23 entries a row
    for segment in segments:
        for row in (0, 65_534, 65_535, 65_536, 131_070, len(segment.keys) - 1):
            assert segment.occurrences(np.uint64(segment.keys[row])).tolist() == [row]
