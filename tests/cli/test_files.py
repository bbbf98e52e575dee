"""Hits in files: grep, its cache, and query on a folder."""

import json
import re
import shutil
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from support import write_files

CLIENT = '''import time


class Client:
    """Talks to the server, and keeps one connection open for all of its requests."""

    def retry(self, request, attempts):
        """Send a failed request again, waiting longer each time, until it works or the attempts run out."""
        for attempt in range(attempts):
            if response := self.send(request):
                return response
            time.sleep(2**attempt)
'''
FILES = {
    "src/client.py": CLIENT,
    "docs/bread.md": "# Bread\n\nKnead the dough.\n\n## Oven\n\nBake the loaf for an hour.\n",
    "docs/trap.md": "A \x1b[31m zebra grazes.\n",
}


@pytest.fixture
def folder(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("semsearch.projects.caches._home", lambda: tmp_path / "caches")
    monkeypatch.chdir(write_files(tmp_path / "project", FILES))
    return cli


def paths(cli, *arguments):
    return cli(*arguments, "-l").stdout.splitlines()


def test_grep_shows_a_place_and_numbered_lines_and_writes_nothing(folder):
    heading, *lines = folder("grep", "how long to cook it in the oven", "-k", 1).stdout.splitlines()
    assert heading.startswith("docs/bread.md:5-7 (Bread > Oven)")
    assert lines == ["5:## Oven", "6:", "7:Bake the loaf for an hour."]
    assert {str(path) for path in Path().rglob("*") if path.is_file()} == set(FILES)


def test_context_lines_are_marked_as_in_ripgrep(folder):
    lines = folder("grep", "oven", "-k", 1, "-C", 2).stdout.splitlines()
    assert lines[1:4] == ["3-Knead the dough.", "4-", "5:## Oven"]


def test_vimgrep_points_at_the_matched_word(folder):
    assert folder("grep", "loaf", "-k", 1, "--vimgrep").stdout == "docs/bread.md:7:10:Bake the loaf for an hour.\n"


def test_colours_are_asked_for_and_a_file_brings_none_of_its_own(folder):
    assert "\x1b" not in folder("grep", "zebra").stdout
    assert "\\x1b[31m" in folder("grep", "zebra", "--color", "always").stdout
    coloured = folder("grep", "retry", "-k", 1, "--color", "always").stdout
    assert re.search(r"\x1b\[34mdef\x1b", coloured)
    assert re.search(r"\x1b\[31m\x1b\[1mretry\x1b", coloured)


@pytest.mark.parametrize("command", ["grep", "query"])
def test_paths_and_globs_narrow_a_search(folder, command):
    folder("index", ".")
    assert paths(folder, command, "bread", "src") == ["src/client.py"]
    assert paths(folder, command, "bread", "-g", "*.md", "-g", "!trap.*") == ["docs/bread.md"]
    assert paths(folder, command, "bread", "-g", "!docs/") == ["src/client.py"]
    assert "quotation marks" in folder(command, "fresh", "bread", code=1).stderr


def test_grep_gives_the_hits_of_query(folder):
    folder("index", ".")
    by_grep, by_query = (
        json.loads(folder(*command, "send again", "--format", "json").stdout)
        for command in (["grep"], ["query", "--passages"])
    )
    assert by_grep == [
        hit | {name: pytest.approx(hit[name], abs=1e-4) for name in ("score", "rank_score")} for hit in by_query
    ]


def test_query_works_from_a_subfolder_and_marks_what_changed(folder, monkeypatch):
    folder("index", ".")
    Path("docs/bread.md").write_text("# Cake\n")
    shutil.rmtree("src")
    monkeypatch.chdir("docs")
    hits = json.loads(folder("query", "bread", "--format", "json").stdout)
    states = {Path(hit["path"]).name: hit["stale"] for hit in hits}
    assert states == {"bread.md": "changed", "client.py": "gone", "trap.md": None}
    assert "[changed since indexing]" in folder("query", "bread", "-k", 1).stdout
    assert "Knead the dough." in folder("get", "bread.md:3").stdout
    assert "bread.md" not in paths(folder, "query", "--like", "bread.md")
    assert "1 updated, 1 removed" in folder("index").stderr


def test_a_partly_encoded_index_says_so(folder):
    write_files(Path("notes"), {f"{n}.md": f"Note {n} is on topic{n}. " + "More words. " * 80 for n in range(150)})
    assert "to encode later" in folder("index", ".", "--defer").stderr
    assert "partly encoded" in folder("query", "note words").stderr
    assert 0 < json.loads(folder("info", "--format", "json").stdout)["encoded"] < 1
    assert folder("query", "note words", "--exact").stderr == ""


def test_the_cache_is_listed_and_cleared(folder, monkeypatch):
    project = Path.cwd()
    folder("grep", "bread")
    monkeypatch.chdir("docs")
    assert paths(folder, "grep", "bread") == ["bread.md", "trap.md"]
    [cache] = json.loads(folder("cache", "--format", "json").stdout)
    assert cache["root"] == str(project)
    assert Path(cache["folder"]).stat().st_mode & 0o077 == 0
    assert "Cleared 1 cache" in folder("cache", "--clear", ".").stderr
    assert not Path(cache["folder"]).exists()


def test_watch_keeps_an_index_current(folder):
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    command = [sys.executable, "-m", "semsearch", "index", ".", "--watch"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed) as process:
        try:
            assert any("Watching" in line for line in process.stderr)
            Path("docs/new.md").write_text("A heron stands in the river.")
            assert "1 added" in process.stderr.readline()
            assert paths(folder, "query", "a wading bird")[0] == "docs/new.md"
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
