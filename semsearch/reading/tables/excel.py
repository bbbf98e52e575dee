"""Reads what is saved as an Excel workbook: xlsx with openpyxl, the older xls with xlrd, and their imitations."""

import io
import re
import zipfile
from collections.abc import Collection, Iterator
from typing import Any

from semsearch.errors import InputError
from semsearch.reading.files import OLE_MAGIC, File, is_zip, needs_password, parsing, suffix_of
from semsearch.reading.tables.delimited import read_delimited
from semsearch.reading.tables.grids import MAX_COLUMNS
from semsearch.reading.tables.header import GridRow
from semsearch.reading.tables.table import Table
from semsearch.reading.tables.workbooks import Merge, Sheet, cell_value, tables_of

_OLD_XLS_MAGIC = (b"\t\0", b"\t\2", b"\t\4", b"\t\x08")  # of a workbook outside an OLE container
_STRICT_NAMESPACE = re.compile(rb"http://purl\.oclc\.org/ooxml/(\w+)")
_ROW_END = re.compile(rb"/(?:\w{1,20}:)?row>|\Z")
_MAX_ROW_TAGS = 20 * MAX_COLUMNS
_LAST_DAY = 2_958_466  # Excel counts days, up to the year 9999
# openpyxl streams only values, so these two are found in the sheet's XML.
_MERGE = re.compile(rb"""mergeCell\s++ref=["']([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})""")
_UNSAVED_FORMULA = re.compile(
    rb"""<c\s(?![^<>]*t="str")[^<>]*+>\s*+<f\b(?:[^<>]*/>|[^<>]*+>[^<]*+</f>)\s*+(?:<v\s*+/>|<v></v>)?\s*+</c>"""
)


def read_excel(file: File, names: Collection[str]) -> Iterator[Table]:
    """Yield a table for each visible sheet. Many programs save a web page or delimited text as .xls."""
    with parsing(file, "Excel"):
        content = file.package()
    if is_zip(content):
        return tables_of(file, _xlsx_sheets(file, content), names)
    if content.startswith((OLE_MAGIC, *_OLD_XLS_MAGIC)):
        return tables_of(file, _xls_sheets(file, content), names)
    if suffix_of(file.name) == ".xls" and re.search(rb"(?i)<t[dh]\b", content):
        return tables_of(file, _html_sheets(file.with_content(content)), names)
    if suffix_of(file.name) == ".xls" and re.match(rb"[^<]{0,4096}?[\t,;]", content):
        return read_delimited(file.with_content(content), names)
    raise InputError(f'"{file.name}" is not an Excel file that can be read; save it as .xlsx')


def _xlsx_sheets(file: File, content: bytes) -> list[Sheet]:
    from openpyxl.reader.excel import ExcelReader
    from openpyxl.utils import column_index_from_string
    from openpyxl.utils.escape import unescape

    def value(cell: Any) -> Any:
        if cell.value is None:
            return None
        if isinstance(cell.value, str):
            return cell_value(unescape(cell.value))
        return cell_value(cell.value, cell.number_format if cell.has_style else None)

    def rows(sheet: Sheet, worksheet: Any) -> Iterator[GridRow]:
        with parsing(file, "Excel"):
            xml = reader.archive.read(parts[sheet.name])
            _check_row_sizes(xml)
            for column, first, last in map(re.Match.groups, _MERGE.finditer(xml)):
                if first != last:
                    sheet.merges.append(Merge(int(first), int(last), column_index_from_string(column.decode()) - 1))
            sheet.unsaved = sum(1 for _ in _UNSAVED_FORMULA.finditer(xml)) if b"</f>" in xml else 0
            del xml
            worksheet.reset_dimensions()  # the size that a file states is often wrong
            for number, cells in enumerate(worksheet.iter_rows(), 1):
                yield number, list(map(value, cells))

    with parsing(file, "Excel"):
        reader = ExcelReader(_transitional(content), read_only=True, data_only=True, keep_links=False)
        reader.read()
        if not reader.wb.sheetnames:
            raise ValueError("it has no sheets in a known layout")
        parts = {sheet.name: relation.target for sheet, relation in reader.parser.find_sheets()}
        sheets = [Sheet(worksheet.title, (), worksheet.sheet_state != "visible") for worksheet in reader.wb.worksheets]
    for sheet, worksheet in zip(sheets, reader.wb.worksheets, strict=True):
        sheet.rows = rows(sheet, worksheet)
    return sheets


def _transitional(content: bytes) -> io.BytesIO:
    """Return a workbook with the usual namespaces. openpyxl finds no sheets in one saved as Strict Open XML."""
    archive, output = zipfile.ZipFile(io.BytesIO(content)), io.BytesIO()
    if not any(_STRICT_NAMESPACE.search(archive.read(name)) for name in archive.namelist() if name == "_rels/.rels"):
        return io.BytesIO(content)
    with zipfile.ZipFile(output, "w") as copy:
        for name in dict.fromkeys(archive.namelist()):
            copy.writestr(
                name, _STRICT_NAMESPACE.sub(rb"http://schemas.openxmlformats.org/\1/2006", archive.read(name))
            )
    return output


def _check_row_sizes(xml: bytes) -> None:
    """Refuse a row that no spreadsheet could have written, since openpyxl would build all of it in memory."""
    start = 0
    for match in _ROW_END.finditer(xml, 0, max(0, xml.rfind(b"sheetData"))):
        if match.end() - start > _MAX_ROW_TAGS and xml.count(b"<", start, match.end()) > _MAX_ROW_TAGS:
            raise ValueError(f"a row has more than {MAX_COLUMNS:,} cells")
        start = match.end()


def _xls_sheets(file: File, content: bytes) -> list[Sheet]:
    import xlrd

    def value(cell: Any) -> Any:
        match cell.ctype:
            case xlrd.XL_CELL_DATE if 0 <= cell.value < _LAST_DAY:
                moment = xlrd.xldate_as_datetime(cell.value, book.datemode)
                return cell_value(moment if cell.value >= 1 else moment.time())
            case xlrd.XL_CELL_BOOLEAN:
                return bool(cell.value)
            case xlrd.XL_CELL_ERROR:
                return xlrd.error_text_from_code.get(cell.value)
            case xlrd.XL_CELL_NUMBER:
                format = book.format_map.get(book.xf_list[cell.xf_index].format_key)
                return cell_value(cell.value, format and format.format_str)
        return cell_value(cell.value)

    def rows(worksheet: Any) -> Iterator[GridRow]:
        with parsing(file, "Excel"):
            for number, cells in enumerate(worksheet.get_rows(), 1):
                yield number, list(map(value, cells))

    with parsing(file, "Excel"):
        try:
            book = xlrd.open_workbook(
                file_contents=content,
                formatting_info=True,
                ragged_rows=True,
                ignore_workbook_corruption=True,  # of the container, which Excel overlooks too
                logfile=io.StringIO(),
            )
        except xlrd.XLRDError as error:
            raise needs_password(file.name) if "encrypted" in str(error) else error from None
    return [
        Sheet(
            worksheet.name,
            rows(worksheet),
            is_hidden=bool(worksheet.visibility),
            merges=[Merge(top + 1, bottom, left) for top, bottom, left, _ in worksheet.merged_cells],
        )
        for worksheet in book.sheets()
    ]


def _html_sheets(file: File) -> list[Sheet]:
    from semsearch.reading.documents.html import MAX_HTML_CHARACTERS, html_tables

    tables = html_tables(file.text(MAX_HTML_CHARACTERS))
    return [Sheet(f"table {number}", enumerate(rows, 1)) for number, rows in enumerate(tables, 1)]
