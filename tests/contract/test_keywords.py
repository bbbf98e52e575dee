"""Keyword and hybrid search, in every store."""

from pathlib import Path

import pytest
from support import CORPUS, write_files

from semsearch import Document, Index

FILES = {
    "sourdough.md": "Feed the starter, and fold the dough twice.",
    "client.py": "def getUserById(number):\n    return USERS[number]\n",
    "terms.md": "The third party pays. "
    + "Other clauses follow here. " * 100
    + "\n\n# Errors\n\nZX-4021 means a refusal.",
    "party.md": "The party was the third this year.",
}


@pytest.fixture
def files(index, tmp_path):
    if not index._store.contents().searches_keywords:
        pytest.skip("this server has no full-text index")
    index.sync(write_files(tmp_path / "files", FILES))
    return index


def names(hits):
    return [Path(hit.id).name for hit in hits]


def test_words_parts_names_and_phrases_match(files):
    wanted = {"folding": "sourdough.md", "sourdough": "sourdough.md", "user": "client.py", '"third party"': "terms.md"}
    for query, name in wanted.items():
        assert names(files.search(query, mode="keyword")) == [name]
    assert files.search("giraffe", mode="keyword") == []
    assert names(files.search('"third party" celebration')) == ["terms.md"]


def test_files_get_hybrid_search_with_true_cosines(files, encoder):
    assert files.info().mode == "hybrid"
    hits = files.search("zx4021", k=4)
    assert (hits[0].heading, len(hits)) == ("Errors", 4)
    assert hits[0].score == pytest.approx(encoder.encode(hits[0].text) @ encoder.encode("zx4021"), abs=1e-4)


def test_filters_deletes_and_the_least_score_apply(files):
    lines = CORPUS.read_text().splitlines()
    files.add(Document(text, str(row), {"row": row}) for row, text in enumerate(lines))
    assert [hit.id for hit in files.search("spaghetti noodles dough", mode="keyword", where="row>0")] == ["1"]
    assert [hit.id for hit in files.search("man spaghetti", 99, mode="keyword", min_score=0.5)] == ["0"]
    files.delete("0")
    assert files.search("spaghetti", mode="keyword") == []


def test_a_copy_keeps_its_mode_and_its_language(files, place, tmp_path, encoder):
    rows = [
        "Die Kinder spielen mit den Hunden im Garten, weil das Wetter heute so schön ist.",
        "Wir kaufen frisches Brot.",
    ]
    with Index.open(tmp_path / "german", create=True, model=encoder) as source:
        source.sync(write_files(tmp_path / "texte", {f"{number}.md": row for number, row in enumerate(rows)}))
        source.copy_to(place("copy"))
    with Index.open(place("copy")) as copy:
        assert (copy.info().mode, names(copy.search("Hund", mode="keyword"))) == ("hybrid", ["0.md"])
