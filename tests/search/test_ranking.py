"""Keyword, hybrid and reranked search."""

import math
import random

import numpy as np
import pytest
from sentence_transformers import CrossEncoder
from support import CORPUS, folder_bytes

from semsearch import Document, Index, SemsearchError
from semsearch.encoding.reranker import RERANKER, Reranker
from semsearch.text.analyzer import passage_terms

SENTENCES = CORPUS.read_text().splitlines()


def test_the_term_recipe_is_stable():
    """Indexes store terms, so a new recipe would lose their words."""
    assert passage_terms("Running CAFÉS") == passage_terms("run cafe")
    assert passage_terms("run").hex() == "fb4b0d4947c68395"


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Everything is half-price or free.", "isn't it half-price, OR \"free?"),
        ("今天天气很好", "天气"),
        ("今天天气很好", "好"),
        ("오늘날씨가 좋다", "날씨"),
        ("यह हिन्दी है", "हिन्दी"),
        ("Error ERR_4021 was raised.", "err 4021"),
        ("The Who", "the who"),
    ],
)
def test_any_query_is_searched_as_words(index, text, query):
    index.add([*SENTENCES, text])
    assert index.search(query, mode="keyword")[0].text == text


def bm25(texts, query):
    words = {id: text.split() for id, text in texts.items()}
    mean = sum(map(len, words.values())) / len(words)
    scores = dict.fromkeys(words, 0)
    for term in set(query.split()):
        holders = [id for id in words if term in words[id]]
        rarity = math.log(1 + (len(words) - len(holders) + 0.5) / (len(holders) + 0.5))
        for id in holders:
            count = words[id].count(term)
            scores[id] += rarity * count * 2.2 / (count + 1.2 * (0.25 + 0.75 * len(words[id]) / mean))
    return {id: score for id, score in scores.items() if score}


def test_bm25_across_snapshots_filters_and_deletes(small_thresholds, monkeypatch, index, tmp_path):
    monkeypatch.setattr("semsearch.store.local.search.keywords.SEGMENT_TERMS", 50)
    chance, texts = random.Random(0), {}
    vocabulary = [f"w{number}" for number in range(40)]

    def assert_right(*, scores_too):
        for query in ("w0", "w1 w7 w39", "w2 w30 unknown"):
            for where, kept in ((None, texts), ({"last": "7"}, [id for id in texts if id.endswith("7")])):
                expected = {id: score for id, score in bm25(texts, query).items() if id in kept}
                hits = index.search(query, 500, mode="keyword", where=where)
                assert {hit.id for hit in hits} == set(expected)
                if scores_too:
                    top = index.search(query, 2, mode="keyword", where=where)
                    assert [hit.rank_score for hit in top] == pytest.approx(sorted(expected.values())[::-1][:2], 1e-5)

    for size in (30, 300, 5, 20):
        new = {
            str(len(texts) + n): " ".join(chance.choices(vocabulary, range(40, 0, -1), k=n % 9 + 1))
            for n in range(size)
        }
        index.add([Document(text, id, {"last": id[-1]}) for id, text in new.items()], np.ones((size, 384)))
        texts |= new
        assert_right(scores_too=True)
    index.delete(map(str, range(40)))
    texts = {id: text for id, text in texts.items() if int(id) >= 40}
    assert_right(scores_too=False)  # a snapshot's word counts include deleted rows
    index.compact()
    assert_right(scores_too=True)
    index.close()
    next((tmp_path / "index").glob("*.terms")).write_bytes(b"damaged")
    for structure in ("exact", "approximate"):
        with Index.open(tmp_path / "index") as index:
            assert index.info().search == structure
            assert_right(scores_too=True)


def test_compact_erases_deleted_words(small_thresholds, index, tmp_path):
    index.add([Document("xylophone", "gone"), *(f"filler {number}" for number in range(60))])
    index.compact()
    index.delete("gone")
    index.compact()
    assert passage_terms("xylophone") not in folder_bytes(tmp_path / "index")


@pytest.mark.parametrize("mode", ["dense", "keyword", "hybrid"])
@pytest.mark.parametrize("rerank", [False, True])
def test_score_stays_the_cosine_and_filters_hold(index, encoder, mode, rerank):
    index.add(Document(text, metadata={"odd": row % 2}) for row, text in enumerate(SENTENCES))
    query = "a man, a woman, a chef and two friends"
    hits = index.search(query, 3, mode=mode, rerank=rerank, where={"odd": 0})
    assert hits and all(hit.metadata == {"odd": 0} for hit in hits)
    cosines = encoder.encode([hit.text for hit in hits]) @ encoder.encode(query)
    assert [hit.score for hit in hits] == pytest.approx(cosines, abs=2e-5)
    assert [hit.rank_score for hit in hits] == sorted((hit.rank_score for hit in hits), reverse=True)


def test_hybrid_finds_by_meaning_and_by_an_exact_word(index):
    index.add([*SENTENCES, "The report mentions part zq81 in an appendix on shipping costs and customs forms."])
    texts = " ".join(hit.text for hit in index.search("eating pasta zq81", 3, mode="hybrid"))
    assert "spaghetti" in texts and "zq81" in texts


def test_reranking_agrees_with_sentence_transformers():
    pairs = [("What do people eat?", text) for text in [*SENTENCES[:5], "", "A [SEP] b", "Long story. " * 400]]
    np.testing.assert_allclose(Reranker().score(pairs), CrossEncoder(RERANKER, device="cpu").predict(pairs), atol=1e-3)


@pytest.mark.parametrize(("query", "options"), [(np.ones(384), {"mode": "hybrid"}), ("text", {"mode": "sparse"})])
def test_bad_modes(index, query, options):
    with pytest.raises(SemsearchError, match="mode"):
        index.search(query, **options)
