"""A deferred sync stores text at once, and its vectors come later."""

import pytest
from support import CORPUS

from semsearch import Index

SENTENCES = CORPUS.read_text().splitlines()


@pytest.fixture
def deferred(index, counting):
    report = index.sync(CORPUS, defer=True)
    assert (report.deferred, counting.passages, index.info().encoded) == (len(SENTENCES), [], 0)
    return index


@pytest.mark.parametrize(
    "finish",
    [
        lambda index, folder: index.sync(),
        lambda index, folder: index.finish_encoding(),
        lambda index, folder: index.search("pasta", mode="dense"),
        lambda index, folder: index.cluster(2),
        lambda index, folder: index.duplicates(),
        lambda index, folder: index.copy_to(folder / "copy"),
    ],
    ids=["sync", "finish_encoding", "dense", "cluster", "duplicates", "copy"],
)
def test_once_finished_it_equals_an_index_built_at_once(deferred, counting, tmp_path, finish):
    finish(deferred, tmp_path)
    assert (sorted(counting.passages), deferred.info().encoded, deferred.check()) == (sorted(SENTENCES), 1, [])
    with Index.open(tmp_path / "whole", create=True) as whole:
        whole.sync(CORPUS)
        for mode in ("dense", "hybrid"):
            assert deferred.search("A man is eating pasta.", mode=mode) == whole.search(
                "A man is eating pasta.", mode=mode
            )


def test_a_deferred_index_lists_and_exports_every_document(deferred):
    assert [document.text for document in deferred.documents()] == SENTENCES
    assert len(list(deferred.export())) == len(SENTENCES)
