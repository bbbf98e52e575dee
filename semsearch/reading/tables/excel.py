"""Reads Excel workbooks: xlsx with openpyxl, and the older xls with xlrd."""

import io
import re
from collections.abc import Collection, Iterator
from typing import Any

from semsearch.reading.files import File, parsing
from semsearch.reading.tables.grids import MAX_COLUMNS
from semsearch.reading.tables.header import GridRow
from semsearch.reading.tables.table import Table
from semsearch.reading.tables.workbooks import Merge, Sheet, cell_value, tables_of

_ROW_END = re.compile(rb"/(?:\w{1,20}:)?row>|\Z")
_MAX_ROW_TAGS = 20 * MAX_COLUMNS
_LAST_DAY = 2_958_466  # Excel counts days, up to the year 9999
# openpyxl streams only values, so these two are found in the sheet's XML.
_MERGE = re.compile(rb"""mergeCell\s++ref=["']([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})""")
_UNSAVED_FORMULA = re.compile(
    rb"""<c\s(?![^<>]*t="str")[^<>]*+>\s*+<f\b(?:[^<>]*/>|[^<>]*+>[^<]*+</f>)\s*+(?:<v\s*+/>|<v></v>)?\s*+</c>"""
)


def read_xlsx(file: File, names: Collection[str]) -> Iterator[Table]:
    """Yield a table for each visible sheet of an xlsx workbook."""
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
        reader = ExcelReader(file.archive(), read_only=True, data_only=True, keep_links=False)
        reader.read()
        parts = {sheet.name: relation.target for sheet, relation in reader.parser.find_sheets()}
        sheets = [Sheet(worksheet.title, (), worksheet.sheet_state != "visible") for worksheet in reader.wb.worksheets]
    for sheet, worksheet in zip(sheets, reader.wb.worksheets, strict=True):
        sheet.rows = rows(sheet, worksheet)
    return tables_of(file, sheets, names)


def _check_row_sizes(xml: bytes) -> None:
    """Refuse a row that no spreadsheet could have written, since openpyxl would build all of it in memory."""
    start = 0
    for match in _ROW_END.finditer(xml, 0, max(0, xml.rfind(b"sheetData"))):
        if match.end() - start > _MAX_ROW_TAGS and xml.count(b"<", start, match.end()) > _MAX_ROW_TAGS:
            raise ValueError(f"a row has more than {MAX_COLUMNS:,} cells")
        start = match.end()


def read_xls(file: File, names: Collection[str]) -> Iterator[Table]:
    """Yield a table for each visible sheet of a workbook of Excel 97 to 2003."""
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
        book = xlrd.open_workbook(
            file_contents=file.whole() or b"\0", formatting_info=True, ragged_rows=True, logfile=io.StringIO()
        )
    sheets = [
        Sheet(
            worksheet.name,
            rows(worksheet),
            is_hidden=bool(worksheet.visibility),
            merges=[Merge(top + 1, bottom, left) for top, bottom, left, _ in worksheet.merged_cells],
        )
        for worksheet in book.sheets()
    ]
    return tables_of(file, sheets, names)
