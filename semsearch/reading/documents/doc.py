"""Finds what anydoc misses in a file of Word 97 to 2003, as [MS-DOC] lays it out.

That is the headers, comments and text boxes, which it drops, and the hidden text, which it shows.
"""

import io
import re
import struct
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate, pairwise
from typing import NamedTuple

import olefile

from semsearch.errors import InputError

_VERSION, _FLAGS, _STORY_LENGTHS = 0x02, 0x0A, 0x4C  # offsets in the File Information Block
_CHARACTER_FORMATS, _PIECE_TABLE = 0xFA, 0x1A2
_WORD_97 = 0xC0
_SECOND_TABLE, _ONE_BYTE_TEXT = 1 << 9, 1 << 30
_PAGE_BYTES = 512
_VANISH = 0x083C
_OPERAND_BYTES = (1, 1, 2, 4, 2, 2, None, 3)  # by a property's three highest bits
_OPTIONAL_HYPHEN = 0x1F  # which nothing shows
_FIELD_CODE = re.compile("\x13[^\x13-\x15]*|\x1f")
_CONTROL_CODES = re.compile("[\0-\x1f]")


class _Piece(NamedTuple):
    offset: int  # in the stream
    characters: int
    width: int


def prepare_doc(name: str, content: bytes) -> tuple[bytes, list[str]]:
    """Return a file with its hidden text blanked, and the paragraphs outside its body and notes.

    A file of another or a damaged layout is returned as it is, for anydoc to judge.
    """
    version, asides, copy = _WORD_97, list[str](), io.BytesIO(content)
    with suppress(OSError, ValueError, IndexError, struct.error), olefile.OleFileIO(copy, write_mode=True) as container:
        stream = container.openstream("WordDocument").read()
        version, flags = (struct.unpack_from("<H", stream, offset)[0] for offset in (_VERSION, _FLAGS))
        table = container.openstream("1Table" if flags & _SECOND_TABLE else "0Table").read()
        pieces = _pieces(stream, table)
        visible = _blanked(stream, pieces, _hidden_ranges(stream, table))
        asides += _asides(visible, pieces)
        if visible != stream:
            container.write_stream("WordDocument", visible)
            content = copy.getvalue()
    if version < _WORD_97:
        raise InputError(f'"{name}" is from Word 95 or earlier, which semsearch cannot read; save it as .docx')
    return content, asides


def _pieces(stream: bytes, table: bytes) -> list[_Piece]:
    """Return the stretches of the stream that make up the text, in its order."""
    (offset,) = struct.unpack_from("<I", stream, _PIECE_TABLE)
    while table[offset] == 1:  # formatting comes first
        offset += 3 + struct.unpack_from("<H", table, offset + 1)[0]
    count = struct.unpack_from("<I", table, offset + 1)[0] // 12
    pieces = []
    for number, (start, end) in enumerate(pairwise(struct.unpack_from(f"<{count + 1}I", table, offset + 5))):
        (place,) = struct.unpack_from("<I", table, offset + 5 + 4 * (count + 1) + 8 * number + 2)
        width = 1 if place & _ONE_BYTE_TEXT else 2
        pieces.append(_Piece(place % _ONE_BYTE_TEXT * width // 2, max(0, end - start), width))
    if sum(piece.characters for piece in pieces) > len(stream):
        raise ValueError("its pieces overlap")
    return pieces


def _asides(stream: bytes, pieces: list[_Piece]) -> Iterator[str]:
    def code_units(offset: int, characters: int, width: int) -> bytes:
        content = stream[offset : offset + characters * width]
        return content if width == 2 else content.decode("cp1252", "replace").encode("utf-16-le")

    text = b"".join(code_units(*piece) for piece in pieces)
    # The stories are the body, footnotes, headers, macros, comments, endnotes, and two kinds of text boxes.
    ends = [2 * end for end in accumulate(struct.unpack_from("<8I", stream, _STORY_LENGTHS))]
    stories = (text[ends[5] : ends[7]] + text[ends[1] : ends[4]]).decode("utf-16-le", "ignore")
    for paragraph in _FIELD_CODE.sub("", stories).split("\r"):
        if words := _CONTROL_CODES.sub(" ", paragraph.replace("\x1e", "-")).split():
            yield " ".join(words)


def _hidden_ranges(stream: bytes, table: bytes) -> Iterator[tuple[int, int]]:
    """Yield the start and end in the stream of each run that is formatted as hidden."""
    offset, size = struct.unpack_from("<II", stream, _CHARACTER_FORMATS)
    count = size // 8
    for number in set(struct.unpack_from(f"<{count}I", table, offset + 4 * (count + 1))):
        page = stream[number * _PAGE_BYTES : (number + 1) * _PAGE_BYTES]
        if struct.pack("<H", _VANISH) in page:
            bounds = struct.unpack_from(f"<{page[-1] + 1}I", page)
            for run, word in zip(pairwise(bounds), page[4 * len(bounds) :], strict=False):
                if word and _is_hidden(page[2 * word + 1 : 2 * word + 1 + page[2 * word]]):
                    yield run


def _is_hidden(properties: bytes) -> bool:
    position = 0
    while position + 2 < len(properties):
        code, operand = struct.unpack_from("<HB", properties, position)
        if code == _VANISH:
            return bool(operand & 1)
        position += 2 + (_OPERAND_BYTES[code >> 13] or 1 + operand)
    return False


def _blanked(stream: bytes, pieces: list[_Piece], ranges: Iterator[tuple[int, int]]) -> bytes:
    """Return the stream with nothing to show in these ranges. Control codes stay, since they give the structure."""
    result, pieces, done = bytearray(stream), sorted(pieces), 0
    for start, end in sorted(ranges):
        width = pieces[bisect_right(pieces, start, key=lambda piece: piece.offset) - 1].width
        for position in range(max(start, done), min(end, len(stream) - 1), width):
            if int.from_bytes(stream[position : position + width], "little") > _OPTIONAL_HYPHEN:
                result[position : position + width] = _OPTIONAL_HYPHEN.to_bytes(width, "little")
        done = max(done, end)
    return bytes(result)
