"""Encoding on a CUDA GPU, beside sentence-transformers on the same one. `make bench` leaves it out."""

import tempfile
from functools import partial
from pathlib import Path
from statistics import median
from sys import executable

import torch
from common import MODEL, abstracts, process_seconds, seconds, sentences
from results import report
from sentence_transformers import SentenceTransformer

from semsearch import Encoder

ROUNDS = 3
PEER_BATCHES = (32, 128, 512, 2048)


def rates(texts):
    """Return the cells of one row: the peer by default and at its best, then semsearch in float32 and in 16 bits."""
    by_default = SentenceTransformer(MODEL, device="cuda").encode
    in_half = SentenceTransformer(MODEL, device="cuda").half().encode
    in_half(texts[:2000])
    batch = min(PEER_BATCHES, key=lambda size: seconds(in_half, texts, batch_size=size))
    ours = [Encoder.load(MODEL, precision=precision, device="cuda").encode for precision in ("float32", "auto")]
    exact, rounded = (encode(texts) for encode in ours)
    rivals = [by_default, partial(in_half, batch_size=batch), *ours]
    turns = [[seconds(encode, texts) for encode in rivals] for _ in range(ROUNDS)]
    default, best, float32, auto = (len(texts) / median(times) for times in zip(*turns, strict=True))
    cosines = (exact * rounded).sum(axis=1)
    return [
        f"{default:,.0f}",
        f"{best:,.0f} (batches of {batch})",
        f"{float32:,.0f} ({float32 / default:.2f}×)",
        f"{auto:,.0f} ({auto / best:.2f}×)",
        f"{cosines.mean():.6f} / {cosines.min():.6f}",
    ]


def index_seconds(texts, device):
    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder, "corpus.txt")
        corpus.write_text("\n".join(texts), encoding="utf-8")
        command = "-m", "semsearch", "index", corpus, "--index", Path(folder, "index"), "--device", device
        return process_seconds(executable, *command)


if __name__ == "__main__":
    short = sentences()[:100_000]
    head = [torch.cuda.get_device_name(), "Peer, by default", "Peer, in float16", "float32", "auto", "Cosine of auto"]
    report("gpu", head, ["Sentences/s", *rates(short[:50_000])], ["Passages/s", *rates(abstracts()[:2000])])
    index_seconds(short[:5000], "cpu")  # builds the graphs
    sizes = (5000, 30_000, 100_000)
    rows = [[device, *(f"{index_seconds(short[:size], device):.1f} s" for size in sizes)] for device in ("cpu", "cuda")]
    report("gpu-index", ["`index --device`", *(f"{size:,} sentences" for size in sizes)], *rows)
