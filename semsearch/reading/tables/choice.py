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


def choose_leniently(table: Table, text: Sequence[str], id: str | None) -> ColumnChoice:
    """Return those of the named columns that the table has, or else the obvious ones, or else no text column."""
    id_column = None if id == "" else (id and table.lookup(id)) or table.find(ID_NAMES)
    named = [column for name in text if (column := table.lookup(name))]
    columns = named or [column for column in _obvious_text(table, id_column) if _is_text(table, column)]
    return ColumnChoice(columns, id_column)


def _obvious_text(table: Table, id: str | None) -> list[str]:
    """Return the one column that is plainly the text, or none."""
    if column := table.find(["text"]):
        return [column]
    excluded = {id, *(column for group in table.repeats.values() for column in group[1:])}
    worded = [
        column for column in table.columns if column not in excluded and any(map(_is_words, table.values(column)))
    ]
    usual = set(map(fold, TEXT_NAMES))
    named = [column for column in worded if fold(column) in usual]
    prose = [column for column in worded if is_prose(table.values(column))]
    choices = [column for column in named if column in prose] or prose or named or worded
    return choices if len(choices) == 1 else []


def _is_text(table: Table, column: str) -> bool:
    """Return whether a column is one of text, rather than numbers with a stray word among them."""
    cells = table.values(column)
    return fold(column) in map(fold, TEXT_NAMES) or 2 * sum(map(_is_words, cells)) >= len(cells)


def _is_words(cell: object) -> bool:
    return isinstance(cell, str) and bool(_LETTER.search(cell)) and not (is_amount(cell) or parse_date(cell.strip()))
