import gzip
import json

import numpy as np
import pytest
from support import add_numbered, assert_found, vectors_for, write_files, write_lines

from semsearch import Document, Index, SemsearchError, UnreadFilesError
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


def test_a_guessed_encoding_is_stated_and_a_named_one_remembered(index, tmp_path):
    line = "Where is the cafe? Привет, как дела? That is Russian, in an otherwise English line."
    (tmp_path / "a.txt").write_bytes(line.encode("cp1251"))
    assert "is not UTF-8" in index.sync(tmp_path / "a.txt").notices[0]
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


@pytest.mark.parametrize("batch", [BatchSize(1, 10_000), BatchSize(100, 10_000)])
def test_an_id_that_two_tables_share_fails_that_row_alone(index, tmp_path, monkeypatch, batch):
    monkeypatch.setattr("semsearch.indexing.sync.FILE_BATCH", batch)
    files = {"a.csv": "id,text\n1,One.\n2,Two.\n", "b.csv": "id,text\n2,Deux.\n3,Three.\n", "c.md": "A page."}
    folder = write_files(tmp_path / "tables", files)
    for _ in range(2):
        with pytest.raises(UnreadFilesError, match=r'"2".*a\.csv.*b\.csv') as raised:
            index.sync(folder)
        assert (len(raised.value.report.failures), texts(index)) == (1, ["A page.", "One.", "Three.", "Two."])


def test_a_repeated_line_is_remembered_wherever_it_occurs(index, tmp_path):
    file = write_lines(tmp_path / "a.txt", [*LINES, LINES[1]])
    index.sync(file)
    index.sync(write_lines(file, ["A new first line.", *LINES, "", LINES[1]]))
    [hit] = index.search("barking", k=1)
    assert (hit.path, hit.lines) == (str(file), (3, 3))
    assert index.occurrences(hit.id) == [(str(file), 3), (str(file), 6)]
    [group] = index.duplicates()
    assert [(member.id, member.line) for member in (group, *group.duplicates)] == [(hit.id, 3), (hit.id, 6)]
    assert list(index.duplicate_pairs()) == [(hit.id, hit.id, 1)]
    assert [cluster.size for cluster in index.cluster(1)] == [5]


def test_metadata_from_add_update_and_sync_survives_later_syncs(index, counting, tmp_path):
    file = write_files(tmp_path / "docs", {"a.md": "Cats purr."}) / "a.md"
    index.sync(file.parent, metadata={"team": "zoo"})
    stored = index.get(str(file))
    index.add(Document(stored.text, stored.id, stored.metadata | {"read": True}))
    assert index.update(where="team=zoo", metadata={"stars": 5}) == 1
    index.sync(file.parent)
    index.sync(write_files(file.parent, {"a.md": "Cats hiss."}))
    assert index.get(str(file)) == Document("Cats hiss.", stored.id, stored.metadata | {"read": True, "stars": 5})
    index.sync(file.parent, metadata={"team": "farm"})
    assert (index.get(str(file)).metadata["team"], counting.passages) == ("farm", ["Cats purr.", "Cats hiss."])


def test_an_export_keeps_ready_vectors_beside_a_model(index, tmp_path):
    index.add([Document("", "1"), Document("Dogs bark.", "2")], vectors_for([1, 2], 384))
    index.add(LINES)
    with Index.open(tmp_path / "copy", create=True) as copy:
        copy.sync(write_lines(tmp_path / "all.jsonl", index.export()))
        assert [hits[0].id for hits in copy.search_many(vectors_for([1, 2], 384))] == ["1", "2"]
        assert copy.search("It snowed.")[0].text == LINES[2]


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("dimension", [384, 8])
def test_the_vectors_of_another_model_are_not_mixed_in(index, tmp_path, named, dimension):
    row = {"id": "1", "text": LINES[1], "metadata": {}, "vector": vectors_for([1], dimension)[0].tolist()}
    folder = write_files(tmp_path / "docs", {"a.jsonl": json.dumps(row), "b.md": "Cats purr."})
    assert "left out its vectors" in index.sync(folder / "a.jsonl" if named else folder).notices[0]
    assert index.search(LINES[1])[0].score == pytest.approx(1, abs=1e-4)


def test_the_models_own_vectors_are_taken_from_a_file(index, counting, encoder, tmp_path):
    vectors = np.round(encoder.encode(LINES), 4).tolist()
    rows = [json.dumps({"text": text, "vector": vector}) for text, vector in zip(LINES, vectors, strict=True)]
    report = index.sync(write_lines(tmp_path / "a.jsonl", rows))
    assert (report.encoded, report.notices, index.search("barking")[0].text) == (0, [], LINES[1])
