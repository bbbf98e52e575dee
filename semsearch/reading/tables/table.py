"""The one table reader, for indexing, evaluation and training: rows as dictionaries, whatever the format."""

import json
import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from itertools import chain, islice
from typing import Any, TypeAlias

from semsearch.errors import InputError, require_extra
from semsearch.reading.files import MAX_UNPACKED_BYTES, File, parsing, suffix_of
from semsearch.reading.tables.grids import SAMPLE_ROWS, GridRow, delimited_rows, find_layout, folded, is_blank

TableRow: TypeAlias = tuple[int, dict[str, Any]]  # a line number and the cells by column

_decode_json = json.JSONDecoder(parse_constant=lambda name: None).decode  # Python writes NaN for a missing value


@dataclass(frozen=True)
class Table:
    """Without a header, the columns are named "1", "2" and so on. `rows` starts with those of `sample`."""

    name: str
    columns: list[str]
    sample: list[TableRow]
    rows: Iterator[TableRow]
    has_header: bool = True
    is_typed: bool = True  # false where every cell is text
    unit: str = "line"

    def find(self, names: Iterable[str]) -> str | None:
        """The column with the first of these names that any has."""
        for name in names:
            if name in self.columns:
                return name
            if same := [column for column in self.columns if folded(column) == folded(name)]:
                return same[0]
        return None

    def column(self, name: str) -> str:
        """The column that a user means by this name, or number."""
        if (found := self.find([name])) is not None:
            return found
        if name.isdecimal() and 0 < int(name) <= len(self.columns):
            return self.columns[int(name) - 1]
        raise InputError(f'"{self.name}" has no column "{name}"; {self.listing()}')

    def listing(self) -> str:
        if not self.has_header:
            return f"it has no header, so its columns go by the numbers 1 to {len(self.columns)}"
        return f"its columns are {', '.join(self.columns):.500}"

    def values(self, column: str) -> list[Any]:
        """The sample's cells that are not blank."""
        return [cells[column] for _, cells in self.sample if not is_blank(cells.get(column))]

    def place(self, line: int) -> str:
        return f"{self.name}, {self.unit} {line}"


def read_table(file: File, names: Iterable[str]) -> Table:
    """`names` are those that the header is likely to hold."""
    by_content = _json_lines if file.looks_like_json_lines() else _delimited
    return READERS.get(suffix_of(file.name), by_content)(file, {folded(name) for name in names})


def from_objects(name: str, objects: Iterator[tuple[int, Any]], unit: str) -> Table:
    def rows() -> Iterator[TableRow]:
        for number, value in objects:
            if not isinstance(value, dict | str):
                raise InputError(f'{name}, {unit} {number} is not an object such as {{"text": "..."}}; make it one')
            yield number, {"text": value} if isinstance(value, str) else value

    sample, remaining = _sampled(rows())
    return Table(name, list({key: None for _, cells in sample for key in cells}), sample, remaining, unit=unit)


def from_grid(
    name: str, grid: Iterator[GridRow], names: Collection[str], *, ragged: bool, is_typed: bool, unit: str
) -> Table:
    """A `ragged` grid may have cells beyond its header. Elsewhere they mean that a row was split wrongly."""
    head = list(islice(grid, SAMPLE_ROWS))
    if not head:
        return Table(name, [], [], iter(()))
    start, width, has_header, _ = find_layout(head, names)
    columns = _distinct_names(head[start][1] if has_header else [""] * width)

    def rows() -> Iterator[TableRow]:
        for line, cells in chain(head[start + has_header :], grid):
            extra = {str(n): cell for n, cell in enumerate(cells[width:], width + 1) if not is_blank(cell)}
            if extra and not ragged:
                raise InputError(
                    f"{name}, {unit} {line} has {len(cells)} cells, where the table has {width}; "
                    "quote any cell that holds the separator"
                )
            yield line, dict(zip(columns, cells, strict=False)) | extra

    return Table(name, columns, *_sampled(rows()), has_header, is_typed, unit)


def _sampled(rows: Iterator[TableRow]) -> tuple[list[TableRow], Iterator[TableRow]]:
    sample = list(islice(rows, SAMPLE_ROWS))
    return sample, chain(sample, rows)


def _distinct_names(header: Sequence[Any]) -> list[str]:
    names, seen = [], Counter[str]()
    for number, cell in enumerate(header, 1):
        name = str(number) if is_blank(cell) else str(cell).strip()
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def _delimited(file: File, names: Collection[str]) -> Table:
    grid, dialect = delimited_rows(file, names)
    return from_grid(file.name, grid, names, ragged=dialect.separator == "\t", is_typed=False, unit="line")


def _json_lines(file: File, names: Collection[str]) -> Table:
    objects = ((number, _parsed(line, file.place(number))) for number, line in file.filled_lines())
    return from_objects(file.name, objects, "line")


def _json(file: File, names: Collection[str]) -> Table:
    """A list of rows, an object around one such list, a single row, or JSON Lines under this suffix."""
    text = file.text(MAX_UNPACKED_BYTES).strip()
    first, _, rest = text.partition("\n")
    if not text or (first.startswith("{") and first.rstrip().endswith("}") and rest.lstrip().startswith("{")):
        lines = ((number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip())
        return from_objects(file.name, ((number, _parsed(line, file.place(number))) for number, line in lines), "line")
    value = _parsed(text, f'"{file.name}"')
    if isinstance(value, dict) and not any(folded(key) in names and isinstance(value[key], str) for key in value):
        lists = [item for item in value.values() if isinstance(item, list) and item]
        value = lists[0] if len(lists) == 1 else value
    return from_objects(file.name, enumerate(value if isinstance(value, list) else [value], 1), "row")


def _parquet(file: File, names: Collection[str]) -> Table:
    require_extra("files", f'"{file.name}" is Parquet', "pyarrow")
    from pyarrow.parquet import ParquetFile

    def rows() -> Iterator[Any]:
        with parsing(file, "Parquet"):
            table = ParquetFile(file.seekable())
            groups = (table.metadata.row_group(number) for number in range(table.num_row_groups))
            if any(group.total_byte_size > 8 * MAX_UNPACKED_BYTES for group in groups):
                raise InputError(f'"{file.name}" has a row group of over 2 GB; write it with smaller ones')
            for batch in table.iter_batches(256):
                yield from map(_as_json, batch.to_pylist())

    return from_objects(file.name, enumerate(rows(), 1), "row")


def _workbook(file: File, names: Collection[str]) -> Table:
    """Every sheet, one after the other."""
    require_extra("files", f'"{file.name}" is an Excel file', "openpyxl")
    from openpyxl import load_workbook

    def grid(sheet: Any) -> Iterator[GridRow]:
        with parsing(file, "Excel"):
            sheet.reset_dimensions()  # a file's own are often wrong
            for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
                if not all(map(is_blank, row)):
                    yield number, [_as_json(cell) for cell in row]

    with parsing(file, "Excel"):
        sheets = load_workbook(file.archive(), read_only=True, data_only=True).worksheets
    tables = [from_grid(file.name, grid(sheet), names, ragged=True, is_typed=True, unit="row") for sheet in sheets]
    filled = [table for table in tables if table.sample] or tables[:1]
    rows = ((line, {k: v for k, v in cells.items() if v is not None}) for t in filled for line, cells in t.rows)
    columns = list({column: None for table in filled for column in table.columns})
    return replace(filled[0], columns=columns, sample=[row for table in filled for row in table.sample], rows=rows)


def _as_json(cell: Any) -> Any:
    match cell:
        case None | str() | int():
            return cell
        case dict():
            return {str(name): _as_json(value) for name, value in cell.items() if not isinstance(value, bytes)}
        case list() | tuple():
            return [_as_json(value) for value in cell]
        case float() | Decimal():
            return float(cell) if math.isfinite(cell) else None
        case date():
            return cell.isoformat().removesuffix("T00:00:00")
    return str(cell)


def _parsed(text: str, place: str) -> Any:
    try:
        return _decode_json(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{place} is not valid JSON ({error}); correct it") from None


READERS: dict[str, Callable[[File, Collection[str]], Table]] = {
    ".csv": _delimited,
    ".tsv": _delimited,
    ".json": _json,
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
    ".parquet": _parquet,
    ".xlsx": _workbook,
}
