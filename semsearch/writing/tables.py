"""Writes rows to a file in the format that its suffix names."""

import csv
import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from typing import IO, Any, NamedTuple

from semsearch._utils.files import atomic_write
from semsearch.errors import InputError, require_extra
from semsearch.types import PathLike
from semsearch.writing.cells import csv_cell, to_json
from semsearch.writing.excel import write_xlsx

type Rows = Iterable[Sequence[Any]]

_EXACT_IN_A_FLOAT = 2**53


def write_table(path: PathLike, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> int:
    """Write rows to a file, which replaces any earlier one only once it is complete.

    Args:
        path: A file that ends in .csv, .tsv, .xlsx, .parquet, .jsonl or .json.
        columns: The rows' keys, in the table's order. A row that lacks one gets an empty cell.
        rows: The rows, whose values are JSON's.

    Returns:
        The number of rows written.

    Raises:
        InputError: The suffix is unknown, the format needs a missing extra, or the file cannot be written.
    """
    check_table_path(path)
    written = count()
    cells = (list(map(row.get, columns)) for row, _ in zip(rows, written, strict=False))
    with atomic_write(Path(path)) as file:
        _WRITERS[Path(path).suffix.lower()].write(file, columns, cells)
    return next(written)


def check_table_path(path: PathLike) -> None:
    """Raise an error now, before any long work, if `write_table` cannot write this file."""
    if (writer := _WRITERS.get(Path(path).suffix.lower())) is None:
        raise InputError(f'the format of "{path}" is unknown; end its name in one of {", ".join(_WRITERS)}')
    if not Path(path).parent.is_dir():
        raise InputError(f'cannot write "{path}": its folder does not exist; create it first')
    require_extra("files", f'"{path}" is to be written', *writer.needs)


def _write_delimited(file: IO[bytes], columns: Sequence[str], rows: Rows, separator: str) -> None:
    # Without a byte-order mark, Excel reads the file in the system's old code page.
    text = io.TextIOWrapper(file, "utf-8-sig", newline="")
    try:
        writer = csv.writer(text, delimiter=separator)
        writer.writerow(map(csv_cell, columns))
        writer.writerows(map(csv_cell, row) for row in rows)
    finally:
        text.detach()


def _write_json_lines(file: IO[bytes], columns: Sequence[str], rows: Rows) -> None:
    file.writelines(f"{to_json(dict(zip(columns, row, strict=True)))}\n".encode() for row in rows)


def _write_json(file: IO[bytes], columns: Sequence[str], rows: Rows) -> None:
    file.write(b"[")
    for number, row in enumerate(rows):
        file.write(f"{',' if number else ''}\n  {to_json(dict(zip(columns, row, strict=True)))}".encode())
    file.write(b"\n]\n")


def _write_parquet(file: IO[bytes], columns: Sequence[str], rows: Rows) -> None:
    import pyarrow
    from pyarrow.parquet import write_table

    listed = list(rows)
    arrays = [pyarrow.array(_of_one_type([row[number] for row in listed])) for number in range(len(columns))]
    write_table(pyarrow.table(arrays, names=list(columns)), file)


def _of_one_type(values: list[Any]) -> list[Any]:
    """Return a column as it is if Parquet can hold that exactly, and otherwise as text."""
    present = [value for value in values if value is not None]
    if all(isinstance(value, list | tuple) for value in present):
        present = [element for value in present for element in value]
    types = set(map(type, present))
    limit = _EXACT_IN_A_FLOAT if float in types else 2**63
    if types in ({str}, {bool}) or (types <= {int, float} and all(abs(n) < limit for n in present if type(n) is int)):
        return values
    return [value if value is None or isinstance(value, str) else to_json(value) for value in values]


class _Writer(NamedTuple):
    write: Callable[[IO[bytes], Sequence[str], Rows], None]
    needs: tuple[str, ...] = ()


_WRITERS = {
    ".csv": _Writer(partial(_write_delimited, separator=",")),
    ".tsv": _Writer(partial(_write_delimited, separator="\t")),
    ".xlsx": _Writer(write_xlsx, ("openpyxl",)),
    ".parquet": _Writer(_write_parquet, ("pyarrow",)),
    ".jsonl": _Writer(_write_json_lines),
    ".json": _Writer(_write_json),
}
