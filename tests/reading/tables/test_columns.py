from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import vectors_for
from table_support import CASES, delimited, notices, read

from semsearch.filters.numbers import with_numbers
from semsearch.reading.tables.columns import infer_type

JIRA = {"text": ("Summary", "Description"), "id": "Issue key"}


def column(tmp_path, cells, separator=","):
    """Return what is stored, what filters see, and the notices."""
    content = delimited([["text", "v"], *(["A text.", cell] for cell in cells)], delimiter=separator)
    metadata = [document.metadata for document in read(tmp_path / "a.csv", content)]
    return [row["v"] for row in metadata], [with_numbers(row)["v"] for row in metadata], notices(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("separator", "cells", "numbers"),
    [
        (",", ["2.5", "1,234.25", "-.5", "19.90", "+3"], [2.5, 1234.25, -0.5, 19.9, 3]),
        (";", ["2,5", "1.234,25", "1 234", "1.000"], [2.5, 1234.25, 1234, 1000]),
        (",", ["1,234", "1,234,567", "1,23,456"], [1234, 1234567, 123456]),
        (",", ["1.234", "7"], [1.234, 7]),
        (",", ["1,200", "7"], [1200, 7]),
        (";", ["500", "25.000"], [500, 25000]),
        (",", ["$1,234", "-$5", "($2)", "7 USD", "$ 8", "9"], [1234, -5, -2, 7, 8, 9]),
        (";", ["12,50 €", "1.200 €", "−3 €"], [12.5, 1200, -3]),
        (",", ["CHF 1'200.50", "3-"], [1200.5, -3]),
        (",", ["7.5%", "100 %", "１２．５"], [0.075, 1, 12.5]),
    ],
)
def test_numbers_keep_their_text_and_filter_as_numbers(tmp_path, separator, cells, numbers):
    stored, filtered, said = column(tmp_path, cells, separator)
    assert (list(map(str, stored)), filtered, said) == (cells, numbers, "")


@pytest.mark.parametrize(
    ("cells", "dates"),
    [
        (["31/01/2024", "1/2/2024"], ["2024-01-31", "2024-02-01"]),
        (["1/15/24", "1/2/99 12:30 am"], ["2024-01-15", "1999-01-02T00:30:00"]),
        (["03/Nov/24 9:15 PM", "Sept. 3rd, 2024", "3 May 2024"], ["2024-11-03T21:15:00", "2024-09-03", "2024-05-03"]),
        (["2024/08/02", "2024-07-15", "2024年8月2日", "02.08.2024"], ["2024-08-02", "2024-07-15", *["2024-08-02"] * 2]),
        (["2024-03-01 10:00:00.25 UTC"], ["2024-03-01T10:00:00.250000+00:00"]),
        (["Fri, 1 Mar 2024 10:00:00 -0330"], ["2024-03-01T10:00:00-03:30"]),
        (["01/02/2024"] * 2500 + ["13/02/2024"], ["2024-02-01"] * 2500 + ["2024-02-13"]),
    ],
)
def test_dates_become_iso(tmp_path, cells, dates):
    assert column(tmp_path, cells) == (dates, dates, "")


@pytest.mark.parametrize(
    ("separator", "cells", "notice"),
    [
        (",", ["1,234", "7"], "whether 1,234 has decimals or thousands"),
        (";", ["1.234", "7"], "whether 1.234 has decimals or thousands"),
        (",", ["25.000", "500"], "whether 25.000 has decimals or thousands"),
        (",", ["$5", "€7"], "mixes EUR and USD"),
        (",", ["3.1", "3.10"], "numbering"),
        (",", ["01/02/2024", "03/04/2024"], "which part of 01/02/2024 is the day"),
        (",", ["13/01/2024", "01/13/2024", "01/02/2024"], "which part of 01/02/2024 is the day"),
        (",", ["24-01-31"], "which part of 24-01-31 is the day"),
        (",", ["12", "1234567890123456789"], ""),
        (",", ["120", "007"], ""),
        (",", ["+4915112345678"], ""),
        (",", ["1.2.10", "2024.1.2"], ""),
    ],
)
def test_what_the_column_does_not_settle_stays_text(tmp_path, separator, cells, notice):
    stored, filtered, said = column(tmp_path, cells, separator)
    assert stored == filtered == cells
    assert notice in said if notice else not said


def test_cells_that_do_not_fit_are_counted(tmp_path):
    stored, _, said = column(tmp_path, ["n/a"] * 3 + ["5"] * 2500 + ["007"])
    assert set(stored) == {"n/a", 5, "007"}
    assert "the column \"v\" holds numbers, but 4 cells stay text, such as 'n/a'" in said


@given(st.lists(st.text("0123456789.,-+ $%()e", min_size=1, max_size=9).map(str.strip).filter(bool), min_size=1))
def test_a_cell_prints_back_as_typed_unless_it_is_a_date(cells):
    type = infer_type(cells, ";")
    assert type.kind == "dates" or [str(type.convert(cell)[0]) for cell in cells] == cells


@given(
    days=st.lists(st.dates(date(1970, 1, 1), date(2039, 12, 31)), min_size=1),
    layout=st.sampled_from(["%d/%m/%Y", "%m/%d/%y", "%d-%m-%y", "%y-%m-%d", "%d.%m.%Y", "%b %d, %Y", "%d-%b-%y"]),
)
def test_a_date_is_right_or_stays_text(days, layout):
    cells = [day.strftime(layout) for day in days]
    type = infer_type(cells, ",")
    assert [type.convert(cell)[0] for cell in cells] == (cells if type.doubt else [day.isoformat() for day in days])


def test_codes_are_stored_as_typed():
    assert read(CASES / "codes.csv")[1].metadata == {"version": "3.10", "phone": "+14155550100", "cats": "3,10"}


@pytest.mark.parametrize(
    ("name", "options", "counts"),
    [
        ("thousands.csv", {}, {"preis<100": 0, "preis>1000": 2}),
        ("codes.csv", {}, {"version=3.1": 1, "version=3.10": 1, "cats=1,2": 1}),
        ("merged.xlsx", {}, {"team=billing": 3}),
        ("sheets-differ.xlsx", {}, {"team!=none": 4}),
        ("text-numbers.xlsx", {}, {"price>100": 3}),
        ("zero-format.xlsx", {}, {"zip=02134": 1, "zip=90210": 1}),
        ("mixed-dates.csv", {}, {"date>=2024-06-01": 3, "price>100": 2}),
        ("jira.csv", JIRA, {"Labels=urgent": 2, "Created>=2025-01-01": 2}),
    ],
)
def test_filters_on_tables(bare, name, options, counts):
    documents = read(CASES / name, **options)
    bare.add(documents, vectors_for(range(len(documents))))
    assert {where: len(list(bare.documents(where=where))) for where in counts} == counts
