import csv
import json

import openpyxl
import pyarrow.parquet
import pytest
from openpyxl.utils.escape import unescape

from semsearch import SemsearchError
from semsearch.writing.columns import spread_fields
from semsearch.writing.tables import write_table

TEXTS = [
    "Café 天 😀",
    "=1+1",
    "#N/A",
    "007",
    " padded ",
    "a\r\nb\0\x1b",
    "_x000D_",
    "_x0041\x01",
    "<r>x</r>",
    "2024-03-01",
]
ROWS = [{"text": text, "n": number} for number, text in enumerate(TEXTS)]


def sheets(path):
    return [list(sheet.rows) for sheet in openpyxl.load_workbook(path)]


def test_csv_has_a_byte_order_mark_and_no_formulas(tmp_path):
    write_table(tmp_path / "a.CSV", ["=name", "n"], [{"=name": text, "n": -1} for text in ["Café", "=1", " @a", ["é"]]])
    assert (tmp_path / "a.CSV").read_bytes().startswith(b"\xef\xbb\xbf")
    rows = list(csv.reader((tmp_path / "a.CSV").read_text("utf-8-sig").splitlines()))
    assert rows == [["'=name", "n"], ["Café", "-1"], ["'=1", "-1"], ["' @a", "-1"], ['["é"]', "-1"]]


def test_xlsx_keeps_text_as_text(tmp_path):
    write_table(tmp_path / "a.xlsx", ["text", "n"], [*ROWS, {"n": 2**60}])
    [[_, *rows, last]] = sheets(tmp_path / "a.xlsx")
    assert [{"text": unescape(text.value), "n": n.value} for text, n in rows] == ROWS
    assert {text.data_type for text, _ in rows} == {"s"}
    assert [cell.value for cell in last] == [None, str(2**60)]


def test_xlsx_loses_nothing_at_its_limits(tmp_path, monkeypatch):
    monkeypatch.setattr("semsearch.writing.excel.MAX_ROWS", 2)
    text = "😀\x01 word" * 6000
    write_table(tmp_path / "a.xlsx", ["text", "n"], [{"text": text, "n": 1}, {"text": "short", "n": 2}])
    [[header, long], [_, short]] = sheets(tmp_path / "a.xlsx")
    assert [cell.value for cell in header] == ["text", "text (part 2)", "text (part 3)", "n"]
    assert "".join(unescape(cell.value) for cell in long[:-1]) == text
    assert [cell.value for cell in short] == ["short", None, None, 2]


def test_parquet_and_json_are_exact(tmp_path):
    for name in ("a.parquet", "a.jsonl", "a.json"):
        write_table(tmp_path / name, ["text", "n"], iter(ROWS))
    assert pyarrow.parquet.read_table(tmp_path / "a.parquet").to_pylist() == ROWS
    assert list(map(json.loads, (tmp_path / "a.jsonl").read_bytes().splitlines())) == ROWS
    assert json.loads((tmp_path / "a.json").read_bytes()) == ROWS


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, 2.5, None], [1, 2.5, None]),
        ([["a"], []], [["a"], []]),
        ([1, "12.50", True], ["1", "12.50", "true"]),
        ([2**53 + 1, 0.5], [str(2**53 + 1), "0.5"]),
        ([["a"], "b", {"c": 1}], ['["a"]', "b", '{"c": 1}']),
    ],
)
def test_a_parquet_column_of_several_types_becomes_text(tmp_path, values, expected):
    write_table(tmp_path / "a.parquet", ["v"], [{"v": value} for value in values])
    assert pyarrow.parquet.read_table(tmp_path / "a.parquet")["v"].to_pylist() == expected


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "json"])
def test_a_failure_leaves_the_earlier_file(tmp_path, suffix):
    def rows():
        yield {"n": 1}
        raise KeyboardInterrupt

    write_table(path := tmp_path / f"a.{suffix}", ["n"], [])
    earlier = path.read_bytes()
    with pytest.raises(KeyboardInterrupt):
        write_table(path, ["n"], rows())
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == earlier


def test_an_unknown_suffix(tmp_path):
    with pytest.raises(SemsearchError, match=r"end its name in one of \.csv"):
        write_table(tmp_path / "a.xls", ["n"], [])


def test_each_field_gets_a_column_that_clashes_with_none():
    records = [
        {"id": "1", "metadata": {"ID": 7, "by": {"name": "A"}, "fee": "$5", "$numbers": {"fee": {"$5": 5}}}, "q": {}},
        {"id": "2", "metadata": {"by.name": "B", "tags": ["x"]}, "q": {"fee": 1}, "unused": 0},
    ]
    columns, rows = spread_fields(records, ["q", "metadata", "id"], {"metadata": "", "q": "query_"})
    assert columns == ["query_fee", "metadata.ID", "by.name", "fee", "metadata.by.name", "tags", "id"]
    assert rows == [
        {"id": "1", "metadata.ID": 7, "by.name": "A", "fee": "$5"},
        {"id": "2", "query_fee": 1, "metadata.by.name": "B", "tags": ["x"]},
    ]
