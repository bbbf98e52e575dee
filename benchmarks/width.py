"""Every command, library call and HTTP route on 10, 5,000 and 50,000 sentences: time and peak memory."""

import csv
import json
import re
import shutil
import subprocess
import sys
import time
import urllib.request
from collections import defaultdict, deque
from pathlib import Path
from statistics import median

from common import SEMSEARCH, WORK, peak_megabytes, seconds, sentences
from results import report

QUERY = "A man is eating pasta."
MOST_PAIRS = 2500  # evaluating and training on more only repeats the encoder's rate
FOLDER = WORK / "width"
# A child's peak memory starts at its parent's, so a small process stands in between.
_LAUNCH = "import os, sys; _, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0); "
_LAUNCH += "print(usage.ru_maxrss, file=sys.stderr); sys.exit(status > 0)"


def cell(spent, megabytes):
    time_text = (
        f"{1000 * spent:.2g} ms" if spent < 0.01 else f"{1000 * spent:.0f} ms" if spent < 1 else f"{spent:.1f} s"
    )
    return f"{time_text}, {megabytes:,.0f} MB"


def run_command(*arguments):
    started = time.perf_counter()
    command = [sys.executable, "-S", "-c", _LAUNCH, SEMSEARCH, *map(str, arguments)]
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    done = subprocess.run(command, text=True, **streams)
    assert done.returncode == 0, done.stderr
    return time.perf_counter() - started, int(done.stderr.split()[-1]) * 1024 / 1e6


def measured(work, pid="self"):
    """A quick call is repeated, and its first run left out."""
    Path(f"/proc/{pid}/clear_refs").write_text("5")  # starts the peak afresh
    first = seconds(work)
    return cell(median(seconds(work) for _ in range(5)) if first < 1 else first, peak_megabytes(pid))


def write_table(file, rows):
    with file.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows(rows)
    return file


def commands(texts, index):
    table, copy, scratch = index.with_suffix(".csv"), FOLDER / "copy", FOLDER / "scratch"
    deferred, sheet = FOLDER / "deferred", FOLDER / "out.xlsx"
    for folder in (index, copy, scratch, deferred):
        shutil.rmtree(folder, ignore_errors=True)
    write_table(table, [("id", "text", "rank"), *((row, text, row % 1000) for row, text in enumerate(texts))])
    queries = write_table(FOLDER / "queries.csv", [("id", "text"), *enumerate(texts[:1000])])
    judgments = [("query-id", "corpus-id", "score"), *((row, row, 1) for row in range(len(texts[:1000])))]
    qrels = write_table(FOLDER / "qrels.csv", judgments)
    pairs = [(a, b, row % 5) for row, (a, b) in enumerate(zip(texts[::2], texts[1::2], strict=True))]
    scored = write_table(FOLDER / "pairs.csv", [("sentence1", "sentence2", "score"), *pairs[:MOST_PAIRS]])
    at, in_copy, has_pairs = ("--index", index), ("--index", copy), len(pairs) <= MOST_PAIRS
    return {
        "`index`": ("index", table, *at),
        "`index`, unchanged": ("index", table, *at),
        "`index --defer`": ("index", table, "--defer", "--index", deferred),
        "`query`, deferred": ("query", texts[5], "--index", deferred),
        "`query`": ("query", QUERY, *at),
        "`query --where`, 1%": ("query", QUERY, "--where", "rank<10", *at),
        "`query --mode hybrid`": ("query", QUERY, "--mode", "hybrid", *at),
        "`query --rerank`": ("query", QUERY, "--rerank", *at),
        "`query --exact`": ("query", QUERY, "--exact", *at),
        "`query --diversity --context`": ("query", QUERY, "--diversity", 0.5, "--context", 1, *at),
        "`query --offset 1000`": ("query", QUERY, "--mode", "hybrid", "--offset", 1000, *at),
        "`query --like`": ("query", "--like", 1, *at),
        "`query --file`, up to 1,000": ("query", "--file", queries, *at),
        "`get`": ("get", 1, *at),
        "`info`": ("info", *at),
        "`list`": ("list", *at),
        "`list -o` CSV": ("list", "-o", sheet.with_suffix(".csv"), *at),
        "`list -o` xlsx": ("list", "-o", sheet, *at),
        "`list -o` Parquet": ("list", "-o", sheet.with_suffix(".parquet"), *at),
        "`fields`": ("fields", *at),
        "`export`": ("export", *at),
        "`check`": ("check", *at),
        "`cluster`": ("cluster", *at),
        "`cluster`, as CSV": ("cluster", "-k", 5, "--format", "csv", *at),
        "`duplicates`": ("duplicates", *at),
        "`duplicates --pairs`": ("duplicates", "--pairs", "--format", "csv", *at),
        "`mcp`, start and stop": ("mcp", *at),
        "`eval retrieval`, up to 1,000": ("eval", "retrieval", "--queries", queries, "--qrels", qrels, *at),
        "`eval sts`": has_pairs and ("eval", "sts", scored),
        "`train sts --epochs 1`": has_pairs and ("train", "sts", scored, "--epochs", 1, "-o", scratch),
        "`embed --precision auto`": ("embed", table, "--precision", "auto", "-o", FOLDER / "out.npy"),
        "`copy`": ("copy", index, copy),
        "`update`, half of them": ("update", "--where", "rank<500", "--set", "seen=true", *in_copy),
        "`delete`": ("delete", 1, *in_copy),
        "`compact`": ("compact", *in_copy),
        "`reindex`": ("reindex", *in_copy),
    }


def library(folder):
    """The calls that a command wraps one to one, such as `check`, are timed as commands."""
    from semsearch import Document, Index

    with Index.open(folder) as index:
        texts, numbers = [document.text for document in index.documents(limit=100)], iter(range(10**9))
        calls = {
            "`Index.open`": lambda: Index.open(folder).close(),
            "`len`": lambda: len(index),
            "`get`": lambda: index.get("1"),
            "`info`": index.info,
            "`documents`, 10 by a filter": lambda: deque(index.documents(where={"rank": {"$ne": 3}}, limit=10)),
            "`count`, by a filter": lambda: index.count(where="rank<500"),
            "`search`": lambda: index.search(QUERY),
            "`search`, keyword": lambda: index.search(QUERY, mode="keyword"),
            "`search`, hybrid": lambda: index.search(QUERY, mode="hybrid"),
            "`search_like`": lambda: index.search_like("1"),
            "`search_many`, up to 100": lambda: index.search_many(texts),
            "`add`, one": lambda: index.add(Document(f"{QUERY} {next(numbers)}", "new", {"rank": -1})),
            "`delete`, by a filter": lambda: index.delete(where={"rank": -1}),
        }
        print(json.dumps({name: measured(call) for name, call in calls.items()}))


def routes(index):
    requests = {
        "GET /": None,
        "GET /health": None,
        "GET /info": None,
        "GET /documents/1": None,
        "GET /search?q=pasta": None,
        "POST /search": {"query": QUERY, "mode": "hybrid"},
        "GET /revision": None,
        "POST /list": {"where": "rank<500"},
        "POST /fields": {"where": "rank<500"},
        "GET /clusters": None,
        "POST /clusters/documents": {"topic": "1", "where": "rank<500"},
        "POST /clusters/points": {"ids": ["1", "2", "3"]},
        "POST /v1/embeddings": {"input": [QUERY]},
        "POST /documents": {"documents": [{"id": "new", "text": QUERY}]},
        "POST /update": {"ids": ["new"], "metadata": {"seen": True}},
        "POST /delete": {"ids": ["new"]},
    }
    opener, started = urllib.request.build_opener(urllib.request.ProxyHandler({})), time.perf_counter()
    command = [SEMSEARCH, "serve", "--index", index, "--port", "0", "--writable"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", server.stderr.readline())[0]
            yield "`serve`, until ready", cell(time.perf_counter() - started, peak_megabytes(server.pid))
            for name, body in requests.items():
                headers = {"Content-Type": "application/json"}
                request = urllib.request.Request(address + name.split()[1], body and json.dumps(body).encode(), headers)
                yield f"`{name}`", measured(lambda request=request: opener.open(request).read(), server.pid)
        finally:
            server.terminate()


def main():
    FOLDER.mkdir(parents=True, exist_ok=True)
    every = sentences()
    sizes = [10, 5000, 50_000]
    tables = {name: defaultdict(list) for name in ("commands", "library", "routes")}
    for size in sizes:
        index = FOLDER / str(size)
        for name, arguments in commands(every[:size], index).items():
            tables["commands"][name].append(cell(*run_command(*arguments)) if arguments else "")
        for name, text in json.loads(subprocess.check_output([sys.executable, __file__, "library", index])).items():
            tables["library"][name].append(text)
        for name, text in routes(index):
            tables["routes"][name].append(text)
    for name, rows in tables.items():
        report(name, ["", *(f"{size:,} texts" for size in sizes)], *([label, *row] for label, row in rows.items()))


if __name__ == "__main__":
    library(sys.argv[2]) if sys.argv[1:2] == ["library"] else main()
