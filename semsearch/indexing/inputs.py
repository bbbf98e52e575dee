"""Turns what callers give to `add` into documents: strings, mappings, and pandas or Arrow tables."""

from collections.abc import Iterable, Iterator, Mapping, Sized
from typing import Any

import numpy as np

from semsearch.errors import InputError
from semsearch.types import Document

type DocumentLike = str | Document | Mapping[str, Any]

_TABLE_ROWS_AT_ONCE = 4096


def iterate_input(documents: Any) -> tuple[Iterator[DocumentLike], int | None]:
    """Return the documents or rows one by one, and their number where it is known."""
    if isinstance(documents, str | Document | Mapping):
        return iter([documents]), 1
    if hasattr(documents, "columns"):  # iterating a table would give its columns or their names
        return _table_rows(documents), len(documents)
    if isinstance(documents, bytes) or not isinstance(documents, Iterable):
        raise InputError(f"add takes texts, documents or a table, not a {type(documents).__name__}; sync reads files")
    return iter(documents), len(documents) if isinstance(documents, Sized) else None


def as_document(given: DocumentLike) -> str | Document:
    """Return a mapping as a document. Its keys besides `text` and `id` become metadata, without the missing values."""
    if not isinstance(given, Mapping):
        return given
    if "text" not in given:
        raise InputError(f'it has no "text", only {", ".join(map(str, given)):.200}; rename the field to search')
    fields = {name: _unboxed(value) for name, value in given.items() if not _is_missing(value)}
    if isinstance(fields.get("vector"), list | tuple | np.ndarray):
        raise InputError('it has a "vector"; pass ready vectors as vectors=, or leave that field out')
    text, id = fields.pop("text", ""), fields.pop("id", None)
    nested = fields.pop("metadata") if isinstance(fields.get("metadata"), Mapping) else {}
    if clashes := [name for name in nested if name in fields and fields[name] != nested[name]]:
        raise InputError(f'"{clashes[0]}" has one value inside "metadata" and another outside; keep one')
    is_whole_number = isinstance(id, int | float | np.number) and not isinstance(id, bool) and float(id).is_integer()
    return Document(text, str(int(id)) if is_whole_number else id, fields | dict(nested))


def _table_rows(table: Any) -> Iterator[Mapping[str, Any]]:
    if len(set(names := list(getattr(table, "column_names", table.columns)))) < len(names):
        raise InputError("two of the table's columns have the same name; rename one")
    for start in range(0, len(table), _TABLE_ROWS_AT_ONCE):
        if hasattr(table, "to_pylist"):
            yield from table.slice(start, _TABLE_ROWS_AT_ONCE).to_pylist()
        elif hasattr(table, "iloc"):
            rows = table.iloc[start : start + _TABLE_ROWS_AT_ONCE]
            rows = rows.reset_index() if rows.index.name == "id" and "id" not in names else rows
            yield from rows.astype(object).where(rows.notna(), None).to_dict("records")
        else:
            raise InputError(f"add takes pandas and Arrow tables, not a {type(table).__name__}; convert it to one")


def _unboxed(value: Any) -> Any:
    """Return a list for the array of objects in which pandas keeps a list that came from Arrow."""
    return value.tolist() if isinstance(value, np.ndarray) and value.dtype == object else value


def _is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float | np.floating) and bool(np.isnan(value)))
