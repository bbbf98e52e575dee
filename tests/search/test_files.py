"""Searches of files: priors on code, narrowing by path, and hits whose file has changed."""

import os
from pathlib import Path

import pytest

from semsearch import NotFoundError
from semsearch.encoding.reranker import RERANKER

DEFINITION = '''def parse_header(line):
    """Split a line at its colon."""
    name, _, value = line.partition(":")
    return name.strip(), value.strip()
'''
USES = "def read(rows):\n    first = parse_header(rows[0])\n    return first, [parse_header(row) for row in rows]\n"
TEST = 'def test_parse_header():\n    """Parse a header."""\n    assert parse_header("a: b") == ("a", "b")\n'
PROJECT = {"src/wire.py": DEFINITION, "src/client.py": USES, "tests/test_wire.py": TEST, "README.md": "A small client."}


def names(hits):
    return [Path(hit.path).name for hit in hits]


@pytest.mark.parametrize("mode", ["auto", "keyword"])
def test_a_definition_outranks_its_uses_and_source_its_tests_unless_asked(synced, mode):
    index = synced(PROJECT)
    assert names(index.search("parse_header", 3, mode=mode)) == ["wire.py", "client.py", "test_wire.py"]
    assert names(index.search("tests for parse_header", 1, mode=mode)) == ["test_wire.py"]


def test_the_folders_above_a_project_do_not_make_it_a_test(synced):
    index = synced({f"tests/examples/{name}": text for name, text in PROJECT.items()})
    assert names(index.search("parse_header", 3)) == ["wire.py", "client.py", "test_wire.py"]


def test_a_hit_names_the_method_with_its_class(synced):
    methods = (
        f'    def {verb}(self):\n        """{f"It will {verb}. " * 20}"""\n\n' for verb in ("open", "send", "close")
    )
    [hit] = synced({"session.py": "class Session:\n" + "".join(methods)}).search("send")
    assert (hit.heading, hit.lines) == ("Session.send", (5, 6))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"paths": "src"}, {"wire.py", "client.py"}),
        ({"paths": ["tests", "README.md"]}, {"test_wire.py", "README.md"}),
        ({"globs": "*wire.py"}, {"wire.py", "test_wire.py"}),
        ({"globs": ["*.py", "!tests/"]}, {"wire.py", "client.py"}),
        ({"paths": "src", "globs": "!wire.*"}, {"client.py"}),
        ({"globs": "*.rs"}, set()),
    ],
)
def test_paths_and_globs_narrow_a_search(synced, tmp_path, monkeypatch, options, expected):
    index = synced(PROJECT)
    monkeypatch.chdir(tmp_path / "files")
    assert set(names(index.search("header", **options))) == expected


def test_a_path_that_is_nowhere_is_refused(synced):
    with pytest.raises(NotFoundError, match="scr"):
        synced(PROJECT).search("header", paths="scr")


def test_a_hit_says_whether_its_file_has_changed_or_gone(synced, tmp_path):
    index, root = synced(PROJECT), tmp_path / "files"
    before = (root / "src/wire.py").stat()
    (root / "src/wire.py").write_text(DEFINITION.replace("colon", "comma"))
    os.utime(root / "src/wire.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    (root / "src/client.py").unlink()
    (root / "README.md").touch()
    hits = index.search("header")
    verdicts = {"wire.py": "changed", "client.py": "gone", "README.md": None, "test_wire.py": None}
    assert dict(zip(names(hits), (hit.stale for hit in hits), strict=True)) == verdicts


def test_code_is_reranked_only_by_a_model_that_is_named(synced):
    index = synced(PROJECT)
    plain = index.search("parse a header")
    assert index.search("parse a header", rerank=True) == plain != index.search("parse a header", reranker=RERANKER)
