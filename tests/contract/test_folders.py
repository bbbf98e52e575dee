import json
import re
import shutil
import time
from pathlib import Path

import pytest
from support import run_python, write_files

from semsearch import SemsearchError

FILES = {
    "a.md": "# Cats\n\nCats purr.\n\n# Dogs\n\nDogs bark.\n",
    "notes.txt": "Snow fell.\nRain fell.\n",
    "sub/b.py": "print('hello')\n",
    "sub/settings.json": '{"name": "demo", "description": "A demo"}',
}


@pytest.fixture
def docs(tmp_path, index):
    index.sync(write_files(tmp_path / "docs", FILES))
    return tmp_path / "docs"


def names(index, root):
    return sorted(Path(document.id).relative_to(root).as_posix() for document in index.documents() if document.metadata)


def test_what_a_walk_skips(index, docs, tmp_path):
    skipped = [".env", ".hidden/a.md", "build/a.md", "x.log", "sub/local.md", "secret.md", "old/a.md"]
    write_files(docs, dict.fromkeys(skipped, "Not for search."))
    write_files(docs, {".gitignore": "build/\n*.log\n!keep.log\n", "sub/.gitignore": "/local.md", "keep.log": "Kept."})
    write_files(docs, {"image.png": b"\x89PNG\r\n\x1a\n\0\0", "old/index.sqlite": "", "old/write.lock": ""})
    write_files(tmp_path, {".git/HEAD": "", ".gitignore": "docs/secret.md", "outside/c.md": "Outside."})
    (docs / "link").symlink_to(tmp_path / "outside")
    (docs / "link.md").symlink_to(tmp_path / "outside/c.md")
    index.sync(docs)
    assert names(index, docs) == sorted([*FILES, "keep.log"])


def test_edits_renames_and_removals_from_another_working_directory(index, counting, docs, monkeypatch):
    counting.passages.clear()
    write_files(docs, {"a.md": FILES["a.md"].replace("bark", "howl")})
    (docs / "notes.txt").rename(docs / "sub/weather.txt")
    (docs / "sub/b.py").unlink()
    monkeypatch.chdir(docs / "sub")
    report = index.sync("..")
    assert (report.added, report.updated, report.removed, report.unchanged) == (1, 1, 2, 1)
    assert counting.passages == ["# Dogs\n\nDogs howl."]
    assert names(index, docs) == ["a.md", "sub/settings.json", "sub/weather.txt"]
    assert not [hit for hit in index.search("bark hello", k=99, passages=True) if re.search("bark|hello", hit.text)]
    assert (index.check(), index.info().sources) == ([], 3)


def test_sync_removes_only_what_this_run_covers(index, docs, tmp_path):
    index.add(["Added by hand."])
    index.sync(
        [write_files(tmp_path / "docs-2", {"c.md": "A neighbour."}), write_files(docs, {".plan": "Named."}) / ".plan"]
    )
    for name in ("a.md", "sub/b.py"):
        (docs / name).unlink()
    assert index.sync(docs, include="*.txt").removed == 0
    assert index.sync(docs, exclude=["sub/", "*.md"]).removed == 0
    assert index.sync(docs / "sub").removed == 1
    assert (index.sync(docs).removed, len(index)) == (1, 5)


def test_a_missing_or_empty_path_removes_nothing_unasked(index, docs):
    shutil.rmtree(docs)
    with pytest.raises(SemsearchError, match="cannot read"):
        index.sync(docs)
    docs.mkdir()
    assert (index.sync(docs).empty_sources, len(index)) == ([str(docs)], 4)
    docs.rmdir()
    assert (index.sync(docs, prune=True).removed, len(index)) == (4, 0)


def test_an_unreadable_file_is_named_and_the_rest_is_indexed(cli):
    docs = write_files(Path("docs"), FILES | {"rows.csv": "id,text\n1,Bees make honey.\n"})
    assert 'rows.csv: took text from "text", and ids from "id"' in cli("index", docs).stderr
    write_files(docs, {"rows.csv": 'id,text\n1,"Cut off', "broken.pdf": "%PDF-1.4", "z.md": "Zebras graze."})
    for _ in range(2):
        message = cli("index", docs, code=1).stderr
        assert all(part in message for part in ("broken.pdf", "rows.csv, line 2", "holds 6 documents"))
    assert "docs/a.md:5-7 (Dogs)" in cli("query", "barking", "-k", 1).stdout


def test_a_stray_file_that_the_model_cannot_read_stops_nothing(index, docs):
    assert index.sync(write_files(docs, {"zh.md": "今晚想吃饺子"})).unreadable == [str(docs / "zh.md")]


def test_a_row_may_move_to_another_file_as_it_changes(index, tmp_path):
    tables = write_files(tmp_path / "tables", {"a.csv": "id,text\n1,One.\n", "b.csv": "id,text\n2,Two.\n3,Three.\n"})
    index.sync(tables)
    index.sync(write_files(tables, {"a.csv": "id,text\n1,One.\n2,Deux.\n", "b.csv": "id,text\n3,Three.\n"}))
    assert {document.id: document.text for document in index.documents()} == {"1": "One.", "2": "Deux.", "3": "Three."}


def test_a_txt_file_is_lines_when_named_and_a_document_when_found(index, docs):
    assert len(index) == 4
    index.sync(docs / "notes.txt")
    index.sync(docs)
    assert len(index) == 5
    index.sync(docs / "notes.txt", read_as="document")
    assert names(index, docs) == sorted(FILES)


def test_a_dry_run_changes_nothing(cli):
    def plan():
        rows = json.loads(cli("index", "docs", "--dry-run", "--format", "json").stdout)
        return [(row["action"], Path(row["path"]).name) for row in rows]

    write_files(Path("docs"), {"a.md": "A.", "b.md": "B."})
    assert (plan(), Path("indexes").exists()) == ([("read", "a.md"), ("read", "b.md")], False)
    time.sleep(0.05)  # a file changed this very moment is always read again
    cli("index", "docs")
    Path("docs/b.md").unlink()
    assert plan() == plan() == [("remove", "b.md")]


def test_unchanged_files_load_no_model(docs, place):
    script = """
        with Index.open(sys.argv[1]) as index:
            print(index.sync(sys.argv[2]).unchanged, "tokenizers" in sys.modules)
    """
    assert run_python(script, place("index"), docs) == "4 False\n"
