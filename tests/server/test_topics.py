"""The topics behind the map, without a browser."""

from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from math import dist

import numpy as np
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from support import vectors_for

from semsearch import Document
from semsearch.server import topic_map
from semsearch.server.problems import report_problems
from semsearch.server.routes import topics

SUBJECTS = ("penguins", "volcanoes", "bakers", "trains")


def add(index, numbers):
    """Each document lies near the vector of its subject."""
    documents = [Document(f"{SUBJECTS[n % 4]} {n}", str(n), {"half": n % 8 // 4}) for n in numbers]
    index.add(documents, vectors=vectors_for([n % 4 for n in numbers]) + 0.1 * vectors_for([n + 4 for n in numbers]))


@pytest.fixture
def client(bare, monkeypatch):
    monkeypatch.setattr(topic_map, "_SAMPLE", 16)
    monkeypatch.setattr(topics, "_DOTS", 40)
    app = FastAPI()
    app.include_router(topics.topics_router(bare))
    report_problems(app)
    with TestClient(app) as client:
        yield client


def members(client, topic, **options):
    return client.post("/clusters/documents", json={"topic": topic, "limit": 1000, **options}).json()


def test_topics_cover_the_whole_index_though_found_in_a_sample(bare, client):
    add(bare, range(400))
    clusters = client.get("/clusters").json()
    assert sorted((cluster["label"], cluster["size"]) for cluster in clusters) == [(s, 100) for s in sorted(SUBJECTS)]
    for cluster in clusters:
        subject = SUBJECTS.index(cluster["label"])
        ids = members(client, cluster["id"])["ids"]
        assert sorted(map(int, ids)) == list(range(subject, 400, 4))
        assert members(client, ids[-1], offset=10, limit=5)["ids"] == ids[10:15]
        assert members(client, cluster["id"], where="half=1")["total"] == 50
        points = cluster["points"] + client.post("/clusters/points", json={"ids": [*ids, "nobody"]}).json()
        assert len(points) == 11 + 100 and {point["id"] for point in points} == set(ids)
        assert all(dist((p["x"], p["y"]), (cluster["x"], cluster["y"])) < cluster["radius"] for p in points)
    assert members(client, "nobody")["kind"] == "NotFoundError"


def test_each_state_is_computed_once(bare, client, monkeypatch):
    maps = []
    monkeypatch.setattr(topics, "map_topics", lambda *given: maps.append(topic_map.map_topics(*given)) or maps[-1])
    for count, numbers in enumerate((range(40), range(40, 44)), 1):
        add(bare, numbers)
        with ThreadPoolExecutor(6) as pool:
            answers = set(pool.map(lambda _: client.get("/clusters").text, range(12)))
        assert (len(maps), len(answers)) == (count, 1)


def test_a_small_change_keeps_the_topics_and_a_large_one_finds_them_anew(bare, client):
    add(bare, range(400))
    before = client.get("/clusters").json()
    gone = before[0]["id"]
    bare.delete(gone)
    add(bare, range(400, 404))
    after = client.get("/clusters").json()
    assert [(c["id"], c["label"], c["x"]) for c in after] == [(c["id"], c["label"], c["x"]) for c in before]
    assert [cluster["size"] for cluster in after] == [100, 101, 101, 101]
    assert gone not in {*members(client, gone)["ids"], *(point["id"] for point in after[0]["points"])}
    bare.delete([str(number) for number in range(0, 404, 4)])
    assert "penguins" not in client.get("/clusters").text
    assert sum(cluster["size"] for cluster in client.get("/clusters").json()) == len(bare)
    bare.delete(where="half>=0")
    assert client.get("/clusters").json() == []


@pytest.mark.parametrize("count", [0, 1, 2, 5, 30, 300])
@pytest.mark.parametrize("are_alike", [False, True])
def test_discs_never_overlap(bare, count, are_alike):
    if count:
        seeds = [0] * count if are_alike else np.random.default_rng(0).zipf(1.5, count)
        bare.add([f"text {number}" for number in range(count)], vectors=vectors_for(seeds))
    found = topic_map.map_topics(bare)
    assert sum(len(held.ids) for held in found.members) == count
    assert all(dist(a[:2], b[:2]) >= a[2] + b[2] for a, b in combinations(found.fit.discs, 2))
