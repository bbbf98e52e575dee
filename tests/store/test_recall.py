"""Recall@10 with default settings, on vectors and histories that are hard for a compressed index."""

import numpy as np
import pytest

from semsearch import Document
from semsearch._utils.vectors import normalize

ROWS, QUERIES = 10_500, 150


@pytest.fixture(autouse=True)
def few_lists(monkeypatch):
    """Scan only the lists within the margin, as a snapshot of millions of rows does."""
    monkeypatch.setattr("semsearch.store.local.search.vector.snapshot.LEAST_SCANNED_ROWS", 0)


def clustered(seed, rows, topics, spread, dimension=64, offset=0):
    generator = np.random.default_rng(seed)
    centres = generator.normal(size=(topics, dimension))[generator.integers(topics, size=rows)]
    return normalize(offset + centres + spread * generator.normal(size=(rows, dimension)))


def add(index, vectors, first=0):
    index.add((Document("", str(n), {"n": n}) for n in range(first, first + len(vectors))), vectors=vectors)


def recall(index, vectors, queries, kept=True, where=None):
    """Return the share of hits that are as near as the true tenth, to within the stored vectors' precision."""
    scores = np.where(kept, queries @ vectors.T, -2)
    tenths = np.partition(scores, -10)[:, -10]
    hits = np.array([[int(hit.id) for hit in row] for row in index.search_many(queries, k=10, where=where)])
    return (np.take_along_axis(scores, hits, axis=1) >= tenths[:, None] - 1e-6).mean()


@pytest.mark.parametrize(
    "points",
    [
        pytest.param(lambda rows: clustered(0, rows, 1, 1e3, dimension=2), id="two dimensions"),
        pytest.param(lambda rows: clustered(0, rows, 1, 1e3, dimension=6), id="six dimensions"),
        pytest.param(lambda rows: clustered(0, rows, 100, 0.03), id="near-duplicates"),
        pytest.param(lambda rows: normalize(clustered(0, rows, 40, 1, offset=3) / np.arange(1, 65)), id="anisotropic"),
    ],
)
def test_any_distribution(bare, points):
    vectors, queries = np.split(points(ROWS + QUERIES), [ROWS])
    add(bare, vectors)
    assert recall(bare, vectors, queries) >= 0.99
    assert bare.check() == []


@pytest.mark.parametrize("offset", [0, 4], ids=["new topics", "outside the old cone"])
def test_rows_unlike_those_that_it_was_trained_on(bare, offset):
    old, (new, queries) = clustered(0, ROWS, 50, 0.6, offset=offset), np.split(clustered(1, 4350, 10, 0.6), [4200])
    add(bare, old)
    add(bare, new, ROWS)
    vectors = np.vstack([old, new])
    numbers = np.arange(len(vectors))
    assert bare.info().search == "approximate"
    assert recall(bare, vectors, queries) >= 0.99
    bare.delete(where={"n": {"$gte": 12_500}})
    assert recall(bare, vectors, queries, numbers < 12_500) >= 0.99
    assert recall(bare, vectors, queries, numbers < 6000, {"n": {"$lt": 6000}}) >= 0.99


def test_searches_scan_where_no_snapshot_passes_and_training_is_not_repeated(bare, tmp_path, monkeypatch):
    vectors, queries = np.split(clustered(0, ROWS + QUERIES, 40, 1), [ROWS])
    with monkeypatch.context() as patch:
        patch.setattr("semsearch.store.local.search.vector.recall.LEAST_RECALL", 2)
        add(bare, vectors)
    assert recall(bare, vectors, queries) >= 0.999
    assert (bare.check(), bare.info().search) == ([], "exact")
    bare.close()
    assert not list((tmp_path / "bare").glob("snapshot-*"))
