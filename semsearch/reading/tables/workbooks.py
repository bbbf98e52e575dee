"""Makes tables of a workbook's sheets, so that each gives what its CSV would, whatever the workbook's format."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from semsearch.errors import InputError
from semsearch.reading.files import MAX_UNPACKED_BYTES, File
from semsearch.reading.records import Notice
from semsearch.reading.tables.grids import from_grid
from semsearch.reading.tables.header import GridRow
from semsearch.reading.tables.objects import to_json_value
from semsearch.reading.tables.table import Table, is_blank

# One short element can stand for a million cells, or repeat a long text, so the file's size bounds neither.
MAX_CELLS = 20_000_000
MAX_ROWS = 1_048_576  # of a sheet, as in Excel
_DIGITS_SHOWN = 15
_DIGIT_MASK = re.compile(r"[-0 ()]*00[-0 ()]*")


class Merge(NamedTuple):
    """A cell that is merged with those below it. Rows count from 1, and columns from 0."""

    first_row: int
    last_row: int
    column: int


@dataclass
class Sheet:
    """A sheet as its format's reader gives it.

    Attributes:
        name: The name on its tab.
        rows: Its rows in order. They are not read if it is hidden.
        is_hidden: Whether a person who opens the workbook does not see it.
        merges: Its merged cells, by the time that `rows` yields the first row of each.
        unsaved: The number of formulas that have no saved value, by the time that `rows` ends.
    """

    name: str
    rows: Iterable[GridRow]
    is_hidden: bool = False
    merges: list[Merge] = field(default_factory=list)
    unsaved: int = 0


def tables_of(file: File, sheets: Sequence[Sheet], names: Collection[str]) -> Iterator[Table]:
    """Yield a table for each visible sheet, after an empty one that carries the notice of any hidden sheets."""
    hidden = ", ".join(f'"{sheet.name}"' for sheet in sheets if sheet.is_hidden)
    notices = [Notice(f'"{file.name}": hidden sheets are left out: {hidden:.500}')] if hidden else []
    yield Table(file.name, [], iter(notices))
    visible = [sheet for sheet in sheets if not sheet.is_hidden]
    budget, spellings = _Budget(file), dict[str, str]()
    for sheet in visible:
        name = sheet.name if len(visible) > 1 else None
        table = Table(file.name, [], _formula_notices(file, sheet), unit="row", sheet=name)
        yield from_grid(table, _grid(sheet, budget), names, ragged=True, spellings=spellings)


def cell_value(value: Any, number_format: str | None = None) -> Any:
    """Return a cell as a JSON value. A number that its format pads with zeros, as a postcode, is the text shown."""
    if isinstance(value, str):
        return value.replace("\r\n", "\n")
    if isinstance(value, float):
        value = float(f"{value:.{_DIGITS_SHOWN}g}")  # so that 0.1 + 0.2 is 0.3, as on the screen
        value = int(value) if value.is_integer() and abs(value) < 10**_DIGITS_SHOWN else value
    if type(value) is int and value >= 0 and number_format and (mask := _digit_mask(number_format)):
        digits = str(value).zfill(mask.count("0"))
        surplus = len(digits) - mask.count("0")
        return mask.replace("0", "{}").format(digits[: surplus + 1], *digits[surplus + 1 :])
    return to_json_value(value)


@lru_cache(maxsize=256)
def _digit_mask(number_format: str) -> str | None:
    mask = re.sub(r'[\\"]', "", number_format[:100])
    return mask if _DIGIT_MASK.fullmatch(mask) else None


class _Budget:
    """The cells and characters that a workbook may still yield."""

    def __init__(self, file: File) -> None:
        self._name, self._cells, self._characters = file.name, MAX_CELLS, MAX_UNPACKED_BYTES

    def spend(self, line: int, cells: int, characters: int) -> None:
        self._cells -= cells
        self._characters -= characters
        if line > MAX_ROWS or self._cells < 0 or self._characters < 0:
            raise InputError(
                f'"{self._name}" has more than {MAX_ROWS:,} rows in a sheet, {MAX_CELLS:,} cells '
                f"or {MAX_UNPACKED_BYTES:,} characters; save it as CSV"
            )


def _grid(sheet: Sheet, budget: _Budget) -> Iterator[GridRow]:
    """Yield the rows that are not blank, with a merged cell's value in each row that it spans."""
    starting: dict[int, list[Merge]] = defaultdict(list)
    spanning: dict[int, tuple[int, Any]] = {}  # the last row and the value, by column
    for line, given in sheet.rows:
        budget.spend(line, len(given) or 1, 0)
        cells = list(given)
        while cells and is_blank(cells[-1]):
            cells.pop()
        while sheet.merges:
            merge = sheet.merges.pop()
            starting[merge.first_row].append(merge)
        if not cells:
            continue
        spanning = {column: span for column, span in spanning.items() if line <= span[0]}
        for column, (_, value) in spanning.items():
            cells.extend([None] * (column + 1 - len(cells)))
            cells[column] = value
        for _, last_row, column in starting.pop(line, ()):
            if column < len(cells):
                spanning[column] = last_row, cells[column]
        budget.spend(line, max(0, len(cells) - len(given)), sum(len(cell) for cell in cells if isinstance(cell, str)))
        yield line, cells


def _formula_notices(file: File, sheet: Sheet) -> Iterator[Notice]:
    if sheet.unsaved:
        yield Notice(
            f'"{file.name}", sheet "{sheet.name}": formulas with no saved value are read as empty ({sheet.unsaved:,}); '
            "open the file in a spreadsheet program and save it"
        )
