"""Ready vectors, sizes past a server's limits, other handles, and copies."""

import json
import random
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest
from support import CORPUS, E5, add_numbered, assert_found, serving, vectors_for, write_lines

from semsearch import Document, Index, SemsearchError
from semsearch.indexing.items import BatchSize


def test_another_handle_sees_each_acknowledged_write(bare, place):
    with Index.open(place("bare")) as other:
        assert (len(other), other.get("1"), other.delete(["1"]), list(other.documents())) == (0, None, 0, [])
        add_numbered(bare, range(10))
        assert_found(other, range(10))
        assert (bare.delete(["1", "1", "absent"]), bare.delete(["2", "7"], where={"number": {"$gt": 5}})) == (1, 1)
        assert sorted(int(hit.id) for hit in other.search(vectors_for([1])[0], k=50)) == [0, 2, 3, 4, 5, 6, 8, 9]
        assert [document.id for document in other.documents(offset=1, limit=2)] == ["2", "3"]


def test_more_rows_and_hits_than_one_request_holds(bare):
    count = 17_000
    vectors = np.random.default_rng(0).normal(size=(count, 8))
    bare.add((Document("text", str(row), {"rare": row == 4321}) for row in range(count)), vectors)
    assert len({hit.id for hit in bare.search(vectors[0], k=count + 1)}) == len(bare) == count
    assert [hit.id for hit in bare.search(-vectors[4321], where={"rare": True})] == ["4321"]


def test_a_document_larger_than_a_row_is_kept_whole(bare):
    document = Document('🍝"\\\0' * 60_000, "é" * 4096, {"note": "ü" * 100_000})
    bare.add([document], vectors_for([0]))
    assert (bare.get(document.id), bare.search(vectors_for([0])[0])[0].text) == (document, document.text)
    bare.add([Document("Short.", document.id)], vectors_for([1]))
    assert (bare.info().passages, bare.check(), bare.get(document.id).text) == (1, [], "Short.")


def test_a_vector_of_another_size_is_refused(bare):
    add_numbered(bare, [0])
    with pytest.raises(SemsearchError, match="16 dimensions"):
        bare.add(["text"], vectors_for([0], 16))
    with pytest.raises(SemsearchError, match="16 dimensions"):
        bare.search(vectors_for([0], 16)[0])


def test_a_random_history_of_long_documents_equals_a_dictionary(index, encoder):
    sentences, chooser, expected = CORPUS.read_text().splitlines(), random.Random(0), {}
    texts = [" ".join([sentence] * repeats) for sentence, repeats in zip(sentences, [1, 30, 60, 1], strict=False)]
    for _ in range(25):
        id, text, group = chooser.choice("abcd"), chooser.choice(texts), chooser.randrange(3)
        if chooser.random() < 0.7:
            expected[id] = Document(text, id, {"group": group})
            index.add(expected[id])
        else:
            assert index.delete([id]) == (expected.pop(id, None) is not None)
        spans = {id: encoder.split([document.text])[0] for id, document in expected.items()}
        matching = [id for id, document in expected.items() if document.metadata["group"] != group]
        hits = index.search("pasta", k=99, passages=True, where={"group": {"$ne": group}})
        assert sorted((hit.id, hit.start) for hit in hits) == sorted(
            (id, span.start) for id in matching for span in spans[id]
        )
        assert {document.id: document for document in index.documents()} == expected
        assert index.info().passages == sum(map(len, spans.values()))


def test_threads_share_a_handle(bare):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda first: add_numbered(bare, range(first, first + 10)), range(0, 80, 10)))
        list(pool.map(lambda first: assert_found(bare, range(first, first + 10)), range(0, 80, 10)))


def test_a_copy_there_and_back_keeps_everything_and_encodes_nothing(cli, place, tmp_path, monkeypatch):
    lines = CORPUS.read_text().splitlines()
    file, notes = write_lines(tmp_path / "a.txt", lines), write_lines(tmp_path / "b.md", ["# Rivers", *lines * 4])
    with Index.open("indexes/first", create=True) as first:
        first.sync([file, notes])
        first.add([lines[0], Document("今晚想吃饺子", "stray"), Document("", "empty", {"tags": [1, "x"]}), "Plain."])
        first.add([Document(lines[1], "ready")], vectors_for([0], 384))
        exported, hits, info = (
            list(map(json.loads, first.export())),
            first.search("pasta", 99, mode="dense"),
            first.info(),
        )
    exported[-1]["vector"] = pytest.approx(exported[-1]["vector"], abs=1e-6)
    with monkeypatch.context() as patch:
        patch.delattr("semsearch.encoding.encoder.Encoder.load")
        for source, target in (("first", place("between")), ("first", place("between")), (place("between"), "last")):
            cli("copy", source, target)
    for location in (place("between"), "indexes/last"):
        with Index.open(location) as copy:
            found, own = copy.search("pasta", 99, mode="dense"), copy.info()
            assert (list(map(json.loads, copy.export())), copy.check()) == (exported, [])
            assert [(hit.id, hit.text, hit.heading) for hit in found] == [(h.id, h.text, h.heading) for h in hits]
            assert [hit.score for hit in found] == pytest.approx([hit.score for hit in hits], abs=1e-4)
            assert (own.model, own.passages, own.sources, own.fields) == (info.model, info.passages, 2, info.fields)
    with Index.open("indexes/last") as copy:
        report = copy.sync(write_lines(file, lines[1:2]))
        assert (report.removed, report.encoded) == (len(lines) - 2, 0)
        copy.add([Document(lines[1], "again")])
        assert copy.search_like("again", k=1)[0].id != "ready"  # a user's vector is never taken for the model's


def test_a_copy_overwrites_nothing(index, place, tmp_path):
    index.add([Document("Theirs.", "1")])
    for model, message in ((None, 'a document "1"'), (E5, "another model")):
        with Index.open(tmp_path / str(bool(model)), create=True, model=model) as source:
            source.add([Document("Ours.", "1")])
            with pytest.raises(SemsearchError, match=message):
                source.copy_to(place("index"))
    assert index.get("1").text == "Theirs."


def test_the_commands_and_the_server(cli, place):
    at = "--index", place("index")
    cli("index", CORPUS, *at)
    [hit] = json.loads(cli("query", "A man is eating pasta.", "-k", 1, "--format", "json", *at).stdout)
    assert sum(cluster["size"] for cluster in json.loads(cli("cluster", "--format", "json", *at).stdout)) == 24
    with serving(place("index"), "--writable") as address:
        assert httpx.get(f"{address}/search", params={"q": "pasta"}).json()["hits"][0]["id"] == hit["id"]
        httpx.delete(f"{address}/documents/{hit['id']}").raise_for_status()
    cli("get", hit["id"], *at, code=1)
    assert json.loads(cli("info", "--format", "json", *at).stdout)["documents"] == 23


def test_no_batch_is_stored_after_one_that_fails(bare, monkeypatch):
    monkeypatch.setattr("semsearch.indexing.pipeline.ADD_BATCH", BatchSize(2, 10_000))
    documents = [Document(text, id) for text, id in zip("abcdefgh", "12314567", strict=True)]
    with pytest.raises(SemsearchError, match='the id "1" is given twice'):
        bare.add(documents, vectors_for(range(8)))
    assert [document.text for document in bare.documents()] == ["a", "b"]
