"""Prints notes and data. Users' text stays text, in a terminal and in a spreadsheet."""

import csv
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import click

from semsearch.writing.cells import csv_cell, to_json

type Record = Mapping[str, Any]

# Control codes, and the marks that reorder a line.
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_WIDTH_ROWS = 1000  # that set the columns' widths, after which lines are printed as they come
_MAX_PADDING = 80
_MAX_UNWRAPPED = 24  # characters in a column that a narrow terminal keeps on one line
_STYLES = {
    "rank_score": "bold cyan",
    "score": "cyan",
    "id": "dim",
    "place": "magenta",
    "stale": "yellow",
    "metadata": "dim",
    "query": "italic",
}


def printable(text: str) -> str:
    """Return the text with an escape in place of each character that a terminal would obey."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def note(message: str) -> None:
    """Tell the user something on standard error."""
    click.echo(printable(message), file=sys.stderr)  # a progress bar stands in for the stream, and prints above itself


def sentence(message: str) -> str:
    """Return one of the library's messages with a capital letter and closing punctuation."""
    return message[:1].upper() + message[1:] + "." * (not message.endswith((".", "?")))


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, as in "1 file" or "2,000 files"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(share: float) -> str:
    """Return a share in per cent, rounded down so that only the whole is 100%."""
    return f"{int(share * 1000) / 10:g}%"


def is_spreadsheet(format: str, output: Path | None) -> bool:
    """Return whether a result goes out as a table in which each field has a column."""
    return format == "csv" or output is not None


def emit_table(
    records: Iterable[Record],
    columns: Sequence[str],
    format: str,
    output: Path | None,
    fields: Mapping[str, str] | None = None,
) -> None:
    """Print records, or write them to a file.

    Args:
        records: The rows.
        columns: Their keys, in the table's order.
        format: The value of `--format`.
        output: The value of `-o`.
        fields: For each key that holds metadata, the prefix of the columns that a spreadsheet gets in its place.
    """
    if fields and is_spreadsheet(format, output):
        from semsearch.writing.columns import spread_fields

        columns, records = spread_fields(records, columns, fields)
    if output is None:
        print_records(records, format, columns)
        return
    from semsearch.writing.tables import write_table

    note(f"Wrote {counted(write_table(output, columns, records), 'row')} to {output}.")


def print_records(records: Iterable[Record], format: str, columns: Sequence[str] = ()) -> None:
    """Print records as they come. JSON gets every key, and a table or CSV gets `columns`."""
    prepare_stdout(format)
    if format == "json":
        separator = "[\n"
        for record in records:
            sys.stdout.write(f"{separator}  {_json(record)}")
            separator = ",\n"
        print("[]" if separator == "[\n" else "\n]")
    elif format == "jsonl":
        sys.stdout.writelines(f"{_json(record)}\n" for record in records)
    elif format == "csv":
        _print_csv(records, columns)
    elif sys.stdout.isatty():
        _print_wrapped(records, columns)
    else:
        _print_aligned(records, columns)
    sys.stdout.flush()


def print_record(record: Record, format: str) -> None:
    """Print one record. As a table, it has a line for each key whose value is not empty."""
    if format == "csv":
        print_records([record], format, list(record))
        return
    prepare_stdout(format)
    if format == "table":
        cells = {name: cell for name, value in record.items() if (cell := printable(_cell(value)))}
        width = max(map(len, cells), default=0) + 2
        for name, cell in cells.items():
            print(name.ljust(width) + cell.replace("\n", "\n" + " " * width))
    else:
        print(_json(record))
    sys.stdout.flush()


def prepare_stdout(format: str) -> None:
    """Make data formats UTF-8 everywhere. What people read keeps their terminal's encoding."""
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(**{"errors": "backslashreplace"} if format == "table" else {"encoding": "utf-8", "newline": ""})


def one_line(value: Any) -> str:
    """Return a value as one line of printable text."""
    text = " ".join(_cell(value).split())
    return text if text.isprintable() else printable(text)


def _json(value: Any) -> str:
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", to_json(value))


def _cell(value: Any) -> str:
    match value:
        case str():
            return value
        case bool():
            return "yes" if value else ""
        case float():
            return f"{value:.4f}"
        case int():
            return f"{value:,}"
        case list() | tuple():
            return ", ".join(map(_cell, value))
    return _json(value) if value else ""


def _print_csv(records: Iterable[Record], columns: Sequence[str]) -> None:
    rows: Iterable[Iterable[Any]] = chain([columns], (map(record.get, columns) for record in records))
    rows = (map(csv_cell, row) for row in rows)
    if sys.stdout.isatty():
        rows = ([printable(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(sys.stdout).writerows(rows)


def _print_aligned(records: Iterable[Record], columns: Sequence[str]) -> None:
    """Print one line for each record, which suits grep and awk. A column that is empty throughout is left out."""
    remaining = iter(records)
    first = list(islice(remaining, _WIDTH_ROWS))
    widths = {column: max((len(one_line(record.get(column))) for record in first), default=0) for column in columns}
    shown = [column for column in columns if widths[column] or len(first) == _WIDTH_ROWS]
    padding = [min(_MAX_PADDING, max(len(column), widths[column])) for column in shown]
    rows = ([one_line(record.get(column)) for column in shown] for record in chain(first, remaining))
    if shown:
        sys.stdout.writelines(
            "  ".join(map(str.ljust, row, padding, strict=True)).rstrip() + "\n" for row in chain([shown], rows)
        )


def _print_wrapped(records: Iterable[Record], columns: Sequence[str]) -> None:
    """Print a table whose cells wrap to fit the terminal."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    listed = list(records)
    cells = {column: values for column in columns if any(values := [one_line(row.get(column)) for row in listed])}
    table = Table(box=None, pad_edge=False)
    for column, values in cells.items():
        is_short = column in ("id", "score", "rank_score") and max(map(len, values)) <= _MAX_UNWRAPPED
        table.add_column(Text(one_line(column)), style=_STYLES.get(column), overflow="fold", no_wrap=is_short)
    for row in zip(*cells.values(), strict=True):
        table.add_row(*map(Text, row))
    if cells:
        Console().print(table)
