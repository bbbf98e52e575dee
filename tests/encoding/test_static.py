"""Static models in both layouts, with random tables over a real vocabulary."""

import json

import model2vec
import numpy as np
import pytest
from safetensors.numpy import save_file
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from support import CORPUS, MINILM, run_python
from tokenizers import Tokenizer

from semsearch import Encoder, Index
from semsearch.encoding.model.hub import locate
from semsearch.errors import ModelError

TEXTS = [
    *CORPUS.read_text().splitlines()[:3],
    "",
    "Ça coûte 5 € — naïve “quotes”",
    "🍝 is better than 🍕",
    "今天天气很好",
    "Written out: [UNK] [SEP]",
    f"A very long word: {'a' * 120}",
    "The committee met again on Tuesday and agreed on nothing. " * 70 + "Walrus.",
]
TOKENS = 30522
TABLE = np.random.default_rng(0).normal(size=(TOKENS, 32)).astype(np.float32)


@pytest.fixture
def tokenizer():
    tokenizer = Tokenizer.from_file(str(locate(MINILM).folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def write_model2vec(folder, tokenizer, tensors=None, **config):
    save_file(tensors or {"embeddings": TABLE}, folder / "model.safetensors")
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "config.json").write_text(json.dumps(config))
    return folder


@pytest.mark.parametrize(
    "tensors",
    [
        {"embeddings": TABLE},
        {"embeddings": TABLE.astype(np.float16)},
        {"embeddings": (TABLE * 20).astype(np.int8)},
        {"embeddings": TABLE[:99], "mapping": np.arange(TOKENS, dtype=np.int32) % 99, "weights": TABLE[:, 0].copy()},
    ],
)
def test_model2vecs_layout_gives_model2vecs_vectors(tmp_path, tokenizer, tensors):
    write_model2vec(tmp_path, tokenizer, tensors, normalize=len(tensors) > 1)
    expected = model2vec.StaticModel.from_pretrained(tmp_path).encode(TEXTS)
    tolerance = 1e-3 if expected.dtype == np.float16 else 1e-5  # model2vec rounds its result to the table's type
    np.testing.assert_allclose(Encoder.load(tmp_path).encode(TEXTS, normalize=False), expected, atol=tolerance)


@pytest.mark.parametrize(("limit", "normalizes", "truncate_dim"), [(None, False, None), (8, True, 12)])
def test_sentence_transformers_layout_gives_its_vectors(tmp_path, tokenizer, limit, normalizes, truncate_dim):
    if limit:
        tokenizer.enable_truncation(limit)
    layers = [modules.StaticEmbedding(tokenizer, TABLE), *[modules.Normalize()] * normalizes]
    theirs = SentenceTransformer(modules=layers, prompts={"query": "Find: "}, truncate_dim=truncate_dim, device="cpu")
    theirs.save(str(tmp_path), create_model_card=False)
    ours = Encoder.load(tmp_path)
    np.testing.assert_allclose(ours.encode(TEXTS, normalize=False), theirs.encode(TEXTS), atol=1e-5)
    expected = theirs.encode_query(TEXTS, normalize_embeddings=True)
    np.testing.assert_allclose(ours.encode(TEXTS, role="query"), expected, atol=1e-5)


def test_an_index_finds_the_end_of_any_text_and_notices_a_new_table(tmp_path, tokenizer):
    (tmp_path / "model").mkdir()
    folder = write_model2vec(tmp_path / "model", tokenizer, model_type="model2vec")
    spaced = "telecommunications".ljust(40) * 100 + "zebra " * 150
    with Index.open(tmp_path / "index", create=True, model=folder) as index:
        index.add([*TEXTS[:3], "🍝", spaced])
        assert index.search("zebra", mode="dense")[0].score > 0.5
    write_model2vec(folder, tokenizer, {"embeddings": -TABLE})
    with Index.open(tmp_path / "index") as index, pytest.raises(ModelError, match="has changed"):
        index.search("zebra")


@pytest.mark.parametrize("tensors", [{"other": TABLE}, {"embeddings": TABLE[:10]}, {"embeddings": TABLE[0]}])
def test_a_wrong_table_is_a_clear_error(tmp_path, tokenizer, tensors):
    with pytest.raises(ModelError, match="again"):
        Encoder.load(write_model2vec(tmp_path, tokenizer, tensors)).encode("zebra")


def test_it_needs_no_graph_and_survives_a_fork(tmp_path, tokenizer):
    script = """
        import multiprocessing
        from semsearch import Encoder
        encoder = Encoder.load(sys.argv[1])
        def count(copies):
            return len(encoder.encode(["Some text."] * copies))
        count(5000)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.map(count, [5000]), {"torch", "onnxruntime"} & set(sys.modules))
    """
    assert run_python(script, write_model2vec(tmp_path, tokenizer)) == "[5000] set()\n"
