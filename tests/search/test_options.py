"""Paging, context, diversity and the least score, in every mode."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import vectors_for

from semsearch import Document, InputError

modes = st.sampled_from(["dense", "keyword", "hybrid"])


def draw_query(data, words):
    return " ".join(data.draw(st.lists(st.sampled_from(words), min_size=1, max_size=5)))


def places(hits):
    return [(hit.id, hit.start, hit.end) for hit in hits]


@settings(max_examples=30)
@given(
    drawn=st.data(), mode=modes, passages=st.booleans(), diversity=st.sampled_from([0, 0.4]), size=st.integers(7, 50)
)
def test_pages_join_up_to_one_ranking(library, words, drawn, mode, passages, diversity, size):
    query, options = draw_query(drawn, words), {"mode": mode, "passages": passages, "diversity": diversity}
    pages = [hit for page in range(3) for hit in library.search(query, size, offset=page * size, **options)]
    assert pages == library.search(query, 3 * size, **options)
    assert len(set(places(pages))) == len(pages) == (len(pages) if mode == "keyword" else 3 * size)
    assert [hit.rank_score for hit in pages] == sorted((hit.rank_score for hit in pages), reverse=True)


def test_reranked_pages_join_up_too(library, words):
    query = " ".join(words[:4])
    pages = [hit for page in range(3) for hit in library.search(query, 12, offset=12 * page, rerank=True)]
    assert places(pages) == places(library.search(query, 36, rerank=True))


def test_a_page_past_the_end_is_empty(library):
    assert [len(library.search("pasta", 10, mode="hybrid", offset=offset)) for offset in (145, 150, 10**9)] == [5, 0, 0]


@settings(max_examples=30)
@given(drawn=st.data(), mode=modes, least=st.floats(0.1, 0.5), odd=st.sampled_from([None, {"odd": 1}]))
def test_the_least_score_applies_before_the_cut(library, words, drawn, mode, least, odd):
    query, options = draw_query(drawn, words), {"mode": mode, "where": odd, "passages": True}
    qualified = {place for place, hit in by_place(library.search(query, 1000, **options)) if hit.score >= least}
    hits = library.search(query, 5, min_score=least, **options)
    assert set(places(hits)) <= qualified and len(hits) == min(len(qualified), 5)


def by_place(hits):
    return zip(places(hits), hits, strict=True)


@settings(max_examples=30)
@given(drawn=st.data(), mode=modes, passages=st.booleans(), context=st.integers(1, 2))
def test_context_adds_the_neighbours_and_shows_no_text_twice(library, words, drawn, mode, passages, context):
    query, options = draw_query(drawn, words), {"mode": mode, "passages": passages}
    plain, wide = library.search(query, 20, **options), library.search(query, 20, context=context, **options)
    wanted = set()
    for hit in plain:
        spans = library.encoder().split(library.get(hit.id).text, 16)
        number = [span.start for span in spans].index(hit.start)
        window = spans[max(number - context, 0) : number + context + 1]
        wanted |= {(hit.id, offset) for offset in range(window[0].start, window[-1].end)}
    shown = [(hit.id, offset) for hit in wide for offset in range(hit.start, hit.end)]
    assert sorted(shown) == sorted(wanted)
    assert all(hit.text == library.get(hit.id).text[hit.start : hit.end] for hit in wide)
    assert [hit.rank_score for hit in wide] == sorted((hit.rank_score for hit in wide), reverse=True)
    assert [hit.score for hit in wide[:1]] == [hit.score for hit in plain[:1]]


def test_a_widened_hit_has_the_lines_that_it_shows(synced):
    index = synced({"a.md": "".join(f"# {topic}\nAll about {topic}.\n" for topic in ("ants", "bees", "cats", "dogs"))})
    assert [index.search("bees", 1, context=context)[0].lines for context in (0, 1, 9)] == [(3, 4), (1, 6), (1, 8)]


@pytest.mark.parametrize("diversity", [0.2, 0.5, 0.9])
def test_diversity_is_maximal_marginal_relevance(bare, diversity):
    from langchain_core.vectorstores.utils import maximal_marginal_relevance

    vectors = vectors_for(range(26), 8)
    query, *vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    bare.add([Document(f"text {row}", str(row)) for row in range(25)], vectors=vectors)
    expected = maximal_marginal_relevance(query, vectors, lambda_mult=1 - diversity, k=8)
    assert [int(hit.id) for hit in bare.search(query, 8, diversity=diversity)] == expected


@pytest.mark.parametrize("mode", ["dense", "keyword", "hybrid"])
def test_diversity_passes_over_near_copies(index, mode):
    copies = [f"To reset your password, open Settings{ending}" for ending in (".", "!", " now.", " first.")]
    index.add([*copies, "If the password email does not come, look among the spam.", "Support can reset any account."])

    def copies_among(hits):
        return sum(first.text in copies and second.text in copies for first, second in combinations(hits, 2))

    assert copies_among(index.search("reset password", 3, mode=mode)) == 3
    assert copies_among(index.search("reset password", 3, mode=mode, diversity=0.7)) == 0


def test_a_text_is_not_taken_for_the_rerank_flag(library):
    with pytest.raises(InputError, match="reranker="):
        library.search("pasta", rerank="cross-encoder/ms-marco-MiniLM-L6-v2")
