"""Writes xlsx in which text stays text, and nothing is cut at Excel's limits."""

import re
from collections.abc import Iterable, Sequence
from typing import IO, Any

from semsearch._utils.batching import batched
from semsearch.errors import InputError
from semsearch.writing.cells import flat_cell

MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
MAX_CELL_UNITS = 32_767  # of UTF-16
_EXACT_INTEGERS = 10**15
# What XML cannot hold or would change, and text that looks like Excel's escape for those.
_NEEDS_ESCAPE = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


def write_xlsx(file: IO[bytes], columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write a workbook. Text too long for a cell goes on in the next columns, and too many rows on more sheets."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    def as_cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        cell = WriteOnlyCell(sheet, value)
        cell.data_type = "s"  # openpyxl would make a formula of "=1+1" and an error of "#N/A"
        return cell

    split = [list(map(_pieces, row)) for row in rows]
    widths = [max((len(row[number]) for row in split), default=1) for number in range(len(columns))]
    if sum(widths) > MAX_COLUMNS:
        raise InputError(
            f"the table has {sum(widths):,} columns, and Excel takes {MAX_COLUMNS:,}; write CSV or Parquet"
        )
    header = [
        _escape(f"{name} (part {part + 1})" if part else name)
        for name, width in zip(columns, widths, strict=True)
        for part in range(width)
    ]
    workbook = Workbook(write_only=True)
    for page in batched(split, MAX_ROWS - 1) if split else [split]:
        sheet = workbook.create_sheet()
        sheet.freeze_panes = "A2"
        sheet.append(list(map(as_cell, header)))
        for row in page:
            padded = (pieces + (None,) * (width - len(pieces)) for pieces, width in zip(row, widths, strict=True))
            sheet.append([as_cell(piece) for pieces in padded for piece in pieces])
    workbook.save(file)


def _pieces(value: Any) -> tuple[Any, ...]:
    """Return the cells that hold a value: one, unless it is a long text."""
    cell = str(value) if type(value) is int and abs(value) >= _EXACT_INTEGERS else flat_cell(value)
    if not isinstance(cell, str) or not cell:
        return (cell,)
    pieces, start = [], 0
    while start < len(cell):
        length = MAX_CELL_UNITS
        while (
            units := len((piece := _escape(cell[start : start + length])).encode("utf-16-le")) // 2
        ) > MAX_CELL_UNITS:
            length = length * MAX_CELL_UNITS // units
        pieces.append(piece)
        start += length
    return tuple(pieces)


def _escape(text: str) -> str:
    return _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
