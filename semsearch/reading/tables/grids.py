"""Makes a table of a grid of cells, such as delimited text or a sheet."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from semsearch.errors import InputError
from semsearch.reading.records import Notice, RowFailure
from semsearch.reading.tables.header import GridRow, Layout, find_layout, join_subheader
from semsearch.reading.tables.table import Table, TableEvent, fold, is_blank, take_sample

MAX_COLUMNS = 16_384  # as in Excel


def from_grid(
    table: Table,
    grid: Iterator[GridRow],
    names: Collection[str],
    *,
    ragged: bool,
    spellings: dict[str, str] | None = None,
) -> Table:
    """Return `table` filled with the rows of a grid.

    Args:
        table: An empty table, which says where the grid is from. Its events follow the rows.
        grid: The rows that are not blank.
        names: The folded names that the header is likely to hold.
        ragged: Whether rows may have cells beyond the header. Otherwise, such a row was split wrongly.
        spellings: The columns of earlier sheets by folded name. They are reused, and this sheet's are added.
    """
    head = take_sample(grid)
    if not head:
        return table
    if max(len(cells) for _, cells in head) > MAX_COLUMNS:
        raise InputError(f"{table.title} has more than {MAX_COLUMNS:,} columns; check its line endings, or split it")
    layout = find_layout(head, names)
    header = head[layout.start][1] if layout.has_header else [""] * layout.width
    body = head[layout.start + layout.has_header :]
    joined = join_subheader(header, body[0][1]) if layout.has_header and len(body) > 1 else None
    columns, repeats = _column_names(joined or header, {} if spellings is None else spellings)
    rows = chain(body[1:] if joined else body, grid)
    events = chain(
        _layout_notices(table, head, layout),
        _named_rows(table, rows, columns, header, ragged=ragged),
        table.events,
    )
    filled = replace(table, columns=columns, events=events, has_header=layout.has_header, repeats=repeats)
    return replace(filled, is_typed=False).with_sample()


def _layout_notices(table: Table, head: Sequence[GridRow], layout: Layout) -> Iterator[Notice]:
    if layout.start:
        rows = "1 row above the table is" if layout.start == 1 else f"{layout.start:,} rows above the table are"
        yield Notice(f"{table.title}: {rows} left out as its title, from {_preview(head[0][1])}")
    if layout.is_guess:
        line, cells = head[layout.start]
        yield Notice(
            f"{table.place(line)} is taken for the header ({_preview(cells)}); if it is data, put column names above it"
        )


def _named_rows(
    table: Table, rows: Iterator[GridRow], columns: Sequence[str], header: Sequence[Any], *, ragged: bool
) -> Iterator[TableEvent]:
    width, headers = len(columns), 0
    for line, cells in rows:
        if width > 1 and cells == header:
            headers += 1
            continue
        row = dict(zip(columns, cells, strict=False))
        if len(cells) > width and not all(map(is_blank, cells[width:])):
            if not ragged:
                advice = "quote any cell that holds the separator"
                yield RowFailure(f"{table.place(line)} has {len(cells)} cells, where the table has {width}; {advice}")
                continue
            for number, cell in enumerate(cells[width:], width + 1):
                if not is_blank(cell):
                    row[_unused(str(number), row)] = cell
        yield line, row
    if headers:
        yield Notice(f"{table.title}: rows that repeat the header are left out ({headers:,})")


def _column_names(header: Sequence[Any], spellings: dict[str, str]) -> tuple[list[str], dict[str, list[str]]]:
    """Return a distinct name for each column, and the columns of each name that repeats."""
    given = ["" if is_blank(cell) else " ".join(str(cell).split()) for cell in header]
    # Sheets share a column that they spell differently, but "price $" and "price %" stay two.
    by_key = {name.casefold().replace("_", " "): name for name in reversed(given)}
    shared = {name: spellings.setdefault(key, name) for key, name in by_key.items() if fold(name)}
    taken = set(given)
    given = [shared[name] if shared.get(name, name) not in taken else name for name in given]
    taken = set(given)
    columns, groups = [], dict[str, list[str]]()
    for number, name in enumerate(given, 1):
        group = groups.setdefault(name, []) if name else []
        column = name if name and not group else _unused(f"{name} ({len(group) + 1})" if name else str(number), taken)
        taken.add(column)
        group.append(column)
        columns.append(column)
    return columns, {name: group for name, group in groups.items() if len(group) > 1}


def _unused(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "'"
    return name


def _preview(cells: Sequence[Any]) -> str:
    return f"{', '.join(str(cell).strip() for cell in cells if not is_blank(cell))[:60]!r}"
