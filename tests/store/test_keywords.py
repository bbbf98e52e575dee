"""Keyword candidates: BM25 against its formula, and the life cycle of the segments' files."""

import math
import random
from collections import Counter
from contextlib import closing

import numpy as np
import pytest
from support import folder_bytes, vectors_for

from semsearch import Document
from semsearch.store.candidates import FieldScores, KeywordQuery, SearchRequest
from semsearch.store.local.search.lexical import fields
from semsearch.store.local.search.lexical.matches import Matches, total
from semsearch.store.local.search.lexical.segment import Field, hash_terms
from semsearch.store.local.store import LocalStore
from semsearch.text.analyzer import Analyzer

LEXICAL = "semsearch.store.local.search.lexical"
WORDS = [a + b + "k" for a in "bdfgh" for b in ("a", "o", "u", "ar", "or", "ur", "al", "ol")]


@pytest.fixture(autouse=True)
def small_segments(monkeypatch):
    monkeypatch.setattr(f"{LEXICAL}.builder.RECENT_PASSAGES", 8)
    monkeypatch.setattr(f"{LEXICAL}.builder.SEGMENT_POSTINGS", 400)
    monkeypatch.setattr(f"{LEXICAL}.segment._LEAST_POSTINGS_PER_ROW", 1)
    monkeypatch.setattr(f"{LEXICAL}.fields.BATCH_CHARACTERS", 3000)


@pytest.fixture
def store(tmp_path, bare):
    """A second handle on the index of ready vectors."""
    with closing(LocalStore.open(tmp_path / "bare", create=False)) as opened:
        yield opened


@pytest.fixture
def analyzed(monkeypatch):
    """The number of documents in each batch that is analyzed."""
    sizes, analyze = [], fields._analyze
    monkeypatch.setattr(fields, "_analyze", lambda batch, *rest: sizes.append(len(batch)) or analyze(batch, *rest))
    return sizes


def add(index, texts):
    index.add([Document(text, id, {"last": id[-1]}) for id, text in texts.items()], vectors_for(map(int, texts)))


def find(store, text, count=1000, **options):
    query = Analyzer().query(text)
    keywords = [KeywordQuery(dict.fromkeys(query.terms, 1.0), query.accepts, query.required)]
    return store.candidates(SearchRequest(keywords=keywords, by_keywords=count, **options))[0]


def ids(candidates):
    return [candidate.document.id for candidate in candidates]


def bm25(texts, weights):
    counts = {id: Counter(Analyzer().terms(text)) for id, text in texts.items()}
    mean = sum(terms.total() for terms in counts.values()) / len(counts)
    scores = Counter()
    for term, weight in weights.items():
        having = {id: terms for id, terms in counts.items() if term in terms}
        idf = math.log(1 + (len(counts) - len(having) + 0.5) / (len(having) + 0.5))
        for id, terms in having.items():
            scores[id] += weight * idf * terms[term] * 2.2 / (terms[term] + 1.2 * (0.25 + 0.75 * terms.total() / mean))
    return scores


def test_bm25_is_that_of_the_live_rows_after_any_writes(bare, store, tmp_path):
    chance, texts = random.Random(0), {}
    for _ in range(40):
        if texts and chance.random() < 0.3:
            gone = chance.sample(sorted(texts), chance.randint(1, len(texts) // 2 + 1))
            bare.delete(gone)
            texts = {id: text for id, text in texts.items() if id not in gone}
        numbers = chance.sample(range(400), chance.choice([1, 3, 10, 120]))
        new = {str(n): " ".join(chance.choices(WORDS, range(40, 0, -1), k=chance.randint(1, 9))) for n in numbers}
        add(bare, new)
        texts |= new
        if chance.random() < 0.7:
            store.refresh_snapshot(wait=True)
        weights = {word: chance.choice([1, 0.3]) for word in [*chance.sample(WORDS, 3), "absent"]}
        expected = bm25(texts, weights)
        for count in (3, 1000):
            [candidates] = store.candidates(SearchRequest(keywords=[KeywordQuery(weights)], by_keywords=count))
            scores = [candidate.bm25.passage for candidate in candidates]
            assert scores == pytest.approx([expected[id] for id in ids(candidates)], 1e-5)
            assert scores == pytest.approx(sorted(expected.values(), reverse=True)[:count], 1e-5)
    assert 1 < len(list((tmp_path / "bare").glob("keywords-*"))) < 12


def test_a_large_index_drops_deleted_rows_without_listing_the_rest(bare, store, monkeypatch):
    monkeypatch.setattr(f"{LEXICAL}.cache.LISTED_DOCUMENTS", 10)
    monkeypatch.setattr(f"{LEXICAL}.cache._TOLERATED_DELETES", 0.1)
    add(bare, {str(n): "same" for n in range(100)})
    for gone in range(0, 30, 3):
        assert ids(find(store, "same", 2)) == [str(gone), str(gone + 1)]
        bare.delete([str(n) for n in range(gone, gone + 3)])


@pytest.mark.parametrize("size", [0, 5, 300, 20_000])
def test_best_first_yields_every_match_in_order(size):
    scores = np.random.default_rng(0).integers(-200, 50, size).clip(min=0).astype(np.float32)
    expected = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)]
    batches = matches_of(scores).best_first(7)
    assert [row for batch in batches for row in batch] == expected.tolist()


@pytest.mark.parametrize("seed", range(20))
def test_sparse_sums_equal_dense_ones(seed):
    generator = np.random.default_rng(seed)
    shares = generator.choice([0, 0.01, 0.5, 1], (seed % 6, 1))
    dense = (generator.integers(1, 9, (len(shares), 200)) * (generator.random((len(shares), 200)) < shares)).astype(
        "f4"
    )
    sums = total([matches_of(scores) for scores in dense])
    assert sums.rows.tolist() == np.flatnonzero(dense.sum(axis=0)).tolist()
    assert sums.at(np.arange(200)).tolist() == dense.sum(axis=0).tolist()


def matches_of(scores):
    return Matches(np.flatnonzero(scores), scores[scores > 0])


def test_a_new_process_analyzes_only_the_last_few_documents(bare, store, analyzed):
    add(bare, {str(n): f"old {WORDS[n % 40]}" for n in range(1000)})
    add(bare, {"1000": "new"})
    analyzed.clear()
    assert ids(find(store, "new")) == ["1000"]
    add(bare, {"1001": "newer"})
    assert ids(find(store, "newer")) == ["1001"]
    assert analyzed == [1, 1]


@pytest.mark.parametrize("harm", ["missing", "truncated", "flipped"])
@pytest.mark.parametrize("noticed_by", ["search", "check"])
def test_a_harmed_segment_is_noticed_and_rebuilt(bare, store, tmp_path, harm, noticed_by):
    add(bare, {str(n): WORDS[n % 40] for n in range(1000)})
    file = min((tmp_path / "bare").glob("keywords-*"))
    content = file.read_bytes()
    if harm == "missing":
        file.unlink()
    else:
        flipped = content[:-1] + bytes([content[-1] ^ 4])
        file.write_bytes({"truncated": content[:-9], "flipped": flipped}[harm])
    if noticed_by == "check":
        assert store.check() == ["the keyword index was missing or damaged, and has been rebuilt"]
    assert ids(find(store, WORDS[3])) == [str(n) for n in range(3, 1000, 40)]
    store.close()
    assert bare.check() == []


def test_another_language_gets_other_segments(bare, store, tmp_path):
    add(bare, {str(n): "Häuser" for n in range(1000)})
    before = set((tmp_path / "bare").glob("keywords-*"))
    store.update_settings({"language": "de"})
    request = SearchRequest(keywords=[KeywordQuery(dict.fromkeys(Analyzer("de").terms("Haus"), 1))], by_keywords=1)
    assert ids(store.candidates(request)[0]) == ["0"]
    store.close()
    after = set((tmp_path / "bare").glob("keywords-*"))
    assert after and not after & before


def test_compact_keeps_no_deleted_term(bare, tmp_path):
    add(bare, {"1000": "xylophone"} | {str(n): "filler" for n in range(1000)})
    listed = hash_terms(Analyzer().terms("xylophone"), Field.PASSAGE).tobytes()
    bare.delete("1000")
    assert listed in folder_bytes(tmp_path / "bare")
    bare.compact()
    assert listed not in folder_bytes(tmp_path / "bare")


def test_the_least_cosine_applies_before_the_cut(bare, store):
    add(bare, {str(n): "apple" for n in range(300)} | {"300": "apple among many other words"})
    assert ids(find(store, "apple", 1, vectors=vectors_for([300]), min_score=0.99)) == ["300"]


def test_a_phrase_must_occur_however_a_candidate_is_found(bare, store):
    add(bare, {str(n): "header to retry" for n in range(300)} | {"300": "a Retry-Header", "301": "to be or not"})
    assert ids(find(store, '"retry header"', 5)) == ["300"]
    assert ids(find(store, '"retry header"', 0, vectors=vectors_for([7]), by_vector=5)) == ["300"]
    assert ids(find(store, 'hamlet "to be"', 5)) == ["301"]


def test_expansion_chooses_but_does_not_score(bare, store):
    add(bare, {"0": "apple", "1": "pear", "2": "plum"})
    query = KeywordQuery({"plum": 1}, expansion={"pear": 0.5})
    [candidates] = store.candidates(SearchRequest(keywords=[query], by_keywords=5))
    assert [(one.document.id, one.bm25.passage > 0) for one in candidates] == [("2", True), ("1", False)]
    assert store.idf(["plum", "absent"]) == {"plum": pytest.approx(math.log(1 + 2.5 / 1.5))}


@pytest.fixture
def project(index, tmp_path):
    """A store with a few files, one of which has three passages."""
    root = tmp_path / "orchard"
    (root / "baking").mkdir(parents=True)
    (root / "baking" / "Sourdough.md").write_text("Feed the starter daily.")
    (root / "guide.md").write_text(
        "# Pruning\n\nCut in winter.\n\n# Watering\n\nOnce a week.\n\n# Harvest\n\nIn autumn."
    )
    (root / "limits.py").write_text("def throttle(requests):\n    return requests[:10]\n")
    (root / "use.py").write_text("print(throttle(queue))\n")
    index.sync(root)
    with closing(LocalStore.open(tmp_path / "index", create=False)) as opened:
        yield opened


def test_each_field_has_its_own_score(project):
    def fields_of(text):
        candidates = find(project, text, passages=True, field_weights=FieldScores(1, 1, 1, 1))
        return [
            (one.document.id.rpartition("/")[2], [name for name, score in one.bm25._asdict().items() if score])
            for one in candidates
        ]

    assert fields_of("sourdough") == fields_of("baking") == [("Sourdough.md", ["path"])]
    assert fields_of("throttle") == [
        ("limits.py", ["passage", "document", "names"]),
        ("use.py", ["passage", "document"]),
    ]
    assert fields_of("watering") == [("guide.md", ["passage", "document", "names"])]
    assert fields_of("orchard") == []  # the project's own name changes when it moves


def test_the_document_field_is_bm25_of_all_its_passages(project):
    texts = {document.id: document.text for document in project.documents(None, 0, None)}
    first, second = find(project, "winter autumn", passages=True)
    assert first.document is second.document
    expected = bm25(texts, dict.fromkeys(Analyzer().terms("winter autumn"), 1))[first.document.id]
    assert first.bm25.document == second.bm25.document == pytest.approx(expected, 1e-5)
    assert len(find(project, "winter autumn")) == 1
