"""Text queries a second over HTTP, beside txtai's API; with --soak, ten minutes beside a writing process.

Both servers hold the same 100,000 texts and vectors, and listen on loopback. Run store.py first.
"""

import asyncio
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
from common import MODEL, PEER_PYTHON, SEMSEARCH, WORK, sentences
from results import ratio, report

TEXTS, CLIENTS = 100_000, 16
ROUNDS, ROUND_SECONDS = 3, 6
SOAK_SECONDS, SOAK_CLIENTS, SOAK_PAUSE = 600, 4, 0.1


def build_ours(folder):
    from semsearch import Index

    shutil.rmtree(folder, ignore_errors=True)
    with Index.open(folder, create=True, model=MODEL) as index:
        index.add(sentences()[:TEXTS], np.load(WORK / "vectors.npy", mmap_mode="r")[:TEXTS])


def build_txtai(folder):
    """With its default settings. The stored vectors stand in for encoding the texts once more."""
    from txtai import Embeddings

    texts = sentences()[:TEXTS]
    known = dict(zip(texts, np.load(WORK / "vectors.npy", mmap_mode="r"), strict=False))
    embeddings = Embeddings(path=MODEL, content=True)
    embeddings.model.encode = lambda batch, *arguments, **keywords: np.array([known[text] for text in batch])
    embeddings.index(texts)
    embeddings.save(str(folder))


def keep_writing(folder):
    from semsearch import Document, Index

    texts, vectors = sentences(), np.load(WORK / "vectors.npy", mmap_mode="r")
    with Index.open(folder) as index:
        for start in range(TEXTS, len(texts), 50):
            rows = range(start, start + 50)
            index.add([Document(texts[row], str(row)) for row in rows], vectors[rows])
            index.delete(str(row - 1000) for row in rows)
            time.sleep(0.5)


@contextmanager
def server(*command, **environment):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    arguments = [*map(str, command), "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(arguments, env=os.environ | environment) as process:
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.2)
            yield port, process.pid
        finally:
            process.terminate()


async def load(port, paths, seconds, clients=CLIENTS, pause=0):
    """Each request's seconds. Bare sockets leave the cores to the server; any status but 200 is an error."""
    times, end = [], time.perf_counter() + seconds

    async def client():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while (started := time.perf_counter()) < end:
            writer.write(f"GET {next(paths)} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            body = await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
            assert head.startswith(b"http/1.1 200") and b'"score"' in body, body
            times.append(time.perf_counter() - started)
            await asyncio.sleep(pause)
        writer.close()

    await asyncio.gather(*(client() for _ in range(clients)))
    return times


def addresses(text_name, **others):
    queries = (text for text in reversed(sentences()) if text.isascii() and '"' not in text)
    return ("/search?" + urlencode({text_name: text} | others) for text in queries)


def compare(folder):
    subprocess.run([PEER_PYTHON, __file__, "build_txtai", WORK / "txtai"], check=True)
    settings = {"path": str(WORK / "txtai"), "embeddings": {"path": MODEL, "content": True}}
    (WORK / "txtai.yml").write_text(json.dumps(settings))
    uvicorn = PEER_PYTHON, "-m", "uvicorn", "txtai.api:app", "--log-level", "warning"
    with (
        server(*uvicorn, CONFIG=str(WORK / "txtai.yml")) as theirs,
        server(SEMSEARCH, "serve", "--index", folder) as ours,
    ):
        rivals = {"txtai": (theirs[0], addresses("query", limit=10)), "semsearch": (ours[0], addresses("q", k=10))}
        turns = [[asyncio.run(load(*rival, s)) for rival in rivals.values()] for s in (1, *[ROUND_SECONDS] * ROUNDS)]
        lone = [asyncio.run(load(*rival, 2, clients=1)) for rival in rivals.values()]
    rows = []
    for name, times, alone in zip(rivals, map(np.concatenate, zip(*turns[1:], strict=True)), lone, strict=True):
        waits = (f"{1000 * value:.1f} ms" for value in (*np.quantile(times, [0.5, 0.99]), np.median(alone)))
        rows.append([name, f"{CLIENTS / times.mean():.0f}", *waits])
    rows[1][1] += f" ({ratio('Queries over HTTP, against txtai', float(rows[1][1]) / float(rows[0][1]))})"
    report("serving", [f"{CLIENTS} clients", "Queries/s", "p50", "p99", "p50 of one client"], *rows)


def soak(folder):
    writing = subprocess.Popen([sys.executable, __file__, "keep_writing", folder])
    with server(SEMSEARCH, "serve", "--index", folder) as (port, pid):
        rows = []
        try:
            for minute in range(1, SOAK_SECONDS // 60 + 1):
                paths = addresses("q", k=10, mode="hybrid")  # the same in each minute, so that minutes compare
                count = len(asyncio.run(load(port, paths, 60, SOAK_CLIENTS, SOAK_PAUSE)))
                resident = int(Path(f"/proc/{pid}/status").read_text().partition("VmRSS:")[2].split()[0])
                rows.append([minute, count, f"{resident * 1024 / 1e6:.0f} MB"])
            assert writing.poll() is None, "the writer failed"
        finally:
            writing.terminate()
    report("soak", *zip(["Minute", "Requests, all answered", "Server's memory"], *rows, strict=True))


if __name__ == "__main__":
    if len(sys.argv) == 3:
        globals()[sys.argv[1]](Path(sys.argv[2]))
    else:
        build_ours(WORK / "served")
        (soak if "--soak" in sys.argv else compare)(WORK / "served")
