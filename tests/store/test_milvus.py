"""What is particular to Milvus. tests/contract has what it shares with a folder."""

import base64
import itertools
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import urlsplit

import grpc
import psutil
import pytest
from support import CORPUS, add_numbered, milvus_lite, vectors_for, write_lines

from semsearch import Document, Index, SemsearchError
from semsearch._utils.addresses import parse_address
from semsearch.store.milvus.collection import Collection, MilvusClient

SECRET = "root:a-secret-password"


@pytest.fixture
def place(milvus):
    address = milvus()
    return lambda name: address


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda index: index.compact(), "cannot erase deleted text"),
        (lambda index: index.reindex("all-MiniLM-L6-v2"), "cannot change its model"),
        (lambda index: index.add(["Fine.", Document("Many.", "1", {"n": list(range(5000))})]), 'metadata of "1"'),
        (lambda index: index.search("pasta", where={"n": {"$gt": 1}}), "too many for a range"),
    ],
)
def test_what_it_cannot_do_is_refused(index, attempt, message):
    index.add(Document("A text.", metadata={"n": list(range(100))}))
    with pytest.raises(SemsearchError, match=message):
        attempt(index)
    assert len(index) == 1


def test_an_older_server_gives_no_keywords_and_says_so(place, encoder, monkeypatch, tmp_path):
    monkeypatch.setattr(MilvusClient, "get_server_version", lambda *_, **__: "v2.4.9")
    with Index.open(place("index"), create=True, model=encoder) as index:
        index.sync(write_lines(tmp_path / "a.md", ["Penguins huddle."]))
        assert (index.info().mode, len(index.search("birds"))) == ("dense", 1)
        with pytest.raises(SemsearchError, match="cannot search by keywords"):
            index.search("penguins", mode="hybrid")


@pytest.mark.parametrize(("where", "requests"), [(None, ["search"]), ({"number": 7}, ["query"] * 3)])
def test_a_search_among_short_texts_needs_no_request_for_their_heads(place, monkeypatch, where, requests):
    def record(name):
        send = getattr(MilvusClient, name)
        monkeypatch.setattr(MilvusClient, name, lambda *given, **named: sent.append(name) or send(*given, **named))

    with Index.open(place("index"), create=True) as index:
        add_numbered(index, range(300))
        sent = []
        record("search")
        record("query")
        assert index.search(vectors_for([7])[0], where=where)[0].text == "text 7"
        assert sent == requests


def test_each_open_index_has_a_socket_of_its_own(place):
    def sockets():
        return {one.laddr for one in psutil.Process().net_connections() if one.raddr and one.raddr.port == port}

    address = place("index")
    port = urlsplit(address).port
    with Index.open(address, create=True):
        first = sockets()
        with Index.open(address):
            assert sockets() - first


def test_a_foreign_collection_is_left_alone(place):
    address = parse_address(place("index"))
    with closing(MilvusClient(address.server)) as client:
        client.create_collection(address.collection, dimension=8)
    with pytest.raises(SemsearchError, match="not made by semsearch"):
        Index.open(address.text, create=True)


def test_a_kill_between_any_two_requests_leaves_a_document_whole(index, monkeypatch):
    old, new = (Document(f"{word} are discussed at length. " * 700, "long") for word in ("Rivers", "Engines"))
    for allowed in itertools.count():
        index.add(old)
        with monkeypatch.context() as patch:
            requests = itertools.count()
            for name in ("upsert", "delete"):

                def request(*arguments, send=getattr(Collection, name), left=allowed, requests=requests):  # noqa: B008
                    if next(requests) >= left:
                        raise SystemExit
                    send(*arguments)

                patch.setattr(Collection, name, request)
            try:
                index.add(new)
                break
            except SystemExit:
                pass
        stored = index.get("long")
        assert stored in (old, new)
        assert all(hit.text in stored.text for hit in index.search("rivers and engines", k=999, passages=True))
    assert allowed >= 3
    assert index.check() == []
    monkeypatch.setattr("semsearch.store.milvus.writes._ABANDONED_NANOSECONDS", 0)
    assert "interrupted writes" in index.check()[0]
    assert len(index.search("engines", k=999, passages=True)) == index.info().passages


def test_a_server_that_goes_down_gets_a_quick_error(tmp_path):
    with milvus_lite(tmp_path) as (server, address), Index.open(f"{address}/notes", create=True) as index:
        add_numbered(index, [0])
        server.kill()
        server.wait()
        started = time.monotonic()
        with pytest.raises(SemsearchError, match="did not answer"):
            index.search(vectors_for([0])[0])
        assert time.monotonic() - started < 20


def run_with_token(address, tmp_path, monkeypatch):
    monkeypatch.setenv("MILVUS_TOKEN", SECRET)
    command = [sys.executable, "-m", "semsearch", "index", CORPUS, "--index", address]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=30)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (1, "", 1), done.stderr
    assert "secret" not in done.stderr
    assert not any(tmp_path.iterdir())
    return done.stderr


def test_no_server_is_one_line(tmp_path, monkeypatch):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"milvus://127.0.0.1:{reserved.getsockname()[1]}/notes"
        assert "check that it is running" in run_with_token(address, tmp_path, monkeypatch)


def test_the_token_is_sent_and_never_printed_even_if_the_server_repeats_it(tmp_path, monkeypatch):
    received = []

    class Refusing(grpc.GenericRpcHandler):
        def service(self, call):
            received.append(dict(call.invocation_metadata)["authorization"])
            reason = f"bad token {SECRET} ({received[-1]})"
            return grpc.unary_unary_rpc_method_handler(lambda _, c: c.abort(grpc.StatusCode.UNAUTHENTICATED, reason))

    server = grpc.server(ThreadPoolExecutor(1), [Refusing()])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        printed = run_with_token(f"milvus://127.0.0.1:{port}/notes", tmp_path, monkeypatch)
    finally:
        server.stop(0)
    assert base64.b64decode(received[0]).decode() == SECRET
    assert received[0] not in printed


@pytest.mark.parametrize(
    "address", [f"milvus://{SECRET}@127.0.0.1/notes", "milvus://127.0.0.1:19530", "milvus://127.0.0.1/a-b", "s3://a/b"]
)
def test_a_mistaken_address_is_no_folder(cli, tmp_path, address):
    printed = cli("index", CORPUS, "--index", address, code=1).stderr
    assert "milvus://host:port/collection" in printed
    assert "secret" not in printed
    assert not any(tmp_path.iterdir())
