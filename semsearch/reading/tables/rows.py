"""A table's rows as documents, and a document as the row that `export` writes."""

import json
from collections.abc import Iterator
from typing import Any

from semsearch.errors import InputError
from semsearch.filters.numbers import NUMBERS
from semsearch.reading.tables.choice import ColumnChoice
from semsearch.reading.tables.columns import ColumnType, infer_string_type, infer_type
from semsearch.reading.tables.table import Table, is_blank
from semsearch.types import Document, Vectors

_MAX_TYPED_FIELDS = 500  # in JSON, each row may bring fields of its own


def format_row(document: Document, vector: Vectors | None, vector_model: str | None = None) -> str:
    """Return a document's line in an export. `vector_model` is the fingerprint of the model of the vector's index."""
    row: dict[str, Any] = {"id": document.id, "text": document.text, "metadata": document.metadata}
    if vector is not None:
        row["vector"] = [round(value, 8) for value in vector.tolist()]
        row |= {"vector_model": vector_model} if vector_model else {}
    return json.dumps(row)


class RowReader:
    """Makes documents of a table's rows. The columns that are neither text nor id become metadata."""

    def __init__(self, table: Table, choice: ColumnChoice) -> None:
        self._table, self._id = table, choice.id
        self._text = list(dict.fromkeys(column for name in choice.text for column in table.repeats.get(name, [name])))
        self._used = {self._id, *self._text}
        self._list_names = {column: name for name, group in table.repeats.items() for column in group}
        self._types: dict[str, ColumnType] = {}
        for column in table.columns[:_MAX_TYPED_FIELDS] if table.is_typed else table.columns:
            name = self._list_names.get(column, column)
            if column not in self._used and name not in self._types:
                cells = [cell for member in table.repeats.get(name, [name]) for cell in table.values(member)]
                if cells and (
                    type := infer_string_type(cells) if table.is_typed else infer_type(cells, table.separator)
                ):
                    self._types[name] = type

    @property
    def is_undecided(self) -> bool:
        """Return whether a larger sample could settle what a column's dates or numbers mean."""
        return any(type.is_undecided for type in self._types.values())

    def read(self, cells: dict[str, Any]) -> Document:
        """Return a row's document, whose text may be empty."""
        others = {name: cell for name, cell in cells.items() if name not in self._used}
        text = "\n".join(filter(None, (self._as_text(cells, column) for column in self._text)))
        id = self._as_text(cells, self._id) if self._id else None
        metadata = self._convert_strings(others) if self._table.is_typed else self._convert(others)
        return Document(text if self._text else self._all_cells(cells), id or None, metadata)

    def remarks(self) -> Iterator[tuple[str, str]]:
        """Yield the name of each column whose cells so far are not all that a range filter needs, and a sentence."""
        for name, type in self._types.items():
            if remark := type.remark():
                yield name, f'{self._table.title}: the column "{name}" {remark}'

    def _as_text(self, cells: dict[str, Any], column: str) -> str:
        cell = cells.get(column)
        if isinstance(cell, list) and column != self._id and all(isinstance(part, str) for part in cell):
            return "\n".join(cell)
        if isinstance(cell, list | dict):
            raise InputError(f'"{column}" holds {cell!r:.40}, not text; name another column')
        text = "" if cell is None else str(cell)
        return text if self._table.is_typed else text.strip()

    def _all_cells(self, cells: dict[str, Any]) -> str:
        """Return a line for each cell, after its column's name, since a bare number or name means little."""
        lines = []
        for column, cell in cells.items():
            if not is_blank(cell):
                text = json.dumps(cell, ensure_ascii=False) if isinstance(cell, list | dict) else str(cell).strip()
                lines.append(f"{self._list_names.get(column, column)}: {text}" if self._table.has_header else text)
        return "\n".join(lines)

    def _convert_strings(self, cells: dict[str, Any]) -> dict[str, Any]:
        strings = {name: cell for name in self._types if isinstance(cell := cells.get(name), str)}
        return _merge_metadata(cells | self._convert(strings) if strings else cells)

    def _convert(self, cells: dict[str, Any]) -> dict[str, Any]:
        metadata: dict[str, Any] = {}
        numbers: dict[str, dict[str, float]] = {}
        for column, cell in cells.items():
            if is_blank(cell):
                continue
            name = self._list_names.get(column, column)
            if name not in self._types:  # it was empty all through the sample
                self._types[name] = infer_type([cell], self._table.separator)
            value, number = self._types[name].convert(cell)
            if column in self._list_names:
                metadata.setdefault(name, []).append(value)
            else:
                metadata[name] = value
            if number is not None:
                numbers.setdefault(name, {})[value] = number
        return metadata | {NUMBERS: numbers} if numbers and NUMBERS not in metadata else metadata


def _merge_metadata(cells: dict[str, Any]) -> dict[str, Any]:
    """Return the cells with those of an object under "metadata" among them."""
    inner = cells.pop("metadata") if isinstance(cells.get("metadata"), dict) else {}
    if clashes := [name for name in cells if inner.get(name, cells[name]) != cells[name]]:
        raise InputError(f'"{clashes[0]}" has one value inside "metadata" and another outside; keep one')
    return cells | inner
