"""A file's sections, which no passage crosses, and a passage's place in its file.

A document is a file when its metadata has a `path` and one of these values of `format`.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from itertools import accumulate
from typing import Any, NamedTuple

from semsearch.types import Document, Hit, Span

PAGE_BREAK = "\f"

_FRONT_MATTER = re.compile(r"---\n.*?\n---\n", re.S)
_DEFINITION = re.compile(
    r"^(?:(?:export|default|pub(?:\(\w+\))?|public|private|static|async|abstract|final)[ \t]+)*"
    r"(?:def|class|function|func|fn|struct|enum|interface|trait|impl|module)[ \t]+(?:\([^)\n]*\)[ \t]*)?\w+",
    re.M,
)
_LEAST_CODE = 200  # characters; shorter definitions join the next
_LONGEST_HEADING = 200


class Section(NamedTuple):
    start: int
    heading: str | None


class Place(NamedTuple):
    path: str | None = None
    lines: tuple[int, int] | None = None
    page: int | None = None


def format_of(metadata: Mapping[str, Any]) -> str | None:
    format = metadata.get("format")
    return format if isinstance(format, str) and format in _SECTIONS and isinstance(metadata.get("path"), str) else None


def sections(text: str, format: str | None) -> list[tuple[int, int, str | None]]:
    """Each section's start, end and heading, without the blank lines around it."""
    if format is None:
        return [(0, len(text), None)] if text.strip() else []
    found = [Section(0, None), *_SECTIONS[format](text)]
    result = []
    for (start, heading), end in zip(found, [*(section.start for section in found[1:]), len(text)], strict=True):
        if piece := text[start:end].rstrip():
            first = start + len(piece) - len(piece.lstrip())
            result.append((first, start + len(piece), heading and heading[-_LONGEST_HEADING:]))
    return result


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


def _by_headings(text: str) -> Iterator[Section]:
    """A heading is named with those above it, and one with no text of its own joins the next."""
    from markdown_it import MarkdownIt

    front = _FRONT_MATTER.match(text)
    body = "\n" * front[0].count("\n") + text[front.end() :] if front else text
    tokens = MarkdownIt("commonmark").disable("inline").parse(body.replace("\r", " "))
    offsets = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    trail: dict[str, str] = {}
    pending, last_end = None, 0
    for position, token in enumerate(tokens):
        if token.type == "heading_open" and token.level == 0 and token.map:
            trail = {tag: title for tag, title in trail.items() if tag < token.tag}
            trail[token.tag] = " ".join(tokens[position + 1].content.split())
            start = offsets[token.map[0]]
            if pending and text[last_end:start].strip():
                yield pending
            elif pending:
                start = pending.start
            pending, last_end = Section(start, " > ".join(trail.values())), offsets[token.map[1]]
    if pending:
        yield pending


def _by_definitions(text: str) -> Iterator[Section]:
    """A top-level definition starts after the blank line above it, and so takes its comments along."""
    pending, floor = None, 0
    for found in _DEFINITION.finditer(text):
        gap = text.rfind("\n\n", floor, found.start())
        start, floor = gap + 1 if gap >= 0 else found.start(), found.end()
        if pending and start - pending.start < _LEAST_CODE:
            pending = Section(pending.start, f"{pending.heading}, {found[0]}")
            continue
        if pending:
            yield pending
        pending = Section(start, found[0])
    if pending:
        yield pending


_SECTIONS: dict[str, Callable[[str], Iterator[Section]]] = {
    "text": lambda text: iter(()),
    "markdown": _by_headings,
    "html": _by_headings,
    "docx": _by_headings,
    "code": _by_definitions,
    "pdf": lambda text: (Section(found.end(), None) for found in re.finditer(PAGE_BREAK, text)),
}
