"""A project answers from its files as they are now, and from no others."""

import os
import shutil
from pathlib import Path

import pytest
from support import write_files

from semsearch import InputError, Project

FILES = {
    ".git/HEAD": "",
    "notes/bread.txt": "Shopping list\n\nThe sourdough needs rye flour.\n",
    "notes/trip.md": "# Trip\n\nThe ferry leaves at noon.\n",
    "src/retry.py": "def backoff(attempt):\n    return 2 ** attempt  # the ferry of requests\n",
}


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path / "project", FILES))
    return tmp_path / "project"


def found(word, *paths, **options):
    with Project(paths) as project:
        hits = project.search(word, 20, mode="keyword", **options)
    assert not any(hit.stale for hit in hits)
    return sorted(os.path.relpath(hit.path) for hit in hits)


def test_it_answers_by_meaning_with_lines_and_writes_nothing_into_the_folder(root):
    before = sorted(root.rglob("*"))
    with Project() as project:
        hit = project.search("baking bread")[0]
    assert (hit.path, hit.lines) == (str(root / "notes/bread.txt"), (1, 3))
    assert sorted(root.rglob("*")) == before


def test_a_named_file_gives_the_same_hit_as_in_its_folder(root):
    with Project("notes/bread.txt") as alone, Project() as whole:
        [hit] = alone.search("sourdough")
        assert (hit.id, hit.text) == (whole.search("sourdough")[0].id, whole.search("sourdough")[0].text)


def test_a_search_sees_only_the_paths_asked_for(root, monkeypatch):
    assert found("ferry") == ["notes/trip.md", "src/retry.py"]
    assert found("ferry", "src") == found("ferry", paths="src") == found("ferry", globs="*.py") == ["src/retry.py"]
    assert found("ferry", "src", paths=".") == found("ferry", "src", paths="retry.py") == ["src/retry.py"]
    with Project("src") as project:
        assert project.get("retry.py").text == FILES["src/retry.py"]
        assert project.get("notes/trip.md") is project.get(str(root / "notes/trip.md")) is None
        with pytest.raises(InputError, match="not among the searched files"):
            project.search("ferry", paths="../notes")
    monkeypatch.chdir("notes")
    assert found("ferry") == ["trip.md"]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda: Path("notes/trip.md").write_text("The train leaves."), []),
        (lambda: Path("notes/trip.md").write_text(""), []),
        (lambda: Path("notes/trip.md").write_bytes(b"ferry\0\1\2"), []),
        (lambda: Path("notes/trip.md").unlink(), []),
        (lambda: Path("notes/trip.md").rename("notes/plan.md"), ["notes/plan.md"]),
        (lambda: Path(".gitignore").write_text("*.md"), []),
        (lambda: (shutil.rmtree("notes"), Path("notes").mkdir()), []),
    ],
    ids=["edited", "emptied", "binary", "deleted", "renamed", "ignored", "empty folder"],
)
def test_no_answer_is_stale(root, change, expected):
    assert found("ferry", "notes") == ["notes/trip.md"]
    change()
    assert found("ferry", "notes") == expected


def test_an_edit_that_keeps_the_size_and_the_time_is_seen(root):
    file = root / "notes/trip.md"
    with Project() as project:
        for word in ("zebra", "koala", "otter", "tapir"):
            file.write_text(word)
            os.utime(file, ns=(0, 0))
            assert [hit.text for hit in project.search(word, mode="keyword")] == [word]


def test_a_path_that_goes_and_comes_back_is_followed(root):
    with Project("notes") as project:
        Path("notes").rename("away")
        assert project.search("ferry") == []
        Path("away").rename("notes")
        assert project.search("ferry")[0].path == str(root / "notes/trip.md")


def test_what_was_named_once_is_not_found_by_a_later_walk(root):
    key = "swordfish\n-----BEGIN RSA PRIVATE KEY-----\n" + "MIIEowIBAAKCAQEA" * 8 + "\n-----END RSA PRIVATE KEY-----\n"
    files = {"prod.env": "password swordfish", "build/out.md": "swordfish", "deploy.txt": key}
    write_files(root, files | {".gitignore": "build/"})
    assert found("swordfish", "prod.env", "build", "deploy.txt") == sorted(files)
    assert found("swordfish") == []


def test_a_file_that_cannot_be_read_loses_its_hits_and_stops_nothing(root):
    table = root / "notes/log.jsonl"
    table.write_text('{"text": "ferry one"}\n{"text": "ferry two"}\n')
    assert found("ferry", "notes").count("notes/log.jsonl") == 2
    table.write_text('{"text": "ferry three"}\n{"text": \n')
    write_files(root, {"notes/scan.pdf": b"%PDF-1.7 ferry"})
    with Project("notes") as project:
        for _ in range(2):
            texts = {hit.text for hit in project.search("ferry", mode="keyword")}
            assert texts == {"ferry three", FILES["notes/trip.md"].strip()}
            assert len(project.report.failures) == 2


def test_tables_may_share_their_ids(root):
    write_files(root, {"a.csv": "id,text\n1,A zebra runs\n", "b.csv": "id,text\n1,A zebra sleeps\n"})
    assert found("zebra") == ["a.csv", "b.csv"]


def test_text_that_the_model_cannot_read_is_found_by_its_words(root):
    found("ferry")
    write_files(root, {"ru/a.md": "Паром отходит в полдень от северного причала."})
    with Project("ru") as project:
        assert [hit.path for hit in project.search("паром")] == [str(root / "ru/a.md")]


@pytest.mark.parametrize("path", ["absent", "-", os.devnull])
def test_a_missing_path_or_a_pipe_is_refused_and_leaves_no_cache(root, caches, path):
    with pytest.raises(InputError, match=path):
        Project(path)
    assert not caches.exists()
