"""The modes, fusion and reranking."""

import numpy as np
import pytest
from sentence_transformers import CrossEncoder
from support import CORPUS, vectors_for

from semsearch import Document, Index, SemsearchError
from semsearch.encoding.reranker import RERANKER, Reranker

SENTENCES = CORPUS.read_text().splitlines()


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


@pytest.mark.parametrize(("repeats", "mode"), [(1, "dense"), (10, "hybrid")])
def test_auto_ranks_short_texts_by_cosine_and_long_rows_by_both(index, repeats, mode):
    index.add(" ".join([text] * repeats) for text in SENTENCES[:8])
    assert index.info().mode == mode
    assert index.search("a man eats") == index.search("a man eats", mode=mode)


def test_auto_is_hybrid_on_files_however_short(synced):
    assert synced({"a.md": "Milk."}).info().mode == "hybrid"


@pytest.mark.parametrize("seed", range(3))
def test_fusion_suits_a_model_whose_cosines_lie_close_together(tmp_path, words, seed):
    """A shared component of the vectors squeezes the cosines into a tenth of their range, and must change nothing."""
    generator = np.random.default_rng(seed)
    documents = [Document(" ".join(generator.choice(words, 12)), str(row)) for row in range(200)]
    query, rankings = " ".join(generator.choice(words, 4)), []
    for shared in (0, 3):
        vectors = np.pad(vectors_for(range(201)), [(0, 0), (0, 1)], constant_values=shared)
        with Index.open(tmp_path / str(shared), create=True) as index:
            index.add(documents, vectors=vectors[:200])
            rankings.append([hit.id for hit in index.search(query, 10, mode="hybrid", vector=vectors[200])])
    assert rankings[0] == rankings[1]


def test_a_query_that_the_model_only_spells_out_is_answered_by_its_words_alone(synced):
    index = synced({f"{row}.md": text for row, text in enumerate([*SENTENCES[:5], "The sign says выход."])})
    assert [(hit.text, hit.score) for hit in index.search("выход")] == [("The sign says выход.", 0)]
    for query, mode in [("выход", "dense"), ("выход", "hybrid"), ("хорошая погода", "auto")]:
        with pytest.raises(SemsearchError, match="cannot read the query"):
            index.search(query, mode=mode)
