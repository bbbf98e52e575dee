import gzip
import json
import zipfile
from datetime import datetime

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st
from table_support import delimited, read

from semsearch import Document, SemsearchError

HEADER = ["ID", "Text", "year", "code", "price", "sold", "day"]
ROWS = [
    ["a", 'A "café", with; marks\tand\na line break.', 2020, "007", 2.5, True, "2024-03-01"],
    ["b", "Dogs bark at night.", 2021, "120", 10.25, False, "2024-03-02"],
]
EXPECTED = [Document(text, id, dict(zip(HEADER[2:], others, strict=True))) for id, text, *others in ROWS]
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("above", [[], [["Sales, 2024"], []], [["Report", *[""] * 6], ["Exported", "2024-05-01"]]])
def test_csv_as_people_save_it(tmp_path, separator, encoding, above):
    text = delimited([*above, HEADER, ROWS[0], [], [""] * 7, ROWS[1]], delimiter=separator)
    assert read(tmp_path / "a.CSV", text.encode(encoding)) == EXPECTED


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", json.dumps(OBJECTS, indent=2)),
        ("a.json", json.dumps({"version": 1, "rows": OBJECTS})),
        ("a.json", "\n".join(map(json.dumps, OBJECTS))),
        ("a.jsonl", "\r\n\r\n".join(map(json.dumps, OBJECTS))),
        ("a.csv.gz", gzip.compress(delimited([HEADER, *ROWS]).encode())),
        ("a.csv", delimited([HEADER, *ROWS]).replace("2024-03-01", "1 Mar 2024").replace("2024-03-02", "2024/3/2")),
    ],
    ids=range(6),
)
def test_other_forms(tmp_path, name, content):
    assert read(tmp_path / name, content) == EXPECTED


def test_parquet_and_every_sheet_of_a_workbook(tmp_path):
    dated = [row | {"day": datetime.fromisoformat(row["day"])} for row in OBJECTS]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(dated), tmp_path / "a.parquet")
    workbook = openpyxl.Workbook()
    for row in dated:
        sheet = workbook.create_sheet()
        for cells in (["A title"], [], HEADER, list(row.values())):
            sheet.append(cells)
    workbook.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.parquet") == read(tmp_path / "a.xlsx") == EXPECTED
    assert read(tmp_path / "a.parquet.gz", gzip.compress((tmp_path / "a.parquet").read_bytes())) == EXPECTED


@pytest.mark.parametrize(
    ("content", "options", "texts"),
    [
        ("text\nHello, world\nGood night, moon\n", {}, ["Hello, world", "Good night, moon"]),
        ("sku,remark\nx1,It broke on day one\n", {}, ["It broke on day one"]),
        ("1,The first row is data.\n2,So is the second.\n", {}, ["The first row is data.", "So is the second."]),
        ("Title,Body\nOn cats,They purr\n", {"text": ("title", "BODY")}, ["On cats\nThey purr"]),
        ('id\ttext\n1\t"Open quote\n2\tand a closing one"\n', {}, ['"Open quote', 'and a closing one"']),
    ],
)
def test_the_text_column(tmp_path, content, options, texts):
    assert [document.text for document in read(tmp_path / "a.csv", content, **options)] == texts


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.csv", "pros,cons\nit is fast,it is loud\n", {}, "unclear which column.*pros, cons; give --text"),
        ("a.csv", "id,text\n1,a\n", {"text": ("txt",)}, 'no column "txt"; its columns are id, text'),
        ("a.csv", "id,text\n1,a\n2,b\n3,a, b\n", {}, "line 4 has 3 cells"),
        ("a.csv", 'id,text\n1,a\n2,"never closed\n3,b\n', {}, "line 3 has a stray quotation mark"),
        ("a.jsonl", '{"text": "a"}\n{"text": \n', {}, "line 2 is not valid JSON"),
        ("a.json", "[" * 100_000, {}, "not valid JSON"),
        ("a.jsonl", json.dumps(OBJECTS, indent=2), {}, "end its name in .json"),
        ("a.parquet", "not really", {}, "not a Parquet file"),
        ("a.xlsx", "not really", {}, "Excel file"),
        ("a.xls", "not really", {}, "Excel file"),
        ("a.ods", "not really", {}, "OpenDocument file"),
        ("a.csv", "id,day\n1,2024-03-01\n", {}, "unclear which column"),
    ],
    ids=range(12),
)
def test_what_is_unclear_or_broken_is_named(tmp_path, name, content, options, message):
    with pytest.raises(SemsearchError, match=message):
        read(tmp_path / name, content, **options)


@pytest.mark.parametrize("name", ["a.xlsx", "a.docx"])
def test_an_archive_past_the_limit_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr("semsearch.reading.files.MAX_UNPACKED_BYTES", 10**6)
    with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("part.xml", bytes(2 * 10**6))
    with pytest.raises(SemsearchError, match="more than 1 MB unpacked"):
        read(tmp_path / name)


@given(
    texts=st.lists(st.text('ab ,;|\t"\né', min_size=1).map(str.strip).filter(bool), min_size=1, max_size=6),
    separator=st.sampled_from(",;\t|"),
)
def test_whatever_a_csv_writer_writes_is_read_back(tmp_path, texts, separator):
    content = delimited([["id", "text", "n"], *((n, text, n) for n, text in enumerate(texts))], delimiter=separator)
    assert [document.text for document in read(tmp_path / "a.csv", content)] == texts


@given(st.text('ab1 ,;\t"\n./$', max_size=60), st.booleans())
def test_any_text_is_read_or_gets_a_clear_error(tmp_path, content, named):
    try:
        assert all(document.text.strip() for document in read(tmp_path / "a.csv", content, named=named))
    except SemsearchError as error:
        assert "a.csv" in str(error)
