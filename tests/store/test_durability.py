"""Kills, failing writes and racing processes."""

import os
import random
import time

import pytest
from support import add_numbered, assert_found, run_python, start_python, vectors_for

from semsearch import Index

KILLS = int(os.environ.get("SEMSEARCH_KILLS", 8))
BATCH = 25

# Each step adds a batch, and every third then deletes the batch before it. Some steps compact.
WRITER = f"""
    lower_thresholds()
    with Index.open(sys.argv[1], create=True) as index:
        for step in range(int(sys.argv[2]), 10**9):
            add_numbered(index, range(step * {BATCH}, (step + 1) * {BATCH}))
            print("added", step, flush=True)
            if step % 3 == 2:
                print("deleting", step - 1, flush=True)
                index.delete(map(str, range((step - 1) * {BATCH}, step * {BATCH})))
                print("deleted", step - 1, flush=True)
            if step % 7 == 6:
                index.compact()
"""


@pytest.mark.parametrize("seed", range(0, KILLS, 4))
def test_every_acknowledged_write_survives_a_kill(small_thresholds, tmp_path, seed):
    chance, last_word = random.Random(seed), {}
    for life in range(4):
        with start_python(WRITER, tmp_path, life * 30_000) as writer:
            first = writer.stdout.readline()
            time.sleep(chance.uniform(0, 0.5))
            writer.kill()
            lines = [line.split() for line in [first, *writer.stdout] if line.endswith("\n")]
        assert writer.returncode == -9
        last_word |= {int(step): word for word, step in lines}
        with Index.open(tmp_path) as index:
            numbers = {int(document.id) for document in index.documents()}
            steps = {number // BATCH for number in numbers}
            assert len(numbers) == BATCH * len(steps), "a batch is partly there"
            assert steps >= {step for step, word in last_word.items() if word == "added"}
            assert not steps & {step for step, word in last_word.items() if word == "deleted"}
            assert_found(index, numbers)
            index.check()


@pytest.mark.parametrize("kilobytes", [150, 400, 1500])
def test_a_full_disk_gives_a_clear_error_and_harms_nothing(tmp_path, kilobytes):
    script = """
        import resource
        from semsearch import SemsearchError
        lower_thresholds()
        index = Index.open(sys.argv[1], create=True)
        unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[2]) * 1024, unlimited[1]))
        try:
            for done in range(0, 10**6, 100):
                add_numbered(index, range(done, done + 100))
        except SemsearchError as error:
            assert "full or failing disk" in str(error), error
        assert len(index) == done
        assert_found(index, range(done))
        resource.setrlimit(resource.RLIMIT_FSIZE, unlimited)
        add_numbered(index, range(done, done + 100))
        print(done + 100)
    """
    count = int(run_python(script, tmp_path, kilobytes))
    with Index.open(tmp_path) as index:
        assert_found(index, range(count))
        index.check()


@pytest.mark.parametrize("step", ["insert_values", "insert_passages", "add_to_state"])
def test_a_write_that_fails_midway_leaves_nothing(bare, monkeypatch, step):
    add_numbered(bare, range(10))

    def fail(*arguments, **keywords):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(f"semsearch.store.local.sqlite.writes.{step}", fail)
        add_numbered(bare, range(5, 20))
    assert (len(bare), bare.check()) == (10, [])
    assert_found(bare, range(10))


def test_racing_writers_create_one_index_and_lose_nothing(small_thresholds, tmp_path):
    script = """
        lower_thresholds()
        print(flush=True)
        input()
        with Index.open(sys.argv[1], create=True) as index:
            for start in range(int(sys.argv[2]), int(sys.argv[2]) + 300, 10):
                add_numbered(index, range(start, start + 10))
                add_numbered(index, [9999])
                assert_found(index, [start])
    """
    writers = [start_python(script, tmp_path / "new", first, stdin=-1) for first in range(0, 1200, 300)]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        print(file=writer.stdin, flush=True)
    assert [(writer.communicate(), writer.returncode)[1] for writer in writers] == [0] * 4
    with Index.open(tmp_path / "new") as index:
        assert len(index) == 1201
        assert_found(index, [*range(1200), 9999])
        index.check()


def test_a_reader_sees_each_commit_of_another_process_and_does_not_block_it(small_thresholds, bare, tmp_path):
    script = """
        lower_thresholds()
        with Index.open(sys.argv[1]) as index:
            for line in sys.stdin:
                add_numbered(index, range(int(line), int(line) + 20))
                index.delete([str(int(line) - 1)])
                print(flush=True)
    """
    add_numbered(bare, range(20))
    long_read = bare.documents()
    next(long_read)
    with start_python(script, tmp_path / "bare", stdin=-1) as writer:
        for start in range(20, 200, 20):
            print(start, file=writer.stdin, flush=True)
            writer.stdout.readline()
            assert_found(bare, range(start, start + 20))
            assert bare.search(vectors_for([start - 1])[0])[0].id != str(start - 1)
    assert len(list(long_read)) == 19
