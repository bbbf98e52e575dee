import zipfile
from datetime import date

import openpyxl
import pytest
from table_support import CASES, notices, read, texts

from semsearch import SemsearchError

CSV = """team,text,zip,price,day,sold
billing,The café bill is wrong.,02134,12.5,31/01/2024,TRUE
billing,The refund never arrived.,90210," 1,250.75 ",01/02/2024,FALSE
"""


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


def write_xlsx(path):
    orders = [
        CSV.splitlines()[0].split(","),
        ["billing", "The café bill is wrong. ", 2134, 12.5, date(2024, 1, 31), True],
        [None, "The refund never arrived.", 90210, " 1,250.75 ", date(2024, 2, 1), False],
    ]
    book = workbook(path, Orders=orders, Secret=[["text"], ["Nobody sees this row."]])
    book["Orders"].merge_cells("A2:A3")
    book["Orders"]["C2"].number_format = book["Orders"]["C3"].number_format = "00000"
    book["Secret"].sheet_state = "hidden"
    book.save(path)
    return path


def cell(shown, type="string", value=None, more=""):
    attribute = {"string": "", "date": "date-value", "boolean": "boolean-value"}.get(type, "value")
    stored = f'office:{attribute}="{value}"' if attribute else ""
    return f'<table:table-cell office:value-type="{type}" {stored} {more}><text:p>{shown}</text:p></table:table-cell>'


def row(*cells, repeats=1):
    return f'<table:table-row table:number-rows-repeated="{repeats}">{"".join(cells)}</table:table-row>'


def ods(path, *rows):
    spaces = [
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "style", "table", "text")
    ]
    content = f"""<office:document-content {" ".join(spaces)}><office:automatic-styles>
        <style:style style:name="h"><style:table-properties table:display="false"/></style:style>
        </office:automatic-styles><office:body><office:spreadsheet>
        <table:table table:name="Orders">{"".join(rows)}</table:table>
        <table:table table:name="Secret" table:style-name="h">{row(cell("Nobody sees this row."))}</table:table>
        </office:spreadsheet></office:body></office:document-content>"""
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("content.xml", content)
    return path


def write_ods(path):
    return ods(
        path,
        row(*map(cell, CSV.splitlines()[0].split(","))),
        row(
            cell("billing", more='table:number-rows-spanned="2"'),
            cell("The <text:span>café</text:span><text:s/>bill is wrong."),
            cell("02134", "float", 2134),
            cell("12,50 €", "currency", 12.5),
            cell("31.01.24", "date", "2024-01-31"),
            cell("WAHR", "boolean", "true"),
        ),
        row(
            "<table:covered-table-cell/>",
            *(cell("The refund never arrived."), cell("90210", "float", 90210), cell("1,250.75")),
            *(cell("01.02.24", "date", "2024-02-01T00:00:00"), cell("FALSCH", "boolean", "false")),
        ),
        row('<table:table-cell table:number-columns-repeated="16384"/>', repeats=1_048_573),
    )


@pytest.mark.parametrize(
    ("suffix", "write"), [("xlsx", write_xlsx), ("ods", write_ods), ("xls", lambda path: CASES / "orders.xls")]
)
def test_a_workbook_equals_its_csv(tmp_path, suffix, write):
    path = write(tmp_path / f"a.{suffix}")
    assert read(path) == read(tmp_path / "a.csv", CSV)
    assert notices(path).endswith('hidden sheets are left out: "Secret"')


def test_formulas_without_values_are_stated():
    assert "formulas with no saved value are read as empty (2)" in notices(CASES / "formula.xlsx")


def test_each_sheet_has_its_own_text_column(tmp_path):
    path = tmp_path / "a.xlsx"
    workbook(
        path,
        Rates=[["code", "name"], ["EU", "Europe"]],
        Reviews=[["Team", "review"], ["a", "It broke on day one"]],
        Mails=[["team", "body"], ["b", "Please send another one"]],
    )
    assert texts(path) == ["code: EU\nname: Europe", "It broke on day one", "Please send another one"]
    assert [document.metadata for document in read(path)][1:] == [{"Team": "a"}, {"Team": "b"}]
    assert 'sheet "Rates" has no column "body"' in notices(path, text=("body",))
    with pytest.raises(SemsearchError, match='no column "bdy"'):
        read(path, text=("bdy",))


@pytest.mark.parametrize(
    "rows",
    [
        row(cell("a", more='table:number-columns-repeated="999999999"')),
        row(cell("a", more='table:number-columns-repeated="16000"'), repeats=10**6),
        row(cell("a" * 10**6), repeats=10**6),
        row(cell("<text:span>" * 5000 + "</text:span>" * 5000)),
    ],
    ids=range(4),
)
def test_a_small_file_that_stands_for_a_huge_one_is_refused(tmp_path, rows):
    with pytest.raises(SemsearchError, match=r"more than|recursion"):
        read(ods(tmp_path / "a.ods", row(cell("text")), rows))


@pytest.mark.parametrize(
    "xml", ['<row r="999999999"><c><v>1</v></c></row>', f"<row>{'<c/>' * 400_000}</row>"], ids=range(2)
)
def test_a_row_beyond_excels_limits_is_refused(tmp_path, xml):
    with zipfile.ZipFile(CASES / "merged.xlsx") as source, zipfile.ZipFile(tmp_path / "a.xlsx", "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b"</sheetData>", f"{xml}</sheetData>".encode()))
    with pytest.raises(SemsearchError, match="more than"):
        read(tmp_path / "a.xlsx")


def test_real_workbooks(data):
    assert len(read(data / "samples/test.xls", named=False)) > 20
    assert read(data / "samples/vodafone.xlsx", named=False)
