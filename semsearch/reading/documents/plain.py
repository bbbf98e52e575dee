"""Reads files that are stored as written, so that a hit's lines are the file's own."""

import json
import re
from collections.abc import Iterator

from semsearch.reading.documents.front_matter import front_matter
from semsearch.reading.files import File
from semsearch.reading.records import Extract, Notice

# Escapes of characters beyond ASCII. An escaped backslash is matched too, so that it begins none.
_JSON_ESCAPES = re.compile(r"\\\\|(?:\\u(?!00[0-9])[0-9a-fA-F]{4})+")


def read_text(file: File) -> Iterator[Extract]:
    """Yield a file of text or code."""
    yield Extract(file.text())


def read_markdown(file: File) -> Iterator[Extract | Notice]:
    """Yield a Markdown file, with its front matter as metadata."""
    text = file.text()
    try:
        metadata = front_matter(text)
    except ValueError as error:
        metadata = {}
        yield Notice(f'the front matter of "{file.name}" gave no metadata ({" ".join(str(error).split()):.200})')
    yield Extract(text, metadata)


def read_json_text(file: File) -> Iterator[Extract]:
    """Yield a JSON file that is no table. Escaped letters are written out, so that their words can be found."""
    yield Extract(_JSON_ESCAPES.sub(_unescaped, file.text()))


def _unescaped(escapes: re.Match[str]) -> str:
    text: str = json.loads(f'"{escapes[0]}"')
    return text if text.isprintable() and text != "\\" else escapes[0]
