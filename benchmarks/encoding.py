"""Encoding and start-up, beside sentence-transformers with its defaults. Rivals take turns, round by round."""

import os
import tempfile
from statistics import median

from common import HERE, MODEL, PEER_PYTHON, SEMSEARCH, Worker, abstracts, process_seconds, sentences
from results import ratio, report

ROUNDS = 3
CANDIDATES = 20
QUERY = "A man is eating pasta."


def compared(label, turns):
    theirs, ours = (1000 * median(own) for own in zip(*turns, strict=True))
    times = ratio(f"{label}, against sentence-transformers", median(a / b for a, b in turns))
    return [label, f"{theirs:,.1f} ms", f"{ours:,.1f} ms ({times})", ""]


def in_one_process():
    rivals = [Worker("SentenceTransformers", python=PEER_PYTHON), Worker("Float32"), Worker("AsIndexed")]
    short, long = sentences()[-20_000:], abstracts()[-1000:]
    for rival in rivals:
        rival.bulk(short[-200:])
        rival.singly(short[-20:])
    rows = []
    for name, texts, size in (("Sentences/s", short, 2000), ("Passages/s", long, 64)):
        times = [[rival.bulk(texts[turn * size :][:size]) for rival in rivals] for turn in range(ROUNDS)]
        rates = [size / median(own) for own in zip(*times, strict=True)]
        labels = (f"{name[:-2]} {how}, against sentence-transformers" for how in ("in float32", "as indexed"))
        ratios = [ratio(label, median(turn[0] / turn[n] for turn in times)) for n, label in enumerate(labels, 1)]
        rows.append([name, f"{rates[0]:,.0f}", *map("{:,.0f} ({})".format, rates[1:], ratios, strict=True)])
    turns = [[median(rival.singly(short[turn * 60 :][:60])) for rival in rivals[:2]] for turn in range(ROUNDS)]
    for rival in rivals:
        rival.stop()
    return [*rows, compared("One query", turns)]


def reranking():
    rivals = [Worker("CrossEncoder", python=PEER_PYTHON), Worker("Reranker")]
    pairs = [(QUERY, text) for text in abstracts()[: CANDIDATES * (ROUNDS + 1)]]
    turns = [[rival.bulk(pairs[start:][:CANDIDATES]) for rival in rivals] for start in range(0, len(pairs), CANDIDATES)]
    for rival in rivals:
        rival.stop()
    return compared(f"Reranking {CANDIDATES} abstracts", turns[1:])


def as_processes():
    os.environ["HF_HUB_OFFLINE"] = "1"  # spares the peer its requests to the hub
    script = f"from sentence_transformers import SentenceTransformer as S; S({MODEL!r}).encode({QUERY!r})"
    with tempfile.TemporaryDirectory() as folder:
        process_seconds(SEMSEARCH, "index", HERE.parent / "examples/corpus.txt", "--index", folder)
        commands = [PEER_PYTHON, "-c", script], [SEMSEARCH, "query", QUERY, "--index", folder]
        return compared("A query as a whole process", [[process_seconds(*c) for c in commands] for _ in range(ROUNDS)])


if __name__ == "__main__":
    head = ["", "sentence-transformers", "float32", "As `index` encodes"]
    report("encoding", head, *in_one_process(), reranking(), as_processes())
