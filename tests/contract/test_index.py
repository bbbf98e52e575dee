"""Adding and searching text through `Index`."""

import json
import logging
import shutil
import signal
import threading

import numpy as np
import pytest
from support import CORPUS, E5, MINILM, MULTILINGUAL, run_python

from semsearch import Document, Encoder, Index, SemsearchError
from semsearch.encoding.model.hub import locate

SENTENCES = CORPUS.read_text().splitlines()
FILLER = "The quarterly figures were discussed at length by the board. " * 120
CHINESE = ["今晚想吃饺子", "股票跌得很厉害"]


def test_scores_are_cosines_best_first(index, encoder):
    index.add(SENTENCES)
    cosines = encoder.encode(SENTENCES) @ encoder.encode("A man is eating pasta.")
    hits = index.search("A man is eating pasta.")
    assert [hit.text for hit in hits] == [SENTENCES[row] for row in np.argsort(-cosines)[:5]]
    assert [hit.score for hit in hits] == pytest.approx(sorted(cosines)[::-1][:5], abs=2e-5)
    assert index.search("A man is eating pasta.", min_score=hits[1].score) == hits[:2]


def test_more_hits_than_rows(index):
    assert index.search("anything", k=50) == []
    index.add(SENTENCES[:10])
    assert len(index.search("anything", k=50)) == 10


def test_search_many_and_search_like_agree_with_search(index):
    index.add(Document(text, str(row)) for row, text in enumerate(SENTENCES))
    together = index.search_many(SENTENCES, k=4)
    assert [[hit.id for hit in hits] for hits in together] == [[h.id for h in index.search(s, 4)] for s in SENTENCES]
    assert [hit.id for hit in index.search_like("3", k=3)] == [hit.id for hit in together[3][1:]]


def test_the_end_of_a_long_text_is_found_and_the_text_appears_once(index):
    long = Document(FILLER + "\n\n" + "Penguins huddle together to survive the Antarctic winter. " * 12, "long")
    index.add([long, Document(FILLER + "Or so they said.", "other"), *SENTENCES])
    hit = index.search("penguins in the cold")[0]
    assert (hit.id, hit.text) == ("long", long.text[hit.start : hit.end])
    assert "Penguins" in hit.text
    assert len({hit.id for hit in index.search("the board's quarterly figures", k=4)}) == 4
    assert index.get("long") == long


def test_the_end_of_a_long_query_counts(index):
    index.add(["Penguins survive the winter."])
    scores = [index.search(FILLER + end * 40)[0].score for end in ("Penguins huddle. ", "Cars rust. ")]
    assert scores[0] > scores[1] + 0.01


def test_add_updates_and_encodes_only_new_text(index, counting):
    index.add([Document("A cat sleeps.", "7", {"kind": "cat"})])
    assert index.add([Document("A dog barks.", "7", {"kind": "cat"})]).updated == 1
    assert index.add([Document("A dog barks.", "7", {"kind": "dog"})]).updated == 1
    assert index.add([Document("A dog barks.", "7", {"kind": "dog"})]).unchanged == 1
    assert index.add([Document("A dog barks.", "8")]).added == 1
    assert counting.passages == ["A cat sleeps.", "A dog barks."]
    [hit] = index.search("A cat sleeps.", where={"kind": "dog"})
    assert (hit.id, hit.text, hit.metadata) == ("7", "A dog barks.", {"kind": "dog"})


def test_a_repeated_text_is_stored_once(index):
    report = index.add(["Twice.", "Once.", "Twice."])
    assert (report.added, report.repeated, len(index)) == (2, 1, 2)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (Document("Another text.", "1"), 'the id "1" is given twice'),
        ("  ", "document 1: its text is empty"),
        (7, "a string or a Document"),
        (Document("Text.", 7), "an id must be a string"),
        (Document("Half \ud800 a pair"), "not valid Unicode"),
        (Document("Text.", metadata={"x": float("nan")}), "NaN"),
        (Document("Text.", metadata={"x": {1, 2}}), "not a JSON value"),
        (Document("Text.", metadata=json.loads('{"x":' * 40 + "1" + "}" * 40)), "nested more than 32"),
        ("x" * 16_000_001, "more than 16,000,000 characters"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_bad_document_is_named_and_nothing_of_its_batch_is_stored(index, bad, message):
    with pytest.raises(SemsearchError, match=message):
        index.add([Document("A text.", "1"), bad])
    assert len(index) == 0


@pytest.mark.parametrize(
    ("request_", "message"),
    [({"query": " "}, "empty"), ({"query": "a", "k": 0}, "k is 0"), ({"query": "a", "min_score": 2}, "from -1 to 1")],
)
def test_bad_requests(index, request_, message):
    with pytest.raises(SemsearchError, match=message):
        index.search(**request_)


def test_a_missing_index_is_not_created(place, tmp_path):
    with pytest.raises(SemsearchError, match="no index at"):
        Index.open(place("missing"))
    assert not any(tmp_path.iterdir())


def test_e5_gets_its_prefixes(place):
    with Index.open(place("index"), create=True, model=E5) as index:
        index.add(["Paris is in France."])
        score = index.search("Where is Paris?")[0].score
    query, passage = Encoder.load(E5).encode(["query: Where is Paris?", "passage: Paris is in France."])
    assert score == pytest.approx(query @ passage, abs=2e-5)


def test_another_model_of_the_same_dimension_is_refused(index, place):
    index.add(["A text."])
    with pytest.raises(SemsearchError, match="semsearch reindex"):
        Index.open(place("index"), model=E5)


def test_a_retrained_folder_is_refused(place, tmp_path):
    folder = shutil.copytree(locate(MINILM).folder, tmp_path / "model")
    with Index.open(place("index"), create=True, model=folder) as index:
        index.add(["A text."])
    with (folder / "model.safetensors").open("r+b") as weights:
        weights.seek(-4, 2)
        weights.write(bytes(4))
    with Index.open(place("index")) as index:
        for use in (index.search, index.add):
            with pytest.raises(SemsearchError, match=r"has changed.*semsearch reindex"):
                use("Another text.")


def test_text_that_the_model_cannot_read_is_refused(index):
    with pytest.raises(SemsearchError, match=MULTILINGUAL):
        index.add(CHINESE)
    index.add(SENTENCES)
    with pytest.raises(SemsearchError, match=MULTILINGUAL):
        index.search(CHINESE[0])


def test_a_stray_unreadable_row_is_reported_kept_and_matches_nothing(index):
    report = index.add([*SENTENCES, Document(CHINESE[0], "stray")])
    assert report.unreadable == ["stray"]
    assert "stray" not in [hit.id for hit in index.search("dinner", k=100)]
    assert index.get("stray").text == CHINESE[0]


def test_the_library_prints_nothing_and_leaves_handlers_alone(place, capfd):
    script = f"""
        import logging, signal
        with Index.open(sys.argv[1], create=True) as index:
            index.sync(CORPUS)
            index.search("pasta")
        assert (logging.root.handlers, logging.root.level) == ([], {logging.WARNING})
        assert signal.getsignal({int(signal.SIGTERM)}) == signal.SIG_DFL
    """
    assert run_python(script, place("index")) == ""
    assert capfd.readouterr().err == ""


def test_a_thread_may_write_after_the_main_thread_has_ended(place):
    script = """
        import threading
        def write():
            threading.main_thread().join()
            print(index.add(CORPUS.read_text().splitlines()).added)
        index = Index.open(sys.argv[1], create=True, model=MINILM)
        index.add("The first.")
        threading.Thread(target=write).start()
    """
    assert int(run_python(script, place("index"))) == len(SENTENCES)


def test_an_encoder_of_ones_own_is_called_in_ones_own_thread(index, counting):
    threads, encode = set(), counting.encode
    counting.encode = lambda texts, **options: threads.add(threading.current_thread()) or encode(texts, **options)
    index.add(SENTENCES)
    assert threads == {threading.current_thread()}
