"""A table's rows as documents, and a document as the row that `export` writes."""

import json
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from semsearch.errors import InputError
from semsearch.reading.tables.grids import folded, is_blank
from semsearch.reading.tables.table import Table
from semsearch.types import Document, Vectors

TEXT_NAMES = (
    "text", "content", "page_content", "body", "document", "passage", "sentence", "abstract", "description",
    "review", "comment", "message", "question", "answer", "query", "summary",
)  # fmt: skip
ID_NAMES = ("id", "doc_id", "document_id", "uid", "uuid")
# Numbers by their decimal mark. Thousands may be grouped by the other mark, a space or an apostrophe.
_NUMBERS = {
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?\d)(0|[1-9]\d{{0,14}}|[1-9]\d{{0,2}}([{other} '\xa0\u202f]\d{{3}}){{1,4}})?"
        rf"([{mark}]\d+)?([eE][-+]\d\d?)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
_CODE = re.compile(r"0\d+|\d{16,}", re.ASCII)  # a number would lose the zeros, or the last digits
_LETTERS = re.compile(r"[^\W\d_]")
_PROSE_WORDS = 3


def format_row(document: Document, vector: Vectors | None) -> str:
    row: dict[str, Any] = {"id": document.id, "text": document.text, "metadata": document.metadata}
    if vector is not None:
        row["vector"] = [round(value, 8) for value in vector.tolist()]
    return json.dumps(row)


class RowReader:
    """`text` and `id` name columns. Without them the obvious ones are taken, and an `id` of "" means none."""

    def __init__(self, table: Table, text: Sequence[str], id: str | None) -> None:
        self._is_typed = table.is_typed
        self.id = table.find(ID_NAMES) if id is None else table.column(id) if id else None
        self.text = [table.column(name) for name in text] or [_obvious_text(table, self.id)]
        self._converters = {} if table.is_typed else {name: _converter(table.values(name)) for name in table.columns}

    def read(self, cells: dict[str, Any]) -> tuple[Document | None, Any]:
        """The document, unless the row has neither text nor id, and the vector that the row brings, if any."""
        parts = [_as_text(cells.get(column), column) for column in self.text]
        text = "\n".join(part if self._is_typed else part.strip() for part in parts if part)
        id = _as_text(cells.get(self.id), self.id) if self.id else ""
        others = {name: cell for name, cell in cells.items() if name != self.id and name not in self.text}
        vector = others.pop("vector") if isinstance(others.get("vector"), list) else None
        if not (text.strip() or id or vector):
            return None, None
        return Document(text, (id if self._is_typed else id.strip()) or None, self._metadata(others)), vector

    def _metadata(self, cells: dict[str, Any]) -> dict[str, Any]:
        if not self._is_typed:
            filled = {name: cell.strip() for name, cell in cells.items() if not is_blank(cell)}
            return {name: self._converters.get(name, str)(cell) for name, cell in filled.items()}
        inner = cells.pop("metadata") if isinstance(cells.get("metadata"), dict) else {}
        if clashes := [name for name in cells if inner.get(name, cells[name]) != cells[name]]:
            raise InputError(f'"{clashes[0]}" has one value inside "metadata" and another outside; keep one')
        return cells | inner


def _obvious_text(table: Table, id: str | None) -> str:
    if column := table.find(["text"]):
        return column
    texts = {
        column: [len(cell.split()) for cell in table.values(column) if isinstance(cell, str)]
        for column in table.columns
        if column != id and any(isinstance(cell, str) and _LETTERS.search(cell) for cell in table.values(column))
    }
    named = [column for column in texts if folded(column) in map(folded, TEXT_NAMES)]
    prose = [column for column, words in texts.items() if sum(words) >= _PROSE_WORDS * len(words)]
    choices = [column for column in named if column in prose] or prose or named or list(texts)
    if len(choices) != 1:
        raise InputError(f'it is unclear which column of "{table.name}" to search: {table.listing()}; give --text')
    return choices[0]


def _as_text(cell: Any, column: str) -> str:
    if isinstance(cell, list | dict | bytes):
        raise InputError(f'"{column}" holds {cell!r:.40}, not text; name another column')
    return "" if cell is None else str(cell)


def _converter(sample: Sequence[str]) -> Callable[[str], Any]:
    """A column has one type, by its first rows. A cell that does not fit that type stays text."""
    cells = [cell.strip() for cell in sample]
    if cells and all(cell.lower() in ("true", "false") for cell in cells):
        return lambda cell: {"true": True, "false": False}.get(cell.lower(), cell)
    if any(map(_CODE.fullmatch, cells)):
        return str
    by_point, by_comma = ([_number(cell, mark) for cell in cells] for mark in ".,")
    points, commas = (sum(not isinstance(value, str) for value in own) for own in (by_point, by_comma))
    is_ambiguous = points == commas and by_point != by_comma and "," in "".join(cells)  # as when all are like 1,234
    if is_ambiguous or 2 * max(points, commas) < len(cells):
        return str
    return partial(_number, mark="." if points >= commas else ",")


def _number(cell: str, mark: str) -> Any:
    """The cell as it is, unless it is a number with this decimal mark."""
    if not _NUMBERS[mark].fullmatch(cell):
        return cell
    digits = re.sub(rf"[^-+\deE{mark}]", "", cell).replace(mark, ".")
    return int(digits) if digits.lstrip("+-").isdigit() else float(digits)
