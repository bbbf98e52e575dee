"""Keyword search, from files to hits."""

from pathlib import Path

import pytest
from support import CORPUS, vectors_for

from semsearch import Document, InputError

NOTES = {
    "Car.md": "Change the oil in May.",
    "Shopping.md": "Milk, eggs, soap.",
    "Sourdough.md": "Feed it at 8, fold four times, leave overnight.",
    "a.js": "export function parseRetryAfterHeader(h) { return +h }",
    "rate_limiter.py": "x = 1",
    "garden/May.md": "# Roses\n\n" + "Prune them hard. " * 20 + "\n\n# Tulips\n\n" + "Lift the bulbs. " * 200,
}
LINES = [
    "Release 2.1.3 fixes the login.",
    "Release 3.2.1 fixes the upload.",
    "Release 1.2.3 fixes the export of reports.",
    "Step 1 of 3 takes 2 days.",
    "Call flush_write_queue before exit.",
    "Call getUserById to load a profile.",
    "We write to the queue, then flush.",
    "The driver is in C.",
    "The whole of the new service is written in C#.",
]


def test_a_file_is_found_by_its_name_its_folder_and_its_identifiers(synced):
    index = synced(NOTES)
    wanted = {
        "sourdough": "Sourdough.md",
        "retry header": "a.js",
        "rate_limiter": "rate_limiter.py",
        "garden": "May.md",
    }
    for query, name in wanted.items():
        assert [Path(hit.path).name for hit in index.search(query, mode="keyword")] == [name]


def test_a_heading_counts_for_every_passage_under_it(synced):
    hits = synced(NOTES).search("tulips", 20, mode="keyword", passages=True)
    assert len(hits) > 2 and {hit.heading for hit in hits} == {"Tulips"}


@pytest.mark.parametrize(
    ("query", "row"), [("1.2.3", 2), ("user", 5), ("flush_write_queue", 4), ("flushWriteQueue", 4), ("C#", 8)]
)
def test_the_whole_word_outranks_its_parts(index, query, row):
    index.add(LINES)
    assert index.search(query, mode="keyword")[0].text == LINES[row]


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
    index.add([*CORPUS.read_text().splitlines(), text])
    assert index.search(query, mode="keyword")[0].text == text


@pytest.mark.parametrize("mode", ["keyword", "hybrid"])
def test_a_quoted_phrase_must_occur(index, mode):
    index.add(LINES)
    assert [hit.text for hit in index.search('flush "the queue"', mode=mode)] == [LINES[6]]
    assert index.search('"queue the"', mode=mode) == []


def test_ready_vectors_are_searched_by_words_or_by_a_text_with_its_vector(bare):
    vectors = vectors_for(range(len(LINES)))
    bare.add([Document(text, str(row)) for row, text in enumerate(LINES)], vectors=vectors)
    assert [(hit.id, hit.score) for hit in bare.search("upload", mode="keyword")] == [("1", 0)]
    hits = bare.search("upload", 2, mode="hybrid", vector=vectors[7])
    assert {hit.id: hit.score for hit in hits} == pytest.approx({"7": 1, "1": vectors[1] @ vectors[7]}, abs=1e-6)
    with pytest.raises(InputError, match="vector"):
        bare.search("upload", mode="keyword", min_score=0.5)
