"""Reads a file's tables with the reader that its format names."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

from semsearch.reading.files import File
from semsearch.reading.formats import format_for
from semsearch.reading.tables.delimited import read_delimited
from semsearch.reading.tables.objects import read_json_lines
from semsearch.reading.tables.table import Table, fold


def read_tables(file: File, names: Iterable[str]) -> Iterator[Table]:
    """Yield the file's table, or one for each sheet. `names` are those that a header is likely to hold."""
    if (format := format_for(file.name)) and format.is_table:
        reader = format.load_reader(file.name)
    else:
        reader = read_json_lines if file.looks_like_json_lines() else read_delimited
    yield from reader(file, {fold(name) for name in names})


def read_table(file: File, names: Iterable[str]) -> Table:
    """Return all the file's rows as one table, one sheet after the other."""
    tables = list(read_tables(file, names))
    first = next((table for table in tables if table.sample), tables[0])
    return replace(
        first,
        columns=list(dict.fromkeys(column for table in tables for column in table.columns)),
        sample=[row for table in tables for row in table.sample],
        events=chain.from_iterable(table.events for table in tables),
        sheet=first.sheet if sum(bool(table.sample) for table in tables) == 1 else None,
    )
