"""How near the int8 encoder comes to this CPU's peak, and where the rest of its time goes."""

import json
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from common import MODEL, abstracts, seconds, stsb_sentences
from results import report

from semsearch import Encoder
from semsearch._utils.threads import core_count, in_parallel
from semsearch.encoding.backends.onnx import sessions
from semsearch.encoding.backends.onnx.batches import batches
from semsearch.encoding.backends.onnx.graph import Graph

WIDTH, LAYERS = 384, 6
OPERATIONS_PER_TOKEN = 2 * 12 * WIDTH**2 * LAYERS  # in the products with weights
GROUPS = {
    "MatMulIntegerToFloat": "products with weights",
    "Attention": "attention",
    "Gelu": "GELU",
    "LayerNormalization": "layer norms",
}
REST = "rounding to int8, and sums"


def peak_test(folder):
    """One large int8 product with nothing around it, on every core: a function that gives operations a second."""
    size, rows, file = 1536, 1536, folder / "peak.onnx"
    with file.with_suffix(".bin").open("wb") as weights:
        graph = Graph(weights)
        left, right = np.ones((rows, size), np.uint8), np.ones((size, size), np.int8)
        graph.save(file, [graph("Cast", graph("Shape", graph("MatMulInteger", left, right)), to=1)])
    own, ids = [sessions.open_session(file, threads=1) for _ in range(core_count())], np.zeros((1, 1), np.int64)

    def run(session):
        for _ in range(30):
            session.run(None, {"ids": ids})

    return lambda: 30 * len(own) * 2 * rows * size**2 / seconds(in_parallel, run, own)


def shares(encoder, texts, folder):
    options = sessions._options(1)
    options.enable_profiling, options.profile_file_prefix = True, str(folder / "profile")
    graph = encoder.backend.runtime(bulk=True)._verified_graph(reread=False).folder / "graph.onnx"
    session = sessions.onnxruntime.InferenceSession(graph, options)
    for _, ids in batches(encoder.backend.tokenizer.ids(texts, None)):
        session.run(None, {"ids": ids})
    times = Counter()
    for event in json.loads(Path(session.end_profiling()).read_text()):
        if event["cat"] == "Node":
            times[GROUPS.get(event["args"]["op_name"], REST)] += event["dur"]
    return [f"{times[name] / times.total():.0%}" for name in (*GROUPS.values(), REST)]


def column(encoder, texts, folder):
    encoder.encode(texts)
    peak, operations = peak_test(folder), encoder.count_tokens(texts) * OPERATIONS_PER_TOKEN
    turns = [(peak(), seconds(encoder.encode, texts), seconds(encoder.count_tokens, texts)) for _ in range(5)]
    most, spent, tokenizing = np.median(turns, axis=0)
    reached = f"{operations / spent / 1e9:,.0f} of {most / 1e9:,.0f} GOP/s: {operations / spent / most:.0%}"
    return [reached, f"{tokenizing / spent:.0%}", *shares(encoder, texts, folder)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        int8 = Encoder.load(MODEL, precision="int8")
        columns = [column(int8, texts, Path(scratch)) for texts in (stsb_sentences("test"), abstracts()[-128:])]
    labels = [
        "Of the int8 peak",
        "Tokenizing, of the whole time",
        *(f"Of the graph's time: {name}" for name in GROUPS.values()),
    ]
    report(
        "peak", ["", "Sentences", "Passages"], *zip([*labels, f"Of the graph's time: {REST}"], *columns, strict=True)
    )
