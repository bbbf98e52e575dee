"""Trains a snapshot, fills it, and measures how widely a query must search it."""

from collections.abc import Iterable
from itertools import islice

import faiss
import numpy as np

from semsearch._utils.kmeans import spherical_kmeans
from semsearch._utils.vectors import normalize
from semsearch.store.local.search.snapshot import DEPTHS, Snapshot
from semsearch.store.local.sqlite.rows import Block
from semsearch.store.local.sqlite.sql import NO_KEYS
from semsearch.types import Vectors

TARGET_RECALL = 0.997
MEASURING_ROWS = 750
_ROWS_PER_CENTROID = 32
_CODEBOOK_ROWS = 2048
_BLOCKS_PER_TURN = 12
_LEAST_WIDTH = 256  # short vectors are spread over more dimensions, and so get more bits


def training_rows(rows: int) -> int:
    return min(rows, max(_CODEBOOK_ROWS, _list_count(rows) * _ROWS_PER_CENTROID))


def train(sample: Vectors, rows: int) -> Snapshot:
    """An empty snapshot for `rows` vectors, from a shuffled sample of them."""
    dimension = sample.shape[1]
    if len(sample) < _ROWS_PER_CENTROID:  # nearly every passage is one that the model cannot read
        sample = np.vstack([sample, normalize(np.random.default_rng(0).normal(size=(_ROWS_PER_CENTROID, dimension)))])
    width = max(_LEAST_WIDTH, dimension + dimension % 2)
    generator = np.random.default_rng(0)
    # The rotation spreads every vector evenly over the dimensions, which all get the same two bits.
    rotation = np.ascontiguousarray(np.linalg.qr(generator.normal(size=(width, dimension)))[0].T, np.float32)
    centre = sample.mean(axis=0)
    projected = (sample - centre) @ rotation
    quantizer = faiss.IndexFlatIP(width)
    quantizer.add(spherical_kmeans(projected, normalize(projected[: _list_count(rows)]), rounds=6)[0])
    index = faiss.IndexIVFPQFastScan(quantizer, width, quantizer.ntotal, width // 2, 4, faiss.METRIC_INNER_PRODUCT)
    index.by_residual = False  # one lookup table then serves every list
    index.pq.cp.niter = 10
    index.pq.cp.min_points_per_centroid = 1  # FAISS would print a warning
    index.train(projected[:_CODEBOOK_ROWS])
    return Snapshot(index, rotation, centre, NO_KEYS)


def fill(snapshot: Snapshot, blocks: Iterable[Block]) -> None:
    keys, remaining = [snapshot.keys], iter(blocks)
    # NumPy's idle threads spin for a while and slow FAISS's, so each takes long turns.
    while turn := list(islice(remaining, _BLOCKS_PER_TURN)):
        snapshot.index.add(np.concatenate([snapshot.project(block.vectors) for block in turn]))
        keys += [block.keys for block in turn]
    snapshot.keys = np.concatenate(keys)


def measure_margins(snapshot: Snapshot, sample: Vectors) -> list[float]:
    """For each depth, the margin whose lists hold the target share of a full scan's nearest neighbours.

    Stored rows stand in for queries. So do blends of two rows: where every row has many near-copies,
    rows alone would call a margin enough that fails any query between them.
    """
    if len(sample) < _ROWS_PER_CENTROID:
        return [2.0] * len(DEPTHS)
    blends = normalize(sample[::3] + np.roll(sample, 1, axis=0)[::3])
    list_of = _lists_by_position(snapshot)
    margins = np.zeros(len(DEPTHS))
    for queries, own_row in ((sample, 1), (blends, 0)):
        every_list = faiss.SearchParametersIVF(nprobe=snapshot.index.nlist)
        count = min(DEPTHS[-1] + own_row, len(list_of))
        neighbours = snapshot.index.search(queries @ snapshot.rotation, count, params=every_list)[1]
        needed = np.take_along_axis(snapshot.shortfalls(queries), list_of[neighbours[:, own_row:]], axis=1)
        margins = np.maximum(margins, [np.quantile(needed[:, :depth], TARGET_RECALL) for depth in DEPTHS])
    return [float(margin) for margin in np.maximum.accumulate(margins)]


def _list_count(rows: int) -> int:
    return max(1, min(round(rows**0.5), rows // _ROWS_PER_CENTROID))


def _lists_by_position(snapshot: Snapshot) -> np.ndarray:
    lists = snapshot.index.invlists
    list_of = np.empty(len(snapshot.keys), np.int32)
    for number in range(lists.nlist):
        if size := lists.list_size(number):
            list_of[faiss.rev_swig_ptr(lists.get_ids(number), size)] = number
    return list_of
