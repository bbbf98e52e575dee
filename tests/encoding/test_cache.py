"""A damaged graph never gives a vector, and a fork never inherits a held lock."""

import shutil

import numpy as np
import pytest
from support import run_python

from semsearch import Encoder
from semsearch.encoding import cache

TEXTS = ["A man is eating pasta.", "The committee met again."]


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("SEMSEARCH_CACHE", str(tmp_path))
    return tmp_path


def zero_a_megabyte(root):
    [weights] = root.glob("*/graph.bin")
    with weights.open("r+b") as file:
        file.seek(-(2**22), 2)
        file.write(bytes(2**20))


def build(folder):
    (folder / "inner").mkdir()
    (folder / "inner/data").write_bytes(b"content")


@pytest.mark.parametrize("name", ["inner/data", "checksums"])
@pytest.mark.parametrize("content", [None, b"", b"contemt", b"\xff\0", b"[]"])
def test_any_damage_to_a_folder_is_repaired(root, name, content):
    file = cache.cached_folder("folder", build) / name
    before = file.read_bytes()
    file.unlink() if content is None else file.write_bytes(content)
    assert (cache.cached_folder("folder", build) / name).read_bytes() == before


def test_an_untouched_folder_is_neither_read_nor_built_again(root, monkeypatch):
    for _ in range(2):
        folder = cache.cached_folder("folder", build)
    monkeypatch.setattr(cache, "_sha256", None)
    assert cache.cached_folder("folder", None) == folder


def test_queries_are_right_after_damage_whether_or_not_the_graph_is_open(root):
    expected = (opened := Encoder.load()).encode(TEXTS, role="query")
    for encoder in (opened, Encoder.load()):
        zero_a_megabyte(root)
        np.testing.assert_array_equal(encoder.encode(TEXTS, role="query"), expected)
    shutil.rmtree(root)
    np.testing.assert_array_equal(opened.encode(TEXTS, role="query"), expected)


def test_passages_are_right_after_damage_that_leaves_no_trace_in_the_file_times(root, monkeypatch):
    state = cache._file_state
    monkeypatch.setattr(cache, "_file_state", lambda path: state(path)[:2])
    expected = Encoder.load().encode(TEXTS, role="query")
    Encoder.load().encode(TEXTS, role="query")
    zero_a_megabyte(root)
    encoder = Encoder.load()
    assert not np.allclose(encoder.encode(TEXTS, role="query"), expected, atol=1e-4)
    np.testing.assert_array_equal(encoder.encode(TEXTS, role="passage"), expected)
    np.testing.assert_array_equal(encoder.encode(TEXTS, role="query"), expected)


def test_a_child_forked_while_another_thread_builds_the_graph_encodes(root):
    script = """
        import multiprocessing, threading
        from semsearch import Encoder
        from semsearch.encoding.backends.onnx import backend

        building, forked, pack = threading.Event(), threading.Event(), backend.pack
        def pause_then_pack(*files):
            building.set()
            forked.wait()
            pack(*files)
        backend.pack = pause_then_pack
        encoder = Encoder.load()
        threading.Thread(target=encoder.encode, args=["text"]).start()
        building.wait()
        child = multiprocessing.get_context("fork").Process(target=encoder.encode, args=["text"], daemon=True)
        child.start()
        forked.set()
        child.join(60)
        print(child.exitcode)
    """
    assert run_python(script) == "0\n"
