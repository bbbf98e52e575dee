"""Occurrences, overrides, field summaries and filters on absent fields, at the level of the Store protocol."""

import random
from contextlib import closing

import pytest
from support import vectors_for

from semsearch import Document, SemsearchError
from semsearch._utils.validation import checked_row
from semsearch.filters.tree import parse_filter
from semsearch.indexing.copy import copy
from semsearch.store.fields import summarize
from semsearch.store.opening import open_store
from semsearch.store.protocol import FinishedSource, Passages
from semsearch.types import FieldSummary, ModelInfo, Span

MODEL = ModelInfo("model", "fingerprint", 32)


@pytest.fixture
def store(place):
    with closing(open_store(place("store"), create=True)) as opened:
        yield opened


def put(store, documents, source=None):
    rows = [checked_row(document, source, line=source and line) for line, document in enumerate(documents, 1)]
    spans = {row.id: [Span(0, len(row.text))] for row in rows}
    return rows, store.put(rows, Passages(spans, vectors_for(range(len(spans))), MODEL), [source])


def sync(store, file, documents):
    file.touch()
    rows, written = put(store, documents, str(file))
    kept = [row for row in rows if row.id in written.keys]
    keys, lines = [written.keys[row.id] for row in kept], [row.line for row in kept]
    store.finish_sources([FinishedSource(str(file), "{}", "signature", keys, lines)])
    return written


def lines(*texts):
    return [Document(text, text) for text in texts]


def ids(store, where):
    return "".join(document.id for document in store.documents(parse_filter(where), 0, None))


def test_every_occurrence_is_remembered_and_follows_edits(store, tmp_path):
    a, b = str(tmp_path / "a"), str(tmp_path / "b")
    sync(store, tmp_path / "b", lines("y"))
    sync(store, tmp_path / "a", lines("x", "y", "x"))
    put(store, lines("added"))
    assert store.occurrences(["x", "y", "added", "absent"]) == {"x": [(a, 1), (a, 3)], "y": [(a, 2), (b, 1)]}
    sync(store, tmp_path / "a", lines("top", "x", "y"))
    [block] = store.vector_blocks(None, None)
    expected = {"y": [(a, 3), (b, 1)], "x": [(a, 2)], "added": [], "top": [(a, 1)]}
    assert dict(zip(block.ids, map(list, block.occurrences), strict=True)) == expected
    assert store.signatures([a, "absent"]) == {a: "signature"}


def test_overrides_survive_edits_of_the_file(store, tmp_path):
    def edit(text, **metadata):
        return sync(store, tmp_path / "table", [Document(text, "1", metadata)])

    edit("Old.", state="open", owner="Ann", year=2020)
    put(store, [Document("Old.", "1", {"state": "open", "owner": "Bo", "seen": True})])
    assert store.update(["1", "absent"], None, {"year": None, "stars": 5}) == 1
    assert edit("Old.", state="open", owner="Ann", year=2020).updated == 0
    edit("New.", state="closed", owner="Cy", year=2021)
    assert store.get("1") == Document("New.", "1", {"state": "closed", "owner": "Bo", "seen": True, "stars": 5})
    assert (ids(store, "owner=Bo and stars=5"), ids(store, "year=2021"), store.check()) == ("1", "", [])
    put(store, [Document("New.", "1", {"owner": "Di"})])
    assert store.get("1").metadata == {"state": "closed", "owner": "Di", "year": 2021}


def test_add_replaces_the_metadata_of_a_document_that_no_file_holds(store):
    put(store, [Document("Text.", "1", {"a": 1})])
    store.update(None, parse_filter("a=1"), {"b": 2})
    assert store.get("1").metadata == {"a": 1, "b": 2}
    put(store, [Document("Text.", "1", {"c": 3})])
    assert store.get("1").metadata == {"c": 3}
    for changes in ({}, ["a"], {"a": float("nan")}, {"a": "x" * 1_000_001}):
        with pytest.raises(SemsearchError):
            store.update(["1"], None, changes)


def test_an_id_that_two_tables_share_is_refused_alone(store, tmp_path):
    sync(store, tmp_path / "a", [Document("First.", "1")])
    written = sync(store, tmp_path / "b", [Document("Second.", "1"), Document("Fine.", "2")])
    assert (list(written.keys), list(written.refused), written.added) == (["2"], ["1"], 1)
    assert "comes from both" in written.refused["1"]
    assert (store.get("1").text, store.occurrences(["1"])) == ("First.", {"1": [(str(tmp_path / "a"), 1)]})


def test_a_copy_carries_settings_occurrences_and_overrides(store, tmp_path):
    def everything(store):
        return [(e.document, e.stored[1:], list(e.occurrences), e.is_added) for e in store.entries(None)]

    with closing(open_store(tmp_path / "first", create=True)) as first:
        first.update_settings({"language": "de", "home": "/somewhere"})
        sync(first, tmp_path / "a", lines("x", "y", "x"))
        put(first, [Document("y", "y", {"seen": True}), Document("z", "z", {"n": 1})])
        first.update(["z"], None, {"n": 2})
        for _ in range(2):
            copy(first, store, None)
        with closing(open_store(tmp_path / "last", create=True)) as last:
            copy(store, last, None)
            assert everything(first) == everything(store) == everything(last)
            assert (last.contents().settings, last.sources(None)) == ({"language": "de"}, first.sources(None))


def test_a_soft_delete_works_before_any_document_has_the_field(store):
    put(store, [Document("Text.", id, {"year": 2020, "selected": True, "deleted_at": "never"}) for id in "ab"])
    either = {"$or": [{"deleted": {"$exists": False}}, {"deleted": False}]}
    for where in ({"deleted": {"$ne": True}}, {"deleted": {"$exists": False}}, {"deleted": None}, either):
        assert ids(store, where) == "ab"
        with pytest.raises(SemsearchError, match="would hold for all"):
            store.delete(None, parse_filter(where))
    assert (ids(store, {"deleted": {"$exists": True}}), store.delete(None, parse_filter("deleted=true"))) == ("", 0)
    with pytest.raises(SemsearchError, match='no field "colour"'):
        ids(store, "colour=red")
    for typo in ("yaer", "Year", "yer", "yeat", "deletedAt"):
        with pytest.raises(SemsearchError, match="did you mean"):
            ids(store, {typo: {"$ne": 1}})
    assert store.update(["a"], parse_filter({"deleted": {"$exists": False}}), {"deleted": True}) == 1
    assert ids(store, {"deleted": {"$ne": True}}) == "b"


def test_the_nearest_value_is_suggested(store):
    put(store, [Document("Text.", "1", {"category": "card_arrival", "n": 1}), Document("Text.", "2", {"n": 2})])
    for value in ("card_arival", "Card_Arrival"):
        assert ids(store, {"category": value}) == ""
        assert 'did you mean "card_arrival"' in store.suggest(parse_filter({"n": 1, "category": value}))
    for where in ("category=card_arrival and n=2", "category=zebra", "category!=card_arival", "n=3"):
        assert store.suggest(parse_filter(where)) is None


def test_fields_are_counted_under_a_filter(store):
    chance = random.Random(0)
    choices = {
        "kind": ["cat", "dog", "a long text " * 9, None],
        "year": [2019, 2020.5, "unknown", 2024],
        "day": ["2024-03-01", "2023-12-31T10:00:00+02:00"],
        "tags": [["a", "b", "a"], ["c"], []],
        "by": [{"staff": True}, {"staff": False}],
    }
    metadata = [{"n": n} | {name: chance.choice(values) for name, values in choices.items()} for n in range(40)]
    put(store, [Document("Text.", str(n), fields) for n, fields in enumerate(metadata)])
    assert store.fields(None, None, 2) == summarize(metadata, None, 2)
    assert store.fields(["year", "day"], parse_filter("n<9"), 9) == summarize(metadata[:9], ["year", "day"], 9)
    assert store.fields(["n"], parse_filter("n>36"), 2) == [
        FieldSummary("n", "number", 3, 3, [(37, 1), (38, 1)], 37, 39)
    ]
    assert store.fields(None, parse_filter("n>99"), 2) == []
    with pytest.raises(SemsearchError, match='did you mean "kind"'):
        store.fields(["knid"], None, 2)
    with pytest.warns(UserWarning, match='text in "year"'):
        ids(store, "year>2020")
