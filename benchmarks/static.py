"""A static model against model2vec, and `semsearch index` with one on all the sentences.

The model is a random table over MiniLM's vocabulary, which is right for timing alone.
"""

import json
import resource
import tempfile
from pathlib import Path

import numpy as np
from common import MODEL, SEMSEARCH, abstracts, folder_megabytes, process_seconds, seconds, sentences
from results import ratio, report
from safetensors.numpy import save_file
from tokenizers import Tokenizer

from semsearch import Encoder
from semsearch.encoding.model.hub import locate

DIMENSION = 256
ROUNDS = 5


def write_model(folder):
    tokenizer = Tokenizer.from_file(str(locate(MODEL).folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.save(str(folder / "tokenizer.json"))
    table = np.random.default_rng(0).standard_normal((tokenizer.get_vocab_size(), DIMENSION), np.float32)
    save_file({"embeddings": table}, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps({"model_type": "model2vec", "normalize": True}))


def compare_encoding(folder):
    from model2vec import StaticModel

    encoders = Encoder.load(folder).encode, StaticModel.from_pretrained(folder).encode
    every = sentences()
    for kind, texts in [("sentences", every[:100_000]), ("sentences", every[:1000]), ("abstracts", abstracts())]:
        np.testing.assert_allclose(*(encode(texts[:2000]) for encode in encoders), atol=1e-5)
        turns = [[seconds(encode, texts) for encode in encoders] for _ in range(ROUNDS)]
        ours, theirs = len(texts) / np.median(turns, axis=0)
        label = f"{len(texts):,} {kind}"
        times = ratio(f"A static model on {label}, against model2vec", ours / theirs)
        yield [label, f"{theirs:,.0f}/s", f"{ours:,.0f}/s ({times})"]


def time_indexing(folder):
    texts, corpus, index = sentences(), folder / "sentences.txt", folder / "index"
    corpus.write_text("\n".join(texts), encoding="utf-8")
    spent = process_seconds(SEMSEARCH, "index", corpus, "--model", folder, "--index", index)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6
    sizes = f"{peak:,.0f} MB of memory, {folder_megabytes(index):,.0f} MB on disk"
    return [f"`semsearch index`, {len(texts):,} sentences", "", f"{spent:.1f} s, {sizes}"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_model(Path(scratch))
        indexing = time_indexing(Path(scratch))  # first, since a child's peak memory starts at its parent's
        report("static", ["", "model2vec", "semsearch"], *compare_encoding(Path(scratch)), indexing)
