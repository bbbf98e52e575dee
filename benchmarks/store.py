"""Build, search, disk and memory, beside zvec, LanceDB and bm25s, on the sentences and their real vectors.

With no arguments it runs every step. Each step keeps its work, so that one can be run again by itself:

    store.py prepare
    store.py build [semsearch | zvec | LanceDB]...
    store.py tune
    store.py search
"""

import json
import shutil
import sys
from functools import partial
from itertools import product
from statistics import median

import numpy as np
from common import MODEL, PEER_PYTHON, WORK, Worker, folder_megabytes, sentences
from results import ratio, report

QUERIES = 1000
FILTERED_QUERIES = 300
TURN = 100  # queries that a rival answers before the next one's turn
ALLOWANCE = 0.001  # by which a peer's recall may fall short of ours
STORES = {"semsearch": ("Semsearch", sys.executable), "zvec": ("Zvec", PEER_PYTHON), "LanceDB": ("Lance", PEER_PYTHON)}
# A peer's effort is how widely it searches, and how many times k hits it scores again.
WIDTHS = {"zvec": (32, 128, 256, 384, 512, 768, 1024, 1536, 2048), "LanceDB": (24, 32, 48, 64, 96, 128)}
REFINES = {"zvec": (2, 4), "LanceDB": (2, 3)}


def load(name):
    file = WORK / f"{name}.json"
    return json.loads(file.read_text()) if file.exists() else {}


def save(name, value):
    (WORK / f"{name}.json").write_text(json.dumps(value))


def folder(name):
    return WORK / f"store-{name.lower()}"


def start(name):
    return Worker(STORES[name][0], python=STORES[name][1])


def opened(name):
    worker = start(name)
    worker.open(folder(name))
    return worker


def prepare():
    """Write the rows, the held-out queries, and each case's filters and true neighbours."""
    texts = sentences()
    if not (WORK / "vectors.npy").exists():
        from semsearch import Encoder

        np.save(WORK / "vectors.npy", Encoder.load(MODEL, precision="auto").encode(texts))
    stored, queries = np.split(np.load(WORK / "vectors.npy"), [-QUERIES])
    generator = np.random.default_rng(0)
    topic_centres = stored[generator.choice(len(stored), 20, replace=False)]
    fields = {"rank": generator.integers(1000, size=len(stored)), "topic": (stored @ topic_centres.T).argmax(axis=1)}
    save("rows", [texts[:-QUERIES], *(values.tolist() for values in fields.values())])
    save("queries", {"texts": texts[-QUERIES:], "vectors": queries.tolist()})

    # Every query has a filter of its own, so no rival is served from a cache of the last one.
    filters = {"No filter": [None] * QUERIES}
    for name, width in (("0.1%", 1), ("1%", 10), ("50%", 500)):
        lows = generator.integers(1001 - width, size=FILTERED_QUERIES).tolist()
        filters[f"Filter keeps {name}"] = [("rank", low, low + width) for low in lows]
    farthest = (queries[:FILTERED_QUERIES] @ topic_centres.T).argmin(axis=1).tolist()
    filters["Filter keeps the farthest topic"] = [("topic", topic, topic + 1) for topic in farthest]
    cases = {name: {"filters": bounds, "truth": []} for name, bounds in filters.items()}
    for first in range(0, QUERIES, TURN):
        for (row, scores), case in product(enumerate(queries[first : first + TURN] @ stored.T, first), cases.values()):
            if row < len(case["filters"]):
                case["truth"].append(nearest(scores, fields, case["filters"][row]))
    save("cases", cases)


def nearest(scores, fields, bounds):
    """Return the ten best ids. Texts that differ only in letter case have one vector, so ties with the tenth count."""
    if bounds:
        field, low, high = bounds
        scores = np.where((fields[field] >= low) & (fields[field] < high), scores, -2)
    return np.flatnonzero(scores >= np.partition(scores, -10)[-10] - 1e-6).tolist()


def recall(hits, truth):
    return sum(len(set(true).intersection(ids)) for ids, true in zip(hits, truth, strict=True)) / (10 * len(hits))


def recall_of(rival, case, vectors, effort):
    """Return a rival's recall. Queries go in small batches, whose JSON would otherwise count as the rival's memory."""
    batches = (slice(first, first + TURN) for first in range(0, len(case["filters"]), TURN))
    hits = [ids for rows in batches for ids in rival.run(vectors[rows], case["filters"][rows], effort)[1]]
    return recall(hits, case["truth"])


def build(*names):
    """Build these stores, or all, and record the time and the disk that each takes."""
    for name in names or STORES:
        shutil.rmtree(folder(name), ignore_errors=True)
        builder = start(name)
        spent = builder.build(folder(name))
        builder.stop()
        save("builds", load("builds") | {name: {"seconds": spent, "megabytes": folder_megabytes(folder(name))}})
        print(name, load("builds")[name])
        if name == "LanceDB":  # hybrid search needs it, but it counts in neither figure
            lance = opened(name)
            lance.index_words()
            lance.stop()


def tune(*names):
    """Record each peer's recall at each effort, up to the first width at which it finds every neighbour."""
    vectors = load("queries")["vectors"]
    for name in names or WIDTHS:
        peer, curves = opened(name), {}
        for (label, case), refine in product(load("cases").items(), REFINES[name]):
            for width in WIDTHS[name]:
                curves.setdefault(label, []).append([width, refine, recall_of(peer, case, vectors, (width, refine))])
                if curves[label][-1][-1] == 1:
                    break
        peer.stop()
        save("recalls", load("recalls") | {name: curves})


def least_effort(curve, target):
    """Return the least effort that reaches the target on these very queries, or comes as near as the peer can."""
    target = min(target, max(reached for *_, reached in curve) - ALLOWANCE)
    return min((width, refine) for width, refine, reached in curve if reached >= target)


def in_turns(calls, count):
    """Have the rivals take turns at some rows of the queries, and return each one's median in milliseconds."""
    times = {name: [] for name in calls}
    for first, (name, call) in product(range(0, count, TURN), calls.items()):
        times[name] += call(slice(first, first + TURN))
    return {name: 1000 * median(spent) for name, spent in times.items()}


def compare_vectors(label, case, rivals, vectors):
    filters = case["filters"]
    recalls = {"semsearch": recall_of(rivals["semsearch"], case, vectors, None)}
    efforts = {"semsearch": None}
    for name, curves in load("recalls").items():
        efforts[name] = least_effort(curves[label], recalls["semsearch"] - ALLOWANCE)
        recalls[name] = recall_of(rivals[name], case, vectors, efforts[name])
    calls = {
        name: lambda rows, name=name: rivals[name].run(vectors[rows], filters[rows], efforts[name])[0]
        for name in rivals
    }
    times = in_turns(calls, len(filters))
    cells = [
        f"{times[name]:.2f} ms at {recalls[name]:.4f}" + "".join(f" {tuple(e)}" for e in [efforts[name]] if e)
        for name in rivals
    ]
    return [label, against_best(f"Search: {label.lower()}", times), *cells], efforts


def against_best(label, costs):
    peer = min(costs.keys() - {"semsearch"}, key=costs.get)
    return ratio(f"{label}, against {peer}", costs[peer] / costs["semsearch"])


def cost(label, costs, unit):
    return [label, against_best(label, costs), *(f"{costs[name]:,.1f} {unit}" for name in STORES)]


def compare_words(rivals, texts, vectors, effort):
    bm25s = Worker("Bm25s", python=PEER_PYTHON)
    ours, rows = rivals["semsearch"], []
    for label, peer, count, call in (
        ("Keyword search", {"bm25s": bm25s}, QUERIES, lambda rival, rows: rival.keywords(texts[rows])),
        (
            "Hybrid search",
            {"LanceDB": rivals["LanceDB"]},
            FILTERED_QUERIES,
            lambda rival, rows: rival.hybrid(texts[rows], vectors[rows], effort),
        ),
    ):
        calls = {name: partial(call, rival) for name, rival in ({"semsearch": ours} | peer).items()}
        times = in_turns(calls, count)
        [name] = peer
        rows.append(
            [label, against_best(label, times), f"{times['semsearch']:.2f} ms", f"{name}: {times[name]:.2f} ms"]
        )
    bm25s.stop()
    return rows


def search():
    """Time the searches, and write the tables."""
    queries, builds, rivals = load("queries"), load("builds"), {name: opened(name) for name in STORES}
    compared = {
        label: compare_vectors(label, case, rivals, queries["vectors"]) for label, case in load("cases").items()
    }
    report(
        "store",
        ["p50 at recall@10", "Against the best peer", *STORES],
        *(cells for cells, _ in compared.values()),
        cost("Building the index", {name: builds[name]["seconds"] for name in STORES}, "s"),
        cost("Disk", {name: builds[name]["megabytes"] for name in STORES}, "MB"),
        cost("Peak memory in searching", {name: rival.megabytes() for name, rival in rivals.items()}, "MB"),
    )
    words = compare_words(rivals, queries["texts"], queries["vectors"], compared["No filter"][1]["LanceDB"])
    report("words", ["p50", "Against the peer", "semsearch", "Peer"], *words)
    for rival in rivals.values():
        rival.stop()


STEPS = {"prepare": prepare, "build": build, "tune": tune, "search": search}

if __name__ == "__main__":
    for step in [sys.argv[1]] if sys.argv[1:] else STEPS:
        STEPS[step](*sys.argv[2:])
