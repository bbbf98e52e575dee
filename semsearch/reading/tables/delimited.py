"""Reads CSV and its relatives, in the dialect that makes the most regular table."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from semsearch._utils.batching import batched_by_weight
from semsearch._utils.validation import MAX_TEXT_CHARACTERS
from semsearch.errors import InputError
from semsearch.reading.files import File
from semsearch.reading.tables.grids import MAX_COLUMNS, from_grid
from semsearch.reading.tables.header import GridRow, find_layout
from semsearch.reading.tables.table import SAMPLE_ROWS, Table

_HEAD_CHARACTERS = 8_000_000
_LINE_OVERHEAD = 50  # so that a file of tiny lines has no more of them in memory than one of sentences
_STATED_SEPARATOR = re.compile(r"sep=([,;|\t])\1*\n")  # a first line that is meant for Excel


class _Dialect(NamedTuple):
    separator: str
    is_quoted: bool


# The first wins a tie. Tab-separated corpora often leave their quotation marks as they are.
_TABBED = [_Dialect("\t", True), _Dialect("\t", False)]
_DIALECTS = [_Dialect(",", True), *_TABBED, _Dialect(";", True), _Dialect("|", True)]


def read_delimited(file: File, names: Collection[str]) -> Iterator[Table]:
    """Yield the table of a file whose cells are divided by commas, tabs, semicolons or bars."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT_CHARACTERS))
    lines = file.lines()
    head = next(batched_by_weight(lines, lambda line: len(line) + _LINE_OVERHEAD, _HEAD_CHARACTERS), [])
    dialects = _DIALECTS
    if head and (stated := _STATED_SEPARATOR.fullmatch(head[0])):
        dialects, head[0] = [_Dialect(stated[1], True)], "\n"
    dialect = max(dialects, key=lambda dialect: _regularity(file, head[:SAMPLE_ROWS], dialect, names))
    if dialect in _TABBED and any('"' in line for line in head):  # the first quotation mark can come late
        dialect = max(_TABBED, key=lambda dialect: _regularity(file, head, dialect, names))
    table = Table(file.name, [], iter(()), separator=dialect.separator)
    yield from_grid(table, _split(file, chain(head, lines), dialect, strict=False), names, ragged=dialect in _TABBED)


def _regularity(file: File, head: Sequence[str], dialect: _Dialect, names: Collection[str]) -> tuple[int, ...]:
    """Return a score that is higher the more these lines look like a table in this dialect."""
    sample: list[GridRow] = []
    with suppress(InputError):  # the rows before a fault still count, since the head may end inside a cell
        sample.extend(_split(file, head, dialect, strict=True))
    if not sample:
        return ()
    if any(len(cells) > MAX_COLUMNS for _, cells in sample):  # a table that is too wide, or one very long text
        return False, len(sample[0][1]) > MAX_COLUMNS, 0, 0
    layout = find_layout(sample[:SAMPLE_ROWS], names)
    regular = sum(len(cells) == layout.width for _, cells in sample[layout.start :])
    is_unsplit = layout.width == 1 and any(other.separator in sample[layout.start][1][0] for other in _DIALECTS)
    is_named = layout.is_named and not is_unsplit
    return is_named, layout.width > 1 and 2 * regular > len(sample) - layout.start, regular, layout.width


def _split(file: File, lines: Iterable[str], dialect: _Dialect, *, strict: bool) -> Iterator[GridRow]:
    """Yield the rows that are not blank. Unless `strict`, a line such as `7,"Yes" she said` keeps its marks as text."""
    latest = ""
    reader = csv.reader(
        (latest := text for text in lines),
        delimiter=dialect.separator,
        quoting=csv.QUOTE_MINIMAL if dialect.is_quoted else csv.QUOTE_NONE,
        skipinitialspace=dialect.separator != "\t",
        strict=True,
    )
    line = 1
    while True:
        try:
            cells = next(reader, None)
        except csv.Error as error:
            if strict or reader.line_num > line or latest.count('"') % 2:  # then the row's end is unknown
                raise InputError(
                    f"{file.place(line)} has a stray quotation mark or an overlong cell ({error}); "
                    "quote the whole cell, and double the marks inside it"
                ) from None
            cells = _split_between_quotes(latest.rstrip("\n"), dialect.separator)
        if cells is None:
            return
        if "".join(cells).strip():
            yield line, cells
        line = reader.line_num + 1


def _split_between_quotes(line: str, separator: str) -> list[str]:
    """Split a line outside its pairs of quotation marks, and unquote the cells that are quoted whole."""
    cells = re.findall(rf'[{separator}]((?:"[^"]*+"|[^"{separator}]++)*+)', separator + line)
    return [cell[1:-1].replace('""', '"') if re.fullmatch(r'(?:"[^"]*+")++', cell) else cell for cell in cells]
