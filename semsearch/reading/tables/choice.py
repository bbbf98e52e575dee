"""Chooses the columns that hold a table's text and its ids."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from semsearch.errors import InputError
from semsearch.reading.tables.columns import is_amount
from semsearch.reading.tables.dates import parse_date
from semsearch.reading.tables.table import Table, fold, is_prose

TEXT_NAMES = (
    "text", "content", "page_content", "body", "document", "passage", "sentence", "abstract", "description",
    "review", "comment", "message", "question", "answer", "query", "summary",
)  # fmt: skip
ID_NAMES = ("id", "doc_id", "document_id", "uid", "uuid")
_USUAL = set(map(fold, TEXT_NAMES))
_LETTER = re.compile(r"[^\W\d_]")


class ColumnChoice(NamedTuple):
    """The columns of a table's text and id. With no text columns, a row's text is all its cells."""

    text: list[str]
    id: str | None


def expected_names(text: Sequence[str], id: str | None) -> list[str]:
    """Return the names that a header is likely to hold."""
    return [*text, id or "id", *TEXT_NAMES, *ID_NAMES]


def choose_strictly(table: Table, text: Sequence[str], id: str | None) -> ColumnChoice:
    """Return the named columns, or else the obvious ones, and raise an error without them. An `id` of "" is none."""
    id_column = table.find(ID_NAMES) if id is None else table.column(id) if id else None
    if not (columns := [table.column(name) for name in text] or _obvious_text(table, id_column)):
        raise InputError(
            f"it is unclear which column of {table.title} to search: {table.describe_columns()}; give --text"
        )
    return ColumnChoice(columns, id_column)


def choose_leniently(table: Table, text: Sequence[str], id: str | None, *, is_named: bool) -> ColumnChoice:
    """Return those of the named columns that the table has, or else the obvious ones, or else no text column.

    Nobody looks at the choice for each table in a folder, so there a column must stand out to be the only one searched.
    """
    id_column = None if id == "" else (id and table.lookup(id)) or table.find(ID_NAMES)
    named = [column for name in text if (column := table.lookup(name))]
    obvious = (
        column
        for column in _obvious_text(table, id_column)
        if fold(column) in _USUAL or (_is_text(table, column) and (is_named or _stands_out(table, column)))
    )
    return ColumnChoice(named or list(obvious), id_column)


def _obvious_text(table: Table, id: str | None) -> list[str]:
    """Return the one column that is plainly the text, or none."""
    if (column := table.find(["text"])) and not any(map(_is_nested, table.values(column))):
        return [column]
    worded = [
        column
        for column in table.distinct_names
        if column != id and any(map(_is_words, cells := table.values(column))) and not any(map(_is_nested, cells))
    ]
    named = [column for column in worded if fold(column) in _USUAL]
    prose = [column for column in worded if is_prose(table.values(column))]
    choices = [column for column in named if column in prose] or prose or named or worded
    return choices if len(choices) == 1 else []


def _is_text(table: Table, column: str) -> bool:
    """Return whether a column is one of text, rather than numbers with a stray word among them."""
    cells = table.values(column)
    return 2 * sum(map(_is_words, cells)) >= len(cells)


def _stands_out(table: Table, column: str) -> bool:
    """Return whether a column has at least twice as many words as any other."""
    words = {
        other: sum(len(cell.split()) for cell in table.values(other) if _is_words(cell)) for other in table.columns
    }
    return words.pop(column) >= 2 * max(words.values(), default=0)


def _is_nested(cell: object) -> bool:
    return isinstance(cell, dict) or (isinstance(cell, list) and not all(isinstance(part, str) for part in cell))


def _is_words(cell: object) -> bool:
    return isinstance(cell, str) and bool(_LETTER.search(cell)) and not (is_amount(cell) or parse_date(cell.strip()))
