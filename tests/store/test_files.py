"""An index as files: damaged, moved, read-only and compacted."""

import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from support import add_numbered, assert_found, folder_bytes, run_python, vectors_for

from semsearch import Document, Index, SemsearchError

pytestmark = pytest.mark.usefixtures("small_thresholds")


def build(folder, numbers=range(300)):
    with Index.open(folder, create=True) as index:
        add_numbered(index, numbers)
    return folder


def snapshot(folder):
    [file] = folder.glob("snapshot-*")
    return file


def flip(file, position):
    content = bytearray(file.read_bytes())
    content[position] ^= 4
    file.write_bytes(content)


def execute(folder, statement):
    with closing(sqlite3.connect(folder / "index.sqlite")) as connection, connection:
        return connection.execute(statement).fetchall()


@pytest.mark.parametrize("harm", ["missing", "truncated", "flipped", "foreign", "stale"])
@pytest.mark.parametrize("noticed_by", ["search", "check"])
def test_a_harmed_snapshot_is_noticed_and_rebuilt(tmp_path, harm, noticed_by):
    folder = build(tmp_path / "index", range(100))
    stale = snapshot(folder).read_bytes()
    file = snapshot(build(folder))
    match harm:
        case "missing":
            file.unlink()
        case "truncated":
            file.write_bytes(file.read_bytes()[:-100])
        case "flipped":
            flip(file, -5000)
        case "foreign":
            shutil.copy(snapshot(build(tmp_path / "other", range(1000, 1300))), file)
        case "stale":
            file.write_bytes(stale)
    with Index.open(folder) as index:
        assert index.info().search == "exact"
        if noticed_by == "check":
            assert "rebuilt" in index.check()[0]
        assert_found(index, range(300))
    with Index.open(folder) as index:
        assert (index.info().search, index.check()) == ("approximate", [])


@pytest.mark.parametrize("harm", ["emptied", "truncated", "overwritten", "text", "vector"])
def test_a_damaged_database_gets_a_clear_error(tmp_path, harm):
    file = build(tmp_path) / "index.sqlite"
    content = file.read_bytes()
    if harm == "text":
        flip(file, content.index(b"text 217"))
    elif harm == "vector":
        flip(file, content.index(execute(tmp_path, "SELECT vector FROM passages")[217][0]) + 9)
    else:
        file.write_bytes({"emptied": b"", "truncated": content[:20_000], "overwritten": b"x" * 50_000}[harm])
    for use in (Index.check, lambda index: assert_found(index, range(300))):
        with pytest.raises(SemsearchError, match="is damaged"), Index.open(tmp_path) as index:
            use(index)


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM passages WHERE key = 5 << 24",
        "DELETE FROM documents WHERE key = 5",
        "DELETE FROM field_values WHERE document = 5",
        "UPDATE field_values SET value = -1 WHERE document = 5",
        "UPDATE passages SET stop = 2",
        "UPDATE passages SET heading = 1",
        "UPDATE index_state SET state = replace(state, 300, 7)",
    ],
)
def test_check_notices_rows_that_contradict_each_other(tmp_path, statement):
    execute(build(tmp_path), statement)
    with pytest.raises(SemsearchError, match="is damaged"), Index.open(tmp_path) as index:
        index.check()


def test_a_newer_format_is_refused(tmp_path):
    execute(build(tmp_path), "PRAGMA user_version = 99")
    with pytest.raises(SemsearchError, match=r"format version 99.*upgrade"):
        Index.open(tmp_path)


def test_an_index_can_be_copied_and_moved_to_any_name(tmp_path):
    folder = build(tmp_path / "índice ü" / "50% #1?")
    copy = shutil.copytree(folder, tmp_path / "copy")
    for place in (copy, folder.rename(tmp_path / "moved")):
        with Index.open(place) as index:
            assert index.info().search == "approximate"
            assert_found(index, range(300))


def test_a_new_index_is_private_and_ignored_by_git(tmp_path):
    folder = build(tmp_path / "index")
    assert (folder.stat().st_mode & 0o777, (folder / ".gitignore").read_text()) == (0o700, "*\n")


def test_a_folder_with_other_files_is_left_alone(tmp_path):
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(SemsearchError, match="holds other files"):
        Index.open(tmp_path, create=True)
    assert [file.name for file in tmp_path.iterdir()] == ["thesis.tex"]


def test_a_read_only_folder_can_be_searched():
    script = """
        from semsearch import SemsearchError
        lower_thresholds()
        with Index.open(sys.argv[2], create=True) as warm_up:  # another user may not be able to import
            add_numbered(warm_up, range(100))
            assert_found(warm_up, range(100))
        if os.geteuid() == 0:
            os.setuid(65534)
        with Index.open(sys.argv[1]) as index:
            assert_found(index, range(300))
            print(index.info().search, index.check())
            try:
                index.delete(["1"])
            except SemsearchError as error:
                print(error)
    """
    with tempfile.TemporaryDirectory() as parent:
        Path(parent).chmod(0o755)
        folder = build(Path(parent, "index"))
        for file in [*folder.iterdir(), folder]:
            file.chmod(0o555)
        output = run_python(script, folder, Path(parent, "warm-up"))
    assert output.startswith("approximate []")
    assert "is read-only" in output


def test_compact_leaves_no_deleted_text_and_frees_space(bare, tmp_path):
    secrets = [Document(f"SECRET {n} " * 300, f"SECRET-{n}", {"SECRET-field": f"SECRET {n}"}) for n in range(200)]
    bare.add(secrets, vectors=vectors_for(range(1000, 1200)))
    add_numbered(bare, range(100))
    bare.delete(document.id for document in secrets)
    before = bare.info().bytes
    bare.compact()
    assert b"SECRET" not in folder_bytes(tmp_path / "bare")
    assert bare.info().bytes < before / 2
    assert_found(bare, range(100))
    assert (bare.info().fields, bare.delete(where={"SECRET-field": "x"})) == (("number",), 0)
    bare.add(secrets[:1], vectors=vectors_for([1000]))
    assert (bare.info().fields, bare.check()) == (("SECRET-field", "number"), [])


def test_steady_churn_does_not_grow_the_folder(tmp_path):
    sizes = []
    for start in range(0, 6000, 200):
        with Index.open(tmp_path, create=True) as index:
            add_numbered(index, range(start, start + 200))
            index.delete(where={"number": {"$lt": start - 200}})
        sizes.append(sum(map(os.path.getsize, tmp_path.iterdir())))
    assert max(sizes[20:]) <= 1.1 * max(sizes[:10])
