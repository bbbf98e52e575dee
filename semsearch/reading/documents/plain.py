"""Reads files that are stored as written, so that a hit's lines are the file's own."""

import re
from collections.abc import Iterator

from semsearch.reading.documents.front_matter import front_matter
from semsearch.reading.files import File
from semsearch.reading.records import Extract, Notice

_DATA_URI = re.compile(r";base64,[A-Za-z0-9+/=%]{64,}")


def read_text(file: File) -> Iterator[Extract]:
    """Yield a file of text or code."""
    yield Extract(without_data_uris(file.text()))


def read_markdown(file: File) -> Iterator[Extract | Notice]:
    """Yield a Markdown file, with its front matter as metadata."""
    text = without_data_uris(file.text())
    try:
        metadata = front_matter(text)
    except ValueError as error:
        metadata = {}
        yield Notice(f'the front matter of "{file.name}" gave no metadata ({" ".join(str(error).split()):.200})')
    yield Extract(text, metadata)


def without_data_uris(text: str) -> str:
    """Return a text without the base64 of its embedded images and fonts. No line is lost."""
    return _DATA_URI.sub(";base64,…", text)
