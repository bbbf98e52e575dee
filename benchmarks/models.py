"""The table in docs/models.md: each model's quality, speed and size. Name some models to run only those.

Quality is by the cosine alone, with every text encoded as a large job. `--quality` or `--speed` runs one part.
"""

import sys

import numpy as np
from common import abstracts, data, seconds

from semsearch import Encoder, evaluate_sts
from semsearch.encoding.model.files import weight_files
from semsearch.encoding.model.hub import locate
from semsearch.evaluation.metrics import measure
from semsearch.reading.qrels import read_beir
from semsearch.types import PASSAGE_TOKENS

MODELS = (
    "all-MiniLM-L6-v2",
    "ibm-granite/granite-embedding-30m-english",
    "paraphrase-multilingual-MiniLM-L12-v2",
    "ibm-granite/granite-embedding-small-english-r2",
    "intfloat/e5-small-v2",
)
COLLECTIONS = ("covid-faq", "xquad-en", "xquad-de", "cranfield")


def passages_of(encoder, texts):
    """Return the texts' passages, and the row of each text's first one."""
    spans = encoder.split(texts, PASSAGE_TOKENS)
    passages = [text[start:end] for text, group in zip(texts, spans, strict=True) for start, end, *_ in group]
    return passages, np.cumsum([0, *map(len, spans[:-1])])


def ndcg(encoder, folder):
    """Return the mean nDCG@10, where a document scores as its best passage."""
    corpus, qrels = read_beir(folder, "test")
    passages, firsts = passages_of(encoder, list(corpus.values()))
    queries = encoder.encode(qrels.queries.values(), role="query", bulk=True)
    scores = np.maximum.reduceat(queries @ encoder.encode(passages, role="passage", bulk=True).T, firsts, axis=1)
    rankings = np.array(list(corpus))[np.argsort(-scores, axis=1)[:, :10]].tolist()
    grades = [qrels.grades[query] for query in qrels.queries]
    return np.mean([measure(*query)["ndcg@10"] for query in zip(rankings, grades, strict=True)])


def quality(model):
    [similarity] = evaluate_sts(data("stsb/sts-test.csv"), model, precision="auto")
    yield "STSb", f"{100 * similarity.cosine.spearman:.1f}"
    encoder = Encoder.load(model, precision="auto")
    for name in COLLECTIONS:
        yield name, f"{100 * ndcg(encoder, data(name)):.1f}"


def speed(model):
    encoder, texts = Encoder.load(model, precision="auto"), abstracts()[:64]
    passages, _ = passages_of(encoder, texts)
    turns = [seconds(encoder.encode, passages, role="passage", bulk=True) for _ in range(4)]
    yield "abstracts/s", f"{len(texts) / np.median(turns[1:]):.0f}"
    yield "MB", f"{sum(file.stat().st_size for file in weight_files(locate(model).folder)) / 1e6:.0f}"
    yield "dimension", encoder.model.dimension
    yield "tokens", encoder.max_length


if __name__ == "__main__":
    parts = [part for part in (quality, speed) if f"--{part.__name__}" in sys.argv] or [quality, speed]
    for model in [argument for argument in sys.argv[1:] if not argument.startswith("--")] or MODELS:
        print(model, *(f"{name} {value}" for part in parts for name, value in part(model)), sep=" | ", flush=True)
