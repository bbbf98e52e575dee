"""Opens a file as bytes or as text, gzipped or not, within the limits on its size."""

import codecs
import io
import re
import sys
import warnings
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from semsearch._utils.validation import MAX_TEXT_CHARACTERS
from semsearch.errors import InputError

STANDARD_INPUT = "-"
OLE_MAGIC = b"\xd0\xcf\x11\xe0"  # begins the files of Office 97 to 2003, and any Office file with a password
MAX_UNPACKED_BYTES = 256_000_000  # of a file that is read whole; lines and tables stream
MAX_PACKING_RATIO = 500  # text packs to a third or so
_HARMLESS_BYTES = 1 << 24  # up to this size, any packing ratio is allowed
_HEAD_BYTES = 1 << 22  # these decide the encoding
_CHUNK = 1 << 16  # a read of the whole limit would reserve that much memory
_GZIP_MAGIC = b"\x1f\x8b"
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")
# Plain ASCII can pass for the first two. The rest are subsets of encodings that also fit what may follow the head.
_UNWANTED_ENCODINGS = ("utf-7", "hz", "iso8859-1", "iso8859-9", "tis-620", "euc_kr")


class File:
    """An open file.

    Attributes:
        name: Its name in messages.
        encoding: The encoding that was given or, once text has been read, the one that was detected.
    """

    def __init__(self, name: str, raw: IO[bytes], encoding: str | None = None) -> None:
        self.name = "standard input" if name == STANDARD_INPUT else name
        self.encoding = encoding
        self._file, self._raw = raw, _CountingStream(raw)
        self._decoding: _CountingStream | None = None
        self._content: io.BufferedReader[Any] = io.BufferedReader(self._raw)
        self._has_nul = False
        self._is_gzipped = self._content.peek(2).startswith(_GZIP_MAGIC)
        if self._is_gzipped:
            self._content = io.BufferedReader(_UnpackingStream(self.name, self._content, self._raw))

    @property
    def bytes_read(self) -> int:
        """Return how many of the file's bytes have been read so far."""
        return round(self._raw.count * (self._decoding.share_passed_on if self._decoding else 1))

    def read(self, size: int) -> bytes:
        """Return the next bytes, unpacked."""
        return self._content.read(size)

    def whole(self) -> bytes:
        """Return all the bytes, unpacked."""
        content = io.BytesIO()
        while content.write(self.read(_CHUNK)):
            if content.tell() > MAX_UNPACKED_BYTES:
                raise _too_large(self.name)
        return content.getvalue()

    def byte_lines(self) -> Iterator[bytes]:
        """Yield every line undecoded, for formats whose parts name their own encodings."""
        return iter(lambda: self._content.readline(_HARMLESS_BYTES), b"")

    def seekable(self) -> IO[bytes]:
        """Return a stream for formats that are read from their end. A pipe or a gzipped file is read whole."""
        return self._file if self._file.seekable() and not self._is_gzipped else io.BytesIO(self.whole())

    def package(self) -> bytes:
        """Return the bytes of an office file or a book, unless it has a password or would unpack past the limits."""
        content = self.whole()
        if content.startswith(OLE_MAGIC) and "EncryptedPackage".encode("utf-16-le") in content:
            raise needs_password(self.name)
        if is_zip(content):
            _check_archive(self.name, content)
        return content

    def with_content(self, content: bytes) -> File:
        """Return a file of the same name and encoding, to read bytes again that were taken from this one."""
        return File(self.name, io.BytesIO(content), self.encoding)

    def peek(self) -> bytes:
        """Return the next few thousand bytes, unpacked, and leave them to be read."""
        return self._content.peek()

    def looks_like_json_lines(self) -> bool:
        """Return whether the file begins with a JSON object."""
        return bool(re.match(rb'\s*\{\s*"', self.peek()))

    def text(self, limit: int = MAX_TEXT_CHARACTERS) -> str:
        """Return all the text, with every line ending as a line feed."""
        stream, chunks = self._decoded(), list[str]()
        while chunk := stream.read(_CHUNK):
            if len(chunks) * _CHUNK + len(chunk) > limit:
                raise too_long(self.name, limit)
            chunks.append(chunk)
        text = "".join(chunks)
        if ("\0" in text or not text.isascii()) and (fault := _NOT_TEXT.search(text)):
            raise self._not_text(fault[0], text.count("\n", 0, fault.start()) + 1)
        return text.removeprefix("\ufeff")

    def lines(self, limit: int = MAX_TEXT_CHARACTERS) -> Iterator[str]:
        """Yield every line, with its line feed. None may be longer than `limit`."""
        stream = self._decoded()
        for number, line in enumerate(iter(lambda: stream.readline(limit + 2), ""), 1):
            if len(line) > limit + 1:
                raise InputError(f"{self.place(number)} has more than {limit:,} characters; split it")
            if ("\0" in line or not line.isascii()) and (fault := _NOT_TEXT.search(line)):
                raise self._not_text(fault[0], number)
            yield line.removeprefix("\ufeff")

    def filled_lines(self, limit: int = MAX_TEXT_CHARACTERS) -> Iterator[tuple[int, str]]:
        """Yield the number and the trimmed text of each line that is not blank."""
        return ((number, trimmed) for number, line in enumerate(self.lines(limit), 1) if (trimmed := line.strip()))

    def place(self, line: int) -> str:
        """Return the name of a line in messages."""
        return f"{self.name}, line {line}"

    def _decoded(self) -> io.TextIOWrapper:
        head = self.read(_HEAD_BYTES)
        self.encoding = self.encoding or detect_encoding(head)
        self._decoding = _CountingStream(self._content, head)
        self._has_nul = b"\0" in head
        # Undecodable bytes are let through as far as their line, so that the message can name it.
        return io.TextIOWrapper(io.BufferedReader(self._decoding), self.encoding, "surrogateescape")

    def _not_text(self, character: str, line: int) -> InputError:
        if character == "\0" or self._has_nul:
            return InputError(
                f"{self.place(line)} is binary, so the file is not text, nor in a format that semsearch knows; "
                "save it as text or PDF"
            )
        return InputError(
            f"{self.place(line)} does not read as {self.encoding} (at the byte {ord(character) & 0xFF:#x}); "
            "name the file's encoding, as in --encoding windows-1251"
        )


@contextmanager
def open_file(name: str, encoding: str | None = None) -> Iterator[File]:
    """Open a file, or standard input for "-". A failure to read it becomes an InputError."""
    check_encoding(encoding)
    try:
        with ExitStack() as stack:
            raw = sys.stdin.buffer if name == STANDARD_INPUT else stack.enter_context(Path(name).open("rb"))
            yield File(name, raw, encoding)
    except UnicodeError as error:
        raise InputError(f'"{name}" cannot be decoded ({error}); name its encoding with --encoding') from error
    except OSError as error:
        raise InputError(f'cannot read "{name}": {error.strerror}; check the path and its permissions') from error


@contextmanager
def parsing(file: File, format: str) -> Iterator[None]:
    """Turn any failure of a format's parser into an InputError, since their errors share no class."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        article = "an" if format[0] in "AEIOU" or format in ("RTF", "HTML") else "a"
        raise InputError(
            f'"{file.name}" is not {article} {format} file that can be read ({error!s:.200}); save it again'
        ) from error


def detect_encoding(content: bytes) -> str:
    """Return the encoding of some text. ASCII counts as UTF-8, which is what any later letters are likely in."""
    import chardet

    result = chardet.detect(content, max_bytes=_HEAD_BYTES, compat_names=False, exclude_encodings=_UNWANTED_ENCODINGS)
    return (result["encoding"] or "ascii").replace("ascii", "utf-8")


def check_encoding(encoding: str | None) -> None:
    """Raise an InputError unless this names a text encoding."""
    try:
        "a".encode(codecs.lookup(encoding or "utf-8").name)
    except LookupError:
        raise InputError(f'unknown encoding "{encoding}"; give a name such as windows-1252') from None


def is_zip(content: bytes) -> bool:
    """Return whether a file is a zip file. An office file with a password, or one that was only renamed, is not."""
    return content.startswith(b"PK\3\4")


def _check_archive(name: str, content: bytes) -> None:
    import zipfile

    size = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
    if size > MAX_UNPACKED_BYTES:
        raise _too_large(name)
    _check_packing(name, size, len(content))


def suffix_of(name: str) -> str:
    """Return a file's suffix in lower case, looking through `.gz`."""
    return Path(name.lower().removesuffix(".gz")).suffix


def too_long(name: str, limit: int = MAX_TEXT_CHARACTERS) -> InputError:
    """Return the error for a file with too much text."""
    return InputError(f'"{name}" has more than {limit:,} characters; split it')


def needs_password(name: str) -> InputError:
    """Return the error for an encrypted file."""
    return InputError(f'"{name}" is protected by a password; save a copy without one')


def _too_large(name: str) -> InputError:
    return InputError(f'"{name}" takes more than {MAX_UNPACKED_BYTES // 10**6} MB unpacked; split it')


def _check_packing(name: str, unpacked: int, packed: int) -> None:
    if unpacked > max(_HARMLESS_BYTES, MAX_PACKING_RATIO * packed):
        raise InputError(f'"{name}" unpacks to over {MAX_PACKING_RATIO} times its size; unpack or split it first')


class _CountingStream(io.RawIOBase):
    """Counts a stream's bytes, starting with some that were already taken from it. Closing leaves the stream open."""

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


class _UnpackingStream(io.RawIOBase):
    """Unpacks gzip a little at a time, so that a bomb is refused before it fills the memory."""

    def __init__(self, name: str, stream: IO[bytes], packed: _CountingStream) -> None:
        import gzip

        self._name, self._gzip, self._packed = name, gzip.GzipFile(fileobj=stream), packed

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count = self._gzip.readinto(memoryview(buffer)[:_CHUNK])
        except (EOFError, zlib.error, OSError) as error:
            raise InputError(f'"{self._name}" is a damaged gzip file ({error}); get a whole copy') from error
        _check_packing(self._name, self._gzip.tell(), self._packed.count)
        return count
