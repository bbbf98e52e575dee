"""Migrations: atomic, safe beside other processes, and never needed for reading."""

import json
import shutil
import sqlite3
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path

import pytest
from support import ROOT, assert_found, run_python, start_python

from semsearch import Index, SemsearchError
from semsearch.store.local.sqlite.codec import checksum
from semsearch.store.opening import open_store


def released(folder, name="folder-1-vectors"):
    shutil.unpack_archive(ROOT / "tests" / "fixtures" / f"{name}.zip", folder)
    return folder


def query(folder, statement, *values):
    with closing(sqlite3.connect(folder / "index.sqlite")) as connection, connection:
        return connection.execute(statement, values).fetchall()


def layout(folder):
    """Return each table's columns and indexes."""
    tables = [name for (name,) in query(folder, "SELECT name FROM sqlite_master WHERE type = 'table'")]
    indexes = (
        "SELECT partial, (SELECT group_concat(name) FROM pragma_index_info(list.name)) FROM pragma_index_list(?) list"
    )
    return {
        name: (query(folder, "SELECT * FROM pragma_table_info(?)", name), sorted(query(folder, indexes, name)))
        for name in tables
    }


def test_a_migrated_folder_is_laid_out_as_a_new_one(tmp_path):
    reports = []
    with closing(open_store(released(tmp_path / "old", "folder-1"), create=False, progress=reports.append)) as store:
        contents, documents = store.contents(), list(store.documents(None, 0, None))
    Index.open(tmp_path / "new", create=True).close()
    assert layout(tmp_path / "old") == layout(tmp_path / "new")
    assert reports[-1] == (len(documents), 1)
    assert contents.settings == {"language": "en"}
    assert contents.characters == sum(len(document.text) for document in documents)
    assert contents.files == sum("format" in document.metadata for document in documents) > 0


def test_the_language_is_detected(tmp_path):
    folder, text = released(tmp_path), "Сегодня вечером мы пойдём в театр, а завтра поедем за город."
    for id, metadata in query(folder, "SELECT id, metadata FROM documents"):
        query(
            folder, "UPDATE documents SET text = ?, checksum = ? WHERE id = ?", text, checksum(id, metadata, text), id
        )
    with Index.open(folder) as index:
        assert index.info().language == "ru"


def test_only_files_of_lines_are_read_again(tmp_path):
    folder = released(tmp_path, "folder-1")
    query(folder, "UPDATE sources SET signature = 'as read'")
    with closing(open_store(folder, create=False)) as store:
        signatures = store.signatures(store.sources(None))
        assert signatures == {path: "as read" if store.get(path) else None for path in signatures}
    assert set(signatures.values()) == {"as read", None}


def test_metadata_that_add_gave_to_a_file_becomes_overrides(tmp_path):
    folder = released(tmp_path, "folder-1")
    query(folder, "UPDATE documents SET added = 1 WHERE id = 't0'")
    query(folder, "UPDATE sources SET signature = NULL")
    with closing(open_store(folder, create=False)) as store:
        assert store.lookup(["t0"])["t0"].overrides == store.get("t0").metadata != {}


def test_a_kill_leaves_the_old_format_whole(tmp_path):
    script = """
        from semsearch.store.opening import open_store
        open_store(sys.argv[1], create=False, progress=lambda done: done.share == 1 and os.kill(os.getpid(), 9))
    """
    before = query(released(tmp_path), "SELECT * FROM passages"), layout(tmp_path)
    with start_python(script, tmp_path) as process:
        assert process.wait() == -9
    assert (query(tmp_path, "SELECT * FROM passages"), layout(tmp_path)) == before
    with Index.open(tmp_path) as index:
        assert_found(index, range(60))


def test_of_two_that_open_it_at_once_one_migrates(tmp_path):
    reports, others = [], []
    with ThreadPoolExecutor() as pool:

        def open_meanwhile(progress):
            if not others:
                others.append(pool.submit(open_store, tmp_path, create=False, progress=reports.append))
                assert not wait(others, timeout=0.2).done

        first = open_store(released(tmp_path), create=False, progress=open_meanwhile)
        with closing(first), closing(others[0].result()) as second:
            assert (first.count(), second.count(), reports) == (60, 60, [])


def test_the_earlier_release_is_told_why_it_cannot_go_on(tmp_path):
    """It reads this state in each search and write, and these holdings as it finishes a sync."""
    with closing(sqlite3.connect(released(tmp_path) / "index.sqlite")) as earlier:
        earlier.execute("SELECT state.epoch, state.checksum FROM state").fetchall()
        Index.open(tmp_path).close()
        with pytest.raises(sqlite3.Error, match="a newer semsearch has upgraded it"):
            earlier.execute("SELECT state.epoch, state.checksum FROM state")
        with pytest.raises(sqlite3.Error, match="no such table"):
            earlier.execute("DELETE FROM holdings")


def test_a_write_is_refused_once_a_later_release_has_migrated_it(tmp_path):
    with Index.open(released(tmp_path)) as index:
        query(tmp_path, "PRAGMA user_version = 99")
        with pytest.raises(SemsearchError, match="format version 99"):
            index.delete(["1"])


@pytest.mark.parametrize("damage", ["UPDATE state SET documents = 7", "UPDATE documents SET text = 'x' WHERE key = 5"])
def test_damage_is_not_migrated(tmp_path, damage):
    query(released(tmp_path), damage)
    with pytest.raises(SemsearchError, match="is damaged"):
        Index.open(tmp_path)
    assert query(tmp_path, "PRAGMA user_version") == [(1,)]


def test_an_old_index_in_a_read_only_folder_answers():
    script = """
        with Index.open(sys.argv[2]) as warm_up:  # another user may not be able to import
            assert_found(warm_up, range(60))
        if os.geteuid() == 0:
            os.setuid(65534)
        with Index.open(sys.argv[1]) as index:
            assert_found(index, range(60))
            print(json.dumps([len(index), os.listdir(os.environ["TMPDIR"]) != []]))
    """
    with tempfile.TemporaryDirectory() as name:
        parent = Path(name)
        folder, scratch = released(parent / "index"), parent / "scratch"
        scratch.mkdir()
        for path in (parent, scratch):
            path.chmod(0o777)
        for path in [*folder.iterdir(), folder]:
            path.chmod(0o555)
        before = (folder / "index.sqlite").read_bytes()
        output = run_python(script, folder, released(parent / "warm-up"), env={"TMPDIR": str(scratch)})
        assert json.loads(output) == [60, True]
        assert ((folder / "index.sqlite").read_bytes(), list(scratch.iterdir())) == (before, [])
