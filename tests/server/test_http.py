import asyncio
import os
import shutil
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.parse import quote

import httpx
import numpy as np
import openai
import pytest
from support import CORPUS, MINILM, serving

from semsearch import Document, Index
from semsearch.errors import InputError
from semsearch.server.batching import Batcher
from semsearch.server.guard import MAX_BODY_BYTES, MAX_IN_FLIGHT

SENTENCES = CORPUS.read_text().splitlines()
TOKEN = "a-token-of-some-length"


def ids(response):
    return [hit["id"] for hit in response.raise_for_status().json()["hits"]]


def test_searches_equal_the_librarys(client, folder, encoder):
    with Index.open(folder) as index:
        expected = [hit.id for hit in index.search("pasta", 3, mode="hybrid", where={"year": {"$gte": 2002}})]
        like = [hit.id for hit in index.search_like("3")]
    asked = {"k": 3, "mode": "hybrid", "where": "year>=2002"}
    assert ids(client.post("/search", json=asked | {"query": "pasta"})) == expected
    assert ids(client.get("/search", params=asked | {"q": "pasta"})) == expected
    assert ids(client.post("/search", json={"like": "3"})) == like
    assert ids(client.post("/search", json={"vector": encoder.encode(SENTENCES[4]).tolist()}))[0] == "4"


def test_get_info_and_health(client):
    for query in ("a trap", "penguins"):
        id = ids(client.get("/search", params={"q": query}))[0]
        assert client.get(f"/documents/{quote(id, safe='')}").json()["id"] == id
    assert client.get(f"/documents/{quote(str(CORPUS), safe='')}").status_code == 404
    assert client.get("/info").json()["model"] == MINILM
    assert client.get("/health").json() == {"status": "ok"}


def test_it_sees_another_process_write(client, folder):
    with Index.open(folder) as index:
        index.add([Document("Glaciers carve valleys.", "new")])
        assert ids(client.get("/search?q=glaciers"))[0] == "new"
        index.delete("new")
        assert "new" not in ids(client.get("/search?q=glaciers"))


@pytest.mark.parametrize("format", [openai.omit, "float"], ids=["base64", "float"])
def test_the_openai_client(client, encoder, format):
    long = "The board met again. " * 200 + "Penguins huddle. " * 80
    with openai.OpenAI(base_url=str(client.base_url.join("/v1")), api_key="unused") as api:
        answer = api.embeddings.create(model="./any/path", input=[*SENTENCES[:3], long], encoding_format=format)
    vectors = np.array([row.embedding for row in answer.data])
    np.testing.assert_allclose(vectors[:3], encoder.encode(SENTENCES[:3]), atol=1e-6)
    assert vectors[3] @ encoder.encode("penguins") > encoder.encode(long) @ encoder.encode("penguins") + 0.05
    assert (answer.model, answer.usage.total_tokens > 256) == (MINILM, True)


def test_concurrent_requests_get_their_own_answers_and_errors(client):
    queries = [*SENTENCES, "今晚想吃饺子", " "] * 3
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(lambda query: client.post("/search", json={"query": query}), queries))
    firsts = [ids(answer)[0] if answer.is_success else answer.status_code for answer in answers]
    assert firsts == [*map(str, range(len(SENTENCES))), 422, 422] * 3


async def test_a_lone_request_starts_at_once_and_those_behind_it_share_a_batch():
    batcher, batches, started, finish = Batcher(), [], threading.Event(), threading.Event()

    def work(items):
        batches.append(items)
        started.set()
        finish.wait()
        if "bad" in items:
            raise InputError("bad")
        return [item.upper() for item in items]

    first = asyncio.create_task(batcher.submit("key", work, "a"))
    await asyncio.to_thread(started.wait)
    rest = asyncio.gather(*(batcher.submit("key", work, item) for item in ("b", "c", "bad")), return_exceptions=True)
    await asyncio.sleep(0)
    finish.set()
    assert [await first, *map(str, await rest)] == ["A", "B", "C", "bad"]
    assert batches[:2] == [["a"], ["b", "c", "bad"]]


@pytest.mark.parametrize(
    ("path", "request_", "status"),
    [
        ("/documents", {"json": {"documents": ["text"]}}, 403),
        ("/delete", {"json": {"ids": ["1"]}}, 403),
        ("/search", {"json": {"query": "a"}, "headers": {"Host": "example.com"}}, 400),
        ("/search", {"json": {"query": "a"}, "headers": {"Origin": "http://localhost:1"}}, 403),
        ("/search", {"json": {"query": "a"}, "headers": {"Sec-Fetch-Site": "cross-site"}}, 403),
        ("/search", {"json": {"query": "a", "k": 1001}}, 422),
        ("/search", {"json": {"query": "a", "k": 101, "rerank": True}}, 422),
        ("/search", {"json": {"query": "a", "reranker": "./a/path"}}, 422),
        ("/search", {"json": {"query": "a", "paths": "/etc"}}, 404),
        ("/update", {"json": {"ids": ["1"], "metadata": {}}}, 403),
        ("/search", {"json": {"query": "a", "filter": {"year": 1}}}, 422),
        ("/search", {"json": {"query": "a", "where": {"yaer": 1}}}, 422),
        ("/search", {"content": rb'{"query": "a", "where": {"\ud800": NaN}}'}, 422),
        ("/search", {"content": rb'{"like": "\ud800"}'}, 422),
        ("/search", {"content": b'{"query": "a", "where": ' + b'{"a":' * 400 + b"1" + b"}" * 401}, 422),
        ("/search", {"content": b"[" * 100_000}, 400),
        ("/search", {"content": b" " * (MAX_BODY_BYTES + 1)}, 413),
        ("/search", {"content": iter([b" " * MAX_BODY_BYTES, b" "])}, 413),
        ("/v1/embeddings", {"json": {"input": ["a"] * 2049}}, 422),
        ("/v1/embeddings", {"json": {"input": "a", "dimensions": 64}}, 422),
    ],
)
def test_refusals(client, path, request_, status):
    headers = {"Content-Type": "application/json"} | request_.get("headers", {})
    response = client.post(path, **request_ | {"headers": headers})
    assert (response.status_code, bool(response.json()["detail"])) == (status, True)
    assert "access-control-allow-origin" not in response.headers


def test_a_full_queue_gets_429(folder):
    with serving(folder) as address, ExitStack() as held:
        for _ in range(MAX_IN_FLIGHT):
            waiting = held.enter_context(socket.create_connection(("127.0.0.1", httpx.URL(address).port)))
            waiting.sendall(b"POST /search HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\n")
        assert 429 in (httpx.get(f"{address}/info", trust_env=False).status_code for _ in range(100))
        assert httpx.get(f"{address}/health", trust_env=False).status_code == 200


def test_a_token_guards_the_index_and_writable_lets_it_change(tmp_path):
    with (
        serving(tmp_path / "new", "--writable", env={"SEMSEARCH_TOKEN": TOKEN}) as address,
        httpx.Client(base_url=address, trust_env=False, timeout=60) as client,
    ):
        for path in ("/info", "/search?q=a", "/clusters", "/documents/1", "/page/%2e%2e/info"):
            assert client.get(path, headers={"Authorization": "Bearer wrong"}).status_code in (401, 404)
        assert [client.get(path).status_code for path in ("/", "/health", "/info")] == [200, 200, 401]
        client.headers["Authorization"] = f"Bearer {TOKEN}"
        documents = ["Bees make honey.", {"id": "7", "text": "Cats purr.", "metadata": {"kind": "cat"}}]
        added = client.post("/documents", json={"documents": documents}).json()
        assert ids(client.get("/search?q=honey")) == added["ids"]
        assert client.post("/delete", json={}).status_code == 422
        assert client.post("/delete", json={"where": "kind=cat"}).json() == {"deleted": 1}
        assert [client.delete(f"/documents/{id}").status_code for id in added["ids"]] == [200, 404]


def test_another_address_needs_a_token(cli):
    assert "SEMSEARCH_TOKEN" in cli("serve", "--host", "0.0.0.0", code=1).stderr  # no index exists, so none could serve


def test_no_generated_input_yields_a_500(folder, tmp_path):
    with serving(shutil.copytree(folder, tmp_path / "copy"), "--writable") as address:
        checks = "--checks", "not_a_server_error,status_code_conformance,response_schema_conformance"
        options = "--max-examples", os.environ.get("SEMSEARCH_FUZZ", "15"), "--seed", "0", *checks
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{address}/openapi.json", *options]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-5000:]
    assert "generated" in result.stdout
