"""Random histories against a dictionary and brute force, across every search structure."""

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test
from support import vectors_for

from semsearch import Document, Index

ids = st.integers(0, 150)
seeds = st.integers(0, 10**6)
groups = st.integers(0, 9)
comparisons = st.tuples(st.sampled_from(["$eq", "$ne", "$gte", "$lt"]), groups).map(lambda c: {"group": dict([c])})
filters = st.recursive(
    comparisons | st.lists(groups, min_size=1, max_size=3).map(lambda tags: {"tags": {"$in": tags}}),
    lambda inner: (
        st.builds(lambda join, parts: {join: parts}, st.sampled_from(["$and", "$or"]), st.lists(inner, min_size=1))
        | inner.map(lambda part: {"$not": part})
    ),
    max_leaves=4,
)


def matches(metadata, where):
    [(name, operand)] = where.items()
    if name in ("$and", "$or"):
        return (all if name == "$and" else any)(matches(metadata, part) for part in operand)
    if name == "$not":
        return not matches(metadata, operand)
    [(operator, value)] = operand.items()
    if operator == "$in":
        return bool(set(value) & set(metadata["tags"]))
    own = metadata["group"]
    return {"$eq": own == value, "$ne": own != value, "$gte": own >= value, "$lt": own < value}[operator]


def test_histories(small_thresholds, tmp_path_factory):
    structures = set()

    class History(RuleBasedStateMachine):
        @initialize(count=st.sampled_from([1, 30, 100]))
        def start(self, count):
            self.folder = tmp_path_factory.mktemp("history")
            self.index, self.other = Index.open(self.folder, create=True), Index.open(self.folder)
            self.rows = {}
            self.add(0, count, 0)

        @rule(first=ids, count=st.sampled_from([1, 3, 12, 60]), seed=seeds)
        def add(self, first, count, seed):
            own_seeds = range(seed, seed + count)
            documents = [
                Document(f"text {own}", str(id), {"group": own % 10, "tags": [own % 7, own % 3]})
                for id, own in enumerate(own_seeds, first)
            ]
            vectors = vectors_for(own_seeds)
            self.index.add(documents, vectors=vectors)
            self.rows |= {document.id: (document, vector) for document, vector in zip(documents, vectors, strict=True)}

        @rule(first=ids, count=st.sampled_from([1, 5, 40]))
        def delete(self, first, count):
            chosen = [str(id) for id in range(first, first + count)]
            assert self.other.delete(chosen) == sum(self.rows.pop(id, None) is not None for id in chosen)

        @rule(where=filters)
        def delete_matching(self, where):
            kept = {id: row for id, row in self.rows.items() if not matches(row[0].metadata, where)}
            assert self.index.delete(where=where) == len(self.rows) - len(kept)
            self.rows = kept

        @rule(seed=seeds, k=st.sampled_from([1, 2, 5, 200]), where=st.none() | filters, exact=st.booleans())
        def search(self, seed, k, where, exact):
            [query] = vectors_for([seed])
            allowed = {id: row for id, row in self.rows.items() if not where or matches(row[0].metadata, where)}
            best = sorted((float(vector @ query) for _, vector in allowed.values()), reverse=True)[:k]
            hits = self.other.search(query, k, where=where, exact=exact)
            assert [hit.score for hit in hits] == pytest.approx(best, abs=1e-4)
            assert all(Document(hit.text, hit.id, hit.metadata) == allowed[hit.id][0] for hit in hits)

        @rule()
        def compact(self):
            self.index.compact()

        @rule()
        def reopen(self):
            self.index.close()
            self.index = Index.open(self.folder)

        @invariant()
        def rows_are_found_by_their_own_vectors(self):
            assert len(self.index) == len(self.rows)
            structures.add(self.index.info().search)
            sample = list(self.rows.values())[::7]
            found = self.index.search_many([vector for _, vector in sample], k=1)
            np.testing.assert_allclose([hits[0].score for hits in found], 1, atol=1e-4)

        def teardown(self):
            if hasattr(self, "index"):
                self.index.check()
                assert {d.id: d for d in self.index.documents()} == {id: row[0] for id, row in self.rows.items()}
                self.index.close()
                self.other.close()

    run_state_machine_as_test(History, settings=settings(max_examples=30, stateful_step_count=25))
    assert structures == {"exact", "approximate"}
