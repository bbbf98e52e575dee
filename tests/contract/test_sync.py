import gzip
import json

import pytest
from support import add_numbered, assert_found, write_lines

from semsearch import Document, Index, SemsearchError
from semsearch.indexing.items import BatchSize

LINES = ["Café au lait, please.", "Dogs bark at night.", "Snow fell all day."]


def texts(index):
    return sorted(document.text for document in index.documents())


def test_only_changes_are_encoded(index, counting, tmp_path):
    file = write_lines(tmp_path / "a.txt", LINES)
    index.sync(file)
    assert index.sync(file).unchanged == 3
    report = index.sync(write_lines(file, ["A new first line.", *LINES[:2]]))
    assert (report.added, report.removed, report.unchanged) == (1, 1, 2)
    assert counting.passages == [*LINES, "A new first line."]


def test_a_document_lives_while_anything_holds_it(index, tmp_path):
    first, second = write_lines(tmp_path / "a.txt", LINES), write_lines(tmp_path / "b.txt", LINES[:1])
    index.sync([first, second])
    index.add(LINES[1:2])
    index.sync(write_lines(first, ["Other."]))
    assert texts(index) == sorted([*LINES[:2], "Other."])


def test_an_emptied_file_removes_nothing(index, tmp_path):
    file = write_lines(tmp_path / "a.txt", LINES)
    index.sync(file)
    assert index.sync(write_lines(file, [])).empty_sources == [str(file)]
    assert len(index) == 3


def test_an_interrupted_run_carries_on(index, counting, tmp_path, monkeypatch):
    monkeypatch.setattr("semsearch.indexing.sync.FILE_BATCH", BatchSize(10, 10_000))
    lines = [f"Line number {number}." for number in range(35)]
    file = write_lines(tmp_path / "a.txt", lines)

    def interrupt(progress):
        if progress.texts > 21:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        index.sync(file, progress=interrupt)
    counting.passages.clear()
    index.sync(file)
    assert (counting.passages, len(index)) == (lines[20:], 35)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("separator", ["\n", "\r\n", "\r", " \n\n\t\n"])
def test_files_as_people_save_them(index, tmp_path, encoding, separator):
    (tmp_path / "a.txt").write_bytes(separator.join(LINES).encode(encoding))
    index.sync(tmp_path / "a.txt")
    assert texts(index) == LINES


def test_gzip_whole_and_damaged(index, tmp_path):
    packed = gzip.compress("\n".join(LINES).encode())
    (tmp_path / "a.txt.gz").write_bytes(packed)
    index.sync(tmp_path / "a.txt.gz")
    (tmp_path / "a.txt.gz").write_bytes(packed[:-12])
    with pytest.raises(SemsearchError, match="damaged gzip"):
        index.sync(tmp_path / "a.txt.gz")
    assert texts(index) == LINES


def test_another_encoding_is_asked_for_and_then_remembered(index, tmp_path):
    line = "Привет, как дела? Это русский текст."
    (tmp_path / "a.txt").write_bytes(line.encode("cp1251"))
    with pytest.raises(SemsearchError, match=r"line 1.*--encoding"):
        index.sync(tmp_path / "a.txt")
    index.sync(tmp_path / "a.txt", encoding="cp1251")
    (tmp_path / "a.txt").write_bytes(f"{line}\n{line}!".encode("cp1251"))
    index.sync(tmp_path / "a.txt")
    assert texts(index) == [line, f"{line}!"]


def test_one_id_from_two_files_names_both(index, tmp_path):
    files = [write_lines(tmp_path / f"{name}.jsonl", [json.dumps({"id": 1, "text": name})]) for name in ("ab", "cd")]
    with pytest.raises(SemsearchError, match=r"ab\.jsonl.*cd\.jsonl"):
        index.sync(files)
    index.sync(files[0])
    with pytest.raises(SemsearchError, match=r"ab\.jsonl.*cd\.jsonl"):
        index.sync(files[1])


def test_an_export_reads_back_whole(index, tmp_path):
    metadata = {"id": "007", "text": [1, 2.5, None], "nested": {"metadata": True}}
    index.add([Document(" Two\nlines\u2028 with é and \0. ", "a b", metadata), "Plain.", Document("", "empty")])
    with Index.open(tmp_path / "copy", create=True) as copy:
        copy.sync(write_lines(tmp_path / "all.jsonl", index.export()))
        assert list(copy.documents()) == list(index.documents())


def test_an_export_of_ready_vectors_brings_them_along(bare, tmp_path):
    add_numbered(bare, range(20))
    with Index.open(tmp_path / "copy", create=True) as copy:
        copy.sync(write_lines(tmp_path / "all.jsonl", bare.export()))
        assert_found(copy, range(20))


def test_a_line_repeated_in_later_batches_is_encoded_and_stored_once(index, counting, tmp_path, monkeypatch):
    monkeypatch.setattr("semsearch.indexing.sync.FILE_BATCH", BatchSize(2, 10_000))
    report = index.sync(write_lines(tmp_path / "a.txt", LINES * 4))
    assert (counting.passages, report.added, report.repeated, report.unchanged) == (LINES, 3, 9, 0)


def test_a_text_deleted_while_its_batch_is_encoded_is_stored_all_the_same(index):
    index.add([Document("Kept.", "kept")])
    documents = [Document("Kept.", "kept"), Document("New.", "new")]
    pending = ["kept"]
    index.add(documents, progress=lambda progress: pending and index.delete(pending.pop()))
    assert index.search("Kept.")[0].id == "kept"
