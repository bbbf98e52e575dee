"""Prints data. Users' text stays text, in a terminal and in a spreadsheet."""

import csv
import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice
from typing import Any

import click

Record = Mapping[str, Any]

# Control codes, and the marks that reorder a line.
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_WIDTH_ROWS = 1000  # that set the columns' widths, after which lines are printed as they come
_to_json = json.JSONEncoder(ensure_ascii=False).encode
_STYLES = {"score": "bold cyan", "id": "dim", "place": "green", "metadata": "dim", "query": "italic"}


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def note(message: str) -> None:
    click.echo(printable(message), file=sys.stderr)  # a progress bar stands in for it, and prints above itself


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def print_records(records: Iterable[Record], format: str, columns: Sequence[str]) -> None:
    """JSON gets every key; a table and CSV get `columns`."""
    _prepare_output(format)
    if format == "json":
        separator = "[\n"
        for record in records:
            sys.stdout.write(f"{separator}  {_json(record)}")
            separator = ",\n"
        print("[]" if separator == "[\n" else "\n]")
    elif format == "jsonl":
        sys.stdout.writelines(f"{_json(record)}\n" for record in records)
    elif format == "csv":
        writer = csv.writer(sys.stdout)
        writer.writerow(columns)
        writer.writerows([_csv_cell(record[column]) for column in columns] for record in records)
    else:
        (_print_table if sys.stdout.isatty() else _print_lines)(records, columns)
    sys.stdout.flush()


def print_record(record: Record, format: str) -> None:
    if format == "csv":
        print_records([record], format, list(record))
        return
    _prepare_output(format)
    if format == "table":
        width = max(map(len, record)) + 2
        for name, value in record.items():
            if cell := printable(_cell(value)):
                print(name.ljust(width) + cell.replace("\n", "\n" + " " * width))
    else:
        print(_json(record))
    sys.stdout.flush()


def _prepare_output(format: str) -> None:
    """Data formats are UTF-8 everywhere; a table suits its terminal."""
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(**{"errors": "backslashreplace"} if format == "table" else {"encoding": "utf-8", "newline": ""})


def _json(value: Any) -> str:
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", _to_json(value))


def _csv_cell(value: Any) -> Any:
    if isinstance(value, Mapping | list | tuple):
        return _json(value)
    if not isinstance(value, str):
        return value
    text = printable(value) if sys.stdout.isatty() else value
    return f"'{text}" if text.lstrip(" ").startswith(_FORMULA_STARTS) else text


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


def _line(value: Any) -> str:
    text = " ".join(_cell(value).split())
    return text if text.isprintable() else printable(text)


def _print_lines(records: Iterable[Record], columns: Sequence[str]) -> None:
    """One line for each record, which suits grep and awk."""
    remaining = iter(records)
    first = list(islice(remaining, _WIDTH_ROWS))
    widths = {column: max((len(_line(record[column])) for record in first), default=0) for column in columns}
    shown = [column for column in columns if widths[column] or len(first) == _WIDTH_ROWS]
    padding = [min(80, max(len(column), widths[column])) for column in shown]
    rows = ([_line(record[column]) for column in shown] for record in chain(first, remaining))
    if shown:
        sys.stdout.writelines(
            "  ".join(map(str.ljust, row, padding, strict=True)).rstrip() + "\n" for row in chain([shown], rows)
        )


def _print_table(records: Iterable[Record], columns: Sequence[str]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    listed = list(records)
    cells = {column: values for column in columns if any(values := [_line(record[column]) for record in listed])}
    table = Table(box=None, pad_edge=False)
    for column, values in cells.items():
        is_short = column in ("id", "score", "rank_score") and max(map(len, values)) <= 24
        table.add_column(column, style=_STYLES.get(column), overflow="fold", no_wrap=is_short)
    for row in zip(*cells.values(), strict=True):
        table.add_row(*map(Text, row))
    if cells:
        Console().print(table)
