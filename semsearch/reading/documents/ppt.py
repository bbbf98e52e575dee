"""Reads the slides and notes of PowerPoint 97 to 2003, as [MS-PPT] lays them out.

The libraries that read this format do not say which slide a text is on, so olefile opens the container and this
module follows the records in it.
"""

import io
import struct
from collections.abc import Iterator
from typing import NamedTuple

import olefile

from semsearch.errors import InputError
from semsearch.reading.documents.office import extracted
from semsearch.reading.documents.slides import pptx_text
from semsearch.reading.files import File, is_zip, needs_password, parsing
from semsearch.reading.records import Extract, Notice
from semsearch.text.sections import PAGE_BREAK

_HEADER = struct.Struct("<HHI")
_ENCRYPTED_TOKEN = 0xF3D1C4DF
_NOTES_ATOM, _SLIDE_PERSIST_ATOM, _SLIDE_LIST, _CURRENT_USER_ATOM = 0x03F1, 0x03F3, 0x0FF0, 0x0FF6
_STRING, _HEADERS_AND_FOOTERS, _COMMENT, _BINARY_TAG = 0x0FBA, 0x0FD9, 0x2EE0, 0x138B
_TEXT_HEADER, _TEXT_ENCODINGS = 0x0F9F, {0x0FA0: "utf-16-le", 0x0FA8: "latin-1"}
_KEPT_WHOLE = (_SLIDE_LIST, _HEADERS_AND_FOOTERS, _COMMENT)
_SLIDES, _NOTES = 0, 2  # instances of a slide list
_TITLE_TYPES = (0, 6)
_NOTHING = memoryview(b"")
_BREAKS = str.maketrans("\r\v\f", "\n\n\n", "\0")


class _Record(NamedTuple):
    type: int
    instance: int
    body: memoryview


def read_ppt(file: File) -> Iterator[Extract | Notice]:
    """Yield a presentation."""
    with parsing(file, "PowerPoint"):
        content = file.package()
        text = pptx_text(file, content) if is_zip(content) else _presentation_text(file, content)
    yield extracted(file, text)


def _presentation_text(file: File, content: bytes) -> str:
    with olefile.OleFileIO(io.BytesIO(content)) as container:
        user = container.openstream("Current User").read() if container.exists("Current User") else b""
        if _integer(user, 2) & 0xFFFF != _CURRENT_USER_ATOM:
            raise InputError(f'"{file.name}" is not in the format of PowerPoint 97 or later; save it as .pptx')
        token, last_edit = struct.unpack_from("<II", user, 12)
        if token == _ENCRYPTED_TOKEN:
            raise needs_password(file.name)
        stream = memoryview(container.openstream("PowerPoint Document").read())
    document, objects = _live_objects(stream, last_edit)
    records = list(_atoms(document))
    lists = {record.instance: record.body for record in records if record.type == _SLIDE_LIST}
    slides = dict(_pages(lists.get(_SLIDES, _NOTHING), objects, len(stream)))
    for _, atoms in _pages(lists.get(_NOTES, _NOTHING), objects, len(stream)):
        owner = next((_integer(atom.body) for atom in atoms if atom.type == _NOTES_ATOM), -1)
        slides.get(owner, []).extend(atoms)
    next(iter(slides.values()), []).extend(record for record in records if record.type == _HEADERS_AND_FOOTERS)
    asides = set[str]()
    return PAGE_BREAK.join("\n\n".join(_texts(atoms, asides)) for atoms in slides.values())


def _live_objects(stream: memoryview, edit_offset: int) -> tuple[memoryview, dict[int, memoryview]]:
    """Return the document's record and every object by its id. Each save appends to the file, and the last wins."""
    document_id = _integer(_record_at(stream, edit_offset).body, 16)
    objects: dict[int, memoryview] = {}
    budget = len(stream)  # a damaged chain of edits may go round in circles
    while edit_offset:
        edit = _record_at(stream, edit_offset).body
        directory = _record_at(stream, _integer(edit, 12)).body
        if (budget := budget - len(directory) - _HEADER.size) < 0:
            raise ValueError("its edits overlap")
        words = (word for (word,) in struct.iter_unpack("<I", directory))
        for run in words:  # the first id and the length of a run of offsets
            first = run & 0xFFFFF
            for object_id, offset in zip(range(first, first + (run >> 20)), words, strict=False):
                if offset + _HEADER.size <= len(stream):  # PowerPoint leaves some that lead nowhere
                    objects.setdefault(object_id, _record_at(stream, offset).body)
        edit_offset = _integer(edit, 8)
    return objects[document_id], objects


def _pages(slide_list: memoryview, objects: dict[int, memoryview], budget: int) -> list[tuple[int, list[_Record]]]:
    """Return each page's id with its atoms: those of the outline, and then those of its own drawing."""
    pages: list[tuple[int, list[_Record], memoryview]] = []
    for atom in _atoms(slide_list):
        if atom.type == _SLIDE_PERSIST_ATOM:
            pages.append((_integer(atom.body, 12), [], objects.get(_integer(atom.body), _NOTHING)))
        elif pages:
            pages[-1][1].append(atom)
    if sum(len(drawing) for _, _, drawing in pages) > budget:
        raise ValueError("its slides overlap")
    return [(page_id, [*outline, *_atoms(drawing)]) for page_id, outline, drawing in pages]


def _texts(atoms: list[_Record], asides: set[str]) -> Iterator[str]:
    """Yield a slide's texts. A footer or comment that is among the `asides` already is not given again."""
    is_title = False
    for atom in atoms:
        if atom.type == _TEXT_HEADER:
            is_title = _integer(atom.body) in _TITLE_TYPES
        elif atom.type in (_HEADERS_AND_FOOTERS, _COMMENT):
            for part in _atoms(atom.body):
                is_text = part.type == _STRING and part.instance in ((1,) if atom.type == _COMMENT else (1, 2))
                if is_text and (text := str(part.body, "utf-16-le", "replace").translate(_BREAKS)) not in asides:
                    asides.add(text)
                    yield text
        elif atom.type in _TEXT_ENCODINGS:
            text = str(atom.body, _TEXT_ENCODINGS[atom.type], "replace").translate(_BREAKS).strip()
            if text not in ("", "*"):  # an asterisk stands for a slide's number or date
                yield f"## {' '.join(text.split())}" if is_title else text


def _atoms(body: memoryview) -> Iterator[_Record]:
    """Yield the records within a body. A container's children follow its header, so no recursion is needed.

    The containers that give their atoms a meaning are yielded whole.
    """
    position = 0
    while position + _HEADER.size <= len(body):
        record = _record_at(body, position)
        is_container = (body[position] & 0xF == 0xF or record.type == _BINARY_TAG) and record.type not in _KEPT_WHOLE
        position += _HEADER.size + (0 if is_container else len(record.body))
        if not is_container:
            yield record


def _record_at(stream: memoryview, offset: int) -> _Record:
    version_and_instance, type, length = _HEADER.unpack_from(stream, offset)
    return _Record(type, version_and_instance >> 4, stream[offset + _HEADER.size : offset + _HEADER.size + length])


def _integer(body: bytes | memoryview, offset: int = 0) -> int:
    return int.from_bytes(body[offset : offset + 4], "little")
