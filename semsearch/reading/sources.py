"""A file to index: how to read it, whether it has changed, and its documents."""

import hashlib
import json
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

from semsearch.errors import InputError
from semsearch.reading import skipping
from semsearch.reading.documents.blobs import without_blobs
from semsearch.reading.files import STANDARD_INPUT, File, open_file
from semsearch.reading.formats import CODE, TEXT, Format, format_by_content, format_for
from semsearch.reading.options import Kind, ReadOptions
from semsearch.reading.private_keys import without_private_keys
from semsearch.reading.records import Extract, Notice, ReadEvent, Record, RowFailure, TableSummary
from semsearch.types import Document

_SECOND = 10**9
_SOFT_HYPHEN = "\xad"
_JSON_AS_CODE = replace(CODE, reader="documents.plain:read_json_text")


@dataclass(frozen=True)
class Source:
    """A file or a pipe that documents come from.

    Attributes:
        name: Its path as the user would write it.
        reading: How to read it.
        origin: The path that was given: this file, or a folder around it.
        path: Its absolute path, or None for a pipe, which only adds.
        size: Its size in bytes.
        signature: A value that changes whenever the file or its reader does.
    """

    name: str
    reading: ReadOptions
    origin: str
    path: str | None = None
    size: int = 0
    signature: str | None = None

    @property
    def kind(self) -> Kind:
        """Return what becomes a document, as far as the name and the options tell."""
        format, options = format_for(self.name), self.reading
        if options.kind and not (format and format.is_binary):
            return options.kind
        if format:
            return "table" if format.is_table else "document"
        if options.named:
            return "table" if options.text else "lines"
        return "document"

    def skip_reason(self, *, was_indexed: bool = False) -> str | None:
        """Return why a file that a walk found is not for search, if its content shows that.

        A file that was indexed and has become unreadable is not skipped: it should fail and keep its documents.
        """
        format = format_for(self.name)
        if format and format.is_binary:
            return None if was_indexed else skipping.reason_by_format(format, self.size)
        try:
            with open_file(self.name) as file:
                format = format or format_by_content(file.peek())
                if format and format.is_binary:
                    return None if was_indexed else skipping.reason_by_format(format, self.size)
                reason = skipping.reason_by_content(file, format)
        except InputError:  # reading it will report the same fault
            return None
        return None if was_indexed and reason == skipping.BINARY else reason

    def records(self) -> Iterator[ReadEvent]:
        """Yield the file's documents, and what the user should know about how it was read."""
        kind = self.kind if self.reading.named or self.reading.kind or not self._is_settings() else "document"
        with open_file(self.name, self.reading.encoding) as file:
            format = format_for(self.name) or (None if self.reading.kind else format_by_content(file.peek()))
            kind = "document" if format and format.magic and not self.reading.kind else kind
            is_export = kind == "lines" and not (self.reading.kind or self.path) and file.looks_like_json_lines()
            if kind == "table" or is_export:
                from semsearch.reading.tables.records import table_records

                yield from table_records(file, self.reading)
            elif kind == "lines":
                yield from (Record(line, None, n, file.place(n), file.bytes_read) for n, line in file.filled_lines())
            else:
                yield from self._documents(file, format or TEXT)
            if file.encoding and not (self.reading.encoding or file.encoding.startswith("utf")):
                yield Notice(f'"{file.name}" is not UTF-8, and was read as {file.encoding}; --encoding names another')

    def _documents(self, file: File, format: Format) -> Iterator[ReadEvent]:
        if format.is_table:
            format = _JSON_AS_CODE if format.name == "json" else TEXT
        for event in format.load_reader(file.name)(file):
            if not isinstance(event, Extract):
                yield event
            elif event.text.strip():
                text = event.text if self.reading.named or format.unit == "lines" else without_private_keys(event.text)
                if text != event.text:
                    yield Notice(f'"{file.name}" holds a private key, which was left out')
                text = text if format.unit == "lines" else text.replace(_SOFT_HYPHEN, "")
                yield self._record(file, format, event._replace(text=without_blobs(text)))

    def _record(self, file: File, format: Format, extract: Extract) -> Record:
        text, fields, line = extract
        metadata = {**fields, "path": self.path, "format": format.name} if self.path else fields
        if line is None:
            return Record(Document(text, self.path, metadata), None, None, f'"{file.name}"', self.size)
        # A message's id comes from its content, so that it outlasts the removal of those before it.
        digest = hashlib.blake2b(json.dumps([text, fields]).encode(), digest_size=8).hexdigest()
        document = Document(text, self.path and f"{self.path}#{digest}", metadata)
        return Record(document, None, line, file.place(line), file.bytes_read)

    def _is_settings(self) -> bool:
        """Return whether this is a JSON file with no rows of text, as most in a folder are."""
        format = format_for(self.name)
        if not format or format.name != "json":
            return False
        from semsearch.reading.tables.records import holds_rows

        with open_file(self.name, self.reading.encoding) as file:
            return not holds_rows(file, self.reading)


def read_texts(name: str, options: ReadOptions) -> list[str]:
    """Return one text for each line or row of a file, in order."""
    source = Source(name, replace(options, named=True), name, None if name == STANDARD_INPUT else name)
    format = format_for(name) or TEXT
    if source.kind == "document" and (format.is_table or format.unit == "lines"):
        source = replace(source, reading=replace(source.reading, kind="lines"))
    texts = []
    for event in source.records():
        match event:
            case Record(document):
                texts.append(document if isinstance(document, str) else document.text)
            case RowFailure(message):
                raise InputError(message)
            case TableSummary() if event.blank_rows:
                raise InputError(f'"{name}" has {event.blank_rows:,} rows with no text; fill or remove them')
    return texts


def stored_path(path: str) -> str:
    """Return a path in a form that SQLite can hold, even if it is not valid Unicode."""
    return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")


def signature_of(status: os.stat_result, name: str) -> str | None:
    """Return a file's signature, or None while it is so fresh that it could change without its times changing."""
    tick = _SECOND // 50 if status.st_ctime_ns % (_SECOND // 100) else 2 * _SECOND
    if time.time_ns() - status.st_ctime_ns < tick:
        return None
    version = (format_for(name) or TEXT).version  # last, since a search compares only what comes before it
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino} v{version}"
