"""Filters that a process answers from memory give what the database gives, through any writes."""

import random

import pytest
from support import vectors_for

from semsearch import Document
from semsearch.store.local.search.vector.columns import ColumnCache

ROWS = 600


def fields(generator):
    values = {
        "n": generator.randrange(50),
        "kind": generator.choice(["a", "b", "c", 7]),
        "day": f"2024-0{generator.randint(1, 9)}-01",
    }
    return {name: value for name, value in values.items() if generator.random() < 0.9}


def random_filter(generator, depth=2):
    low = generator.randrange(50)
    if not depth or generator.random() < 0.4:
        return generator.choice(
            [
                {"n": {"$gte": low, "$lt": low + generator.choice([1, 4, 30])}},
                {"n": {"$exists": generator.random() < 0.5}},
                {"kind": {"$in": generator.sample(["a", "b", 7], 2)}},
                {"kind": {"$ne": "a"}},
                {"day": {"$lte": "2024-03-01"}},
            ]
        )
    parts = [random_filter(generator, depth - 1) for _ in range(2)]
    return generator.choice([{"$and": parts}, {"$or": parts}, {"$not": parts[0]}])


@pytest.mark.usefixtures("small_thresholds")
def test_columns_agree_with_the_database(bare, monkeypatch):
    generator, bound, bind = random.Random(0), [], ColumnCache.bind
    monkeypatch.setattr(ColumnCache, "bind", lambda *arguments: bound.append(bind(*arguments)) or bound[-1])
    bare.add([Document("", str(n), fields(generator)) for n in range(ROWS)], vectors_for(range(ROWS)))
    bare.compact()
    for step in range(240):
        id = str(generator.randrange(ROWS))
        if step % 60 == 59:
            bare.update(id, metadata=fields(generator))
        elif step % 10 == 9:
            bare.delete(id)
        elif step % 50 == 25:
            bare.add([Document("new", id, fields(generator))], vectors_for([ROWS + step]))
        where, [query] = random_filter(generator), vectors_for([10_000 + step])
        expected = bare.search(query, 3, where=where, exact=True)
        assert [hit.id for hit in bare.search(query, 3, where=where)] == [hit.id for hit in expected], (step, where)
    assert sum(filter is not None for filter in bound) > 150
