"""Passages whose vectors come later."""

import random
import time
from contextlib import closing

import numpy as np
import pytest
from support import start_python, vectors_for

from semsearch import Document, SemsearchError
from semsearch._utils.validation import checked_row
from semsearch.indexing.copy import copy
from semsearch.store.opening import open_store
from semsearch.store.protocol import Passages, WriteConflict
from semsearch.types import ModelInfo, Span

MODEL = ModelInfo("model", "fingerprint", 32)


@pytest.fixture
def store(tmp_path):
    with closing(open_store(tmp_path / "store", create=True)) as opened:
        yield opened


def put(store, texts, pending, metadata={}):  # noqa: B006
    """Store texts of digits, by id. Each digit is a passage, with the vector of that number."""
    rows = [checked_row(Document(text, id, metadata)) for id, text in texts.items()]
    spans = {row.id: [Span(n, n + 1) for n in range(len(row.text))] for row in rows}
    encoded = [int(digit) for text in texts.values() for digit in text if digit not in pending]
    store.put(rows, Passages(spans, vectors_for([0, *encoded])[1:], MODEL, set(pending)), ())


def fill(store, texts):
    return store.fill(MODEL, {text: vectors_for([int(text)])[0] for text in texts})


def test_a_text_fills_every_passage_that_has_it(store, tmp_path):
    put(store, {"a": "123", "b": "34"}, pending="234")
    assert (store.pending(9), store.pending(1), store.pending(9, ["b"])) == (["2", "3", "4"], ["2"], ["3", "4"])
    assert (list(store.known_vectors(["1", "2"], MODEL)), store.info().encoded) == (["1"], pytest.approx(0.2))
    with closing(open_store(tmp_path / "copy", create=True)) as target:
        for use in (lambda: list(store.vector_blocks(None, None)), lambda: copy(store, target, None)):
            with pytest.raises(SemsearchError, match="no vector yet"):
                use()
    with pytest.raises(WriteConflict):
        store.fill(ModelInfo("other", "other", 32), {"2": vectors_for([2])[0]})
    assert (fill(store, "3"), fill(store, "3"), fill(store, "124"), store.pending(9)) == (2, 0, 2, [])
    np.testing.assert_allclose(store.vectors_of("a"), vectors_for([1, 2, 3]), atol=1e-4)


def test_the_counts_hold_through_a_random_history(store):
    chance, texts = random.Random(0), {}
    for _ in range(60):
        id, digits = chance.choice("abcde"), "".join(chance.choices("0123456789", k=chance.randint(1, 4)))
        match chance.randrange(5):
            case 0 | 1:
                put(store, {id: digits}, chance.sample("0123456789", 6), {"path": id, "format": "text"})
                texts[id] = digits
            case 2:
                store.delete([id], None)
                texts.pop(id, None)
            case 3:
                store.update([id], None, {"format": None})
            case 4 if store.count():
                fill(store, digits)
        contents, entries = store.contents(), list(store.entries(None))
        assert contents.pending == sum(len(entry.spans) - len(entry.vectors) for entry in entries)
        assert contents.characters == contents.passages == sum(map(len, texts.values()))
        assert contents.files == sum("format" in entry.document.metadata for entry in entries)
    assert store.check() == []


def test_fills_survive_a_kill_beside_another_writer(store, tmp_path):
    script = """
        from semsearch.store.opening import open_store
        store = open_store(sys.argv[1], create=False)
        while True:
            for text in store.pending(1):
                store.fill(store.contents().model, {text: vectors_for([int(text)])[0]})
                print(text, flush=True)
    """
    put(store, {"first": "0123456789"}, pending="0123456789")
    with start_python(script, tmp_path / "store") as filler:
        acknowledged = filler.stdout.readline().strip()
        for number in range(10, 40):
            put(store, {str(number % 7): str(number)}, pending="0123456789")
            time.sleep(0.003)
        filler.kill()
    assert acknowledged in store.known_vectors([acknowledged], MODEL)
    assert store.check() == []
    fill(store, store.pending(99))
    for entry in store.entries(None):
        np.testing.assert_allclose(entry.vectors, vectors_for(map(int, entry.document.text)), atol=1e-4)
