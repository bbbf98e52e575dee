"""Streams the lines of a text file, gzipped or not."""

import gzip
import io
import json
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from semsearch.errors import InputError
from semsearch.validation import MAX_TEXT_CHARACTERS

STANDARD_INPUT = "-"
_GZIP_MAGIC = b"\x1f\x8b"
_UNDECODED = re.compile("[\udc80-\udcff]")


def read_lines(name: str, encoding: str | None) -> Iterator[tuple[int, str, int]]:
    """Each line that is not blank, trimmed, between its number and the bytes of the file read so far."""
    try:
        with ExitStack() as stack:
            raw: Any = sys.stdin.buffer if name == STANDARD_INPUT else stack.enter_context(Path(name).open("rb"))
            file = io.BufferedReader(raw)  # whatever stands in for standard input, this can peek
            stack.callback(file.detach)
            stream: Any = gzip.open(file) if file.peek(2).startswith(_GZIP_MAGIC) else file  # noqa: SIM115
            encoding = encoding or json.detect_encoding(stream.peek(4)[:4])
            # Undecodable bytes are let through as far as their line, so that the message can name it.
            text = io.TextIOWrapper(stream, encoding, errors="surrogateescape")
            stack.callback(text.detach)
            seekable, position = file.seekable(), 0
            for number, line in enumerate(iter(lambda: text.readline(MAX_TEXT_CHARACTERS + 2), ""), 1):
                if seekable and (number % 64 == 1 or len(line) > 1000):
                    position = file.tell()
                _check(line, name, number, encoding)
                if line := line.removeprefix("\ufeff").strip():
                    yield number, line, position
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f'"{name}" is a damaged gzip file ({error}); get a whole copy') from error
    except UnicodeError as error:
        raise InputError(f'"{name}" is not {encoding} text ({error}); name its encoding with --encoding') from error
    except OSError as error:
        raise InputError(f'cannot read "{name}": {error.strerror}; check the path and its permissions') from error


def _check(line: str, name: str, number: int, encoding: str) -> None:
    if len(line) > MAX_TEXT_CHARACTERS + 1:
        raise InputError(f"{name}, line {number} has more than {MAX_TEXT_CHARACTERS:,} characters; split it")
    if "\0" in line:
        raise InputError(f"{name}, line {number} holds a NUL, so this is not a text file; give one text a line")
    if not line.isascii() and (found := _UNDECODED.search(line)):
        raise InputError(
            f"{name}, line {number} is not {encoding} (byte 0x{ord(found[0]) & 0xFF:02X}); "
            "name the file's encoding, as in --encoding windows-1252"
        )
