"""Trains a snapshot and fills it."""

from collections.abc import Iterable, Iterator

import numpy as np

from semsearch._utils.batching import batched_by_weight
from semsearch._utils.margins import ROWS_PER_CENTROID, fit_centroids, list_count
from semsearch._utils.vectors import normalize
from semsearch.store.local.search.snapshot import Snapshot
from semsearch.store.local.sqlite.rows import Block
from semsearch.store.local.sqlite.sql import NO_KEYS
from semsearch.types import Vectors

LEAST_TRAINING_ROWS = 32
_CODEBOOK_ROWS = 2048
_ROWS_PER_TURN = 48_000
_LEAST_WIDTH = 256  # short vectors are spread over more dimensions, and so get more bits


def training_rows(rows: int) -> int:
    """Return the size of the sample that a snapshot of this many vectors is trained on."""
    return min(rows, max(_CODEBOOK_ROWS, list_count(rows) * ROWS_PER_CENTROID))


def train(sample: Vectors, rows: int) -> Snapshot:
    """Return an empty snapshot for `rows` vectors, from a shuffled sample of them."""
    import faiss

    dimension = sample.shape[1]
    width = max(_LEAST_WIDTH, dimension + dimension % 2)
    generator = np.random.default_rng(0)
    # The rotation spreads every vector evenly over the dimensions, which all get the same two bits.
    rotation = np.ascontiguousarray(np.linalg.qr(generator.normal(size=(width, dimension)))[0].T, np.float32)
    centre = sample.mean(axis=0)
    projected = (sample - centre) @ rotation
    quantizer = faiss.IndexFlatIP(width)
    quantizer.add(fit_centroids(projected, list_count(rows)))
    index = faiss.IndexIVFPQFastScan(quantizer, width, quantizer.ntotal, width // 2, 4, faiss.METRIC_INNER_PRODUCT)
    index.by_residual = False  # one lookup table then serves every list
    index.pq.cp.niter = 10
    index.pq.cp.min_points_per_centroid = 1  # FAISS would print a warning
    index.train(projected[:_CODEBOOK_ROWS])
    return Snapshot(index, rotation, centre, NO_KEYS)


def filling(snapshot: Snapshot, blocks: Iterable[Block]) -> Iterator[Block]:
    """Yield the blocks, having added to the snapshot the vectors that it lacks. One read thus serves two jobs."""
    last_key = snapshot.keys[-1] if len(snapshot.keys) else -1
    keys = [snapshot.keys]
    # NumPy's idle threads spin for a while and slow FAISS's, so each takes long turns.
    for turn in batched_by_weight(blocks, lambda block: len(block.keys), _ROWS_PER_TURN):
        new = [block.vectors[block.keys.searchsorted(last_key, "right") :] for block in turn]
        snapshot.index.add(np.concatenate([snapshot.project(vectors) for vectors in new]))
        keys += [block.keys[block.keys > last_key] for block in turn]
        yield from turn
    snapshot.keys = np.concatenate(keys)


def quantization_noise(snapshot: Snapshot, sample: Vectors) -> float:
    """Return the standard deviation that compression adds to these vectors' scores, for a query of any direction."""
    return float(_residuals(snapshot, sample).std())


def outliers(snapshot: Snapshot, sample: Vectors, count: int) -> Vectors:
    """Return up to `count` vectors that suit the snapshot worst: half by their codes, and half by their lists."""
    distortion = np.linalg.norm(_residuals(snapshot, sample), axis=1)
    closeness = (normalize(snapshot.project(sample)) @ snapshot.centroids.T).max(axis=1)
    return sample[np.union1d(np.argsort(-distortion)[: 1 + count // 2], np.argsort(closeness)[: count // 2])]


def _residuals(snapshot: Snapshot, sample: Vectors) -> Vectors:
    projected, quantizer = snapshot.project(sample), snapshot.index.pq
    return np.asarray(projected - quantizer.decode(quantizer.compute_codes(projected)))
