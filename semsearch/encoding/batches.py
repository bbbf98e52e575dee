"""Runs texts of exactly equal length together, which needs no padding and no attention mask."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from semsearch.records import Vectors

TokenIds: TypeAlias = NDArray[np.int64]


class Runtime(Protocol):
    batch_tokens: int
    workers: int

    def states(self, ids: TokenIds, *, alone: bool) -> Vectors:
        """The last layer's token states. A batch that runs `alone` may take every core."""


def batches(rows: Sequence[Sequence[int]], batch_tokens: int) -> Iterator[tuple[list[int], TokenIds]]:
    """Positions in `rows` with their ids, longest first so that workers finish together."""
    by_length = defaultdict(list)
    for position, row in enumerate(rows):
        by_length[len(row)].append(position)
    for length, positions in sorted(by_length.items(), reverse=True):
        size = max(1, batch_tokens // max(1, length))
        for start in range(0, len(positions), size):
            batch = positions[start : start + size]
            yield batch, np.array([rows[position] for position in batch], np.int64)
