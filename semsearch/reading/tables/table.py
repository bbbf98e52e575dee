"""A table as rows of named cells, whatever its format. Indexing, evaluation and training all read through it."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, Literal

from semsearch._utils.batching import batched_by_weight
from semsearch.errors import InputError
from semsearch.reading.records import Notice, RowFailure

type TableRow = tuple[int, dict[str, Any]]  # a line number and the cells by column
type TableEvent = TableRow | RowFailure | Notice

SAMPLE_ROWS = 2000
PROSE_WORDS = 3  # a column whose cells average this many words is prose
_SAMPLE_BYTES = 64_000_000
_CELL_BYTES = 80


@dataclass(frozen=True)
class Table:
    """A file's table, or one sheet of a workbook. Its rows can be read once.

    Attributes:
        name: The file's name.
        columns: The distinct names of its columns, which without a header are "1", "2" and so on.
        events: Its rows in order, with those that cannot be read, and with notices of what was left out.
        sample: Its first rows, which `events` still yields.
        has_header: Whether the file names its columns.
        is_typed: Whether the format has types of its own, so that a string is meant as text.
        unit: What a row's number counts.
        sheet: The sheet's name, in a workbook that has several.
        separator: The character between cells, in delimited text.
        repeats: For a name that the header has several times, all the columns that have it.
        is_excerpt: Whether the file has prose outside these rows.
    """

    name: str
    columns: list[str]
    events: Iterator[TableEvent]
    sample: list[TableRow] = field(default_factory=list)
    has_header: bool = True
    is_typed: bool = True
    unit: Literal["line", "row"] = "line"
    sheet: str | None = None
    separator: str | None = None
    repeats: Mapping[str, list[str]] = field(default_factory=dict)
    is_excerpt: bool = False

    @property
    def title(self) -> str:
        """Return its name for messages."""
        return f'"{self.name}"' + (f', sheet "{self.sheet}"' if self.sheet else "")

    @property
    def distinct_names(self) -> list[str]:
        """Return its columns, with only the first of those that share a name."""
        later = {column for group in self.repeats.values() for column in group[1:]}
        return [column for column in self.columns if column not in later]

    def place(self, line: int) -> str:
        """Return a row's place, for messages."""
        return self.name + (f', sheet "{self.sheet}"' if self.sheet else "") + f", {self.unit} {line}"

    def with_sample(self, rows: int = SAMPLE_ROWS) -> Table:
        """Return the table with its first rows read ahead into `sample`."""
        head = take_sample(self.events, rows)
        sample = [event for event in head if not isinstance(event, Notice | RowFailure)]
        return replace(self, sample=sample, events=chain(head, self.events))

    def rows(self) -> Iterator[TableRow]:
        """Yield the rows, for callers that need every one. A row that cannot be read raises an error."""
        for event in self.events:
            if isinstance(event, RowFailure):
                raise InputError(event.message)
            if not isinstance(event, Notice):
                yield event

    def find(self, names: Iterable[str]) -> str | None:
        """Return the column that has the earliest of these names, in any spelling."""
        spellings = {fold(column): column for column in reversed(self.columns)}
        for name in names:
            if column := name if name in self.columns else spellings.get(fold(name)):
                return column
        return None

    def lookup(self, name: str) -> str | None:
        """Return the column that a user means by this name or number, if there is one."""
        is_number = name.isdecimal() and len(name) < 10 and 0 < int(name) <= len(self.columns)
        return self.find([name]) or (self.columns[int(name) - 1] if is_number else None)

    def column(self, name: str) -> str:
        """Return the column that a user means by this name or number."""
        if (column := self.lookup(name)) is None:
            raise InputError(f'{self.title} has no column "{name}"; {self.describe_columns()}')
        return column

    def describe_columns(self) -> str:
        """Return a clause that lists the columns, for messages."""
        if not self.has_header:
            return f"it has no header, so its columns go by the numbers 1 to {len(self.columns)}"
        return f"its columns are {', '.join(self.columns) or 'none':.500}"

    def values(self, column: str) -> list[Any]:
        """Return the sample's cells in a column, without the blank ones."""
        return [cell for _, cells in self.sample if not is_blank(cell := cells.get(column))]


def take_sample[Event](events: Iterator[Event], rows: int = SAMPLE_ROWS) -> list[Event]:
    """Take the first rows from an iterator: fewer than `rows` where they are large."""

    def share(event: Any) -> float:
        if isinstance(event, Notice | RowFailure):
            return 1
        cells = event[1].values() if isinstance(event[1], dict) else event[1]
        return max(1, rows * sum(map(_size, cells)) / _SAMPLE_BYTES)

    return next(batched_by_weight(events, share, rows), [])


def fold(name: Any) -> str:
    """Return the form in which names are compared, without letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", str(name)).casefold() or str(name)


def is_blank(cell: Any) -> bool:
    """Return whether a cell is empty, or only white space."""
    return cell is None or (isinstance(cell, str) and not cell.strip())


def is_prose(cells: Iterable[Any]) -> bool:
    """Return whether the texts among these cells are sentences, rather than names or labels."""
    counts = [len(cell[:1000].split()) for cell in cells if isinstance(cell, str) and cell.strip()]
    return bool(counts) and sum(counts) >= PROSE_WORDS * len(counts)


def _size(cell: Any) -> int:
    if isinstance(cell, str):
        return _CELL_BYTES + len(cell)
    return _CELL_BYTES * (1 + len(cell) if isinstance(cell, list | dict) else 1)
