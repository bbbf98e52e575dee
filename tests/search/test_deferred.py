"""Searches of an index whose vectors are still to come."""

import random
import shutil

import pytest
from support import CORPUS, CountingEncoder, write_files

from semsearch import Index
from semsearch.search import deferred

ROUND = 4
ANSWERS = {"walk.md": "The puppy barked at the postman.", "oven.md": "Preheat the oven before you bake the bread."}
QUERY = "woman cutting tomatoes in the kitchen"


@pytest.fixture(autouse=True)
def small_rounds(monkeypatch):
    monkeypatch.setattr(deferred, "ROUND_LIMITS", (ROUND, ROUND))


@pytest.fixture(scope="module")
def folder(tmp_path_factory, words, encoder):
    """A folder of 100 files, beside one index of it with all the vectors and one with none."""
    generator, root = random.Random(0), tmp_path_factory.mktemp("deferred")
    files = {f"{'ab'[number % 2]}/{number}.md": " ".join(generator.choices(words, k=9)) for number in range(98)}
    write_files(root / "files", files | ANSWERS)
    for name in ("complete", "pending"):
        with Index.open(root / name, create=True, model=encoder) as index:
            index.sync(root / "files", defer=name == "pending")
    return root


@pytest.fixture
def complete(folder):
    with Index.open(folder / "complete") as index:
        yield index


@pytest.fixture
def pending(folder, tmp_path, counting):
    with Index.open(shutil.copytree(folder / "pending", tmp_path / "pending"), model=counting) as index:
        yield index


def summary(hits):
    return [(hit.id, pytest.approx(hit.score, abs=1e-5), pytest.approx(hit.rank_score, abs=1e-4)) for hit in hits]


def test_a_search_encodes_two_rounds_keeps_them_and_repeats(pending, counting, encoder):
    first = pending.search(QUERY, ROUND)
    assert len(counting.passages) == 2 * ROUND and pending.info().encoded == pytest.approx(2 * ROUND / 100)
    assert [hit.score for hit in first] == pytest.approx(
        encoder.encode([hit.text for hit in first]) @ encoder.encode(QUERY), abs=1e-5
    )
    assert summary(pending.search(QUERY, ROUND)) == summary(first)
    assert len(counting.passages) == 2 * ROUND


def test_the_first_answer_is_the_same_on_another_copy(pending, folder, tmp_path, encoder):
    with Index.open(shutil.copytree(folder / "pending", tmp_path / "other"), model=CountingEncoder(encoder)) as other:
        assert other.search(QUERY, ROUND) == pending.search(QUERY, ROUND)


def test_a_query_that_shares_no_word_with_its_answer_finds_it(pending):
    steps = []
    assert pending.search("noisy dog", 1, progress=steps.append)[0].text == ANSWERS["walk.md"]
    assert steps and pending.info().encoded == 1


def test_a_word_that_one_file_has_is_found_with_little_encoding(pending):
    hits = pending.search("postman", ROUND)
    assert hits[0].text == ANSWERS["walk.md"]
    assert pending.info().encoded <= 2 * ROUND / 100


def test_a_small_folder_is_complete_after_the_first_search(index, tmp_path):
    lines = CORPUS.read_text().splitlines()[: 3 * ROUND]
    index.sync(write_files(tmp_path / "files", {f"{row}.md": line for row, line in enumerate(lines)}), defer=True)
    index.search("man", ROUND)
    assert index.info().encoded == 1


@pytest.mark.parametrize("options", [{"mode": "dense"}, {"exact": True}, {"mode": "keyword", "min_score": 0.3}])
def test_a_search_that_needs_every_vector_is_that_of_a_complete_index(pending, complete, options):
    assert summary(pending.search(QUERY, 10, **options)) == summary(complete.search(QUERY, 10, **options))
    assert pending.info().encoded == 1


def test_a_keyword_search_has_the_true_cosines(pending, complete):
    assert summary(pending.search(QUERY, mode="keyword")) == summary(complete.search(QUERY, mode="keyword"))
    assert pending.info().encoded < 0.5


def test_a_narrowed_search_encodes_nothing_outside_its_paths(pending, complete, folder):
    options = {"paths": folder / "files" / "a", "exact": True}
    assert summary(pending.search(QUERY, **options)) == summary(complete.search(QUERY, **options))
    assert pending.info().encoded == pytest.approx(0.49)


def test_after_any_searches_a_finished_index_equals_one_built_at_once(pending, complete, words):
    generator = random.Random(1)
    queries = [" ".join(generator.choices(words, k=3)) for _ in range(5)]
    for query in queries:
        pending.search(query, ROUND)
    assert 0 < pending.finish_encoding() < 100
    for query in queries:
        assert summary(pending.search(query, 40)) == summary(complete.search(query, 40))


@pytest.mark.parametrize("query", [QUERY, "noisy dog"])
def test_a_read_only_index_gives_the_same_first_answer(pending, monkeypatch, query):
    with monkeypatch.context() as patch:
        patch.setattr(type(pending._store), "writable", False)  # root may write to any folder
        hits = pending.search(query, ROUND)
        assert pending.info().encoded == 0
    assert summary(hits) == summary(pending.search(query, ROUND))
