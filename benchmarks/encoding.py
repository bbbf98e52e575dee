"""Encoding and start-up, beside sentence-transformers with its defaults. Rivals take turns, round by round."""

import os
import tempfile
from statistics import median

from common import HERE, MODEL, PEER_PYTHON, SEMSEARCH, Worker, abstracts, print_table, process_seconds, sentences

ROUNDS = 5
CANDIDATES = 20
QUERY = "A man is eating pasta."


def in_one_process():
    rivals = [Worker("SentenceTransformers", peer=True), Worker("Float32", peer=False), Worker("AsIndexed", peer=False)]
    short, long = sentences()[-20_000:], abstracts()[-1000:]
    for rival in rivals:
        rival.bulk(short[-200:])
        rival.singly(short[-20:])
    rows = []
    for name, texts, size in (("Sentences/s", short, 2000), ("Passages/s", long, 64)):
        times = [[rival.bulk(texts[turn * size :][:size]) for rival in rivals] for turn in range(ROUNDS)]
        rates = [size / median(own) for own in zip(*times, strict=True)]
        ratios = [median(turn[0] / turn[rival] for turn in times) for rival in (1, 2)]
        rows.append([name, f"{rates[0]:.1f}", *map("{:.1f} ({:.2f}×)".format, rates[1:], ratios)])
    turns = [[median(rival.singly(short[turn * 60 :][:60])) for rival in rivals[:2]] for turn in range(ROUNDS)]
    theirs, ours = (1000 * median(own) for own in zip(*turns, strict=True))
    rows.append(["One query, ms", f"{theirs:.1f}", f"{ours:.1f} ({median(a / b for a, b in turns):.2f}×)", ""])
    print_table(["", "sentence-transformers", "float32", "As `index` encodes"], *rows)
    for rival in rivals:
        rival.stop()


def reranking():
    rivals = [Worker("CrossEncoder", peer=True), Worker("Reranker", peer=False)]
    pairs = [(QUERY, text) for text in abstracts()[: CANDIDATES * (ROUNDS + 1)]]
    turns = [[rival.bulk(pairs[start:][:CANDIDATES]) for rival in rivals] for start in range(0, len(pairs), CANDIDATES)]
    theirs, ours = (1000 * median(own) for own in zip(*turns[1:], strict=True))
    ratio = median(a / b for a, b in turns[1:])
    print_table(
        ["", "CrossEncoder", "`--rerank`"],
        [f"{CANDIDATES} abstracts, ms", f"{theirs:.0f}", f"{ours:.0f} ({ratio:.2f}×)"],
    )
    for rival in rivals:
        rival.stop()


def as_processes():
    os.environ["HF_HUB_OFFLINE"] = "1"  # spares the peer its requests to the hub
    script = f"from sentence_transformers import SentenceTransformer as S; S({MODEL!r}).encode({QUERY!r})"
    with tempfile.TemporaryDirectory() as folder:
        process_seconds(SEMSEARCH, "index", HERE.parent / "examples/corpus.txt", "--index", folder)
        commands = [PEER_PYTHON, "-c", script], [SEMSEARCH, "query", QUERY, "--index", folder], [SEMSEARCH, "--help"]
        turns = [[process_seconds(*command) for command in commands] for _ in range(ROUNDS)]
    theirs, ours, help_only = map(median, zip(*turns, strict=True))
    print_table(
        ["Whole process", "Seconds"],
        ["A sentence-transformers script that encodes one text", f"{theirs:.2f}"],
        ["`semsearch query`", f"{ours:.2f} ({theirs / ours:.1f}×)"],
        ["`semsearch --help`", f"{help_only:.3f}"],
    )


if __name__ == "__main__":
    in_one_process()
    reranking()
    as_processes()
