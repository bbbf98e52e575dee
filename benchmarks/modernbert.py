"""ModernBERT on the CPU graph, beside sentence-transformers in float32. Rivals take turns, round by round."""

import json
import subprocess
import sys
from functools import partial
from statistics import median

import numpy as np
from common import abstracts, peak_megabytes, seconds, sentences
from results import ratio, report

from semsearch import Encoder

MODEL = "ibm-granite/granite-embedding-small-english-r2"
ROUNDS = 3


def long_text(tokens):
    return " ".join(["word"] * (tokens - 2))


def speed():
    from sentence_transformers import SentenceTransformer

    # The checkpoint is in bfloat16, which sentence-transformers would otherwise keep.
    theirs = SentenceTransformer(MODEL, device="cpu", model_kwargs={"dtype": "float32"})
    ours = [
        Encoder.load(MODEL).encode,
        partial(Encoder.load(MODEL, precision="auto").encode, role="passage", bulk=True),
    ]
    # On so few passages, its default batch of 32 would be largely padding.
    for name, texts, size, batch in (("Sentences/s", sentences(), 640, 32), ("Passages/s", abstracts(), 32, 4)):
        rivals = [partial(theirs.encode, batch_size=batch, normalize_embeddings=True), *ours]
        reference, exact, int8 = (encode(texts[-size:]) for encode in rivals)  # this also warms each one up
        turns = [[seconds(encode, texts[turn * size :][:size]) for encode in rivals] for turn in range(ROUNDS)]
        rates = [size / median(times) for times in zip(*turns, strict=True)]
        speedups = [median(turn[0] / turn[n] for turn in turns) for n in (1, 2)]
        ratios = [
            ratio(f"ModernBERT on {name[:-2].lower()} in {how}, against sentence-transformers", speedup)
            for how, speedup in zip(("float32", "int8"), speedups, strict=True)
        ]
        cosines = (reference * int8).sum(axis=1)
        cells = [f"{rate:,.1f} ({times})" for rate, times in zip(rates[1:], ratios, strict=True)]
        fidelity = f"{np.abs(reference - exact).max():.0e}", f"{cosines.mean():.4f} / {cosines.min():.4f}"
        yield [name, f"{rates[0]:,.1f}", *cells, *fidelity]


def memory():
    for tokens in (10, 4000, 8000):
        yield json.loads(subprocess.check_output([sys.executable, __file__, str(tokens)]))


def encode_one(tokens):
    encoder = Encoder.load(MODEL)
    encoder.encode("warm-up")
    taken = seconds(encoder.encode, long_text(tokens))
    print(json.dumps([f"{encoder.count_tokens(long_text(tokens)):,}", f"{peak_megabytes():,.0f} MB", f"{taken:.2f}"]))


if __name__ == "__main__":
    if sys.argv[1:]:
        encode_one(int(sys.argv[1]))
    else:
        head = ["", "sentence-transformers", "float32", "int8", "Largest float32 error", "int8 cosine, mean / worst"]
        report("modernbert", head, *speed())
        report("modernbert-memory", ["Tokens in one text", "Peak memory, in float32", "Seconds"], *memory())
