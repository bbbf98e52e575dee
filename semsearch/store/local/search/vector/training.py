"""Trains a snapshot's centroids, and encodes vectors into it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from semsearch._utils.batching import batched, batched_by_weight
from semsearch._utils.blas import matmul
from semsearch._utils.margins import fit_centroids, list_count
from semsearch._utils.threads import in_parallel
from semsearch._utils.vectors import normalize
from semsearch.store.local.search.vector.quantizer import Codes, Factors, Quantizer
from semsearch.store.local.search.vector.snapshot import Snapshot
from semsearch.store.local.sqlite.rows import Block
from semsearch.store.local.sqlite.sql import NO_KEYS
from semsearch.types import Vectors

_TASK_ROWS = 1024
_ROWS_AT_ONCE = 32_768


def train(sample: Vectors, rows: int) -> Snapshot:
    """Return an empty snapshot for `rows` vectors, from a shuffled sample of them."""
    quantizer = Quantizer.around(sample.mean(axis=0))
    centroids = fit_centroids(normalize(sample - quantizer.centre), list_count(rows)) @ quantizer.rotation
    return Snapshot(quantizer, centroids, NO_KEYS, *quantizer.encode(centroids[:0]), np.empty(0, np.uint16))


def outliers(snapshot: Snapshot, sample: Vectors, count: int) -> Vectors:
    """Return up to `count` vectors that lie farthest from any centroid."""
    directions = normalize(matmul(sample - snapshot.quantizer.centre, snapshot.quantizer.rotation))
    return sample.take(matmul(directions, snapshot.centroids.T).max(axis=1).argsort()[:count], axis=0)


class Extension:
    """Adds vectors to a snapshot as they pass by, so that one read of them serves two jobs."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._parts = [(snapshot.keys, snapshot.codes, snapshot.factors, snapshot.labels)]

    def passing(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """Yield the blocks, having encoded the vectors in them that the snapshot lacks."""
        last_key = self._snapshot.keys[-1] if len(self._snapshot.keys) else -1
        for group in batched_by_weight(blocks, lambda block: len(block.keys), _ROWS_AT_ONCE):
            tasks: list[Block] = []
            for keys, vectors in group:
                start = keys.searchsorted(last_key, "right")
                tasks += map(
                    Block, batched(keys[start:], _TASK_ROWS), batched(vectors[start:], _TASK_ROWS), strict=True
                )
            self._parts += in_parallel(lambda task: (task.keys, *self._encode(task.vectors)), tasks)
            yield from group

    def snapshot(self) -> Snapshot:
        """Return the snapshot with all the vectors that have passed."""
        keys, codes, factors, labels = map(np.concatenate, zip(*self._parts, strict=True))
        return replace(self._snapshot, keys=keys, codes=codes, factors=factors, labels=labels)

    def _encode(self, vectors: Vectors) -> tuple[Codes, Factors, NDArray[np.uint16]]:
        rotated = self._snapshot.quantizer.rotate(vectors)
        labels = (rotated @ self._snapshot.centroids.T).argmax(axis=1)
        return *self._snapshot.quantizer.encode(rotated), labels.astype(np.uint16)
