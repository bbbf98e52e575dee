"""A file to index: how to read it, whether it has changed, and its documents."""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

from semsearch.errors import InputError
from semsearch.reading.documents import FORMATS, read_document
from semsearch.reading.files import STANDARD_INPUT, open_file, suffix_of
from semsearch.reading.options import Kind, ReadOptions
from semsearch.reading.records import ReadEvent, Record, RowFailure, TableSummary
from semsearch.reading.tables.records import holds_rows, table_records
from semsearch.reading.tables.table import READERS
from semsearch.types import Document

_SECOND = 10**9
_PACKED_FORMATS = (".pdf", ".docx", ".xlsx", ".parquet")


@dataclass(frozen=True)
class Source:
    name: str  # as the user would write it
    reading: ReadOptions
    origin: str  # the path that was given: this file, or a folder around it
    path: str | None = None  # None for a pipe, which only adds
    size: int = 0
    signature: str | None = None  # changes whenever the file does

    @property
    def kind(self) -> Kind:
        suffix, reading = suffix_of(self.name), self.reading
        if suffix in _PACKED_FORMATS:
            return "table" if suffix in READERS else "document"
        if reading.kind:
            return reading.kind
        if suffix in READERS or (reading.named and reading.text and suffix not in FORMATS):
            return "table"
        return "lines" if reading.named and suffix not in FORMATS else "document"

    def is_binary(self) -> bool:
        if suffix_of(self.name) in _PACKED_FORMATS:
            return False
        with open_file(self.name) as file:
            return file.looks_binary()

    def records(self) -> Iterator[ReadEvent]:
        kind = self.kind if self.reading.named or self.reading.kind or self._is_data() else "document"
        with open_file(self.name, self.reading.encoding) as file:
            is_export = kind == "lines" and not (self.reading.kind or self.path) and file.looks_like_json_lines()
            if kind == "table" or is_export:
                yield from table_records(file, self.reading)
            elif kind == "lines":
                yield from (Record(line, None, n, file.place(n), file.bytes_read) for n, line in file.filled_lines())
            elif (found := read_document(file))[0].strip():
                metadata = {"path": self.path, "format": found[1]} if self.path else {}
                yield Record(Document(found[0], self.path, metadata), None, None, f'"{file.name}"', self.size)

    def _is_data(self) -> bool:
        if suffix_of(self.name) != ".json":
            return True
        with open_file(self.name, self.reading.encoding) as file:
            return holds_rows(file, self.reading)


def read_texts(name: str, reading: ReadOptions) -> list[str]:
    """One text for each line or row of a file, in order."""
    source = Source(name, replace(reading, named=True), name, None if name == STANDARD_INPUT else name)
    if source.kind == "document":
        source = replace(source, reading=replace(source.reading, kind="lines"))
    texts = []
    for event in source.records():
        match event:
            case Record(document):
                texts.append(document if isinstance(document, str) else document.text)
            case RowFailure(message):
                raise InputError(message)
            case TableSummary(_, blank_rows) if blank_rows:
                raise InputError(f'"{name}" has {blank_rows:,} rows with no text; fill or remove them')
    return texts


def stored_path(path: str) -> str:
    """A name that is not valid Unicode still needs a form that SQLite can hold."""
    return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")


def signature_of(status: os.stat_result) -> str | None:
    """None for a file so fresh that it could change again without its times changing."""
    tick = _SECOND // 50 if status.st_ctime_ns % (_SECOND // 100) else 2 * _SECOND
    if time.time_ns() - status.st_ctime_ns < tick:
        return None
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
