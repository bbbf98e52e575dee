"""Opens a file as bytes or as lines of text, gzipped or not, within the limits on its size."""

import codecs
import gzip
import io
import json
import re
import sys
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from semsearch._utils.validation import MAX_TEXT_CHARACTERS
from semsearch.errors import InputError

STANDARD_INPUT = "-"
MAX_UNPACKED_BYTES = 256_000_000  # of a file that is read whole; lines and tables stream
MAX_PACKING_RATIO = 500  # text packs to a third or so
_HEAD_BYTES = 1 << 22
_GLANCE_BYTES = 8192
_CONTROL_CODES = re.compile("[\0-\x06\x0e-\x19\x1c-\x1f]")
_GZIP_MAGIC = b"\x1f\x8b"
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")
# What other scripts, or UTF-8 with a damaged byte, look like when read as Windows-1252.
_GARBLED = re.compile("[\0\x80-\x9f\udc80-\udcff]|[À-ÿ]{4}|[¡-ÿ]{6}|[ÂÃ][¡-¿]|â€|(?:[‚ƒ][^ -~]){2}")


class File:
    """An open file. `bytes_read` tells how far the reading has come."""

    def __init__(self, name: str, raw: IO[bytes], encoding: str | None) -> None:
        self.name = "standard input" if name == STANDARD_INPUT else name
        self._file, self._raw, self._encoding = raw, _Counted(raw), encoding
        start = io.BufferedReader(self._raw)
        self._decoding: _Counted | None = None
        self._faults = _NOT_TEXT
        self._unpacked: Any = gzip.GzipFile(fileobj=start) if start.peek(2).startswith(_GZIP_MAGIC) else start

    @property
    def bytes_read(self) -> int:
        return round(self._raw.count * (self._decoding.share_passed_on if self._decoding else 1))

    def whole(self) -> bytes:
        content: bytes = self._unpacked.read(MAX_UNPACKED_BYTES + 1)
        if len(content) > MAX_UNPACKED_BYTES:
            raise _too_large(self.name)
        return content

    def seekable(self) -> IO[bytes]:
        """For formats that are read from their end. Only a plain file on disk escapes being read whole."""
        is_plain = self._file.seekable() and not isinstance(self._unpacked, gzip.GzipFile)
        return self._file if is_plain else io.BytesIO(self.whole())

    def archive(self) -> IO[bytes]:
        """A zip file whose parts are within the limit."""
        content = io.BytesIO(self.whole())
        if sum(part.file_size for part in zipfile.ZipFile(content).infolist()) > MAX_UNPACKED_BYTES:
            raise _too_large(self.name)
        return content

    def looks_like_json_lines(self) -> bool:
        return bool(re.match(rb'\s*\{\s*"', self._unpacked.peek(16)))

    def looks_binary(self) -> bool:
        head = self._unpacked.read(_GLANCE_BYTES)
        return bool(_CONTROL_CODES.search(head.decode(json.detect_encoding(head), "ignore")))

    def text(self, limit: int = MAX_TEXT_CHARACTERS) -> str:
        """All of it, with every line ending as a line feed."""
        text = self._decoded().read(limit + 1)
        if len(text) > limit:
            raise InputError(f'"{self.name}" has more than {limit:,} characters; split it')
        if found := self._faults.search(text):
            raise self._not_text(found[0], text.count("\n", 0, found.start()) + 1)
        return text.removeprefix("\ufeff")

    def lines(self) -> Iterator[str]:
        """Every line, with its line feed."""
        stream, characters = self._decoded(), 0
        for number, line in enumerate(iter(lambda: stream.readline(MAX_TEXT_CHARACTERS + 2), ""), 1):
            characters += len(line)
            if len(line) > MAX_TEXT_CHARACTERS + 1:
                raise InputError(f"{self.place(number)} has more than {MAX_TEXT_CHARACTERS:,} characters; split it")
            if characters > _HEAD_BYTES * 4 and characters > MAX_PACKING_RATIO * self._raw.count:
                raise InputError(f'"{self.name}" unpacks to over {MAX_PACKING_RATIO} times its size; unpack it first')
            if ("\0" in line or not line.isascii()) and (found := self._faults.search(line)):
                raise self._not_text(found[0], number)
            yield line.removeprefix("\ufeff")

    def filled_lines(self) -> Iterator[tuple[int, str]]:
        """Each line that is not blank, trimmed, after its number."""
        return ((number, trimmed) for number, line in enumerate(self.lines(), 1) if (trimmed := line.strip()))

    def place(self, line: int) -> str:
        return f"{self.name}, line {line}"

    def _decoded(self) -> io.TextIOWrapper:
        head = self._unpacked.read(_HEAD_BYTES)
        if not self._encoding:
            self._encoding = _encoding_of(head)
            self._faults = _NOT_TEXT if self._encoding.startswith("utf") else _GARBLED
        self._decoding = _Counted(self._unpacked, head)
        # Undecodable bytes are let through as far as their line, so that the message can name it.
        return io.TextIOWrapper(io.BufferedReader(self._decoding), self._encoding, "surrogateescape")

    def _not_text(self, found: str, line: int) -> InputError:
        if found == "\0":
            return InputError(f"{self.place(line)} holds a NUL, so it is binary or unmarked UTF-16; save it as UTF-8")
        return InputError(
            f"{self.place(line)} does not read as {self._encoding} (at {found!r}); "
            "name the file's encoding, as in --encoding windows-1251"
        )


@contextmanager
def open_file(name: str, encoding: str | None = None) -> Iterator[File]:
    check_encoding(encoding)
    try:
        with ExitStack() as stack:
            raw = sys.stdin.buffer if name == STANDARD_INPUT else stack.enter_context(Path(name).open("rb"))
            yield File(name, raw, encoding)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f'"{name}" is a damaged gzip file ({error}); get a whole copy') from error
    except UnicodeError as error:
        raise InputError(f'"{name}" cannot be decoded ({error}); name its encoding with --encoding') from error
    except OSError as error:
        raise InputError(f'cannot read "{name}": {error.strerror}; check the path and its permissions') from error


@contextmanager
def parsing(file: File, format: str) -> Iterator[None]:
    """Parsers of binary formats fail in ways that share no class."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f'"{file.name}" is not a {format} file that can be read ({error}); save it again') from error


def suffix_of(name: str) -> str:
    return Path(name.lower().removesuffix(".gz")).suffix


def _too_large(name: str) -> InputError:
    return InputError(f'"{name}" takes more than {MAX_UNPACKED_BYTES // 10**6} MB unpacked; split it')


def check_encoding(encoding: str | None) -> None:
    try:
        "a".encode(codecs.lookup(encoding or "utf-8").name)
    except LookupError:
        raise InputError(f'unknown encoding "{encoding}"; give a name such as windows-1252') from None


def _encoding_of(head: bytes) -> str:
    """By a byte-order mark, or else the first that fits. Statistical guessers garble some valid UTF-8."""
    from bs4 import UnicodeDammit

    if len(head) == _HEAD_BYTES:  # it must end between two characters
        head = head[: next((end for end in range(len(head), 0, -4) if head[end - 1] < 128), 0)]
    return UnicodeDammit(head, user_encodings=["utf-8", "windows-1252", "latin-1"]).original_encoding or "utf-8"


class _Counted(io.RawIOBase):
    """A stream's bytes after some that were already taken from it. Closing this leaves the stream open."""

    def __init__(self, stream: IO[bytes], taken: bytes = b"") -> None:
        self._stream, self._taken = stream, io.BytesIO(taken)
        self.count, self._taken_count = 0, len(taken)

    @property
    def share_passed_on(self) -> float:
        return self.count / max(self.count, self._taken_count, 1)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        content = self._taken.read(len(buffer)) or self._stream.read(len(buffer))
        buffer[: len(content)] = content
        self.count += len(content)
        return len(content)
