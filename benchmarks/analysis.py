"""Clusters beside scikit-learn, and duplicates beside sentence-transformers. Run store.py first.

The peers get vectors in memory. semsearch's times include reading them from the index.
"""

import csv
import os
import subprocess
import tempfile
import time

import numpy as np
from common import SEMSEARCH, WORK, data, seconds, sentences
from results import ratio, report
from sentence_transformers.util import paraphrase_mining_embeddings
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score
from store import QUERIES
from torch import from_numpy

from semsearch import Document, Encoder, Index

THRESHOLD = 0.9
MINED = 100_000


def timed(work):
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def filled(folder, texts, vectors):
    index = Index.open(folder, create=True)
    index.add((Document(text, str(row)) for row, text in enumerate(texts)), vectors)
    return index


def labels_of(clusters):
    labels = {int(id): cluster.number for cluster in clusters for id in cluster.ids}
    return np.array([labels[row] for row in range(len(labels))])


def inertia(vectors, labels):
    return len(vectors) - sum(
        np.square(vectors[labels == n].sum(axis=0)).sum() / (labels == n).sum() for n in set(labels)
    )


def banking77():
    with data("banking77/test.csv").open(encoding="utf-8") as file:
        texts, intents = zip(*list(csv.reader(file))[1:], strict=True)
    vectors = Encoder.load().encode(texts)
    with tempfile.TemporaryDirectory() as folder, filled(folder, texts, vectors) as index:
        ours = [labels_of(index.cluster(77, seed=seed)) for seed in range(5)]
    theirs = [KMeans(77, random_state=seed).fit_predict(vectors) for seed in range(5)]
    means = (np.mean([normalized_mutual_info_score(intents, labels) for labels in runs]) for runs in (theirs, ours))
    return ["banking77, k = 77: NMI, mean of 5 seeds", *map("{:.4f}".format, means)]


def many_clusters(vectors):
    with Index.open(WORK / "store-semsearch") as index:
        clusters, ours = timed(lambda: index.cluster(100))
    labels, theirs = timed(lambda: KMeans(100, random_state=0).fit_predict(vectors))
    times = ratio("Clustering, against scikit-learn", theirs / ours)
    return (
        [f"{len(vectors):,} texts, k = 100", f"{theirs:.1f} s", f"{ours:.1f} s ({times})"],
        [
            "Their inertia; lower is tighter",
            *(f"{inertia(vectors, own):,.0f}" for own in (labels, labels_of(clusters))),
        ],
    )


def duplicates(vectors):
    with tempfile.TemporaryDirectory() as folder, filled(folder, sentences()[: len(vectors)], vectors) as index:
        found, ours = timed(lambda: {pair[:2] for pair in index.duplicate_pairs(THRESHOLD)})
        grouping = seconds(index.duplicates, THRESHOLD)
    true = {
        (str(start + row), str(start + column))
        for start in range(0, len(vectors), 1000)
        for row, column in np.argwhere(vectors[start : start + 1000] @ vectors[start:].T >= THRESHOLD).tolist()
        if row < column
    }
    mined, theirs = timed(lambda: paraphrase_mining_embeddings(from_numpy(vectors)))
    times = ratio("Near-duplicates, against paraphrase mining", theirs / ours)
    shares = [len(true & pairs) / len(true) for pairs in ({(str(i), str(j)) for _, i, j in mined}, found)]
    return (
        [f"Pairs among {len(vectors):,} texts", f"{theirs:.1f} s", f"{ours:.1f} s ({times})"],
        [f"Share of brute force's {len(true):,} pairs", *map("{:.4f}".format, shares)],
        ["Groups among them", "", f"{grouping:.1f} s"],
    )


def all_duplicates():
    command = [SEMSEARCH, "duplicates", "--index", WORK / "store-semsearch", "--format", "jsonl"]
    (_, status, usage), spent = timed(lambda: os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0))
    assert status == 0
    return ["`semsearch duplicates` on all texts", "", f"{spent:.0f} s, {usage.ru_maxrss * 1024 / 1e6:,.0f} MB"]


if __name__ == "__main__":
    whole = all_duplicates()  # first, since a child's peak memory starts at its parent's
    stored = np.load(WORK / "vectors.npy")[:-QUERIES]
    report(
        "analysis", ["", "Peer", "semsearch"], banking77(), *many_clusters(stored), *duplicates(stored[:MINED]), whole
    )
