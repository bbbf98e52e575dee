import pytest
from hypothesis import given
from hypothesis import strategies as st
from table_support import CASES, delimited, notices, read, texts

from semsearch.reading.tables.choice import TEXT_NAMES

BODY = "bug,The login page crashes\ntask,Update the billing form\nbug,Search is very slow\n"


@pytest.mark.parametrize(("name", "count"), [("type-title.csv", 7), ("noheader.csv", 3)])
def test_no_row_is_taken_for_the_header(name, count):
    assert len(read(CASES / name)) == count
    assert not notices(CASES / name)


@given(
    kinds=st.lists(st.sampled_from([*TEXT_NAMES[1:], "bug", "task"]), min_size=2, max_size=8),
    header=st.sampled_from([[], [["type", "title"]], [["Art", "Betreff"]], [["", "title"]]]),
)
def test_a_category_is_never_a_column_name(tmp_path, kinds, header):
    rows = [[kind, f"This is ticket {number} of many"] for number, kind in enumerate(kinds)]
    assert texts(tmp_path / "a.csv", delimited(header + rows), text=("2",))[-len(rows) :] == [row[1] for row in rows]


@pytest.mark.parametrize("header", ["kind,text\n", "Art,Betreff\n"])
@pytest.mark.parametrize(("title", "count"), [("Tickets\n", 1), ("Summary,\n\n", 1), ("# All tickets\n# of May\n", 2)])
def test_title_rows_are_counted(tmp_path, header, title, count):
    assert len(read(tmp_path / "a.csv", title + header + BODY)) == 3
    assert f"{count} row{'s' * (count > 1)} above the table" in notices(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("content", "count"),
    [
        ("Exported,2024-05-01\n\nkind,text\n" + BODY, 3),
        ("Feedback\ntext\nIt broke on day one\n", 1),
        ("kind,text\n" + BODY + "kind,text\n" + BODY, 6),
        ("Stars,What did you think of our shop?\n5,It is a lovely place\n3,The staff were slow\n", 2),
        ("The first has no others,,\nThe second has both,a,1\nSo has the third,b,2\n", 3),
        ("text,,\nThe second has both,a,1\nSo has the third,b,2\n", 2),
        ("Refund please,bug\nWhere is my parcel now,task\nThe app will not start,bug\n", 3),
    ],
    ids=range(7),
)
def test_layouts(tmp_path, content, count):
    assert len(read(tmp_path / "a.csv", content)) == count


def test_a_header_that_could_be_a_row_is_stated(tmp_path):
    assert "line 1 is taken for the header ('misc, Refund please')" in notices(
        tmp_path / "a.csv", "misc,Refund please\n" + BODY
    )
