"""`openai:NAME` against `semsearch serve` and against a mock that misbehaves, both on loopback."""

import json
import threading
import time
import traceback
import zlib
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from support import CORPUS, serving, write_lines

from semsearch import Encoder, Index
from semsearch.errors import ModelError

KEY, NAME = "sk-test-0123456789", "openai:mock"
MANY = [f"note {number}" for number in range(1500)]


def vector_for(text, seed=0):
    vector = np.random.default_rng([seed, zlib.crc32(text.encode())]).normal(size=16)
    return vector / np.linalg.norm(vector)


class Handler(BaseHTTPRequestHandler):
    """Answers in reverse order and with jitter, and keeps OpenAI's limits, with a token for each byte."""

    def do_POST(self):
        api, texts = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        sizes = [len(text.encode()) for text in texts]
        is_valid = len(texts) <= 2048 and sum(sizes) <= 300_000 and 0 < min(sizes) <= max(sizes) <= 8192
        with api.lock:
            status = api.status_for(texts) if is_valid else 400
            api.open_requests += 1
            api.most_at_once = max(api.most_at_once, api.open_requests)
            api.paid.update(texts if status == 200 else [])
            noise = api.random.normal(0, 2e-3, (len(texts), 16))
        time.sleep(api.delay)
        data = [{"index": n, "embedding": list(vector_for(text, api.seed) + noise[n])} for n, text in enumerate(texts)]
        error = {"error": {"message": f"Refused for {self.headers['Authorization']}"}}
        body = json.dumps({"data": api.distort(data[::-1])} if status == 200 else error).encode()
        with api.lock:
            api.open_requests -= 1
        self.send_response(status)
        for header, value in {"Content-Type": "application/json", "Retry-After-Ms": 1}.items():
            self.send_header(header, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def api(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.lock, server.random, server.paid = threading.Lock(), np.random.default_rng(0), Counter()
        server.seed = server.delay = server.open_requests = server.most_at_once = 0
        server.status_for, server.distort = lambda texts: 200, list
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("SEMSEARCH_CACHE", str(tmp_path / "cache"))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_vectors_are_placed_by_index_in_bounded_requests_a_few_at_once(api):
    api.delay = 0.05
    texts = [*MANY, *MANY[:5], *(f"{number} {'я' * 3000}" for number in range(60))]
    vectors = Encoder.load(NAME).encode([*texts, "", "long " * 5000])
    np.testing.assert_allclose(vectors[:-2], [vector_for(text) for text in texts], atol=0.02)
    assert 1 < api.most_at_once <= 4
    assert {api.paid[text] for text in texts} == {1}


def test_a_refusal_is_retried(api):
    statuses = iter([429, 200, 500, 429, 503, 200])
    api.status_for = lambda texts: next(statuses)
    np.testing.assert_allclose(Encoder.load(NAME).encode("tea"), vector_for("tea"), atol=0.02)


@pytest.mark.parametrize("call", ["add", "sync", "reindex"])
def test_a_failure_loses_nothing_that_was_paid_for(api, tmp_path, call):
    argument = {"add": MANY, "sync": write_lines(tmp_path / "notes.txt", MANY), "reindex": NAME}[call]
    model = (lambda texts: np.ones((len(texts), 4))) if call == "reindex" else NAME
    with Index.open(tmp_path / "index", create=True, model=model) as index:
        index.add(MANY if call == "reindex" else ["first"])
        api.status_for = lambda texts: 500 if MANY[1100] in texts else 200
        with pytest.raises(ModelError, match="500"):
            getattr(index, call)(argument)
    assert 1000 < sum(api.paid[text] for text in MANY) < len(MANY)
    api.status_for = lambda texts: 200
    with Index.open(tmp_path / "index") as index:
        getattr(index, call)(argument)
        assert {api.paid[text] for text in MANY} == {1}
        assert [hits[0].text for hits in index.search_many(MANY[::100], mode="dense")] == MANY[::100]
    assert not list(tmp_path.glob("cache/**/*.npy"))


def test_an_index_tolerates_jitter_and_notices_another_model(api, tmp_path, monkeypatch):
    with Index.open(tmp_path / "index", create=True, model=NAME) as index:
        index.add(MANY[:5])
    monkeypatch.setenv("SEMSEARCH_CACHE", str(tmp_path / "another machine"))
    with Index.open(tmp_path / "index") as index:
        assert index.search(MANY[3], mode="dense")[0].text == MANY[3]
        api.seed = 1
        with pytest.raises(ModelError, match="has changed"):
            index.add(["more"])
    with Index.open(tmp_path / "index") as index:
        with pytest.raises(ModelError, match="has changed"):
            index.search("more")
        index.reindex(NAME)
        assert index.search(MANY[3], mode="dense")[0].score > 0.99
    stored = b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    assert NAME.encode() in stored and KEY.encode() not in stored and b"127.0.0.1" not in stored


@pytest.mark.parametrize("status", [400, 401, 404])
def test_the_key_is_in_no_error_and_no_index_is_left(api, tmp_path, status):
    api.status_for = lambda texts: status
    with pytest.raises(ModelError, match=str(status)) as caught:
        Index.open(tmp_path / "index", create=True, model=NAME)
    assert KEY not in "".join(traceback.format_exception(caught.value))
    assert not (tmp_path / "index").exists()


@pytest.mark.parametrize(
    "distort",
    [
        lambda data: data[1:],
        lambda data: [item | {"index": 0} for item in data],
        lambda data: [item | {"embedding": item["embedding"][item["index"] :]} for item in data],
        lambda data: [item | {"embedding": [None]} for item in data],
        lambda data: "busy",
    ],
)
def test_a_malformed_reply_is_a_clear_error(api, distort):
    encoder = Encoder.load(NAME)
    api.distort = distort
    with pytest.raises(ModelError, match="the API of"):
        encoder.encode(MANY[:3])


def test_it_asks_for_a_key_or_an_address_and_a_name(api, monkeypatch):
    with pytest.raises(ModelError, match="names no model"):
        Encoder.load("openai:")
    monkeypatch.delenv("OPENAI_API_KEY")
    assert Encoder.load(NAME).model.dimension == 16
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.setattr("semsearch.encoding.backends.openai._DEFAULT_ADDRESS", f"http://127.0.0.1:{api.server_port}")
    with pytest.raises(ModelError, match="needs OPENAI_API_KEY"):
        Encoder.load(NAME)


def test_the_commands_on_semsearch_serve(cli, tmp_path, monkeypatch):
    served = tmp_path / "served"
    cli("index", CORPUS, "--index", served)
    with serving(served) as address, monkeypatch.context() as patch:
        patch.setenv("OPENAI_BASE_URL", f"{address}/v1")
        patch.setenv("OPENAI_API_KEY", KEY)
        patch.setenv("SEMSEARCH_CACHE", str(tmp_path / "cache"))
        cli("index", CORPUS, "--model", "openai:minilm")
        remote = cli("query", "pasta").stdout
    assert "spaghetti" in remote
    assert remote == cli("query", "pasta", "--index", served).stdout
