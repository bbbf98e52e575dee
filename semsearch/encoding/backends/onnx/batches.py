"""Groups texts of exactly equal length into batches, which need no padding and no attention mask."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from semsearch._utils.batching import batched

type TokenIds = NDArray[np.int64]

BATCH_TOKENS = 512


def batches(rows: Sequence[Sequence[int]]) -> Iterator[tuple[list[int], TokenIds]]:
    """Yield each batch's positions in `rows` and its ids, longest first so that workers finish together."""
    by_length = defaultdict(list)
    for position, row in enumerate(rows):
        by_length[len(row)].append(position)
    for length, positions in sorted(by_length.items(), reverse=True):
        for batch in batched(positions, max(1, BATCH_TOKENS // max(1, length))):
            yield list(batch), np.array([rows[position] for position in batch], np.int64)
