import csv
import inspect
import json
import textwrap

import numpy as np
import pytest
from support import CORPUS

from semsearch import Encoder, SemsearchError
from semsearch.encoding.backends import fidelity
from semsearch.encoding.backends.onnx import calibration
from semsearch.encoding.backends.onnx.quantize import _round_weights

SENTENCES = CORPUS.read_text().splitlines()


@pytest.fixture(scope="module")
def int8():
    return Encoder.load(precision="int8")


def assert_faithful(int8, encoder, texts):
    cosines = (int8.encode(texts) * encoder.encode(texts)).sum(axis=1)
    assert 0.998 <= cosines.mean() < 0.99999
    assert cosines.min() >= 0.98


def test_faithful_on_code(int8, encoder):
    assert_faithful(int8, encoder, [piece for piece in inspect.getsource(textwrap).split("\n\n") if piece.strip()])


@pytest.mark.parametrize("language", ["en", "de"])
def test_faithful_on_sentences(int8, encoder, data, language):
    with (data / f"stsb-csv/stsb-{language}-test.csv").open(encoding="utf-8") as file:
        assert_faithful(int8, encoder, [row[0] for row in csv.reader(file)][::3])


def test_faithful_on_passages(int8, encoder, data):
    lines = (data / "scifact/corpus.jsonl").read_text().splitlines()[:40]
    assert_faithful(int8, encoder, [json.loads(line)["text"] for line in lines])


@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_a_vector_does_not_depend_on_its_batch(precision):
    encoder = Encoder.load(precision=precision)
    alone = np.array([encoder.encode(text) for text in SENTENCES])
    np.testing.assert_allclose(encoder.encode(SENTENCES * 5)[: len(alone)], alone, atol=1e-6, rtol=0)


def test_no_two_neighbouring_products_can_saturate_without_vnni():
    rounded, _ = _round_weights(np.random.default_rng(0).standard_t(2, size=(500, 384)))
    pairs = rounded.astype(int).reshape(500, -1, 2)
    assert 255 * pairs.clip(min=0).sum(axis=2).max() <= 32767
    assert 255 * pairs.clip(max=0).sum(axis=2).min() >= -32768


def test_auto_keeps_small_jobs_in_float32(encoder):
    np.testing.assert_array_equal(Encoder.load(precision="auto").encode(SENTENCES), encoder.encode(SENTENCES))


def test_a_failed_fidelity_check_falls_back_under_auto_and_is_refused_when_asked_for(encoder, tmp_path, monkeypatch):
    monkeypatch.setenv("SEMSEARCH_CACHE", str(tmp_path))
    monkeypatch.setattr(fidelity, "MEAN_COSINE", 1.0)
    monkeypatch.setattr(calibration, "_FLOAT_SHARES", (0, 0.5))
    vectors = Encoder.load(precision="auto").encode(SENTENCES, bulk=True)
    np.testing.assert_array_equal(vectors, encoder.encode(SENTENCES))
    with pytest.raises(SemsearchError, match="not faithful in int8"):
        Encoder.load(precision="int8").encode(SENTENCES)


def test_a_stricter_check_gets_a_safer_scheme(int8, encoder, tmp_path, monkeypatch):
    exact, approximate = encoder.encode(SENTENCES), int8.encode(SENTENCES)
    monkeypatch.setenv("SEMSEARCH_CACHE", str(tmp_path))
    monkeypatch.setattr(fidelity, "MEAN_COSINE", 0.9993)
    monkeypatch.setattr(calibration, "_FLOAT_SHARES", (0, 0.5))
    safer = Encoder.load(precision="int8").encode(SENTENCES)
    assert (safer * exact).sum() > (approximate * exact).sum()
