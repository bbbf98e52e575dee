"""Reads a file of queries, and keeps what else each row says so that results can be matched back to it."""

from typing import Any, NamedTuple

from semsearch.errors import InputError
from semsearch.reading.files import File, open_file
from semsearch.reading.formats import format_for
from semsearch.reading.options import ReadOptions
from semsearch.reading.tables.choice import choose_strictly, expected_names
from semsearch.reading.tables.opening import read_table
from semsearch.reading.tables.rows import RowReader


class QueryRow(NamedTuple):
    """One query of a file.

    Attributes:
        text: What to search for.
        id: The cell of the id column, if there is one.
        columns: The row's other cells in the table's order, as typed. A blank one is None.
    """

    text: str
    id: str | None
    columns: dict[str, Any]


def read_queries(name: str, options: ReadOptions) -> list[QueryRow]:
    """Return a query for each row of a table, or for each line of any other file. The name "-" is standard input.

    Raises:
        InputError: The text column is unclear, or a row has no text or cannot be read.
    """
    with open_file(name, options.encoding) as file:
        if not _is_table(file, options):
            return [QueryRow(line, None, {}) for _, line in file.filled_lines()]
        table = read_table(file, expected_names(options.text, options.id))
        if not table.sample:
            list(table.rows())  # which raises the first row's failure, if there are only such rows
            return []
        choice = choose_strictly(table, options.text, options.id)
        reader, queries = RowReader(table, choice), []
        # Text that was joined from several columns could not be taken apart again, so those are kept too.
        used = {choice.id, *(choice.text if len(choice.text) == 1 else ())}
        for line, cells in table.rows():
            try:
                document = reader.read(cells)
            except InputError as error:
                raise InputError(f"{table.place(line)}: {error}") from None
            if not document.text.strip():
                raise InputError(f"{table.place(line)} has no text; fill the row, or remove it")
            others = {
                column: _as_typed(cell, document.metadata.get(column))
                for column, cell in (dict.fromkeys(table.columns) | cells).items()
                if column not in used
            }
            queries.append(QueryRow(document.text, document.id, others))
    return queries


def _is_table(file: File, options: ReadOptions) -> bool:
    format = format_for(file.name)
    if format and format.is_table:
        return format.is_binary or options.kind in (None, "table")
    if options.kind:
        return options.kind == "table"
    return bool(options.text or options.id) or file.looks_like_json_lines()


def _as_typed(cell: Any, value: Any) -> Any:
    """Return a cell's number where that prints back as it was typed, and otherwise the cell."""
    if type(value) in (int, float):
        return value
    return (cell.strip() or None) if isinstance(cell, str) else cell
