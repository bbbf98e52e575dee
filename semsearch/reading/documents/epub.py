"""Reads an EPUB book, chapter by chapter."""

import io
import re
import zipfile
from collections.abc import Iterator

import anydoc

from semsearch.errors import InputError
from semsearch.reading.documents.office import TextWriter, convert, extracted
from semsearch.reading.files import File, parsing
from semsearch.reading.records import Extract, Notice
from semsearch.text.sections import PAGE_BREAK

_CONTENTS = re.compile(r"(?i)(?:^|/)(?:nav|toc)\.x?html?$")


def read_epub(file: File) -> Iterator[Extract | Notice]:
    """Yield a book. Each part of it that has text counts as a chapter, except for the table of contents."""
    with parsing(file, "EPUB"):
        content = file.package()
        if {"META-INF/rights.xml", "META-INF/license.lcpl"} & set(zipfile.ZipFile(io.BytesIO(content)).namelist()):
            raise InputError(f'"{file.name}" is locked by DRM; get a copy without it')
        document = convert(file, content, "epub")
    parts: dict[str, list[anydoc.Block]] = {"": []}
    blocks = parts[""]
    for block in document.blocks:
        if part := _part_begun_by(block):
            blocks = parts.setdefault(part, [])
        blocks.append(block)
    writer = TextWriter(document)
    title, *texts = ("\n\n".join(writer.paragraphs(parts[part])) for part in parts if not _CONTENTS.search(part))
    yield extracted(file, f"{title}\n\n{PAGE_BREAK.join(filter(None, texts))}".strip())


def _part_begun_by(block: anydoc.Block) -> str | None:
    """Return the name of the book's file that begins at this block. anydoc leaves an anchor with that name."""
    inlines = block.content or []
    anchor = inlines[0].anchor if len(inlines) == 1 else None
    return None if anchor and "#" in anchor else anchor
