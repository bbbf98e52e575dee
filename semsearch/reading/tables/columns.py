"""The type of a column whose cells are text, as its first rows show it."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from semsearch.reading.tables.dates import date_order, parse_date, pick_date
from semsearch.reading.tables.numbers import MARKS, decimal_mark, is_code, looks_like_numbering, parse_amount

type Number = int | float

_BOOLEANS = {"true": True, "false": False}
_PLACEHOLDERS = {"-", "--", "–", "—", "?", "n/a", "na", "nan", "none", "null", "tbd", "unknown", "#n/a"}


@dataclass
class ColumnType:
    """Converts a column's cells, and counts those that do not fit.

    Attributes:
        kind: What the column holds, in the plural.
        parse: Gives the value of a cell's text, or None where it does not fit.
        doubt: Why a column that looks like numbers or dates stays text.
        is_undecided: Whether later rows could remove that doubt.
    """

    kind: str = "text"
    parse: Callable[[str], Any] = str
    doubt: str | None = None
    is_undecided: bool = False
    _misfits: int = 0
    _first_misfit: str = ""

    def convert(self, cell: Any) -> tuple[Any, Number | None]:
        """Return the value to store and, where that is a number's text as typed, the number."""
        if self.kind == "numbers" and type(cell) in (int, float):  # from a workbook
            return cell, None
        text = str(cell).strip()
        if (value := self.parse(text)) is None:
            self._misfits += 1
            self._first_misfit = self._first_misfit or text
            return text, None
        return (text, value) if self.kind == "numbers" and repr(value) != text else (value, None)

    def remark(self) -> str | None:
        """Return what the user should know about the cells converted so far, as the end of a sentence."""
        if self.doubt:
            return f"stays text, which ranges cannot filter: {self.doubt}"
        if not self._misfits:
            return None
        cells = "1 cell stays" if self._misfits == 1 else f"{self._misfits:,} cells stay"
        return f"holds {self.kind}, but {cells} text, such as {self._first_misfit!r:.40}, and no range matches text"


def infer_type(cells: Sequence[Any], separator: str | None) -> ColumnType:
    """Return the type that at least half of these cells have. `separator` is the one between the table's cells."""
    texts = [text for cell in cells if not is_placeholder(text := str(cell).strip())]
    if texts and all(text.lower() in _BOOLEANS for text in texts):
        return ColumnType("true and false", lambda text: _BOOLEANS.get(text.lower()))
    if not texts or any(map(is_code, texts)):
        return ColumnType()
    counts = Counter(texts)
    if 2 * sum(count for text, count in counts.items() if is_amount(text)) >= len(texts):
        return _number_type([cell.strip() for cell in cells if isinstance(cell, str)], separator)
    readings = {text: parse_date(text) for text in counts}
    if 2 * sum(count for text, count in counts.items() if readings[text]) < len(texts):
        return ColumnType()
    if (order := date_order(readings)) is not None:
        return ColumnType("dates", lambda text: pick_date(parse_date(text), order))
    example = next(text for text, dates in readings.items() if len(set(dates.values())) > 1)
    doubt = f"it is unclear which part of {example} is the day; write dates as in 2024-01-31"
    return ColumnType(doubt=doubt, is_undecided=True)


def infer_string_type(cells: Sequence[Any]) -> ColumnType | None:
    """Return the type of a JSON or Parquet column whose strings are dates or sums of money, for which JSON has none."""
    texts = [cell for cell in cells if isinstance(cell, str)]
    is_money = any((amount := parse_amount(text, mark)) and amount.unit for text in texts[:100] for mark in MARKS)
    if not (is_money or any(map(parse_date, texts[:100]))) or any(isinstance(cell, list | dict) for cell in cells):
        return None
    type = infer_type(cells, None)
    return type if type.doubt or type.kind == ("numbers" if is_money else "dates") else None


def is_amount(text: str) -> bool:
    """Return whether a text is a number with either decimal mark."""
    return any(parse_amount(text, mark) for mark in MARKS)


def _number_type(texts: Sequence[str], separator: str | None) -> ColumnType:
    if (mark := decimal_mark(texts, separator)) is None:
        example = next(text for text in texts if len({parse_amount(text, mark) for mark in MARKS} - {None}) > 1)
        doubt = f"it is unclear whether {example} has decimals or thousands; write numbers as in 1234.50"
        return ColumnType(doubt=doubt, is_undecided=True)
    amounts = [amount for text in texts if (amount := parse_amount(text, mark))]
    units = sorted({amount.unit for amount in amounts if amount.unit})
    if len(units) > 1:
        return ColumnType(doubt=f"it mixes {' and '.join(units)}; give the unit a column of its own")
    if looks_like_numbering(amounts, mark, separator):
        return ColumnType(doubt="its zeros look like those of a numbering, in which 3.10 is not 3.1")

    def parse(text: str) -> Number | None:
        amount = parse_amount(text, mark)
        if amount and amount.unit and not units:  # the first unit may come after the sample
            units.append(amount.unit)
        return amount.value if amount and amount.unit in (None, *units) else None

    return ColumnType("numbers", parse)


def is_placeholder(text: str) -> bool:
    """Return whether a text stands for a missing value."""
    return text.lower() in _PLACEHOLDERS
