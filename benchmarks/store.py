"""Build, search, disk and memory, beside LanceDB and Chroma, on the real vectors of the sentences."""

import json
import shutil
import sys
from itertools import product
from statistics import median

import numpy as np
from common import MODEL, PEER_PYTHON, WORK, Worker, folder_megabytes, sentences
from results import ratio, report

QUERIES = 1000
TURN = 50  # queries that a rival answers before the next one's turn
CHROMA_FILTERED = 10  # it takes too long for more
FILTERED_QUERIES = 200
LANCE_PROBES, LANCE_REFINES = (16, 24, 32, 48, 64, 96, 128), (2, 3, 5, 10)
ALLOWANCE = 0.001  # by which LanceDB's recall may fall short of ours
PEERS = {"Semsearch": sys.executable, "Lance": PEER_PYTHON, "Chroma": PEER_PYTHON}


def prepare():
    """Write the rows, and return the held-out queries and each case's filters and true neighbours."""
    texts = sentences()
    if not (WORK / "vectors.npy").exists():
        from semsearch import Encoder

        np.save(WORK / "vectors.npy", Encoder.load(MODEL, precision="auto").encode(texts))
    vectors = np.load(WORK / "vectors.npy")
    stored, queries = vectors[:-QUERIES], vectors[-QUERIES:]
    generator = np.random.default_rng(0)
    topic_centres = stored[generator.choice(len(stored), 20, replace=False)]
    fields = {"rank": generator.integers(1000, size=len(stored)), "topic": (stored @ topic_centres.T).argmax(axis=1)}
    np.save(WORK / "stored.npy", stored)
    (WORK / "rows.json").write_text(json.dumps([texts[:-QUERIES], *(values.tolist() for values in fields.values())]))

    # Every query has a filter of its own, so no rival is served from a cache of the last one.
    cases = {"No filter": [None] * QUERIES}
    for name, width in (("0.1%", 1), ("1%", 10), ("50%", 500)):
        lows = generator.integers(1001 - width, size=QUERIES).tolist()
        cases[f"Filter keeps {name}"] = [("rank", low, low + width) for low in lows]
    farthest = (queries @ topic_centres.T).argmin(axis=1).tolist()
    cases["Filter keeps the farthest topic"] = [("topic", topic, topic + 1) for topic in farthest]
    truth = {name: [] for name in cases}
    for start in range(0, QUERIES, TURN):
        for row, scores in enumerate(queries[start : start + TURN] @ stored.T, start):
            for name, filters in cases.items():
                field, low, high = filters[row] or ("rank", 0, 1000)
                ids = np.flatnonzero((fields[field] >= low) & (fields[field] < high))
                kept = scores[ids]
                # Texts that differ only in letter case have one vector, so ties with the tenth all count.
                truth[name].append(set(ids[kept >= np.partition(kept, -10)[-10] - 1e-6].tolist()))
    return queries.tolist(), cases, truth


def recall(found, truth):
    return sum(len(true.intersection(ids)) for ids, true in zip(found, truth, strict=False)) / (10 * len(found))


def tune(lance, queries, filters, truth, target):
    """LanceDB's quickest setting that reaches the target on these very queries, or else its most thorough."""
    reached, probes = {}, list(LANCE_PROBES)
    for refine in LANCE_REFINES:  # a larger factor is worth trying only with fewer probes
        while probes:
            times, found = lance.run(queries, filters, (probes[-1], refine))
            if recall(found, truth) < target:
                break
            reached[probes.pop(), refine] = median(times)
    return min(reached, key=reached.get, default=(LANCE_PROBES[-1], LANCE_REFINES[-1]))


def compare(case, rivals, queries, filters, truth):
    count = FILTERED_QUERIES if filters[0] else QUERIES
    queries, filters = queries[:count], filters[:count]
    ours = recall(rivals["Semsearch"].run(queries, filters, None)[1], truth)
    effort = tune(rivals["Lance"], queries, filters, truth, ours - ALLOWANCE)
    times, found = ({name: [] for name in rivals} for _ in range(2))
    for start, (name, rival) in product(range(0, count, TURN), rivals.items()):
        is_slow = name == "Chroma" and filters[0]
        rows = slice(start, min(start + TURN, CHROMA_FILTERED if is_slow else QUERIES))
        spent, ids = rival.run(queries[rows], filters[rows], effort)
        times[name] += spent
        found[name] += ids
    cells = {name: f"{1000 * median(times[name]):.2f} ms at {recall(found[name], truth):.4f}" for name in rivals}
    cells["Lance"] += f" ({effort[0]} probes, refine {effort[1]})"
    times_better = ratio(
        f"Search: {case.lower()}, against LanceDB", median(times["Lance"]) / median(times["Semsearch"])
    )
    return [case, times_better, *cells.values()], effort


def compare_hybrid(ours, lance, queries, effort):
    lance.index_words()
    texts, times = sentences()[-QUERIES:], ([], [])
    for start, (rival, own) in product(range(0, FILTERED_QUERIES, TURN), zip((ours, lance), times, strict=True)):
        own += rival.hybrid(texts[start : start + TURN], queries[start : start + TURN], effort)
    label = "Hybrid search, given the query's vector"
    times_better = ratio("Hybrid search, against LanceDB", median(times[1]) / median(times[0]))
    return [label, times_better, *(f"{1000 * median(own):.1f} ms" for own in times), ""]


def cost(label, values, unit):
    return [label, ratio(f"{label}, against LanceDB", values[1] / values[0]), *(f"{v:,.1f} {unit}" for v in values)]


def main():
    queries, cases, truth = prepare()
    folders = {name: WORK / f"store-{name.lower()}" for name in PEERS}
    builds, rivals = [], {}
    for name, folder in folders.items():
        shutil.rmtree(folder, ignore_errors=True)
        builder = Worker(name, python=PEERS[name])
        builds.append(builder.build(folder, WORK))
        builder.stop()
        rivals[name] = Worker(name, python=PEERS[name])
        rivals[name].open(folder)
    results = {case: compare(case, rivals, queries, filters, truth[case]) for case, filters in cases.items()}
    report(
        "store",
        ["p50 at recall@10", "Against LanceDB", "semsearch", "LanceDB", "Chroma"],
        *(cells for cells, _ in results.values()),
        cost("Building the index", builds, "s"),
        cost("Disk", [folder_megabytes(folder) for folder in folders.values()], "MB"),
        cost("Peak memory in searching", [rival.megabytes() for rival in rivals.values()], "MB"),
        compare_hybrid(rivals["Semsearch"], rivals["Lance"], queries, results["No filter"][1]),
    )
    for rival in rivals.values():
        rival.stop()


if __name__ == "__main__":
    main()
