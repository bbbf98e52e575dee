"""Search on an index that is large enough for a snapshot, with default settings."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import add_numbered, assert_found, vectors_for

from semsearch import Document, Index, SemsearchError
from semsearch.store.local.sqlite.folder import locked

ROWS, TOPICS = 30_000, 40


@pytest.fixture(scope="module")
def points():
    """Rows and held-out queries, scattered widely around their topics."""
    generator = np.random.default_rng(0)
    topics = generator.integers(TOPICS, size=ROWS + 200)
    vectors = generator.normal(size=(TOPICS, 96))[topics] + 1.2 * generator.normal(size=(len(topics), 96))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors[:ROWS], topics[:ROWS], vectors[ROWS:]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, points):
    folder = tmp_path_factory.mktemp("large")
    documents = (Document(f"text {n}", str(n), {"number": n, "topic": topic}) for n, topic in enumerate(points[1]))
    with Index.open(folder, create=True) as index:
        index.add(documents, vectors=points[0])
    return folder


@pytest.fixture
def large(folder, tmp_path):
    with Index.open(shutil.copytree(folder, tmp_path / "large")) as index:
        assert index.info().search == "approximate"
        yield index


def recall(found, points, allowed):
    scores = np.where(allowed, points[2] @ points[0].T, -2)
    true = np.argsort(-scores)[:, :10]
    assert {len(hits) for hits in found} == {10}
    assert all(
        abs(hit.score - own[int(hit.id)]) < 1e-4 for hits, own in zip(found, scores, strict=True) for hit in hits
    )
    return np.mean([np.isin(own, [int(hit.id) for hit in hits]) for hits, own in zip(found, true, strict=True)])


@pytest.mark.parametrize("kept", [ROWS, ROWS // 2, ROWS // 10, 700, 30])
def test_recall_under_filters_of_any_width(large, points, kept):
    where = {"number": {"$lt": kept}} if kept < ROWS else None
    assert recall(large.search_many(points[2], k=10, where=where), points, np.arange(ROWS) < kept) >= 0.99


def test_recall_where_the_matching_rows_lie_far_from_the_query(large, points):
    found = large.search_many(points[2], k=10, where={"topic": {"$in": [0, 1, 2]}})
    assert recall(found, points, points[1] < 3) >= 0.99


def test_exact_search(large, points):
    assert recall(large.search_many(points[2], k=10, exact=True), points, True) >= 0.9995


def test_a_filter_that_matches_one_row(large, points):
    assert {hits[0].id for hits in large.search_many(points[2][:50], where={"number": 4321})} == {"4321"}


def test_deleting_a_row_disturbs_no_other(large, points):
    large.delete(["5"])
    hits = [own[0] for own in large.search_many(points[0][:300], k=1)]
    assert hits.pop(5).id != "5"
    assert [(hit.id, hit.text) for hit in hits] == [(str(n), f"text {n}") for n in range(300) if n != 5]


def test_k_hits_come_when_all_the_nearest_rows_are_deleted(large, points):
    query = points[2][0]
    order = np.argsort(-points[0] @ query)
    large.delete([str(row) for row in order[:900]])
    assert [int(hit.id) for hit in large.search(query, k=3)] == order[900:903].tolist()


def test_eight_threads_get_the_hits_that_one_does(large, points):
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(large.search, points[2])) == [large.search(query) for query in points[2]]


def test_searches_and_small_writes_do_not_wait_for_a_build(large, points, tmp_path):
    next((tmp_path / "large").glob("snapshot-*")).unlink()
    with locked(tmp_path / "large", "build"):
        large.add([Document("new", "new")], vectors=points[2][:1])
        assert [large.search(vector)[0].id for vector in (points[2][0], points[0][7])] == ["new", "7"]


def test_more_hits_than_a_statement_has_variables(bare):
    vectors = np.random.default_rng(0).normal(size=(40_000, 4))
    bare.add(map(str, range(40_000)), vectors=vectors)
    hits = bare.search(vectors[0], k=40_000)
    assert len({hit.id for hit in hits}) == 40_000
    assert (np.diff([hit.score for hit in hits]) <= 0).all()


def test_many_copies_of_one_vector(small_thresholds, bare):
    bare.add([f"copy {number}" for number in range(1200)], vectors=np.ones((1200, 32)))
    add_numbered(bare, range(5))
    assert [hit.score for hit in bare.search(np.ones(32), k=10)] == pytest.approx([1] * 10)
    assert_found(bare, range(5))


@pytest.mark.parametrize("bad", [[np.nan] * 32, [np.inf] * 32, [0] * 32, [1] * 31])
def test_a_bad_vector_is_named_and_its_batch_is_not_stored(bare, bad):
    add_numbered(bare, range(3))
    with pytest.raises(SemsearchError, match="row 1"):
        bare.add(["good", "bad"], vectors=[vectors_for([9])[0], bad])
    with pytest.raises(SemsearchError, match="row 0"):
        bare.search(bad)
    assert len(bare) == 3
    assert_found(bare, range(3))


def test_an_index_of_ready_vectors_refuses_text(bare):
    add_numbered(bare, range(3))
    for use in (bare.search, bare.add):
        with pytest.raises(SemsearchError, match="has no model"):
            use("some text")


@pytest.mark.parametrize("least", [0, 5000, 9990])
def test_a_page_of_matches_is_the_same_however_it_is_found(bare, least):
    bare.add((Document("text", str(row), {"row": row}) for row in range(10_000)), np.ones((10_000, 2)))
    bare.delete([str(least + 1)])
    page = bare.documents(where={"$not": {"row": {"$lt": least}}}, offset=2, limit=3)
    assert [int(document.id) for document in page] == [least + 3, least + 4, least + 5]
