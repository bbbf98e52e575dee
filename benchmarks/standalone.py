"""Times a real Milvus Standalone server. `standalone.py test` runs the contract's tests on it instead.

The server listens on every interface, so all this runs in a network namespace that has only loopback. That needs Linux,
and a model that is already downloaded.
"""

import os
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from statistics import median

import numpy as np
from common import HERE, WORK, seconds, sentences
from results import report

from semsearch import Document, Index

SIZES = (3000, 100_000)
SERVER = """
import sys
from milvus import default_server as server
server.set_base_dir(sys.argv[1])
with server:
    print("port", server.listen_port, flush=True)
    sys.stdin.read()
"""


@contextmanager
def standalone():
    with tempfile.TemporaryDirectory() as folder:
        command = [WORK / "milvus/bin/python", "-c", SERVER, folder]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
            port = next(line.split()[1] for line in server.stdout if line.startswith("port"))
            yield f"milvus://127.0.0.1:{port}"


def timings(address, size):
    vectors = np.load(WORK / "vectors.npy", mmap_mode="r")
    documents = [Document(text, str(row), {"rank": row % 100}) for row, text in enumerate(sentences()[:size])]
    queries, cells = np.array(vectors[-20:]), {}
    with Index.open(f"{address}/rows_{size}", create=True) as index:
        cells["Rows added a second"] = f"{size / seconds(index.add, documents, vectors[:size]):,.0f}"
        for name, call in {
            "`get`": lambda row: index.get(str(row)),
            "`search`": lambda row: index.search(queries[row], k=10),
            "`search`, with a filter that keeps 1%": lambda row: index.search(queries[row], k=10, where={"rank": row}),
        }.items():
            cells[name] = f"{1000 * median(seconds(call, row) for row in range(len(queries))):,.0f} ms"
        hits = [[int(hit.id) for hit in hits] for hits in index.search_many(queries, k=10)]
        scores = queries @ vectors[:size].T
        tenths = np.partition(scores, -10)[:, -10, None]
        cells["recall@10"] = f"{(np.take_along_axis(scores, np.array(hits), axis=1) >= tenths - 1e-5).mean():.3f}"
        cells["Listing every document"] = f"{seconds(list, index.documents()):.1f} s"
    return cells


if __name__ == "__main__":
    if [name for _, name in socket.if_nameindex()] != ["lo"] and "SEMSEARCH_ISOLATED" not in os.environ:
        isolated = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
        os.execvpe("unshare", [*isolated, sys.executable, *sys.argv], os.environ | {"SEMSEARCH_ISOLATED": "1"})
    with standalone() as address:
        if sys.argv[1:2] == ["test"]:
            command = [sys.executable, "-m", "pytest", "tests/contract", "-k", "milvus", *sys.argv[2:]]
            sys.exit(
                subprocess.run(command, cwd=HERE.parent, env=os.environ | {"SEMSEARCH_MILVUS": address}).returncode
            )
        columns = [timings(address, size) for size in SIZES]
        rows = ([name, *(column[name] for column in columns)] for name in columns[0])
        report("milvus", ["Median of 20", *(f"{size:,} rows" for size in SIZES)], *rows)
