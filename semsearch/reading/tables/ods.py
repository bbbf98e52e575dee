"""Reads OpenDocument spreadsheets.

The libraries for them either give no merged cells and number formats, or hold the whole XML tree in memory.
"""

import io
import zipfile
from collections.abc import Collection, Iterator
from typing import Any
from xml.etree.ElementTree import Element, iterparse

from semsearch.errors import InputError
from semsearch.reading.files import File, needs_password, parsing
from semsearch.reading.tables.grids import MAX_COLUMNS
from semsearch.reading.tables.header import GridRow
from semsearch.reading.tables.numbers import is_code
from semsearch.reading.tables.table import Table
from semsearch.reading.tables.workbooks import MAX_CELLS, Merge, Sheet, cell_value, tables_of

_OFFICE, _STYLE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("office", "style", "table", "text")
)
_MAX_SPACES = 100
_Run = tuple[int, int, list[Any]]  # a row's number, how often it repeats, and its cells


def read_ods(file: File, names: Collection[str]) -> Iterator[Table]:
    """Yield a table for each visible sheet of an OpenDocument spreadsheet."""
    with parsing(file, "OpenDocument"), zipfile.ZipFile(io.BytesIO(file.package())) as archive:
        manifest = "META-INF/manifest.xml"
        if manifest in archive.namelist() and b"encryption-data" in archive.read(manifest):
            raise needs_password(file.name)
        with archive.open("content.xml") as content:
            sheets = list(_sheets(file, iterparse(content)))
    return tables_of(file, sheets, names)


def _sheets(file: File, elements: Iterator[tuple[str, Any]]) -> Iterator[Sheet]:
    hidden_styles: set[str] = set()
    sheet, runs, line, cell_count = Sheet("", ()), list[_Run](), 1, 0
    for _, element in elements:
        if element.tag == f"{_TABLE}table-row":
            repeats = _count(element, "number-rows-repeated")
            if cells := _cells(element, sheet, line):
                runs.append((line, repeats, cells))
            line, cell_count = line + repeats, cell_count + len(cells) * repeats
            if cell_count > MAX_CELLS:
                raise InputError(f'"{file.name}" has more than {MAX_CELLS:,} cells; save it as CSV')
            element.clear()
        elif element.tag == f"{_TABLE}table":
            sheet.name, sheet.rows = element.get(f"{_TABLE}name", ""), _expand(runs)
            sheet.is_hidden = element.get(f"{_TABLE}style-name") in hidden_styles
            yield sheet
            sheet, runs, line = Sheet("", ()), [], 1
            element.clear()
        elif element.tag == f"{_STYLE}style" and any(part.get(f"{_TABLE}display") == "false" for part in element):
            hidden_styles.add(element.get(f"{_STYLE}name"))


def _expand(runs: list[_Run]) -> Iterator[GridRow]:
    return ((line + offset, cells) for line, repeats, cells in runs for offset in range(repeats))


def _cells(row: Element, sheet: Sheet, line: int) -> list[Any]:
    """Return a row's cells up to the last that has a value, and note its merges and unsaved formulas in the sheet."""
    cells: list[Any] = []
    column = 0
    for cell in row:
        repeats = _count(cell, "number-columns-repeated")
        if (value := _value(cell)) != "":
            if column + repeats > MAX_COLUMNS:
                raise ValueError(f"a row has more than {MAX_COLUMNS:,} cells")
            cells += [None] * (column - len(cells)) + [value] * repeats
            if (rows := _count(cell, "number-rows-spanned")) > 1:
                sheet.merges.append(Merge(line, line + rows - 1, column))
        elif cell.get(f"{_TABLE}formula") and not len(cell) and not cell.get(f"{_OFFICE}value-type"):
            sheet.unsaved += 1
        column += repeats
    return cells


def _value(cell: Element) -> Any:
    shown = "\n".join(map(_text, cell.findall(f"{_TEXT}p")))
    match cell.get(f"{_OFFICE}value-type"):
        case "float" | "percentage" | "currency" if not is_code(shown.replace("-", "").replace(" ", "")):
            return cell_value(float(cell.attrib[f"{_OFFICE}value"]))
        case "date":
            return cell.attrib[f"{_OFFICE}date-value"].removesuffix("T00:00:00")
        case "boolean":
            return cell.get(f"{_OFFICE}boolean-value") == "true"
    return shown or cell.get(f"{_OFFICE}string-value", "")


def _text(element: Element) -> str:
    if element.tag == f"{_TEXT}s":
        return " " * min(int(element.get(f"{_TEXT}c", 1)), _MAX_SPACES)
    if element.tag in (f"{_TEXT}tab", f"{_TEXT}line-break"):
        return "\t" if element.tag == f"{_TEXT}tab" else "\n"
    return (element.text or "") + "".join(_text(child) + (child.tail or "") for child in element)


def _count(element: Element, attribute: str) -> int:
    return max(1, int(element.get(_TABLE + attribute, 1)))
