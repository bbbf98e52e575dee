"""The definitions in source code, found by pattern and nested by indentation."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from semsearch.text.syntax import Syntax, syntax_for

_MAX_DEPTH = 8  # of classes within classes; each level scans its text again
_MIN_CHARACTERS = 200  # a shorter definition joins the next
_MAX_NAMES = 4  # in the heading of joined definitions

_QUALIFIER = re.compile(r"\.prototype\.|::?|\.")
_GO_RECEIVER = re.compile(r"^\((?:\w+ )?\*?(\w+).*\) ")
_TYPE_ARGUMENTS = re.compile("<.*>")
_COMMENT = ("#", "//", "/*", "*", "--", "@", "[", "template")  # or a decorator, attribute or annotation
_CLOSER = re.compile(r"[ \t]*(?:\}|end\b).*")


class Definition(NamedTuple):
    """A definition, from the start of its first line to the end of its last."""

    start: int
    end: int
    name: str  # with its class, as in "Session.request"


def defined_names(text: str, path: str) -> list[str]:
    """Return the names that a passage of the file defines, each once and without its class."""
    if not (syntax := syntax_for(path)):
        return []
    return list(dict.fromkeys(_name(match).rpartition(".")[2] for match in syntax.definition.finditer(f"\n{text}")))


def code_headings(text: str, path: str) -> Iterator[tuple[int, str | None]]:
    """Yield the start and the heading of each section of a source file."""
    starts = _starts(text, path)
    section_start, names = 0, list[str]()
    for (start, name), end in zip(starts, [*(start for start, _ in starts[1:]), len(text)], strict=False):
        if name and len(names) < _MAX_NAMES and name not in names:
            names = [*(other for other in names if not name.startswith(f"{other}.")), name]
        section_start = section_start or start
        if end - section_start >= _MIN_CHARACTERS or end == len(text):
            yield section_start, ", ".join(names) or None
            section_start, names = 0, []


def _starts(text: str, path: str) -> list[tuple[int, str | None]]:
    """Return where each definition starts, with its comments, and where much other code follows one."""
    syntax = syntax_for(path)
    code = _hide_strings(f"\n{text}", syntax) if syntax else ""
    starts: list[tuple[int, str | None]] = []
    floor = 0  # nothing above this can belong to the next definition
    outside: list[Definition] = []  # the definitions that are still open
    for definition in [*(definitions(code, syntax) if syntax else ()), Definition(len(text), len(text), "")]:
        closed = None
        while outside and outside[-1].end <= definition.start:
            closed = outside.pop()
        floor = closed.end if closed else floor
        start = _comments_start(text, code, floor, definition.start) if definition.name else len(text)
        if closed and start - closed.end >= _MIN_CHARACTERS:
            starts.append((closed.end, outside[-1].name if outside else None))
        if definition.name:
            starts.append((start, definition.name))
        outside.append(definition)
        floor = text.find("\n", definition.start) + 1
    return starts


def definitions(code: str, syntax: Syntax) -> Iterator[Definition]:
    """Yield the definitions that lie in no function. `code` has a line feed before the text, whose offsets they use."""
    containers: list[tuple[int, str]] = []
    position = 0
    while match := syntax.definition.search(code, position):
        while containers and containers[-1][0] <= match.start():
            containers.pop()
        name, container = _name(match), containers[-1][1] if containers else None
        end = _end(code, match, syntax)
        if containers:
            end = min(end, containers[-1][0])
        if (match.lastindex or 0) - 2 < len(syntax.containers) and len(containers) < _MAX_DEPTH:
            containers.append((end, name))
            position = match.end()
        else:
            position = end
        yield Definition(match.start(), end, f"{container}.{name}" if container else name)


def _name(match: re.Match[str]) -> str:
    name = match[match.lastindex or 0]
    if name.isidentifier():
        return name
    name = _QUALIFIER.sub(".", _TYPE_ARGUMENTS.sub("", _GO_RECEIVER.sub(r"\1.", name)))
    return name.removeprefix("this.").removeprefix("module.").removeprefix("exports.").strip(".") or name


def _end(code: str, match: re.Match[str], syntax: Syntax) -> int:
    """Return the offset of the line feed that ends a definition: before the next line that is indented no further."""
    dedent = _dedent(len(match[1]), syntax.continues).search(code, match.end())
    if not dedent:
        return len(code) - 1
    closer = _CLOSER.match(code, dedent.start() + 1)
    if closer:
        return min(closer.end(), len(code) - 1)
    end = dedent.start()
    while (line := code.rfind("\n", match.end(), end)) >= 0 and _is_outside(code[line + 1 : end], len(match[1])):
        end = line
    return end


def _is_outside(line: str, indentation: int) -> bool:
    """Return whether a line at a definition's end is blank, or a comment that introduces what follows."""
    bare = line.lstrip()
    return not bare or (bare.startswith(_COMMENT) and len(line) - len(bare) <= indentation)


@lru_cache(maxsize=256)
def _dedent(indentation: int, continues: str) -> re.Pattern[str]:
    return re.compile(rf"\n[ \t]{{0,{indentation}}}+(?!\s|{continues})")


def _comments_start(text: str, code: str, floor: int, start: int) -> int:
    """Return where the comments and decorators above a definition start, which is after a blank line or `floor`."""
    first = start
    while start > floor:
        above = max(code.rfind("\n", floor, start), floor)
        line = text[above:start].strip()
        if not line:
            break
        if line.startswith(_COMMENT):
            first = above
        start = above
    return first


def _hide_strings(code: str, syntax: Syntax) -> str:
    """Return the code with each long string or comment made one line of asterisks, so that offsets hold."""
    parts, position = list[str](), 0
    for match in syntax.hidden.finditer(code):
        start, end = match.span("hidden")
        if start >= 0:
            start = end - len(match["hidden"].lstrip())
            parts += code[position:start], "*" * (end - start)
            position = end
    return "".join([*parts, code[position:]])
