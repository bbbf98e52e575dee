"""The torch runtime, on the CPU and on a GPU where there is one."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from support import CORPUS, MINILM

from semsearch import Encoder, SemsearchError
from semsearch._utils.vectors import normalize
from semsearch.encoding.backends import fidelity
from semsearch.encoding.backends import torch as torch_runtime
from semsearch.encoding.backends.protocol import RuntimeOptions
from semsearch.encoding.backends.torch import TorchRuntime
from semsearch.encoding.backends.transformer import TransformerBackend
from semsearch.encoding.model.config import load_config
from semsearch.encoding.model.tokenizer import Tokenizer

TEXTS = [*CORPUS.read_text().splitlines(), "", "A long one. " * 100]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def runtime(request, monkeypatch):
    monkeypatch.setattr(torch_runtime, "sample_texts", lambda held_out: [TEXTS[:4]])  # CPUs are slow in 16 bits
    monkeypatch.setattr(torch_runtime, "_CHUNK_CHARACTERS", 600)
    config = load_config(MINILM)
    return TorchRuntime(config, Tokenizer(config), request.param)


def cosines(runtime, encoder):
    vectors = np.zeros((len(TEXTS), 384), np.float32)
    runtime.run(TEXTS, None, vectors.__setitem__)
    return (vectors * encoder.encode(TEXTS)).sum(axis=1) / np.linalg.norm(vectors, axis=1)


def limit_memory(runtime, tokens, error):
    def check(module, arguments, inputs):
        if inputs["input_ids"].numel() > tokens:
            raise error

    runtime.network.register_forward_pre_hook(check, with_kwargs=True)


def test_padding_changes_no_vector(runtime, encoder):
    assert cosines(runtime, encoder).min() > 0.99999


@pytest.mark.parametrize("pooling", ["cls", "max", "mean_sqrt_len_tokens", "weightedmean", "lasttoken"])
def test_it_pools_as_the_graph_does(pooling):
    config = load_config(MINILM)
    config = replace(config, head=replace(config.head, pooling=(pooling,)))
    runtime = TorchRuntime(config, Tokenizer(config), "cpu")
    assert cosines(runtime, Encoder(TransformerBackend(config, RuntimeOptions()))).min() > 0.99999


def test_half_precision_is_taken_only_if_it_is_faithful(runtime, encoder, monkeypatch):
    half = runtime.in_half_precision()
    assert (half.network.dtype, runtime.network.dtype) == (torch.float16, torch.float32)
    assert cosines(half, encoder).min() > 0.999
    monkeypatch.setattr(fidelity, "MEAN_COSINE", 1.1)
    assert runtime.in_half_precision() is runtime


def test_a_text_that_overflows_half_precision_is_done_in_float32(runtime, encoder):
    half = runtime.in_half_precision()
    half.network.embeddings.word_embeddings.weight.data[runtime._tokenizer.ids(["spaghetti"], None)[0][1]] = torch.inf
    assert cosines(half, encoder).min() > 0.999


@pytest.mark.parametrize("error", [torch.OutOfMemoryError(), RuntimeError("MPS backend out of memory")])
def test_a_batch_that_runs_out_of_memory_is_halved(runtime, encoder, monkeypatch, error):
    monkeypatch.setattr(torch_runtime, "_CHUNK_CHARACTERS", 10_000)
    texts, vectors = TEXTS[:-1], np.zeros((len(TEXTS) - 1, 384), np.float32)
    limit_memory(runtime, 40, error)
    runtime.run(texts, None, vectors.__setitem__)
    np.testing.assert_allclose(normalize(vectors), encoder.encode(texts), atol=1e-4)
    with pytest.raises(SemsearchError, match="too little free memory"):
        cosines(runtime, encoder)


def test_another_failure_is_not_taken_for_a_lack_of_memory(runtime, encoder):
    limit_memory(runtime, 40, RuntimeError("shapes differ"))
    with pytest.raises(RuntimeError, match="shapes differ"):
        cosines(runtime, encoder)


@needs_gpu
def test_a_large_job_takes_the_gpu_in_half_precision(encoder):
    torch.cuda.reset_peak_memory_stats()
    similarities = (Encoder.load(precision="auto").encode(TEXTS, bulk=True) * encoder.encode(TEXTS)).sum(axis=1)
    assert torch.cuda.max_memory_allocated() > 0
    assert similarities.mean() > 0.998
