import operator
import random
from datetime import date

import pytest
from support import vectors_for

from semsearch import Document, Index, SemsearchError

METADATA = {
    "a": {"year": 2019, "kind": "animal", "tags": ["cat", "pet"], "day": "2024-03-01", "code": "007"},
    "b": {"year": 2020.5, "kind": "plant", "tags": [], "day": "2024-03-01T18:30:00+00:00", "code": 7, "new": True},
    "c": {"year": 2024, "kind": "it's; DROP TABLE", "day": date(2025, 1, 1), "author": {"name": "Le Guin"}},
    "d": {"kind": None, "new": False, "long": "x" * 100},
}


@pytest.fixture(scope="module")
def index(new_location):
    with Index.open(new_location(), create=True) as opened:
        opened.add([Document(id, id, metadata) for id, metadata in METADATA.items()], vectors=vectors_for(range(4)))
        yield opened


@pytest.mark.parametrize(
    ("where", "expression", "expected"),
    [
        ({"kind": "animal"}, "kind=animal", "a"),
        ({"kind": {"$ne": "animal"}}, "kind != animal", "bcd"),
        ({"kind": "it's; DROP TABLE"}, 'kind="it\'s; DROP TABLE"', "c"),
        ({"kind": None}, "kind=null", "d"),
        ({"year": {"$gte": 2020}}, "year>=2020", "bc"),
        ({"year": {"$gt": 2019, "$lt": 2024}}, "year>2019 AND year<2024", "b"),
        ({"year": {"$in": [2019.0, 2024]}}, "year in (2019, 2024)", "ac"),
        ({"year": {"$nin": [2019, 2024]}}, "year not in [2019, 2024]", "bd"),
        ({"tags": "pet"}, "tags=pet", "a"),
        ({"day": "2024-03-01"}, "day=2024-03-01", "ab"),
        ({"day": {"$gt": "2024-03-01"}}, "day>2024-03-01", "c"),
        ({"day": {"$lt": "2024-03-01T20:00:00+02:00"}}, "day<2024-03-01T20:00:00+02:00", "a"),
        ({"code": "007"}, "code=007", "a"),
        ({"code": 7}, "code=7", "b"),
        ({"new": False}, "new=false", "d"),
        ({"long": "x" * 100}, "long=" + "x" * 100, "d"),
        ({"author": {"name": "Le Guin"}}, "author.name=Le Guin", "c"),
        ({"$or": [{"tags": "cat"}, {"new": True}]}, "tags=cat or new=true", "ab"),
        ({"$not": {"year": {"$gte": 2020}, "new": True}}, "not (year>=2020 and new=true)", "acd"),
        ({"year": {"$exists": False}}, '{"year": {"$exists": false}}', "d"),
    ],
)
def test_both_forms(index, where, expression, expected):
    for form in (where, expression):
        assert "".join(document.id for document in index.documents(where=form)) == expected
        assert "".join(sorted(hit.id for hit in index.search(vectors_for([0])[0], where=form))) == expected


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ({"yaer": 2020}, 'no field "yaer"; did you mean "year"'),
        ({"Kind": "animal"}, 'did you mean "kind"'),
        ({"year": "2019"}, "holds numbers, but the filter gives text"),
        ({"year": {"$gte": "recent"}}, "a number or an ISO date"),
        ({"year": {"$like": 1}}, "unknown operator"),
        ({"year": [2019]}, r"use \$in"),
        ({"$or": []}, "list of filters"),
        (["year>2019"], "must be text or a dictionary"),
        ("kind=animal and", 'ends in "and"'),
        ("", "needs a field"),
    ],
)
def test_a_mistake_is_an_error_and_deletes_nothing(index, where, message):
    with pytest.raises(SemsearchError, match=message):
        index.search(vectors_for([0])[0], where=where)
    with pytest.raises(SemsearchError, match=message):
        index.delete(where=where)
    assert len(index) == 4


@pytest.mark.parametrize("where", [None, {}])
def test_an_empty_filter_deletes_nothing(index, where):
    with pytest.raises(SemsearchError, match="nothing says what to delete"):
        index.delete(where=where)


NUMBERS = [-1e300, -(2**53) - 1, -2.5, -0.0, 0, 1, 1.0, 2.5, 2**53, 2**53 + 1, 2**62, 1e300]
TEXTS = ['"] or true or x["', "\\", "'", "\0", "", "é", "%", "{value}", "7"]
COMPARISONS = {"$eq": operator.eq, "$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def test_any_name_and_value_stays_a_value(bare):
    documents = [Document("text", str(row), {text: text, "text": text}) for row, text in enumerate(TEXTS)]
    bare.add(documents, vectors=vectors_for(range(len(TEXTS))))
    for document, text in zip(documents, TEXTS, strict=True):
        assert list(bare.documents(where={text: text})) == list(bare.documents(where={"text": text})) == [document]


def test_ranges_and_their_negations_on_lists_of_awkward_numbers(bare):
    chooser = random.Random(0)
    lists = [chooser.sample(NUMBERS, chooser.randrange(4)) for _ in range(30)]
    bare.add([Document("text", str(row), {"n": numbers}) for row, numbers in enumerate(lists)], vectors_for(range(30)))
    for _ in range(60):
        bounds = chooser.choice([["$eq"], ["$gt"], ["$lte"], ["$gte", "$lt"], ["$gt", "$lte"]])
        test = {name: chooser.choice(NUMBERS) for name in bounds}
        inside = [any(all(COMPARISONS[name](n, test[name]) for name in test) for n in numbers) for numbers in lists]
        for where, wanted in (({"n": test}, True), ({"$not": {"n": test}}, False)):
            expected = [str(row) for row, is_inside in enumerate(inside) if is_inside == wanted]
            assert [document.id for document in bare.documents(where=where)] == expected


def test_and_of_two_ranges_on_a_list_is_their_conjunction(bare):
    lists = {"around": [1, 9], "inside": [5], "below": [1]}
    bare.add([Document("text", id, {"n": numbers}) for id, numbers in lists.items()], vectors_for(range(3)))
    for where in ({"$and": [{"n": {"$gt": 4}}, {"n": {"$lt": 6}}]}, "n>4 and n<6"):
        assert [document.id for document in bare.documents(where=where)] == ["around", "inside"]
    assert [document.id for document in bare.documents(where={"n": {"$gt": 4, "$lt": 6}})] == ["inside"]
