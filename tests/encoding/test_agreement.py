"""float32 vectors against those of sentence-transformers."""

import numpy as np
import pytest
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from support import E5, MINILM, MULTILINGUAL, NLI_BERT, write_tiny_model

from semsearch import Encoder

GRANITE = "ibm-granite/granite-embedding-30m-english"

TEXTS = [
    "",
    "   ",
    "A man is eating pasta.",
    "  Leading and trailing space,\tand a line\nbreak.  ",
    "Ça coûte 5 € — naïve İstanbul ß",
    "🍝 is better than 🍕 👩‍👩‍👧",
    "今天天气很好，我们去公园散步。",
    "Special tokens as text: [SEP] [PAD] <pad> </s>",
    "The committee met again on Tuesday and agreed on nothing. " * 70,
]


def assert_agrees(model, reference=None):
    reference = reference or SentenceTransformer(str(model), device="cpu", model_kwargs={"dtype": "float32"})
    ours = Encoder.load(model)
    assert ours.max_length == reference.max_seq_length
    expected = reference.encode(TEXTS, batch_size=1, normalize_embeddings=True)
    np.testing.assert_allclose(ours.encode(TEXTS), expected, atol=1e-4, rtol=0)
    return ours, reference


@pytest.mark.parametrize("model", [MINILM, NLI_BERT, "all-mpnet-base-v2", MULTILINGUAL, E5, GRANITE])
def test_hub_models(model):
    assert_agrees(model)


@pytest.mark.parametrize("kind", ["bert", "distilbert", "roberta", "xlm-roberta", "mpnet", "albert", "electra"])
def test_a_plain_encoder_of_any_architecture_gets_mean_pooling(kind, tmp_path):
    assert_agrees(write_tiny_model(tmp_path, kind))


@pytest.mark.parametrize("pooling", ["cls", "max", "mean_sqrt_len_tokens", "weightedmean", "lasttoken"])
def test_pooling_and_dense_layers_in_a_newly_saved_folder(pooling, tmp_path):
    torch.manual_seed(0)
    layers = [modules.Transformer(MINILM, max_seq_length=64), modules.Pooling(384, pooling), modules.Dense(384, 20)]
    SentenceTransformer(modules=layers, device="cpu").save(str(tmp_path), create_model_card=False)
    ours, reference = assert_agrees(tmp_path)
    np.testing.assert_allclose(ours.encode(TEXTS, normalize=False), reference.encode(TEXTS), atol=1e-4)


@pytest.mark.parametrize("include_prompt", [True, False])
def test_prompts(include_prompt, tmp_path):
    layers = [modules.Transformer(MINILM), modules.Pooling(384, include_prompt=include_prompt), modules.Normalize()]
    reference = SentenceTransformer(modules=layers, prompts={"query": "Find: ", "document": "Text: "}, device="cpu")
    reference.save(str(tmp_path), create_model_card=False)
    ours = Encoder.load(tmp_path)
    np.testing.assert_allclose(ours.encode(TEXTS, role="query"), reference.encode_query(TEXTS), atol=1e-4)
    np.testing.assert_allclose(ours.encode(TEXTS, role="passage"), reference.encode_document(TEXTS), atol=1e-4)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda(encoder):
    np.testing.assert_allclose(Encoder.load(device="cuda").encode(TEXTS), encoder.encode(TEXTS), atol=1e-4)
