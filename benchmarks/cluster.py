"""Indexing on two one-core Dask workers against the same two cores locally, and what one driver can take in."""

import os
import shutil
import time
from statistics import median
from unittest.mock import patch

import numpy as np
from common import WORK, seconds, sentences
from distributed import Client, LocalCluster
from results import report

from semsearch import Index

TEXTS, DRIVER_TEXTS, ROUNDS = 30_000, 300_000, 3


def rate(count, client):
    folder, file = WORK / "cluster", WORK / "cluster.txt"
    shutil.rmtree(folder, ignore_errors=True)
    file.write_text("\n".join(sentences()[:count]), encoding="utf-8")
    with Index.open(folder, create=True, client=client) as index:
        return count / seconds(index.sync, file)


def answer_at_once():
    """From here on this worker encodes nothing, so the driver is all that can hold the job up."""
    vectors = np.random.default_rng(0).standard_normal((20_000, 384), np.float32)
    patch("semsearch.encoding.backends.dask_worker.Task.__call__", lambda task: vectors[: len(task.texts)]).start()


def main():
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster, Client(cluster) as client:
        for core, pid in zip(sorted(os.sched_getaffinity(0)), client.run(os.getpid).values(), strict=False):
            for thread in os.listdir(f"/proc/{pid}/task"):  # noqa: PTH208
                os.sched_setaffinity(int(thread), {core})
        rate(3000, None), rate(3000, client)
        turns = [(rate(TEXTS, None), rate(TEXTS, client)) for _ in range(ROUNDS)]
        client.run(answer_at_once)
        with patch(
            "semsearch.store.local.store.LocalStore.refresh_snapshot"
        ):  # a snapshot is built once, after the workers end
            started = time.process_time()
            driver = rate(DRIVER_TEXTS, client)
            driver_cpu = DRIVER_TEXTS / (time.process_time() - started)
    local, spread = map(median, zip(*turns, strict=True))
    report(
        "cluster",
        ["Sentences a second, into a local index", ""],
        ["Locally, on two cores", f"{local:,.0f}"],
        ["On two one-core workers", f"{spread:,.0f} ({median(b / a for a, b in turns):.0%})"],
        [
            "With workers that answer at once",
            f"{driver:,.0f}, or {driver_cpu:,.0f} for each second of the driver's CPU",
        ],
    )


if __name__ == "__main__":
    main()
