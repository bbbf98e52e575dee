"""A real ModernBERT encoder on the CPU graph."""

import sys

import numpy as np
import pytest
from sentence_transformers import SentenceTransformer
from support import CORPUS, run_python

from semsearch import Encoder

MODEL = "ibm-granite/granite-embedding-small-english-r2"
SENTENCES = CORPUS.read_text().splitlines()
TEXTS = [*SENTENCES, "", "今天天气很好 🍝 [PAD]", " ".join(SENTENCES[:12]), " ".join(SENTENCES * 2)]


@pytest.fixture(scope="module")
def exact():
    return Encoder.load(MODEL).encode(TEXTS)


def test_float32_gives_the_reference_vectors_within_and_past_the_window(exact):
    reference = SentenceTransformer(MODEL, device="cpu", model_kwargs={"dtype": "float32"})
    np.testing.assert_allclose(exact, reference.encode(TEXTS, batch_size=1, normalize_embeddings=True), atol=1e-4)


def test_bulk_work_is_faithful_and_does_not_depend_on_the_batch(exact):
    encoder = Encoder.load(MODEL, precision="int8")
    vectors = encoder.encode(TEXTS)
    cosines = (vectors * exact).sum(axis=1)
    assert 0.998 <= cosines.mean() < 0.99999
    assert cosines.min() >= 0.98
    np.testing.assert_allclose(vectors, [encoder.encode(text) for text in TEXTS], atol=1e-6, rtol=0)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_long_text_takes_little_memory_and_no_torch(exact):
    script = """
        from semsearch import Encoder
        Encoder.load(sys.argv[1], device="cpu").encode("word " * 4000)
        assert "torch" not in sys.modules
        print(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
    """
    assert int(run_python(script, MODEL)) < 700_000  # in kB; one layer's matrix of scores would take 768,000
