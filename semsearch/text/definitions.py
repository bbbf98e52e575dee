"""The definitions in source code, found by pattern and nested by indentation."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, pairwise
from typing import NamedTuple

from semsearch.text.syntax import Syntax, syntax_for
from semsearch.text.words import MAX_WORD_CHARACTERS

_MAX_DEPTH = 8  # of classes within classes; each level scans its text again
_MIN_CHARACTERS = 200  # a shorter definition joins the next

_QUALIFIER = re.compile(r"\.prototype\.|::?|\.")
_GO_RECEIVER = re.compile(r"^\((?:\w+ )?\*?(\w+).*\) ")
_TYPE_ARGUMENTS = re.compile("<.*>")
_COMMENT = ("#", "//", "/*", "--", "@", "[", "template")  # or a decorator, attribute or annotation
_RETURN_TYPE = re.compile(r"(?!end$)\w[\w *]*")  # C may have it on a line of its own
_CLOSER = re.compile(r"[ \t]*(?:\}|end\b).*")


class Definition(NamedTuple):
    """A definition, from the start of its first line to the end of its last."""

    comments_start: int  # of the comments and decorators above it
    start: int
    end: int
    name: str  # with its class, as in "Session.request"
    short_name: str


def defined_names(text: str, path: str) -> list[str]:
    """Return the names that a passage of the file defines, each once and without its class."""
    if not (syntax := syntax_for(path)):
        return []
    return list(dict.fromkeys(_name(match).rpartition(".")[2] for match in syntax.definition.finditer(f"\n{text}")))


def code_headings(text: str, path: str) -> Iterator[tuple[int, str | None]]:
    """Yield the start and the heading of each section of a source file."""
    section_start, names = None, list[str]()
    for (start, name), (end, _) in pairwise(_starts(text, path)):
        section_start = start if section_start is None else section_start
        if name and name not in names:
            # A method's name shows its class already.
            names = [*(other for other in names if not name.startswith(f"{other}.")), name]
        if end - section_start >= _MIN_CHARACTERS or end == len(text):
            yield section_start, ", ".join(names) or None
            section_start, names = None, []


def definitions(text: str, path: str) -> Iterator[Definition]:
    """Yield the file's classes, methods and functions in order, but nothing that lies within a function."""
    if not (syntax := syntax_for(path)):
        return
    # With a line feed in front, the offset of the line feed before a line is that line's offset in the text.
    code = _hide_strings(f"\n{text}", syntax)
    containers: list[Definition] = []
    position = floor = 0  # nothing above the floor can be the next definition's comment
    while match := syntax.definition.search(code, position):
        start, name, end = match.start(), _name(match), _end(code, match, syntax)
        while containers and containers[-1].end <= start:
            floor = max(floor, containers.pop().end)
        full_name = name
        if containers:
            full_name, end = f"{containers[-1].short_name}.{name}", min(end, containers[-1].end)
        definition = Definition(_comments_start(code, floor, start), start, min(end, len(text)), full_name, name)
        position = floor = end
        if syntax.is_container(match) and len(containers) < _MAX_DEPTH:
            containers.append(definition)
            position = floor = match.end()
        yield definition


def _starts(text: str, path: str) -> Iterator[tuple[int, str | None]]:
    """Yield where each definition starts, and where a long stretch of other code follows one."""
    enclosing: list[Definition] = []
    last = Definition(len(text), len(text), len(text), "", "")
    for definition in chain(definitions(text, path), [last]):
        closed = None
        while enclosing and enclosing[-1].end <= definition.start:
            closed = enclosing.pop()
        if closed and definition.comments_start - closed.end >= _MIN_CHARACTERS:
            yield closed.end, enclosing[-1].name if enclosing else None
        yield definition.comments_start, definition.name
        enclosing.append(definition)


def _name(match: re.Match[str]) -> str:
    name = match[match.lastindex or 0][:MAX_WORD_CHARACTERS]
    if name.isidentifier():
        return name
    name = _QUALIFIER.sub(".", _TYPE_ARGUMENTS.sub("", _GO_RECEIVER.sub(r"\1.", name)))
    return name.removeprefix("this.").removeprefix("module.").removeprefix("exports.").strip(".") or name


def _end(code: str, match: re.Match[str], syntax: Syntax) -> int:
    """Return the offset of the line feed that ends a definition: before the next line that is indented no further."""
    dedent = _dedent(len(match[1]), syntax.continues).search(code, match.end())
    if not dedent:
        return len(code)
    closer = _CLOSER.match(code, dedent.start() + 1)
    if closer:
        return closer.end()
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


def _comments_start(code: str, floor: int, start: int) -> int:
    """Return where the comments and decorators above a definition start. A blank line may follow a block comment."""
    first = below = start
    while (above := code.rfind("\n", floor, below)) >= 0:
        line = code[above:below].strip()
        if not line and not (below == start and code[code.rfind("\n", 0, above) + 1 : above].lstrip()[:2] == "/*"):
            break
        if line.startswith(_COMMENT) or (below == start and _RETURN_TYPE.fullmatch(line)):
            first = above
        below = above
    return first


def _hide_strings(code: str, syntax: Syntax) -> str:
    """Return the code with each long string or comment blanked to one line of its length. Its opening mark stays."""
    parts, position = list[str](), 0
    for match in syntax.hidden.finditer(code):
        start, end = match.span("hidden")
        if start >= 0:
            start = end - len(match["hidden"].lstrip())
            parts += code[position:start], code[start : min(start + 2, end)].replace("\n", " ").ljust(end - start, "_")
            position = end
    return "".join([*parts, code[position:]])
