"""What an app needs besides search, and what a server does while its index changes."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import write_files

from semsearch import Index


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def texts(client, query, **options):
    return [hit["text"] for hit in client.post("/search", json={"query": query, **options}).json()["hits"]]


def test_list_and_fields_follow_a_filter(client):
    page = client.post("/list", json={"where": "kind=odd", "offset": 1, "limit": 2}).json()
    assert ([document["id"] for document in page["documents"]], page["total"]) == (["3", "5"], 12)
    [kind] = client.post("/fields", json={"names": ["kind"], "where": "year<2003"}).json()["fields"]
    assert kind["values"] == [["even", 2], ["odd", 1]]
    assert '"odd"' in client.post("/list", json={"where": "kind=Odd"}).json()["suggestion"]


def test_a_text_may_bring_its_vector_and_ask_for_its_matches(client, encoder):
    body = {"query": "spaghetti", "vector": encoder.encode("lava").tolist(), "matches": True}
    answer = client.post("/search", json=body).json()
    marked = [hit["text"][start:end] for hit in answer["hits"] for start, end in hit["matches"]]
    assert (answer["mode"], marked) == ("hybrid", ["spaghetti"])
    assert any("lava" in hit["text"] for hit in answer["hits"])


def test_a_link_from_another_site_opens_the_docs_and_their_examples_work(connect, folder, tmp_path):
    with connect(shutil.copytree(folder, tmp_path / "copy"), "--writable") as client:
        assert client.get("/docs", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 200
        schemas, answers = client.get("/openapi.json").json()["components"]["schemas"], {}
        routes = {"/search": "Search", "/list": "ListDocuments", "/fields": "CountFields", "/v1/embeddings": "Embed"}
        for path, name in (routes | {"/documents": "Add", "/update": "Update", "/delete": "Selection"}).items():
            answers |= client.post(path, json=schemas[name]["examples"][0]).raise_for_status().json()
        assert (answers["added"], answers["updated"], answers["deleted"]) == (1, 1, 1)


def test_a_large_request_for_embeddings_lets_others_take_turns(client):
    with ThreadPoolExecutor(1) as pool:
        lines = [f"Line {number} of a long report on the weather in the hills. " * 8 for number in range(240)]
        large, answered = pool.submit(client.post, "/v1/embeddings", json={"input": lines}), 0
        while not large.done():
            answered += client.post("/v1/embeddings", json={"input": "A short one."}).is_success
    assert len(large.result().json()["data"]) == len(lines)
    assert answered > 10


def test_an_index_that_is_built_again_gives_only_its_own_answers(connect, tmp_path, encoder):
    def build(text):
        with Index.open(tmp_path / "index", create=True, model=encoder) as index:
            index.add(text)

    build("The old text.")
    with connect(tmp_path / "index") as client, ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: texts(client, "text")[0], range(40))) == {"The old text."}
        shutil.rmtree(tmp_path / "index")
        build("The new text.")
        assert set(pool.map(lambda _: texts(client, "text")[0], range(40))) == {"The new text."}


@pytest.mark.parametrize("flags", [(), ("--watch",)], ids=["marks", "follows"])
def test_it_encodes_while_idle_and_marks_or_follows_a_change(connect, tmp_path, encoder, flags):
    files = write_files(tmp_path / "files", {f"{number}.md": f"Note {number}." for number in range(100)})
    with Index.open(tmp_path / "index", create=True, model=encoder) as index:
        assert index.sync(files, defer=True).deferred == 100
    with connect(tmp_path / "index", *flags) as client:
        eventually(lambda: client.get("/revision").json()["encoded"] == 1)
        (files / "7.md").write_text("Storks nest on roofs.")
        if flags:
            eventually(lambda: texts(client, "storks", k=1) == ["Storks nest on roofs."])
        else:
            assert client.get("/search?q=Note 7").json()["hits"][0]["stale"] == "changed"
