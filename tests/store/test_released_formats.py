"""What a release stored must open whole, and answer as it did then."""

import json
import shutil

import pytest
from support import E5, MINILM, ROOT, CountingEncoder, assert_found, milvus_lite, vectors_for

from semsearch import Encoder, Index

FIXTURES = ROOT / "tests" / "fixtures"


def unpack(name, tmp_path):
    shutil.unpack_archive(FIXTURES / f"{name}.zip", tmp_path / name)
    return tmp_path / name


def assert_as_released(index, name):
    released = json.loads((FIXTURES / f"{name}.json").read_text(encoding="utf-8"))
    documents = [{"id": found.id, "text": found.text, "metadata": found.metadata} for found in index.documents()]
    assert documents == released["documents"]
    assert (index.info().passages, index.info().model.name) == (released["passages"], MINILM)
    assert sorted(index.sources("/srv")) == released["sources"]
    for query, expected in released["hits"].items():
        hits = index.search(query, 3, mode="dense")
        assert [
            [hit.id, pytest.approx(hit.score, abs=1e-4), hit.start, hit.end, hit.heading] for hit in hits
        ] == expected
    assert [hits[0].id for hits in index.search_many(vectors_for([1, 2], 384))] == ["ready", "ready-blank"]
    for where, ids in [
        ({"year": {"$gte": 2023}}, ["t8", "t9"]),
        ({"opened": {"$lte": "2024-03-02"}, "urgent": True}, ["t0"]),
        ({"tags": "cat", "author.name": "Le Guin"}, ["7"]),
    ]:
        assert [found.id for found in index.documents(where=where)] == ids
    assert index.check() == []


def test_a_folder_of_format_1(tmp_path, small_thresholds):
    with Index.open(unpack("folder-1", tmp_path)) as index:
        assert_as_released(index, "folder-1")
        assert index.info().search == "approximate"
        assert [index.search(words, mode="keyword")[0].id for words in ("vouchers", "饺子")] == [
            "t4",
            "/srv/project/docs/dinner.md",
        ]


def test_an_unfinished_reindex_of_format_1_carries_on(tmp_path, small_thresholds):
    e5 = CountingEncoder(Encoder.load(E5))
    with Index.open(unpack("folder-1", tmp_path)) as index:
        index.delete(["ready", "ready-blank"])
        texts = [found.text for found in index.documents()]
        index.reindex(e5)
        assert not set(texts[:10]) & set(e5.passages)
        assert texts[10] in e5.passages
        assert (index.search("a cheetah")[0].id, index.check()) == ("7", [])


def test_ready_vectors_of_format_1(tmp_path, small_thresholds):
    with Index.open(unpack("folder-1-vectors", tmp_path)) as index:
        assert_found(index, range(60))
        assert (index.info().model, index.info().search, index.check()) == (None, "approximate", [])


def test_a_milvus_collection_of_format_1(tmp_path):
    with milvus_lite(unpack("milvus-1", tmp_path)) as (_, server), Index.open(f"{server}/released") as index:
        assert_as_released(index, "milvus-1")
