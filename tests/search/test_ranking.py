"""Keyword, hybrid and reranked search."""

import numpy as np
import pytest
from sentence_transformers import CrossEncoder
from support import CORPUS

from semsearch import Document, SemsearchError
from semsearch.encoding.reranker import RERANKER, Reranker

SENTENCES = CORPUS.read_text().splitlines()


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
