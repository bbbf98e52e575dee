import sqlite3
from contextlib import closing

import pytest
from support import CORPUS, E5, MINILM, MULTILINGUAL, CountingEncoder, vectors_for

from semsearch import Document, Encoder, Index, SemsearchError
from semsearch.store.local.sqlite.codec import pack

SENTENCES = CORPUS.read_text().splitlines()


@pytest.fixture
def e5(monkeypatch):
    monkeypatch.setattr("semsearch.store.local.staging.BATCH_DOCUMENTS", 5)
    return CountingEncoder(Encoder.load(E5))


def test_it_equals_a_fresh_index_and_keeps_everything_else(index, e5, tmp_path):
    documents = [Document("A long story about rivers. " * 150, "long", {"year": 2020})]
    index.sync(CORPUS)
    index.add(documents)
    before = list(index.export())
    index.reindex(e5)
    with Index.open(tmp_path / "fresh", create=True, model=E5) as fresh:
        fresh.sync(CORPUS)
        fresh.add(documents)
        assert index.search("rivers", k=25) == fresh.search("rivers", k=25)
    assert list(index.export()) == before
    assert (index.info().model.name, index.info().sources, index.check()) == (E5, 1, [])
    assert index.sync(CORPUS).encoded == 0


def test_it_resumes_and_the_old_model_answers_meanwhile(index, e5):
    index.add(SENTENCES)
    before = index.search("pasta")

    def interrupt(progress):
        if progress.texts > 12:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        index.reindex(e5, progress=interrupt)
    assert (index.search("pasta"), index.info().model.name) == (before, MINILM)
    e5.passages.clear()
    index.reindex(e5)
    assert e5.passages == SENTENCES[10:]


def test_it_catches_up_with_another_writer(index, e5, tmp_path):
    index.add(Document(text, str(row)) for row, text in enumerate(SENTENCES))
    with Index.open(tmp_path / "index") as other:

        def write(progress):
            if progress.texts > 7 and "1" in other:
                other.delete(["1", "8", "20"])
                other.add([Document("Glaciers carve valleys.", "0"), Document("Bees make honey.", "new")])

        index.reindex(e5, progress=write)
        assert [other.search(query)[0].id for query in ("glaciers", "honey")] == ["0", "new"]
        assert (len(other.search("all", k=99)), other.check()) == (len(SENTENCES) - 2, [])


def test_a_model_that_cannot_be_loaded_changes_nothing(index):
    index.add(SENTENCES)
    with pytest.raises(SemsearchError):
        index.reindex("./missing")
    assert "spaghetti" in index.search("pasta")[0].text


def test_text_that_the_old_model_could_not_read_gets_its_vector(index):
    index.add([*SENTENCES, Document("今晚想吃饺子", "stray")])
    index.reindex(MULTILINGUAL)
    assert index.search("I want dumplings tonight")[0].id == "stray"


def test_the_same_model_encodes_again_and_keeps_ready_vectors(index, counting, tmp_path):
    index.add(SENTENCES)
    index.add([Document("", "photo"), Document("A caption.", "drawing")], vectors_for([1, 2], 384))
    before = [hit.id for hit in index.search("pasta", mode="dense")]
    with closing(sqlite3.connect(tmp_path / "index" / "index.sqlite")) as connection, connection:
        connection.execute("UPDATE passages SET vector = ? WHERE digest IS NOT NULL", pack(vectors_for([3], 384)))
    assert index.reindex(counting).encoded == len(SENTENCES)
    assert [hit.id for hit in index.search("pasta", mode="dense")] == before
    assert [hits[0].id for hits in index.search_many(vectors_for([1, 2], 384))] == ["photo", "drawing"]
    assert index.check() == []


def test_ready_vectors_with_no_text_are_never_destroyed(index, e5):
    index.add(SENTENCES)

    def add_photo(progress=None):
        index.add([Document(" ", "photo")], vectors_for([1], 384))

    for progress in (add_photo, None):  # by another writer on the way, and then from the start
        e5.passages.clear()
        with pytest.raises(SemsearchError, match=r'ready vector of "photo".*export'):
            index.reindex(e5, progress=progress)
    assert (e5.passages, index.search(vectors_for([1], 384)[0])[0].id) == ([], "photo")


def test_a_new_limit_on_tokens_takes_effect_at_the_end_and_starts_afresh(index, e5):
    index.add([Document("A long story about rivers. " * 30, "long"), *SENTENCES])

    def interrupt(progress):
        if progress.texts > 7:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        index.reindex(e5, passage_tokens=300, progress=interrupt)
    assert index.info().passage_tokens == 512
    index.reindex(e5, passage_tokens=64)
    assert (index.info().passage_tokens, index.info().passages > len(SENTENCES) + 2) == (64, True)
