"""Reads the formats whose rows are objects with typed values: JSON, JSON Lines and Parquet."""

import json
import math
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from datetime import date
from decimal import Decimal
from itertools import chain
from typing import Any, Literal

from semsearch.errors import InputError
from semsearch.reading.files import MAX_UNPACKED_BYTES, File, parsing
from semsearch.reading.records import Notice, RowFailure
from semsearch.reading.tables.choice import ID_NAMES
from semsearch.reading.tables.table import Table, TableEvent, fold, is_prose

# A parsed value takes up to twenty times its text, so the size of a file does not bound its memory.
MAX_FILE_VALUES = 12_000_000
MAX_LINE_VALUES = 2_000_000
_PARQUET_BATCH_ROWS = 256
_ID_NAMES = set(map(fold, ID_NAMES))
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_TWO_OBJECT_LINES = re.compile(r"\s*+\{[^\n]*\}[^\S\n]*+\n\s*+\{")
_LIST_OF_OBJECTS = re.compile(r"\[\s*+(?:\{|$)")
_LINE = re.compile(r"^.*", re.MULTILINE)
_PHRASE = re.compile(r"\w \w++ \w")
_decode = json.JSONDecoder(parse_constant=lambda name: None).decode  # Python writes NaN for a missing value


def read_json_lines(file: File, names: Collection[str]) -> Iterator[Table]:
    """Yield the table of a file with one object on each line."""
    # With escapes, the line of a document can be twelve times as long as its text.
    yield _from_objects(file, _parse_lines(file, file.filled_lines(limit=MAX_UNPACKED_BYTES)), "line")


def read_json(file: File, names: Collection[str]) -> Iterator[Table]:
    """Yield the table of a list of rows, of an object around one such list, of a single row, or of JSON Lines."""
    text = file.text(MAX_UNPACKED_BYTES)
    if not text or text.isspace() or _TWO_OBJECT_LINES.match(text):
        lines = ((number, line[0]) for number, line in enumerate(_LINE.finditer(text), 1) if line[0].strip())
        yield _from_objects(file, _parse_lines(file, lines), "line")
        return
    value = _parse(text, f'"{file.name}"', MAX_FILE_VALUES)
    del text
    key = _key_of_rows(value, names) if isinstance(value, dict) else None
    rows = value.pop(key) if key is not None else value if isinstance(value, list) else [value]
    table = _from_objects(file, enumerate(rows, 1), "row")
    if key is not None and _PHRASE.search(json.dumps(value)):
        notice = Notice(f'"{file.name}": the rows are those of "{key}", which leaves out {", ".join(value):.200}')
        table = replace(table, events=chain([notice], table.events), is_excerpt=True)
    yield table


def read_parquet(file: File, names: Collection[str]) -> Iterator[Table]:
    """Yield the table of a Parquet file."""
    from pyarrow.parquet import ParquetFile

    def rows() -> Iterator[Any]:
        with parsing(file, "Parquet"):
            table = ParquetFile(file.seekable())
            groups = (table.metadata.row_group(number) for number in range(table.num_row_groups))
            if any(group.total_byte_size > 8 * MAX_UNPACKED_BYTES for group in groups):
                raise InputError(f'"{file.name}" has a row group of over 2 GB; write it with smaller ones')
            for batch in table.iter_batches(_PARQUET_BATCH_ROWS):
                yield from map(to_json_value, batch.to_pylist())

    yield _from_objects(file, enumerate(rows(), 1), "row")


def to_json_value(cell: Any) -> Any:
    """Return a cell of a binary format in JSON's types. Dates become ISO text, and bytes are left out."""
    match cell:
        case None | str() | int():
            return cell
        case dict():
            return {str(name): to_json_value(value) for name, value in cell.items() if not isinstance(value, bytes)}
        case list() | tuple():
            return [to_json_value(value) for value in cell]
        case float() | Decimal():
            return float(cell) if math.isfinite(cell) else None
        case date():
            return cell.isoformat().removesuffix("T00:00:00")
    return str(cell)


def _key_of_rows(value: dict[str, Any], names: Collection[str]) -> str | None:
    """Return the key of an object's list of rows, or None where the object is itself a row, perhaps with tags."""
    texts = [key for key in value if isinstance(value[key], str)]
    lists = {key: items for key, items in value.items() if isinstance(items, list) and items}
    if any(fold(key) in names for key in texts):
        return None
    keys = [
        key for key, items in lists.items() if isinstance(items[0], dict) and (not texts or _has_text(items, names))
    ]
    if not (keys or texts):
        keys = [key for key, items in lists.items() if len(value) == 1 or is_prose(items)]
    return keys[0] if len(keys) == 1 else None


def _has_text(rows: list[Any], names: Collection[str]) -> bool:
    """Return whether a list's objects are rows with a text, and not just tags such as `{"name": "vegan"}`."""
    cells = [cell for row in rows[:100] if isinstance(row, dict) for cell in row.items()]
    return any((fold(key) in names and fold(key) not in _ID_NAMES) or is_prose([value]) for key, value in cells)


def _from_objects(file: File, objects: Iterable[tuple[int, Any]], unit: Literal["line", "row"]) -> Table:
    def events() -> Iterator[TableEvent]:
        for number, value in objects:
            if isinstance(value, dict | str):
                yield number, {"text": value} if isinstance(value, str) else value
            elif isinstance(value, list):
                yield number, {str(column): cell for column, cell in enumerate(value, 1)}
            elif isinstance(value, RowFailure):
                yield value
            else:
                yield RowFailure(f'{table.place(number)} is not an object such as {{"text": "..."}}; make it one')

    table = Table(file.name, [], events(), unit=unit)
    table = table.with_sample()
    return replace(table, columns=list(dict.fromkeys(key for _, cells in table.sample for key in cells)))


def _parse_lines(file: File, lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, Any]]:
    for number, line in lines:
        if number == 1 and _LIST_OF_OBJECTS.match(line):
            raise InputError(f'"{file.name}" begins with a list, where JSON Lines has objects; end its name in .json')
        try:
            yield number, _parse(line, file.place(number), MAX_LINE_VALUES)
        except InputError as error:
            yield number, RowFailure(str(error))


def _parse(text: str, place: str, max_values: int) -> Any:
    if _has_more_values(text, max_values):
        raise InputError(f"{place} has more than {max_values:,} JSON values; save it with one row on each line")
    try:
        return _decode(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{place} is not valid JSON ({error}); correct it") from None


def _has_more_values(text: str, limit: int) -> bool:
    """Return whether JSON has more values than the limit, without parsing it. A list or an object counts as three."""

    def count(text: str) -> int:
        return text.count(",") + 2 * (text.count("[") + text.count("{"))

    if 2 * len(text) <= limit or count(text) <= limit:
        return False
    quotation_marks = text.count('"') - text.count('\\"')
    return quotation_marks > 4 * limit or count(_STRING.sub("", text)) > limit
