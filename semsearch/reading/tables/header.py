"""Finds the header in a grid of cells, and the title rows above it.

Taking a row of data for the header would lose it and all the rows above it. So a row below the first full one is the
header only on strong evidence, and a first row that looks like data is data.
"""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from semsearch.reading.tables.choice import TEXT_NAMES
from semsearch.reading.tables.columns import is_amount, is_placeholder
from semsearch.reading.tables.dates import parse_date
from semsearch.reading.tables.table import fold, is_blank, is_prose

type GridRow = tuple[int, Sequence[Any]]  # a line number and its cells

_MAX_TITLE_ROWS = 20
_ROWS_COMPARED = 50
_MAX_NAME_CHARACTERS = 60
_MAX_NAME_WORDS = 3
_PERIOD = re.compile(r"(?:19|20)\d\d")
_ADDRESS = re.compile(r"https?://|\S+@\S+\.")
# These name a column of text, but "question" or "review" is as often a value in a column of categories.
_CATEGORIES = set(map(fold, TEXT_NAMES)) - {"text"}
_USUAL_NAMES = {"author", "category", "date", "key", "label", "name", "note", "status", "subject", "title", "type"}


class Layout(NamedTuple):
    """Where a table lies in its grid.

    Attributes:
        start: The position of the header, or else of the first row.
        width: The number of columns.
        has_header: Whether the row at `start` names the columns.
        is_named: Whether the header holds a name that the caller expects.
        is_guess: Whether nothing but its short cells tells the header from a row.
    """

    start: int
    width: int
    has_header: bool
    is_named: bool = False
    is_guess: bool = False


def find_layout(sample: Sequence[GridRow], names: Collection[str]) -> Layout:
    """Return the layout of a grid's first rows. `names` are the folded names that a header is likely to hold."""
    grid = _Grid(sample, names)
    for position in range(min(len(sample), _MAX_TITLE_ROWS)):
        if grid.is_clear_header(position):
            return Layout(position, len(sample[position][1]), True, is_named=bool(grid.expected_names(position)))
    first, cells = grid.first_full, sample[grid.first_full][1]
    if grid.heads_typed_columns(first):
        return Layout(first, len(cells), True)
    if not grid.is_data(first):
        folded = {fold(cell) for cell in cells if not is_blank(cell)}
        is_usual = bool(folded & _USUAL_NAMES) or (len(folded) > 1 and folded <= set(names))
        if is_usual or first + 1 < len(sample):  # a guess is not worth a table's only row
            return Layout(first, len(cells), True, is_named=not folded.isdisjoint(names), is_guess=not is_usual)
    has_title = grid.follows_gap(first) or all(len(cells) < grid.width for _, cells in sample[:first])
    return Layout(first if has_title else 0, grid.width, False)


def join_subheader(header: Sequence[Any], below: Sequence[Any]) -> list[Any] | None:
    """Return the names of a header on two rows, where "Price" spans "Net" and "Gross". Return None for any other."""
    groups: list[tuple[Any, list[Any]]] = []
    for name, cell in zip_longest(header, below):
        if not (is_blank(name) and groups):
            groups.append((name, []))
        groups[-1][1].append("" if is_blank(cell) or cell == name else str(cell).strip())
    spanning = [cells for _, cells in groups if any(cells)]
    # A row of data would also fill the columns that have a name to themselves.
    if not 0 < len(spanning) < len(groups) or any(sum(map(bool, cells)) < 2 for cells in spanning):
        return None
    if any(_is_sentence(cell) or (_is_value(cell) and not _is_period(cell)) for cells in spanning for cell in cells):
        return None
    return [
        f"{name or ''} {cell}" if cell or not number else None
        for name, cells in groups
        for number, cell in enumerate(cells)
    ]


class _Grid:
    def __init__(self, sample: Sequence[GridRow], names: Collection[str]) -> None:
        self._sample, self._names = sample, names
        self._filled = [sum(not is_blank(cell) for cell in cells) for _, cells in sample]
        self._usual = _mode(self._filled)
        self.width = _mode([len(cells) for _, cells in sample])
        # A title fills no more than half of the table's width.
        self.first_full = next(position for position, count in enumerate(self._filled) if 2 * count > self._usual)

    def is_clear_header(self, position: int) -> bool:
        expected = self.expected_names(position)
        if position < self.first_full:  # a header that leaves most columns unnamed, or else a title
            return bool(expected) and position + 1 == self.first_full and self._is_surely_data(self.first_full)
        if position == self.first_full:
            return bool(expected)
        if self.is_data(position):
            return False
        is_set_apart = self.follows_gap(position) and not self.follows_gap(position + 1)
        is_widest = max(self._filled[:position]) < self._filled[position]
        if not expected:
            return is_set_apart and is_widest and self._filled[position] >= self._usual
        is_alone = self._usual == 1 and position == 1 and expected == {"text"}
        # The first full row is a header that lacks a name, as pandas writes it, unless it holds data of its own.
        has_rival = not self.is_data(self.first_full) and len(self._sample[self.first_full][1]) == self.width
        if has_rival and position > self.first_full + 2:
            return False
        is_second = position == self.first_full + 1
        return (
            is_set_apart
            or is_alone
            or (is_widest and not has_rival)
            or (len(expected) > 1 and (is_widest or is_second))
        )

    def expected_names(self, position: int) -> set[str]:
        """Return the expected names in a row, without those that the rows below show to be values."""
        folded = enumerate(map(fold, self._sample[position][1]))
        names = {name: column for column, name in folded if name in self._names}
        return {
            name for name, column in names.items() if name not in _CATEGORIES or is_prose(self._below(position, column))
        }

    def follows_gap(self, position: int) -> bool:
        """Return whether an empty line lies just above a row."""
        if not 0 < position < len(self._sample):
            return False
        line, cells = self._sample[position - 1]
        return self._sample[position][0] > line + 1 + sum(str(cell).count("\n") for cell in cells)

    def heads_typed_columns(self, position: int) -> bool:
        """Return whether there are columns of numbers or dates below a row, and it has words above each."""
        heads = {
            column: text
            for column, text in self._texts(position)
            if (below := self._below(position, column)) and 2 * sum(map(_is_value, below)) > len(below)
        }
        values = {column: text for column, text in heads.items() if _is_value(text) or is_placeholder(text)}
        return bool(heads) and (not values or self._are_periods(position, values))

    def _are_periods(self, position: int, heads: Mapping[int, str]) -> bool:
        """Return whether cells are years or dates above columns of other numbers, as in a financial report."""
        below = (text for column in heads for text in self._below(position, column))
        return len(set(heads.values())) > 1 and all(map(_is_period, heads.values())) and not any(map(_is_period, below))

    def is_data(self, position: int) -> bool:
        """Return whether a row has a cell that no name would be: a value, a sentence, or a label that comes again."""
        return any(
            _is_value(text)
            or len(text) > _MAX_NAME_CHARACTERS
            or _ADDRESS.match(text)
            or (_is_sentence(text) and fold(text) not in self._names and self._is_like_its_column(position, column))
            or (text in self._below(position, column) and not self._is_repeated(position))
            for column, text in self._texts(position)
        )

    def _is_like_its_column(self, position: int, column: int) -> bool:
        below = self._below(position, column)
        return not below or is_prose(below) or str(self._sample[position][1][column]).rstrip().endswith((".", "!"))

    def _is_surely_data(self, position: int) -> bool:
        return self.is_data(position) and not self.expected_names(position) and not self.heads_typed_columns(position)

    def _is_repeated(self, position: int) -> bool:
        """Return whether a whole row comes again, as the header does in files that were joined."""
        rows = self._sample[position + 1 : position + 1 + _ROWS_COMPARED]
        return self._filled[position] > 1 and any(cells == self._sample[position][1] for _, cells in rows)

    def _texts(self, position: int) -> list[tuple[int, str]]:
        return [(n, str(cell).strip()) for n, cell in enumerate(self._sample[position][1]) if not is_blank(cell)]

    def _below(self, position: int, column: int) -> list[str]:
        rows = self._sample[position + 1 : position + 1 + _ROWS_COMPARED]
        return [str(cells[column]).strip() for _, cells in rows if column < len(cells) and not is_blank(cells[column])]


def _mode(counts: Sequence[int]) -> int:
    """Return the most common count. Of two, it is the greater, since titles and footnotes are narrow."""
    return max(Counter(counts).items(), key=lambda item: (item[1], item[0]))[0]


def _is_value(text: str) -> bool:
    return text.isdecimal() or is_amount(text) or bool(parse_date(text))


def _is_period(text: str) -> bool:
    return bool(_PERIOD.fullmatch(text) or parse_date(text))


def _is_sentence(text: str) -> bool:
    words = len(text.split())
    return words > _MAX_NAME_WORDS or (words == _MAX_NAME_WORDS and text.endswith((".", "!", "?")))
