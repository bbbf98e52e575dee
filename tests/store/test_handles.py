"""An open index, while its folder is replaced or its process forks."""

import os
import shutil

import pytest
from support import add_numbered, assert_found, run_python, vectors_for

from semsearch import Index, SemsearchError


def build(folder, numbers):
    with Index.open(folder, create=True) as index:
        add_numbered(index, numbers)


@pytest.mark.parametrize("count", [20, 80], ids=["scanned", "with a snapshot"])
def test_reads_follow_an_index_that_is_rebuilt_at_its_path(small_thresholds, tmp_path, count):
    folder = tmp_path / "index"
    build(folder, range(count))
    with Index.open(folder) as index:
        readers = [index.documents() for _ in range(4)]  # these leave four connections in the pool
        assert [next(reader).id for reader in readers] == ["0"] * 4
        del readers
        assert_found(index, range(count))
        shutil.rmtree(folder)
        with pytest.raises(SemsearchError, match="no index at"):
            index.get("0")
        build(folder, range(1000, 1000 + count))
        assert_found(index, range(1000, 1000 + count))
        assert [index.get("0") for _ in range(8)] == [None] * 8
        with pytest.raises(SemsearchError, match="replaced while open"):
            index.delete(["1000"])
    with Index.open(folder) as index:
        assert (len(index), index.check()) == (count, [])


def test_a_restored_copy_with_another_history_shares_no_cache(tmp_path):
    folder, backup = tmp_path / "index", tmp_path / "backup"
    build(folder, range(10))
    shutil.copytree(folder, backup)
    build(backup, range(100, 110))
    with Index.open(folder) as index:
        add_numbered(index, range(10, 20))
        assert_found(index, range(20))
        folder.rename(tmp_path / "discarded")
        backup.rename(folder)
        assert_found(index, range(100, 110))
        assert index.search(vectors_for([15])[0])[0].id != "15"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_works_whatever_the_parent_was_doing(tmp_path):
    script = """
        import itertools, signal, threading
        from semsearch import SemsearchError
        lower_thresholds()
        index, stop = Index.open(sys.argv[1], create=True), threading.Event()
        add_numbered(index, range(60))
        numbers = itertools.count(1000)
        tasks = [lambda: add_numbered(index, [next(numbers)]), lambda: assert_found(index, [1]), index.info]

        def repeat(task):
            while not stop.wait(0.001):
                task()

        threads = [threading.Thread(target=repeat, args=[task]) for task in tasks]
        for thread in threads:
            thread.start()
        suspended = index.documents()
        next(suspended)
        for number in range(100, 108):
            if not (child := os.fork()):
                signal.alarm(30)
                add_numbered(index, [number])
                assert_found(index, [0, number])
                try:
                    next(suspended)
                except SemsearchError:
                    index.close()
                    os._exit(0)
                os._exit(1)
            print(os.waitpid(child, 0)[1], flush=True)
        stop.set()
        for thread in threads:
            thread.join()
        assert len(list(suspended)) >= 59
        assert_found(index, range(100, 108))
        index.check()
    """
    assert run_python(script, tmp_path).split() == ["0"] * 8


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_childs_writes_outlive_a_parent_that_was_reading(tmp_path):
    """With the parent's connection left open in it, the child would hold no lock, and the log would be removed."""
    script = """
        index = Index.open(sys.argv[1], create=True)
        add_numbered(index, range(5))
        suspended = index.documents()
        next(suspended)
        (from_child, to_parent), (from_parent, to_child) = os.pipe(), os.pipe()
        if not os.fork():
            add_numbered(index, [5])
            os.write(to_parent, b".")
            os.read(from_parent, 1)
            add_numbered(index, [6])
            os._exit(0)
        os.read(from_child, 1)
        suspended.close()
        index.close()
        os.write(to_child, b".")
        os.wait()
    """
    run_python(script, tmp_path)
    with Index.open(tmp_path) as index:
        assert_found(index, range(7))
