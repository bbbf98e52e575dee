"""The table in docs/models.md: each model's quality by the cosine alone, its speed and its size.

Quality takes minutes and is kept in the work folder, so delete that file after a change to the encoder.
"""

import json

import numpy as np
from common import WORK, abstracts, data, seconds
from results import report

from semsearch import Encoder, evaluate_sts
from semsearch.encoding.model.files import weight_files
from semsearch.encoding.model.hub import locate
from semsearch.evaluation.metrics import measure
from semsearch.reading.qrels import read_beir
from semsearch.types import PASSAGE_TOKENS

MODELS = {
    "all-MiniLM-L6-v2": "English",
    "ibm-granite/granite-embedding-30m-english": "English",
    "ibm-granite/granite-embedding-small-english-r2": "English",
    "intfloat/e5-small-v2": "English",
    "paraphrase-multilingual-MiniLM-L12-v2": "About 50",
}
COLLECTIONS = {"Cranfield": "cranfield", "FAQ": "covid-faq", "XQuAD de": "xquad-de"}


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
    kept = WORK / f"quality-{model.rpartition('/')[2]}.json"
    if not kept.exists():
        [similarity] = evaluate_sts(data("stsb/sts-test.csv"), model, precision="auto")
        encoder = Encoder.load(model, precision="auto")
        scores = [similarity.cosine.spearman, *(ndcg(encoder, data(name)) for name in COLLECTIONS.values())]
        kept.write_text(json.dumps([f"{100 * score:.1f}" for score in scores]))
    return json.loads(kept.read_text())


def speed_and_size(model):
    encoder, texts = Encoder.load(model, precision="auto"), abstracts()[:64]
    passages, _ = passages_of(encoder, texts)
    turns = [seconds(encoder.encode, passages, role="passage", bulk=True) for _ in range(4)]
    megabytes = sum(file.stat().st_size for file in weight_files(locate(model).folder)) / 1e6
    return [f"{len(texts) / np.median(turns[1:]):.0f}", f"{megabytes:.0f}", encoder.model.dimension]


if __name__ == "__main__":
    rows = [[f"`{model}`", spoken, *quality(model), *speed_and_size(model)] for model, spoken in MODELS.items()]
    report("models", ["Model", "Languages", "STSb", *COLLECTIONS, "Abstracts/s", "MB", "Dimensions"], *rows)
