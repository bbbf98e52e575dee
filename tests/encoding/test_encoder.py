"""`Encoder`'s public methods, and the choice of a model for an index."""

import doctest

import numpy as np
import pytest
from support import CORPUS, MULTILINGUAL

from semsearch import Encoder, SemsearchError
from semsearch.encoding import encoder as encoder_module
from semsearch.encoding.encoder import is_bulk
from semsearch.encoding.resolver import EncoderResolver
from semsearch.store.opening import open_store
from semsearch.types import DEFAULT_MODEL, Progress

SENTENCES = CORPUS.read_text().splitlines()
LONG = "The committee met again on Tuesday and agreed on nothing. " * 40


def test_the_examples_in_the_docstrings_run():
    result = doctest.testmod(encoder_module)
    assert result.attempted and not result.failed


def test_a_string_is_one_text(encoder):
    np.testing.assert_array_equal(encoder.encode_whole(LONG), encoder.encode_whole([LONG])[0])
    assert encoder.split(LONG) == encoder.split([LONG])[0]
    assert len(encoder.split(LONG)) == 2
    assert encoder.count_tokens("two words") == encoder.count_tokens(iter(["two words"])) == 4


def test_no_texts_give_no_vectors(encoder):
    assert encoder.encode([]).shape == encoder.encode_whole([]).shape == (0, 384)


@pytest.mark.parametrize("method", ["encode", "encode_whole", "split", "count_tokens"])
@pytest.mark.parametrize("texts", [None, b"bytes", [1], ["\ud800"]])
def test_what_is_not_text_is_refused(encoder, method, texts):
    with pytest.raises(SemsearchError, match=r"string|Unicode"):
        getattr(encoder, method)(texts)


def test_progress_counts_up_to_the_whole(encoder):
    steps = []
    encoder.encode(SENTENCES * 2, progress=steps.append)
    assert steps == sorted(steps)
    assert steps[-1] == Progress(2 * len(SENTENCES), 1)


def test_splitting_builds_no_graph(tmp_path, monkeypatch):
    monkeypatch.setenv("SEMSEARCH_CACHE", str(tmp_path))
    encoder = Encoder.load(precision="int8")
    assert encoder.split(LONG, max_tokens=32) and encoder.count_tokens(LONG)
    assert not list(tmp_path.rglob("*.onnx"))


@pytest.mark.parametrize(
    ("texts", "characters", "expected"), [(2000, 50, True), (150, 800, True), (1, 10**6, True), (48, 1000, False)]
)
def test_a_job_is_large_by_its_work(texts, characters, expected):
    assert is_bulk(texts, texts * characters) == expected


def test_a_new_index_takes_the_multilingual_model_for_other_languages(tmp_path):
    store, resolver = open_store(tmp_path, create=True), EncoderResolver("auto", "auto", None)
    assert resolver.choose_default("en") is None
    assert resolver.encoder(store.contents(), "passage").model.name == DEFAULT_MODEL
    assert MULTILINGUAL in resolver.choose_default("de")
    assert resolver.encoder(store.contents(), "passage").model.name.endswith(MULTILINGUAL)
    resolver.bind(store, DEFAULT_MODEL)
    assert resolver.choose_default("de") is None
    assert resolver.encoder(store.contents(), "passage").model.name == DEFAULT_MODEL
    store.close()
