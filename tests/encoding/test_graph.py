"""The graph of each family, as an encoder and as a reranker, against sentence-transformers on tiny seeded models."""

import json

import numpy as np
import pytest
import torch
from sentence_transformers import CrossEncoder, SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from support import MINILM, write_tiny_model
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification

from semsearch import Encoder, SemsearchError
from semsearch.encoding.reranker import Reranker

WORDS = "the committee met again on tuesday and agreed that nothing could be done about it".split()  # noqa: SIM905
# With [CLS] and [SEP], these lengths lie on each side of a window, of one block and of two, and past the limit.
TEXTS = [
    " ".join(np.random.default_rng(seed).choice(WORDS, count))
    for count in (0, 3, 7, 8, 20, 62, 63, 126, 127, 150, 300)
    for seed in (0, 1)
]
PAIRS = [("who met?", text) for text in TEXTS[2:]] + [(TEXTS[-1], TEXTS[-2]), ("", "[PAD] it")]
SMALL = {"intermediate_size": 64, "hidden_dim": 64}
MODERN = {"num_hidden_layers": 4, "local_attention": 16}
GLOBAL, LOCAL = "full_attention", "sliding_attention"
BIASES = dict.fromkeys(("attention_bias", "mlp_bias", "norm_bias", "classifier_bias"), True)


def write_model(folder, kind, auto_class, **settings):
    """Write a tiny model in which every weight is random, including the biases and norms that start at 0 and 1."""
    file = write_tiny_model(folder, kind) / "config.json"
    stated = {key: value for key, value in json.loads(file.read_text()).items() if key != "layer_types"}
    file.write_text(json.dumps(stated | SMALL | settings))
    model = auto_class.from_config(AutoConfig.from_pretrained(folder))
    for parameter in model.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    return str(folder)


def write_reranker(folder, kind, **settings):
    return write_model(folder, kind, AutoModelForSequenceClassification, **{"id2label": {0: "score"}} | settings)


def assert_reranks_as_the_reference(folder):
    expected = CrossEncoder(str(folder), device="cpu").predict(PAIRS, activation_fn=torch.nn.Identity(), batch_size=1)
    assert expected.std() > 0.01
    np.testing.assert_allclose(Reranker(folder).score(PAIRS), expected, atol=1e-4, rtol=0)


@pytest.fixture(autouse=True)
def _private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("SEMSEARCH_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.mark.parametrize(
    ("kind", "pooling", "settings"),
    [
        ("modernbert", "mean", MODERN),
        ("modernbert", "cls", MODERN),
        ("modernbert", "cls", MODERN | BIASES | {"layer_types": [LOCAL, GLOBAL, LOCAL, LOCAL]}),
        ("mpnet", "cls", {}),
    ],
)
def test_an_encoder_gives_the_reference_vectors(kind, pooling, settings, tmp_path):
    layers = [modules.Transformer(write_model(tmp_path, kind, AutoModel, **settings)), modules.Pooling(48, pooling)]
    reference = SentenceTransformer(modules=layers, device="cpu")
    reference.save(str(tmp_path / "saved"), create_model_card=False)
    vectors = Encoder.load(tmp_path / "saved").encode(TEXTS, normalize=False)
    np.testing.assert_allclose(vectors, reference.encode(TEXTS), atol=1e-4, rtol=0)


@pytest.mark.parametrize("kind", ["modernbert", "mpnet"])
def test_positions_reach_a_query_that_may_be_longer_than_a_passage(kind, tmp_path):
    transformer = modules.Transformer(write_model(tmp_path, kind, AutoModel), query_length=100, document_length=20)
    reference = SentenceTransformer(modules=[transformer, modules.Pooling(48)], device="cpu")
    reference.save(str(tmp_path / "saved"), create_model_card=False)
    vectors = Encoder.load(tmp_path / "saved").encode(TEXTS, role="query", normalize=False)
    np.testing.assert_allclose(vectors, reference.encode_query(TEXTS), atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("bert", {}),
        ("roberta", {}),
        ("xlm-roberta", {}),
        ("distilbert", {}),
        ("electra", {"embedding_size": 48}),
        ("modernbert", MODERN | {"num_hidden_layers": 3}),
        ("modernbert", MODERN | BIASES | {"classifier_pooling": "mean", "classifier_activation": "silu"}),
    ],
)
def test_a_reranker_gives_the_reference_logits(kind, settings, tmp_path):
    assert_reranks_as_the_reference(write_reranker(tmp_path, kind, **settings))


@pytest.mark.parametrize(
    "change", [{"model_input_names": ["input_ids", "attention_mask"]}, {"tokenizer_class": "PreTrainedTokenizerFast"}]
)
def test_a_saved_reranker_whose_tokenizer_passes_no_token_types(change, tmp_path):
    CrossEncoder(write_reranker(tmp_path / "plain", "bert"), device="cpu").save(str(tmp_path), create_model_card=False)
    file = tmp_path / "tokenizer_config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    assert_reranks_as_the_reference(tmp_path)


@pytest.mark.parametrize(
    ("kind", "settings", "reason"),
    [
        ("bert", {"id2label": dict(enumerate("abc"))}, "gives 3 scores"),
        ("albert", {}, "lacks its architecture, albert"),
        ("electra", {"embedding_size": 16}, "lacks its variant of electra"),
    ],
)
def test_another_classifier_is_refused_by_name(kind, settings, reason, tmp_path):
    with pytest.raises(SemsearchError, match=f'{tmp_path.name}" cannot rerank.*{reason}'):
        Reranker(write_reranker(tmp_path, kind, **settings))


def test_an_encoder_is_refused_as_a_reranker():
    with pytest.raises(SemsearchError, match=MINILM):
        Reranker(MINILM)
