"""A file's sections, which no passage crosses."""

import re
from collections.abc import Iterable, Iterator
from heapq import merge
from typing import Literal, NamedTuple

from semsearch.text.definitions import code_headings
from semsearch.text.headings import MAX_HEADING_CHARACTERS, markdown_headings

PAGE_BREAK = "\f"

# Pages are the parts between form feeds: a PDF's pages, slides, cells, chapters or stretches of subtitles.
Structure = Literal["plain", "headings", "code", "pages", "pages with headings"]


class Section(NamedTuple):
    """A stretch of a text, and the heading or definition that it lies under."""

    start: int
    end: int
    heading: str | None


def sections(text: str, structure: Structure | None, path: str) -> list[Section]:
    """Return a text's sections, without the white space around them. The path tells the language of code.

    With no structure, the text is not a file's, and is one section as it stands.
    """
    if structure is None:
        return [Section(0, len(text), None)] if text.strip() else []
    starts = [(0, None), *_starts(text, structure, path)]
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
