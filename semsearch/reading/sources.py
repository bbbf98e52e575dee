"""A file to index: what kind it is, whether it has changed, and its documents."""

import json
import os
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from semsearch.errors import InputError
from semsearch.reading.json_lines import parse_record
from semsearch.reading.text import STANDARD_INPUT, check_encoding, open_file
from semsearch.records import Document

_SETTLED_NANOSECONDS = 2_000_000_000  # some file systems keep times no finer than this

_PARSERS: dict[str, Callable[[str], tuple[str | Document, Any]]] = {
    "lines": lambda line: (line, None),
    "jsonl": parse_record,
}
_JSON_LINES = {".jsonl", ".ndjson"}
_NOT_LINES = {".csv", ".tsv", ".json", ".parquet", ".xlsx", ".pdf", ".docx", ".html", ".htm", ".zip"}


class Record(NamedTuple):
    document: str | Document
    vector: Any  # None unless the file brings one
    line: int
    bytes_read: int


@dataclass(frozen=True)
class Source:
    name: str  # as the user gave it
    path: str | None  # None for a pipe, which only adds
    kind: str
    encoding: str | None
    size: int | None
    signature: str | None  # changes whenever the file does

    @classmethod
    def find(cls, given: str | os.PathLike[str], encoding: str | None = None) -> "Source":
        name = os.fspath(given)
        check_encoding(encoding)
        if name == STANDARD_INPUT:
            return cls(name, None, "lines", encoding, None, None)
        try:
            status = Path(name).stat()
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", error)
            raise InputError(f'cannot read "{name}": {reason}; check the path') from error
        if stat.S_ISDIR(status.st_mode):
            raise InputError(f'"{name}" is a folder; name the text files in it')
        if not stat.S_ISREG(status.st_mode):
            return cls(name, None, _kind(name), encoding, None, None)
        # A name that is not valid Unicode still needs a form that SQLite can hold.
        path = os.fsencode(Path(name).resolve()).decode(errors="backslashreplace")
        return cls(name, path, _kind(name), encoding, status.st_size, _signature(status))

    @property
    def options(self) -> str:
        return json.dumps({"kind": self.kind, "encoding": self.encoding})

    def records(self) -> Iterator[Record]:
        parse = _PARSERS[self.kind]
        with open_file(self.name, self.encoding) as file:
            for number, line in file.filled_lines():
                try:
                    yield Record(*parse(line), number, file.bytes_read)
                except InputError as error:
                    raise InputError(f"{self.place(number)}: {error}") from None

    def texts(self) -> Iterator[str]:
        return (found if isinstance(found, str) else found.text for found, *_ in self.records())

    def place(self, line: int) -> str:
        return f"{'standard input' if self.name == STANDARD_INPUT else self.name}, line {line}"


def find_sources(paths: Iterable[str | os.PathLike[str]], encoding: str | None = None) -> list[Source]:
    """Every path is checked before any is read, and a file named twice counts once."""
    found = [Source.find(path, encoding) for path in paths]
    return list({source.path or source.name: source for source in found}.values())


def _kind(name: str) -> str:
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    if suffix in _NOT_LINES:
        raise InputError(f'"{name}" is a {suffix} file; give text with one document a line, or JSON Lines')
    return "jsonl" if suffix in _JSON_LINES else "lines"


def _signature(status: os.stat_result) -> str | None:
    if time.time_ns() - max(status.st_mtime_ns, status.st_ctime_ns) < _SETTLED_NANOSECONDS:
        return None  # it could change again without its times changing
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
