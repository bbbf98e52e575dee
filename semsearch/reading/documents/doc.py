"""Reads files of Word 97 to 2003. anydoc reads the body; the headers and comments are found as [MS-DOC] lays out."""

import io
import re
import struct
from collections.abc import Iterator
from contextlib import suppress

import anydoc
import olefile

from semsearch.reading.documents.html import html_text
from semsearch.reading.documents.office import extracted, office_bytes
from semsearch.reading.documents.word import word_text
from semsearch.reading.files import OLE_MAGIC, File, parsing
from semsearch.reading.records import Extract, Notice

_FLAGS, _STORY_LENGTHS, _PIECE_TABLE = 0x0A, 0x4C, 0x1A2  # offsets in the File Information Block
_SECOND_TABLE, _ONE_BYTE_TEXT = 1 << 9, 1 << 30
_FIELD_CODE = re.compile("\x13[^\x13-\x15]*")
_CONTROL_CODES = re.compile("[\0-\x1f]")


def read_doc(file: File) -> Iterator[Extract | Notice]:
    """Yield a Word file, or the web page or plain text that many programs save under that suffix."""
    with parsing(file, "Word"):
        content = office_bytes(file)
        if content.startswith(OLE_MAGIC) or anydoc.format_from_bytes(content):
            text = word_text(file, content, "doc", _headers_and_comments(content))
        else:
            text = File(file.name, io.BytesIO(content), file.encoding).text()
            text = html_text(text, titled=True) if text.lstrip().startswith("<") else text
    yield extracted(file, text)


def _headers_and_comments(content: bytes) -> Iterator[str]:
    """Yield their paragraphs. A file of another or a damaged layout has none to give."""
    with suppress(OSError, ValueError, IndexError, struct.error), olefile.OleFileIO(io.BytesIO(content)) as container:
        stream = container.openstream("WordDocument").read()
        (flags,) = struct.unpack_from("<H", stream, _FLAGS)
        table = container.openstream("1Table" if flags & _SECOND_TABLE else "0Table").read()
        body, footnotes, headers, macros, comments = struct.unpack_from("<5I", stream, _STORY_LENGTHS)
        start = body + footnotes
        text = "".join(_pieces(stream, table, start, start + min(headers + macros + comments, len(stream))))
        for paragraph in _FIELD_CODE.sub("", text).split("\r"):
            if words := _CONTROL_CODES.sub(" ", paragraph).split():
                yield " ".join(words)


def _pieces(stream: bytes, table: bytes, start: int, end: int) -> Iterator[str]:
    """Yield the text between two character positions, which the piece table maps to the stream."""
    (offset,) = struct.unpack_from("<I", stream, _PIECE_TABLE)
    while table[offset] == 1:  # formatting comes first
        offset += 3 + struct.unpack_from("<H", table, offset + 1)[0]
    count = struct.unpack_from("<I", table, offset + 1)[0] // 12
    positions = struct.unpack_from(f"<{count + 1}I", table, offset + 5)
    for piece in range(count):
        first, last = max(start, positions[piece]), min(end, positions[piece + 1])
        if first < last:
            (place,) = struct.unpack_from("<I", table, offset + 5 + 4 * (count + 1) + 8 * piece + 2)
            width, encoding = (1, "cp1252") if place & _ONE_BYTE_TEXT else (2, "utf-16-le")
            place = (place % _ONE_BYTE_TEXT) * width // 2 + (first - positions[piece]) * width
            yield stream[place : place + (last - first) * width].decode(encoding, "ignore")
            start = last
