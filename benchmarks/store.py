"""Build, search, disk and memory, beside LanceDB and Chroma, on the real vectors of the sentences."""

import json
import shutil
import sys
from itertools import product
from statistics import median

import numpy as np
from common import MODEL, SEMSEARCH, WORK, Worker, folder_megabytes, print_table, process_seconds, sentences

QUERIES = 1000
TURN = 50  # queries that a rival answers before the next one's turn
CHROMA_FILTERED = 10  # it takes too long for more
FILTERED_QUERIES = 200
LANCE_PROBES, LANCE_REFINES = (16, 24, 32, 48, 64, 96, 128), (2, 3, 5, 10)
ALLOWANCE = 0.001  # by which LanceDB's recall may fall short of ours
PEERS = {"Semsearch": False, "Lance": True, "Chroma": True}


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


def compare(rivals, queries, filters, truth):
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
    return list(cells.values()), effort


def compare_hybrid(ours, lance, queries, effort):
    lance.index_words()
    texts, times = sentences()[-QUERIES:], ([], [])
    for start, (rival, own) in product(range(0, FILTERED_QUERIES, TURN), zip((ours, lance), times, strict=True)):
        own += rival.hybrid(texts[start : start + TURN], queries[start : start + TURN], effort)
    cells = (f"{1000 * median(own):.1f} ms, p99 {1000 * np.quantile(own[1:], 0.99):.1f} ms" for own in times)
    print_table(["", "Semsearch", "Lance"], ["Hybrid p50, encoding aside", *cells])


def start_up_cost(folder):
    small = WORK / "store-small"
    shutil.rmtree(small, ignore_errors=True)
    (WORK / "ten.txt").write_text("\n".join(sentences()[:10]))
    process_seconds(SEMSEARCH, "index", WORK / "ten.txt", "--index", small)
    query = SEMSEARCH, "query", "A man is eating pasta.", "--index"
    return median(process_seconds(*query, folder) - process_seconds(*query, small) for _ in range(11))


def main(names):
    queries, cases, truth = prepare()
    folders = {name: WORK / f"store-{name.lower()}" for name in names}
    builds, rivals = [], {}
    for name, folder in folders.items():
        shutil.rmtree(folder, ignore_errors=True)
        builder = Worker(name, peer=PEERS[name])
        builds.append(f"{builder.build(folder, WORK):.1f} s")
        builder.stop()
        rivals[name] = Worker(name, peer=PEERS[name])
        rivals[name].open(folder)
    results = {case: compare(rivals, queries, filters, truth[case]) for case, filters in cases.items()}
    print_table(
        ["p50 at recall@10", *names],
        *([case, *cells] for case, (cells, _) in results.items()),
        ["Build", *builds],
        ["Disk", *(f"{folder_megabytes(folder):.0f} MB" for folder in folders.values())],
        ["Peak memory, searching", *(f"{rival.megabytes():.0f} MB" for rival in rivals.values())],
    )
    compare_hybrid(rivals["Semsearch"], rivals["Lance"], queries, results["No filter"][1])
    for rival in rivals.values():
        rival.stop()
    print(f"`semsearch query` takes {start_up_cost(folders['Semsearch']):.3f} s longer than on ten rows.")


if __name__ == "__main__":
    main([name for name in PEERS if name != "Chroma" or "--without-chroma" not in sys.argv])
