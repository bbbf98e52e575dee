"""ModernBERT on the CPU graph, beside sentence-transformers in float32. Rivals take turns, round by round."""

import subprocess
import sys
from functools import partial
from statistics import median

import numpy as np
from common import abstracts, peak_megabytes, seconds, sentences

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
    print("| | sentence-transformers | float32 | int8 | Largest float32 error | int8 cosine, mean / worst |")
    print("|---|---|---|---|---|---|")
    # On so few passages, its default batch of 32 would be largely padding.
    for name, texts, size, batch in (("Sentences/s", sentences(), 640, 32), ("Passages/s", abstracts(), 32, 4)):
        rivals = [partial(theirs.encode, batch_size=batch, normalize_embeddings=True), *ours]
        reference, exact, int8 = (encode(texts[-size:]) for encode in rivals)  # this also warms each one up
        turns = [[seconds(encode, texts[turn * size :][:size]) for encode in rivals] for turn in range(ROUNDS)]
        rates = [size / median(times) for times in zip(*turns, strict=True)]
        cells = [f"{rates[n]:,.1f} ({median(turn[0] / turn[n] for turn in turns):.1f}×)" for n in (1, 2)]
        cosines = (reference * int8).sum(axis=1)
        fidelity = f"{np.abs(reference - exact).max():.0e} | {cosines.mean():.4f} / {cosines.min():.4f}"
        print(f"| {name} | {rates[0]:,.1f} | {' | '.join(cells)} | {fidelity} |", flush=True)


def memory():
    print("\n| Tokens in one text | Peak memory of the process, float32 | Seconds |\n|---|---|---|", flush=True)
    for tokens in (10, 4000, 8000):
        subprocess.run([sys.executable, __file__, str(tokens)], check=True)


def encode_one(tokens):
    encoder = Encoder.load(MODEL)
    encoder.encode("warm-up")
    taken = seconds(encoder.encode, long_text(tokens))
    print(f"| {encoder.count_tokens([long_text(tokens)]):,} | {peak_megabytes():,.0f} MB | {taken:.2f} |")


if __name__ == "__main__":
    if sys.argv[1:]:
        encode_one(int(sys.argv[1]))
    else:
        speed()
        memory()
