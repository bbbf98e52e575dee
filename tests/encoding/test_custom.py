"""A user's function or object as an index's model."""

import zlib
from dataclasses import replace

import numpy as np
import pytest
from sentence_transformers import SentenceTransformer
from support import MINILM

from semsearch import Encoder, Index
from semsearch.errors import ModelError
from semsearch.types import ModelInfo, Span

TEXTS = ["red apples and green pears", "a fast blue car", "snow on the hills"]


def bag_of_words(texts, seed=0):
    vectors = np.zeros((len(texts), 64))
    for row, text in enumerate(texts):
        np.add.at(vectors[row], [zlib.crc32(word.encode(), seed) % 64 for word in text.split()], 1)
    return vectors


class Noisy:
    def encode(self, texts):
        vectors = bag_of_words(texts)
        return (vectors + np.random.default_rng(id(self)).normal(0, 1e-3, vectors.shape)).tolist()


class SelfDescribed:
    """An encoder with the three members that state all about it."""

    def __init__(self, model, width):
        self.model, self._width = model, width

    def split(self, texts):
        return [[Span(0, len(text))] for text in texts]

    def encode(self, texts, *, role, bulk, progress):
        progress(len(texts))
        return bag_of_words(texts)[:, : self._width] + 0.01


@pytest.fixture
def built(tmp_path):
    with Index.open(tmp_path, create=True, model=bag_of_words) as index:
        index.add(TEXTS)
    return tmp_path


def test_the_same_vectors_are_the_same_model_whatever_the_object(built):
    with Index.open(built, model=Noisy()) as index:
        index.add(["green tea"])
        assert index.search("blue car", mode="dense")[0].text == TEXTS[1]
        assert index.encoder().model == index.info().model


def test_other_vectors_are_another_model(built):
    def other(texts):
        return bag_of_words(texts, seed=1)[:, ::-1]

    with pytest.raises(ModelError, match=r"built with .custom:bag_of_words.*index\.reindex"):
        Index.open(built, model=other)
    with Index.open(built) as index:
        index.reindex(other)
        assert index.search("blue car", mode="dense")[0].text == TEXTS[1]


def test_without_its_encoder_an_index_says_what_it_needs(built):
    with Index.open(built) as index:
        assert len(index) == 3
        with pytest.raises(ModelError, match="model=encoder"):
            index.search("blue car")


def test_long_texts_are_cut_into_passages(built):
    with Index.open(built, model=bag_of_words) as index:
        index.add(["Nothing happens here. " * 200 + "\n\n" + "walrus " * 100])
        hit = index.search("walrus", mode="dense")[0]
    assert "walrus" in hit.text and len(hit.text) < 800


def test_an_encoder_that_knows_none_of_the_probe_words_is_accepted(tmp_path):
    for _ in range(2):
        with Index.open(
            tmp_path, create=True, model=lambda texts: [[t.count("zz"), t.count("qq")] for t in texts]
        ) as index:
            index.add(["zz", "qq"])
            assert index.search("qq", mode="dense")[0].text == "qq"


@pytest.mark.parametrize(
    "model",
    [
        42,
        Noisy,
        lambda texts: 1 / 0,
        lambda texts: None,
        lambda texts: np.ones(8),
        lambda texts: np.ones((1, 8)),
        lambda texts: np.ones((len(texts), 0)),
        lambda texts: np.ones((len(texts), 2, 8)),
        lambda texts: [[1.0] * len(text) for text in texts],
        lambda texts: [["a"]] * len(texts),
        lambda texts: np.full((len(texts), 8), np.nan),
    ],
)
def test_a_failing_encoder_leaves_no_index(tmp_path, model):
    with pytest.raises(ModelError):
        Index.open(tmp_path / "index", create=True, model=model)
    assert not (tmp_path / "index").exists()


def test_a_self_described_encoder_must_keep_to_the_dimension(tmp_path):
    model, steps = ModelInfo("mine", "1234", 64), []
    with Index.open(tmp_path, create=True, model=SelfDescribed(model, 64)) as index:
        index.add(TEXTS, progress=steps.append)
        assert index.search("blue car", mode="dense")[0].text == TEXTS[1]
        assert (index.info().model, steps[-1].texts) == (model, 3)
    with pytest.raises(ModelError, match="32 dimensions"):
        Index.open(tmp_path, model=SelfDescribed(replace(model, dimension=32), 32))
    with Index.open(tmp_path, model=SelfDescribed(model, 32)) as index:
        for call in (index.add, index.search):
            with pytest.raises(ModelError, match="rows of 64 numbers"):
                call("green tea")


def test_a_sentence_transformer_is_the_model_that_it_loaded(tmp_path, encoder):
    theirs = SentenceTransformer(MINILM, device="cpu")
    for name, first, second in [("ours first", MINILM, theirs), ("theirs first", theirs, MINILM)]:
        with Index.open(tmp_path / name, create=True, model=first) as index:
            index.add(TEXTS)
        with Index.open(tmp_path / name, model=second) as index:
            assert index.search("an automobile")[0].text == TEXTS[1]
    text = "The committee met again on Tuesday and agreed on nothing. " * 40
    assert Encoder.load(theirs).split(text) == encoder.split(text)
    theirs.prompts["query"] = "Find: "
    np.testing.assert_allclose(Encoder.load(theirs).encode("tea", role="query"), encoder.encode("Find: tea"), atol=1e-4)
