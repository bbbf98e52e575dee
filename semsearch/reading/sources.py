"""A file to index: how to read it, whether it has changed, and its documents."""

import json
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

from semsearch.errors import InputError
from semsearch.reading.documents import FORMATS, read_document
from semsearch.reading.files import STANDARD_INPUT, File, check_encoding, open_file, suffix_of
from semsearch.reading.tables.rows import ID_NAMES, TEXT_NAMES, RowReader
from semsearch.reading.tables.table import READERS, read_table
from semsearch.types import Document, Report

Kind: TypeAlias = Literal["lines", "document", "table"]

_SECOND = 10**9
_PACKED_FORMATS = (".pdf", ".docx", ".xlsx", ".parquet")


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. What is left unsaid is taken from the last time, or else from the file itself."""

    kind: Kind | None = None
    text: tuple[str, ...] = ()
    id: str | None = None
    encoding: str | None = None
    named: bool = False  # it was asked for by name, not found in a folder

    def __post_init__(self) -> None:
        check_encoding(self.encoding)
        if self.kind not in (None, *get_args(Kind)):
            raise InputError(f'unknown way "{self.kind}" to read a file; use one of {", ".join(get_args(Kind))}')

    def over(self, remembered: str | None) -> "ReadOptions":
        earlier = json.loads(remembered or "{}")
        return replace(self, **{name: earlier[name] for name in earlier if getattr(self, name) in (None, (), False)})

    def as_json(self) -> str:
        return json.dumps({name: value for name, value in vars(self).items() if value not in (None, (), [], False)})


class Record(NamedTuple):
    document: str | Document
    vector: Any  # None unless the file brings one
    place: str
    bytes_read: int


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

    def records(self, report: Report) -> Iterator[Record]:
        """The columns chosen and the rows with no text go into the report."""
        kind = self.kind if self.reading.named or self.reading.kind or self._is_data() else "document"
        with open_file(self.name, self.reading.encoding) as file:
            is_export = kind == "lines" and not (self.reading.kind or self.path) and file.looks_like_json_lines()
            if kind == "table" or is_export:
                yield from self._rows(file, report)
            elif kind == "lines":
                yield from (Record(line, None, file.place(n), file.bytes_read) for n, line in file.filled_lines())
            elif (found := read_document(file))[0].strip():
                metadata = {"path": self.path, "format": found[1]} if self.path else {}
                yield Record(Document(found[0], self.path, metadata), None, f'"{file.name}"', self.size)

    def _rows(self, file: File, report: Report) -> Iterator[Record]:
        text, id = self.reading.text, self.reading.id
        table = read_table(file, [*text, id or "id"] if text else [*TEXT_NAMES, *ID_NAMES])
        if not table.sample:
            return
        reader = RowReader(table, text, id)
        if not text or (id is None and reader.id):
            report.columns[self.name] = reader.text, reader.id
        for line, cells in table.rows:
            try:
                document, vector = reader.read(cells)
            except InputError as error:
                raise InputError(f"{table.place(line)}: {error}") from None
            report.blank += not (vector or (document and document.text.strip()))
            if document:
                yield Record(document, vector, table.place(line), file.bytes_read)

    def _is_data(self) -> bool:
        """In a folder, most .json files are settings, and only those with rows of text are tables."""
        if suffix_of(self.name) != ".json":
            return True
        names = self.reading.text or TEXT_NAMES
        try:
            with open_file(self.name, self.reading.encoding) as file:
                table = read_table(file, names)
                return bool(table.find(names) if len(table.sample) > 1 else table.find(self.reading.text or ["text"]))
        except InputError:
            return False


def read_texts(name: str, reading: ReadOptions) -> list[str]:
    """One text for each line or row of a file, in order."""
    source = Source(name, replace(reading, named=True), name, None if name == STANDARD_INPUT else name)
    report = Report()
    if source.kind == "document":
        source = replace(source, reading=replace(source.reading, kind="lines"))
    texts = [found if isinstance(found, str) else found.text for found, *_ in source.records(report)]
    if report.blank:
        raise InputError(f'"{name}" has {report.blank:,} rows with no text; fill or remove them')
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
