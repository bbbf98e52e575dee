import pytest
from support import CORPUS, E5, MINILM, MULTILINGUAL, CountingEncoder

from semsearch import Document, Encoder, Index, SemsearchError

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
        fresh.add([*SENTENCES, *documents])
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
