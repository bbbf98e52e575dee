import json

import numpy as np
import pytest
from table_support import CASES, events, notices, read, texts

from semsearch import Document, SemsearchError
from semsearch.reading.options import ReadOptions
from semsearch.reading.records import Record, RowFailure
from semsearch.reading.tables.queries import QueryRow, read_queries
from semsearch.reading.tables.rows import format_row


def only(kind, given):
    return [event for event in given if isinstance(event, kind)]


def lines(*objects):
    return "\n".join(map(json.dumps, objects))


@pytest.mark.parametrize(
    "value",
    [
        {"title": "Soup", "method": "Simmer the lentils with cumin.", "tags": ["vegan", "winter"]},
        {"id": 7, "tags": ["cumin", "winter"]},
        {"method": "Simmer the lentils with cumin.", "steps": [{"text": "Boil."}, {"text": "Serve."}]},
    ],
)
def test_a_json_object_in_a_folder_is_one_document(tmp_path, value):
    assert texts(tmp_path / "a.json", json.dumps(value), named=False) == [json.dumps(value)]


def test_a_named_json_object(tmp_path):
    soup = {"method": "Simmer the lentils with cumin.", "tags": ["vegan", "winter"]}
    assert read(tmp_path / "a.json", json.dumps(soup)) == [Document(soup["method"], None, {"tags": soup["tags"]})]
    assert texts(tmp_path / "a.json", json.dumps(soup | {"steps": [{"text": "Boil."}]})) == ["Boil."]
    assert "leaves out method, tags" in notices(tmp_path / "a.json")


def test_a_table_in_a_folder_never_fails_for_its_columns(tmp_path):
    path, content = tmp_path / "a.csv", "pros,cons,stars\nit is fast,it is loud,4\n"
    metadata = {"pros": "it is fast", "cons": "it is loud", "stars": 4}
    assert read(path, content, named=False) == [
        Document("pros: it is fast\ncons: it is loud\nstars: 4", None, metadata)
    ]
    assert "searched by all its columns" in notices(path, named=False)
    assert texts(path, named=False, text=("body", "CONS"), id="sku") == ["it is loud"]
    assert 'no column "body" or "sku"' in notices(path, named=False, text=("body", "CONS"), id="sku")


def test_a_stray_word_does_not_make_a_text_column(tmp_path):
    assert texts(tmp_path / "a.csv", "x,y\n1,2\n3,void\n5,6\n", named=False)[0] == "x: 1\ny: 2"


def test_repeated_names_make_a_list(tmp_path):
    assert [row.metadata["Labels"] for row in read(CASES / "jira.csv", text=("Summary",))][:2] == [
        ["frontend", "urgent"],
        ["urgent"],
    ]
    assert texts(tmp_path / "a.csv", "id,text,text\n1,One.,Two.\n") == ["One.\nTwo."]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "id,text\n1,a\n2,b,c\n3,d\n"),
        ("a.jsonl", '{"text": "a"}\n\n{"text"\n"d"'),
        ("a.jsonl", '"a"\n\n7\n"d"'),
    ],
)
def test_a_faulty_row_fails_alone(tmp_path, name, content):
    read = events(tmp_path / name, content)
    assert [(record.document.text) for record in only(Record, read)] == ["a", "d"]
    assert ["line 3" in failure.message for failure in only(RowFailure, read)] == [True]


def test_many_failures_are_counted(tmp_path):
    failures = only(RowFailure, events(tmp_path / "a.jsonl", '"a"\n' + "7\n" * 50))
    assert len(failures) == 21
    assert "50 rows in all" in failures[-1].message


@pytest.mark.parametrize(
    "vector", [[1, [2, 3]], ["1", "2"], [1, None], [True, False], [], [0, 0], [1, 2, 3], [10**400, 1]]
)
def test_a_bad_vector_fails_its_row(tmp_path, vector):
    read = events(tmp_path / "a.jsonl", lines(*({"text": "a", "vector": v} for v in ([1, 2], vector, [3, 4]))))
    assert [record.vector.tolist() for record in only(Record, read)] == [[1, 2], [3, 4]]
    assert ['line 2: "vector"' in failure.message for failure in only(RowFailure, read)] == [True]


def test_in_a_folder_only_an_export_brings_vectors(tmp_path):
    stray = lines({"id": "1", "text": "a", "vector": [1, 2]}, {"id": "2", "text": "b", "vector": ["network"]})
    records = only(Record, events(tmp_path / "a.jsonl", stray, named=False))
    assert [(r.vector, r.document.metadata) for r in records] == [(None, {}), (None, {"vector": ["network"]})]
    assert '"vector" field is left out' in notices(tmp_path / "a.jsonl", named=False)
    document = Document("", "1", {"vector": [3], "vector_model": "mine"})
    for model in (None, "abc"):
        [record] = only(Record, events(tmp_path / "a.jsonl", format_row(document, np.ones(2), model), named=False))
        assert (record.document, record.vector.tolist(), record.vector_model) == (document, [1, 1], model)


def test_a_long_document_with_escapes_reads_back(tmp_path):
    document = Document("Привет, [мир] " * 300_000, "1")
    assert read(tmp_path / "a.jsonl", format_row(document, None)) == [document]


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_too_many_json_values_are_refused_before_parsing(tmp_path, name):
    with pytest.raises(SemsearchError, match=r"more than [\d,]+ JSON values"):
        read(tmp_path / name, '{"text": "a", "b": [' + "{}," * 4_100_000 + "{}]}")


def test_queries_keep_their_other_columns(tmp_path):
    (path := tmp_path / "q.csv").write_text("sku,name,price,day,n\n07,Blue mug,1.50,31/01/2024,3\n08,Red plate,,,\n")
    assert read_queries(str(path), ReadOptions(text=("name",), id="SKU")) == [
        QueryRow("Blue mug", "07", {"price": "1.50", "day": "31/01/2024", "n": 3}),
        QueryRow("Red plate", "08", {"price": None, "day": None, "n": None}),
    ]
    with pytest.raises(SemsearchError, match="line 3 has no text"):
        read_queries(str(path), ReadOptions(text=("day",)))
    (path := tmp_path / "q.txt").write_text("a, b\n\nc\n")
    assert read_queries(str(path), ReadOptions()) == [QueryRow("a, b", None, {}), QueryRow("c", None, {})]
