"""Finds the table in a grid of cells: its separator, its quoting and its header."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

from semsearch._utils.validation import MAX_TEXT_CHARACTERS
from semsearch.errors import InputError
from semsearch.reading.files import File

GridRow: TypeAlias = tuple[int, Sequence[Any]]  # a line number and its cells

SAMPLE_ROWS = 2000
_SAMPLE_CHARACTERS = 8_000_000
_TITLE_ROWS = 20
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")
_LONGEST_NAME = 60


class Dialect(NamedTuple):
    separator: str
    quoted: bool


# The first wins a tie. Tab-separated corpora often leave their quotation marks as they are.
_TABBED = [Dialect("\t", True), Dialect("\t", False)]
_DIALECTS = [Dialect(",", True), *_TABBED, Dialect(";", True), Dialect("|", True)]


class Layout(NamedTuple):
    start: int  # the position of the header, or else of the first row
    width: int
    has_header: bool
    is_named: bool  # the header holds a name that the caller knows


def folded(name: Any) -> str:
    """Names match whatever their letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", str(name)).casefold() or str(name)


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def delimited_rows(file: File, names: Collection[str]) -> tuple[Iterator[GridRow], Dialect]:
    """The rows, in the dialect that makes the most regular table of the first lines."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT_CHARACTERS))
    lines, head, characters = file.lines(), [], 0
    for line in lines:
        head.append(line)
        characters += len(line)
        if characters > _SAMPLE_CHARACTERS:
            break
    dialect = max(_DIALECTS, key=lambda dialect: _regularity(file, head[:SAMPLE_ROWS], dialect, names))
    if dialect.separator == "\t":  # the first quotation mark can come late
        dialect = max(_TABBED, key=lambda dialect: _regularity(file, head, dialect, names))
    return _parsed(file, chain(head, lines), dialect), dialect


def find_layout(sample: Sequence[GridRow], names: Collection[str]) -> Layout:
    """Rows above the table, such as a title, are those that fill no more than half of its width."""
    width = Counter(len(cells) for _, cells in sample).most_common(1)[0][0]
    filled = [sum(not is_blank(cell) for cell in cells) for _, cells in sample]
    usual = Counter(filled).most_common(1)[0][0]
    first = next(position for position, count in enumerate(filled) if 2 * count > usual)
    for position, (_, cells) in enumerate(sample[:_TITLE_ROWS]):
        if position > first and _looks_like_data(sample[position - 1][1]) and filled[position - 1] >= usual:
            break
        known = [cell for cell in cells if folded(cell) in names]
        is_title = filled[position] == 1 and len(cells) < width and any(folded(c) in names for c in sample[first][1])
        if known and not is_title and (position == first or not _looks_like_data(cells)):
            return Layout(position, len(cells), has_header=True, is_named=True)
    has_header = not _looks_like_data(sample[first][1])
    return Layout(first, len(sample[first][1]) if has_header else width, has_header, is_named=False)


def _looks_like_data(cells: Sequence[Any]) -> bool:
    texts = [str(cell).strip() for cell in cells if not is_blank(cell)]
    return any(
        _NUMBER.fullmatch(text) or len(text) > _LONGEST_NAME or (text.count(" ") > 1 and text.endswith((".", "!", "?")))
        for text in texts
    )


def _regularity(file: File, head: Sequence[str], dialect: Dialect, names: Collection[str]) -> tuple[int, ...]:
    sample: list[GridRow] = []
    with suppress(InputError):  # the rows before a fault still count, since the sample may end inside a cell
        sample.extend(_parsed(file, head, dialect))
    if not sample:
        return ()
    layout = find_layout(sample[:SAMPLE_ROWS], names)
    regular = sum(len(cells) == layout.width for _, cells in sample[layout.start :])
    return layout.is_named, layout.width > 1 and 2 * regular > len(sample) - layout.start, regular, layout.width


def _parsed(file: File, lines: Iterable[str], dialect: Dialect) -> Iterator[GridRow]:
    reader = csv.reader(
        lines,
        delimiter=dialect.separator,
        quoting=csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE,
        skipinitialspace=dialect.separator != "\t",
        strict=True,
    )
    line = 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{file.place(line)} has a stray quotation mark or an overlong cell ({error}); "
            "quote the whole cell, and double the marks inside it"
        ) from None
