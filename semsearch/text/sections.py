"""A file's sections, which no passage crosses."""

import re
from collections.abc import Iterable, Iterator, Mapping
from heapq import merge
from typing import Any, Literal, NamedTuple

from semsearch.text.definitions import code_headings
from semsearch.text.headings import MAX_HEADING_CHARACTERS, markdown_headings
from semsearch.types import Document, Hit, Span

PAGE_BREAK = "\f"

# Pages are the parts between form feeds: a PDF's pages, slides, cells, chapters or stretches of subtitles.
Structure = Literal["plain", "headings", "code", "pages", "pages with headings"]


class Section(NamedTuple):
    """A stretch of a text, and the heading or definition that it lies under."""

    start: int
    end: int
    heading: str | None


def sections(text: str, structure: Structure | None, path: str = ".py") -> list[Section]:
    """Return a text's sections, without the white space around them. The path tells the language of code.

    With no structure, the text is not a file's, and is one section as it stands.
    """
    if structure is None:
        return [Section(0, len(text), None)] if text.strip() else []
    starts = [(0, None), *_starts(text, _OLD_NAMES.get(structure, structure), path)]
    result = []
    for (start, heading), end in zip(starts, [*(start for start, _ in starts[1:]), len(text)], strict=True):
        start, end = trim(text, start, end)
        if start < end:
            result.append(Section(start, end, heading and heading[-MAX_HEADING_CHARACTERS:]))
    return result


def trim(text: str, start: int, end: int) -> tuple[int, int]:
    """Return the start and end of a stretch of the text, without the white space around it."""
    piece = text[start:end].rstrip()
    return start + len(piece) - len(piece.lstrip()), start + len(piece)


def _starts(text: str, structure: Structure, path: str) -> Iterable[tuple[int, str | None]]:
    match structure:
        case "plain":
            return ()
        case "headings":
            return markdown_headings(text)
        case "code":
            return code_headings(text, path)
        case "pages":
            return _with_pages(text, ())
        case "pages with headings":
            return _with_pages(text, markdown_headings(text))


def _with_pages(text: str, headings: Iterable[tuple[int, str | None]]) -> Iterator[tuple[int, str | None]]:
    """Yield the start of each page among those of the headings. A heading holds until the next, across pages."""
    by_start = dict(headings)
    heading = None
    for start in merge(by_start, (match.end() for match in re.finditer(PAGE_BREAK, text))):
        heading = by_start.get(start, heading)
        yield start, heading


_OLD_NAMES: dict[str, Structure] = {
    "text": "plain",
    "markdown": "headings",
    "html": "headings",
    "docx": "headings",
    "code": "code",
    "pdf": "pages",
}


class Place(NamedTuple):
    path: str | None = None
    lines: tuple[int, int] | None = None
    page: int | None = None


def format_of(metadata: Mapping[str, Any]) -> str | None:
    format = metadata.get("format")
    return (
        format if isinstance(format, str) and format in _OLD_NAMES and isinstance(metadata.get("path"), str) else None
    )


def hit_in(document: Document, span: Span, score: float, rank_score: float) -> Hit:
    text, metadata, (start, end, _, heading) = document.text, document.metadata, span
    place = _place_of(text, metadata, start, end)
    return Hit(str(document.id), text[start:end], score, metadata, start, end, rank_score, heading, *place)


def _place_of(text: str, metadata: Mapping[str, Any], start: int, end: int) -> Place:
    """Lines are given only where the stored text is the file's own."""
    match format_of(metadata):
        case None:
            return Place()
        case "pdf":
            return Place(metadata["path"], page=text.count(PAGE_BREAK, 0, start) + 1)
        case "html" | "docx":
            return Place(metadata["path"])
    first = text.count("\n", 0, start) + 1
    return Place(metadata["path"], lines=(first, first + text.count("\n", start, end)))
