"""Encoding on a real Dask scheduler with two worker processes, all on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import threading
import time
from itertools import product

import numpy as np
import pytest
from distributed import Client, LocalCluster
from support import CORPUS, E5, MINILM, start_python, write_lines

from semsearch import Encoder, Index, SemsearchError
from semsearch.encoding.backends import dask as cluster
from semsearch.encoding.model.hub import locate

SENTENCES = CORPUS.read_text().splitlines()
MANY = [f"{number}: {text}" for number, text in product(range(50), SENTENCES)]


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("workers")


@pytest.fixture(scope="module")
def client(cache):
    """Its workers have no model, and no way to the hub."""
    env = {"SEMSEARCH_CACHE": str(cache), "HF_HOME": str(cache), "HF_HUB_OFFLINE": "1"}
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, env=env, silence_logs=50, **loopback) as local,
        Client(local, set_as_default=False) as connected,
    ):
        yield connected


def assert_all_there(index, encoder, texts):
    assert [document.text for document in index.documents()] == texts
    assert min(hits[0].score for hits in index.search_many(encoder.encode(texts[::7]), k=1)) > 0.9999


def test_vectors_match_a_local_run_and_work_in_flight_is_bounded(client, encoder):
    tasks = []
    vectors = Encoder.load(client=client).encode(MANY, progress=lambda done: tasks.append(len(client.futures)))
    np.testing.assert_allclose(vectors, encoder.encode(MANY), atol=1e-6)
    assert max(tasks) <= 8 < len(tasks)
    loads = client.run(
        lambda: (
            __import__("semsearch.encoding.backends.dask_worker")
            .encoding.backends.dask_worker._load_backend.cache_info()
            .misses
        )
    )
    assert list(loads.values()) == [1, 1]


def test_the_commands(cli, client, encoder):
    at = "--scheduler", client.scheduler.address
    cli("index", CORPUS, *at)
    cli("embed", CORPUS, "-o", "vectors.npy", *at)
    np.testing.assert_allclose(np.load("vectors.npy"), encoder.encode(SENTENCES), atol=1e-6)
    cli("reindex", "--model", E5, *at)
    with Index.open("indexes/default") as index:
        assert index.search(Encoder.load(E5).encode(SENTENCES[0], role="passage"))[0].score > 0.9999


def test_a_local_model_reaches_the_workers_and_is_checked_there(client, cache, tmp_path):
    folder = shutil.copytree(locate(MINILM).folder, tmp_path / "model")
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 8}')
    (folder / "training-data.txt").write_text("Private.")
    before = set(cache.glob("semsearch-*/"))
    vectors = Encoder.load(folder, client=client).encode(SENTENCES)
    np.testing.assert_allclose(vectors, Encoder.load(folder).encode(SENTENCES), atol=1e-6)
    [copy] = set(cache.glob("semsearch-*/")) - before
    assert not (copy / "training-data.txt").exists()
    (copy / "sentence_bert_config.json").write_text('{"max_seq_length": 9}')
    with pytest.raises(SemsearchError, match="missing or damaged"):
        Encoder.load(folder, precision="auto", client=client).encode(SENTENCES)


def test_a_killed_worker_loses_and_doubles_nothing(client, encoder, tmp_path):
    victims = list(client.run(os.getpid).values())[:1]
    with Index.open(tmp_path, create=True, client=client) as index:
        index.add(MANY, progress=lambda progress: victims and os.kill(victims.pop(), signal.SIGKILL))
        assert victims == []
        assert_all_there(index, encoder, MANY)


def test_a_killed_driver_carries_on(client, encoder, tmp_path):
    script = """
        import os, distributed, semsearch.indexing.sync
        semsearch.indexing.sync.FILE_BATCH = semsearch.indexing.sync.FILE_BATCH._replace(documents=200)
        index = Index.open(sys.argv[1], create=True, client=distributed.Client(sys.argv[3]))
        index.sync(sys.argv[2], progress=lambda progress: progress.texts > 700 and os.kill(os.getpid(), 9))
    """
    file = write_lines(tmp_path / "a.txt", MANY)
    with start_python(script, tmp_path / "index", file, client.scheduler.address) as driver:
        assert driver.wait(90) == -signal.SIGKILL
    with Index.open(tmp_path / "index", client=client) as index:
        kept = len(index)
        assert 0 < kept == len(MANY) - index.sync(file).encoded < len(MANY)
        assert_all_there(index, encoder, MANY)


def test_no_scheduler_and_no_worker_are_clear_errors(cli, monkeypatch, request):
    monkeypatch.setattr(cluster, "WAIT_SECONDS", 0.1)
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 1)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        assert "no Dask scheduler answers" in cli("index", CORPUS, "--scheduler", address, code=1).stderr
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as empty:
        assert "no worker" in cli("index", CORPUS, "--scheduler", empty.scheduler_address, code=1).stderr
        monkeypatch.setattr(cluster, "WAIT_SECONDS", 30)
        before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits ignoring it
        request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
        started = time.monotonic()
        threading.Timer(2, os.kill, (os.getpid(), signal.SIGINT)).start()
        cli("index", CORPUS, "--scheduler", empty.scheduler_address, code=130)
        assert time.monotonic() - started < 20


def test_a_scheduler_that_goes_away_is_a_clear_error():
    script = """
        import distributed
        loopback = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        with distributed.LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **loopback) as local:
            print(local.scheduler_address, flush=True)
            sys.stdin.read()
    """
    with (
        start_python(script, stdin=subprocess.PIPE) as host,
        cluster.connect(host.stdout.readline().strip()) as client,
        pytest.raises(SemsearchError, match="the Dask cluster failed"),
    ):
        Encoder.load(client=client).encode(MANY, progress=lambda done: host.kill())
