"""The headings of Markdown, found in one pass over its lines. A full parser takes seconds for a long list."""

import re
from collections.abc import Iterator
from typing import NamedTuple

MAX_HEADING_CHARACTERS = 200

_FRONT_MATTER = re.compile(r"---\r?\n.*?\n---\r?\n", re.DOTALL)
_LINE = re.compile(r"[^\n\f]*[\n\f]?")
_HASHES = re.compile(r" {0,3}(#{1,6})(?:\s|$)")
_UNDERLINE = re.compile(r" {0,3}(?:(=++)|-++)\s*+$")
_RULE = re.compile(r" {0,3}(?:(?:\* *+){3}[* ]*+|(?:- *+){3}[- ]*+|(?:_ *+){3}[_ ]*+)\s*+$")
_LIST_MARKER = r"(?:[-+*]|\d{1,9}[.)])"
_CONTAINER = re.compile(rf" {{0,3}}(?:>|{_LIST_MARKER}\s|</?[A-Za-z][\w-]*+[\s>/])")  # a quote, a list item or HTML
_FENCE = re.compile(rf"( {{0,3}}(?:{_LIST_MARKER} {{1,4}})?)(`{{3,}}+(?!.*`)|~{{3,}}+)")
_RAW_HTML = re.compile(r" {0,3}<(?:!--|(pre|script|style|textarea)[\s>])", re.IGNORECASE)


class _Heading(NamedTuple):
    start: int
    end: int
    level: int
    title: str


def markdown_headings(text: str) -> Iterator[tuple[int, str | None]]:
    """Yield each section's start and heading, which names those above it too. A heading with no text joins the next."""
    trail: dict[int, str] = {}
    section_start = body_start = 0
    for heading in _headings(text):
        if not trail:
            section_start = heading.start
        elif text[body_start : heading.start].strip() or "\f" in text[body_start - 1 : heading.start]:
            yield section_start, _joined(trail)
            section_start = heading.start
        trail = {level: title for level, title in trail.items() if level < heading.level}
        trail[heading.level] = " ".join(heading.title.split())[-MAX_HEADING_CHARACTERS:]
        body_start = heading.end
    if trail:
        yield section_start, _joined(trail)


def _joined(trail: dict[int, str]) -> str | None:
    return " > ".join(filter(None, trail.values())) or None


def _headings(text: str) -> Iterator[_Heading]:
    front_matter = _FRONT_MATTER.match(text)
    closer: re.Pattern[str] | None = None  # of the code or raw HTML that the line lies in
    paragraph: int | None = None  # the start of the lines that an underline would make a heading
    in_container = False
    for match in _LINE.finditer(text, front_matter.end() if front_matter else 0):
        line, (start, end) = match[0], match.span()
        above, paragraph = paragraph, None
        if closer:
            closer = None if closer.search(line) else closer
        elif not line.strip():
            in_container = False
        elif hashes := _HASHES.match(line):
            in_container = False
            yield _Heading(start, end, len(hashes[1]), _without_closing_hashes(line[hashes.end() :].strip()))
        elif above is not None and (underline := _UNDERLINE.match(line)):
            yield _Heading(above, end, 1 if underline[1] else 2, text[above:start])
        elif fence := _FENCE.match(line):
            in_container = False
            closer = re.compile(rf"^ {{0,{len(fence[1]) + 3}}}{fence[2][0]}{{{len(fence[2])},}}+\s*+$")
        elif raw := _RAW_HTML.match(line):
            closer = re.compile(f"</{raw[1]}>" if raw[1] else "-->", re.IGNORECASE)
            closer = None if closer.search(line) else closer
        elif _RULE.match(line):
            in_container = False
        elif _CONTAINER.match(line):
            in_container = True
        elif above is not None:
            paragraph = above
        elif not in_container and not line.startswith(("    ", "\t")):
            paragraph = start
        if line.endswith("\f"):  # nothing stays open past a page's end
            closer, paragraph, in_container = None, None, False


def _without_closing_hashes(title: str) -> str:
    bare = title.rstrip("#")
    return bare if not bare or bare[-1].isspace() else title
