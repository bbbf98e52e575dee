"""Prints hits as ripgrep prints matches: a place, and under it the numbered lines with the matched words marked."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import groupby
from math import isclose
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from semsearch.cli.locations import shown_path, shown_place
from semsearch.cli.output import one_line, prepare_stdout, printable
from semsearch.filters.numbers import without_numbers
from semsearch.types import Hit

if TYPE_CHECKING:
    from semsearch.index import Index

_MAX_OVERHANG = 120  # characters of a line that are shown beyond a hit's end, or before its start
_MAX_CONTEXT_LINE = 500
_STALE = {"changed": "[changed since indexing]", "gone": "[file gone]"}
_STYLES: dict[str, dict[str, Any]] = {
    "path": {"fg": "magenta"},
    "number": {"fg": "green"},
    "heading": {"bold": True},
    "match": {"fg": "red", "bold": True},
    "stale": {"fg": "yellow"},
    "faint": {"dim": True},
    # The kinds of tokens in code.
    "comment": {"fg": "bright_black"},
    "keyword": {"fg": "blue"},
    "string": {"fg": "yellow"},
    "constant": {"fg": "cyan"},
    "definition": {"bold": True},
}


class Line(NamedTuple):
    """One line of an excerpt, or the part of a long one that is shown."""

    number: int | None  # in its file, where the text is stored as written
    start: int  # in its document
    text: str
    is_context: bool = False
    column: int = 0  # the characters of the line that precede `text`
    is_cut: bool = False  # whether the line goes on after `text`


def wants_colour(choice: str, *, is_for_programs: bool) -> bool:
    """Return whether to use colours, given the value of `--color`."""
    if choice != "auto":
        return choice == "always"
    is_refused = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return sys.stdout.isatty() and not (is_for_programs or is_refused)


class Excerpts:
    """Prints one query's hits. Their lines come from the index, so they agree with the hit even if its file changed."""

    def __init__(self, index: Index, query: str | None, *, colour: bool) -> None:
        from semsearch.text.analyzer import Analyzer

        self._get, self._colour = cache(index.get), colour
        self._analyzer = Analyzer(index.status().language)
        self._query = self._analyzer.query(query or "")

    def print_passages(self, hits: Iterable[Hit], context_lines: int) -> None:
        """Print a heading and the lines of each hit, with an empty line between hits."""
        self._print("\n" * bool(rank) + "\n".join(self._passage(hit, context_lines)) for rank, hit in enumerate(hits))

    def print_paths(self, hits: Iterable[Hit]) -> None:
        """Print each hit's file and nothing else."""
        self._print(self._styled(_name(hit), "path") for hit in hits)

    def print_vimgrep(self, hits: Iterable[Hit]) -> None:
        """Print `path:line:column:text` for each hit's best line. As in ripgrep, the column counts bytes from 1."""
        self._print(map(self._vimgrep_line, hits))

    def _print(self, entries: Iterable[str]) -> None:
        prepare_stdout("table")
        for entry in entries:
            click.echo(entry, color=self._colour)

    def _passage(self, hit: Hit, context_lines: int) -> Iterator[str]:
        yield self._heading(hit)
        text, start = self._document_text(hit)
        lines = excerpt_lines(text, start, start + len(hit.text), _first_line(hit), context_lines)
        width = len(str(lines[-1].number))
        for line, styles in zip(lines, self._syntax(hit, text, lines), strict=True):
            number = self._styled(f"{line.number:>{width}}", "faint" if line.is_context else "number")
            margin = "  " if line.number is None else number + ("-" if line.is_context else ":")
            yield (margin + self._marked(line, styles)).rstrip()
        if not _is_in_document_file(hit) and (metadata := without_numbers(hit.metadata)):
            yield self._styled(f"  {one_line(metadata)}", "faint")

    def _heading(self, hit: Hit) -> str:
        place = _escaped(shown_place(hit.path, *hit.lines or ()) or hit.id)
        is_cosine = isclose(hit.rank_score, hit.score, abs_tol=1e-6)
        parts = (
            self._styled(" ".join(filter(None, (place, one_line(hit.place)))), "path"),
            hit.heading and self._styled(f"({one_line(hit.heading)})", "heading"),
            self._styled(f" {hit.rank_score:.4f}" + ("" if is_cosine else f", cosine {hit.score:.4f}"), "faint"),
            hit.stale and self._styled(f" {_STALE[hit.stale]}", "stale"),
        )
        return " ".join(filter(None, parts))

    def _vimgrep_line(self, hit: Hit) -> str:
        text, start = self._document_text(hit)
        lines = excerpt_lines(text, start, start + len(hit.text), _first_line(hit), 0)
        best = max(lines, key=lambda line: (len(self._matched_words(line.text)), bool(line.text.strip())))
        matches = self._analyzer.matches(self._query, best.text)
        before = text[best.start - best.column : best.start + (matches[0][0] if matches else 0)]
        number = best.number or (hit.lines[0] if hit.lines else 1)
        column = 1 if best.number is None else len(before.encode(errors="replace")) + 1
        remarks = filter(None, (hit.stale and _STALE[hit.stale], hit.place and f"[{one_line(hit.place)}]"))
        shown = " ".join([*remarks, self._marked(best, [""] * len(best.text))])
        return f"{self._styled(_name(hit), 'path')}:{self._styled(str(number), 'number')}:{column}:{shown}"

    def _document_text(self, hit: Hit) -> tuple[str, int]:
        """Return the text around a hit, and the hit's offset in it."""
        document = self._get(hit.id)
        if document is None or not document.text.startswith(hit.text, hit.start):  # another writer came in between
            return hit.text, 0
        return document.text, hit.start

    def _matched_words(self, text: str) -> set[str]:
        return {text[start:end].casefold() for start, end in self._analyzer.matches(self._query, text)}

    def _syntax(self, hit: Hit, text: str, lines: Sequence[Line]) -> list[list[str]]:
        """Return a style's name, or "", for each character of each line."""
        start, end = lines[0].start, lines[-1].start + len(lines[-1].text)
        if not (self._colour and hit.path and hit.metadata.get("format") == "code"):
            return [[""] * len(line.text) for line in lines]
        from semsearch.cli.syntax import token_kinds

        kinds = token_kinds(hit.path, text, start, end)
        return [kinds[line.start - start :][: len(line.text)] for line in lines]

    def _marked(self, line: Line, styles: list[str]) -> str:
        """Return a line's text in its styles, with the query's words on top."""
        shown = printable(line.text)
        if self._colour:
            for start, end in self._analyzer.matches(self._query, line.text):
                styles[start:end] = ["match"] * (end - start)
            runs = groupby(zip(line.text, styles, strict=True), key=lambda pair: pair[1])
            shown = "".join(self._styled(printable("".join(pair[0] for pair in run)), style) for style, run in runs)
        dots = self._styled("...", "faint")
        return dots * bool(line.column) + shown + dots * line.is_cut

    def _styled(self, text: str, style: str) -> str:
        return click.style(text, **_STYLES[style]) if self._colour and style else text


def excerpt_lines(text: str, start: int, end: int, first_number: int | None, context: int) -> list[Line]:
    """Return the lines of `text[start:end]`, with `context` lines on either side. Very long ones are cut short."""
    if first_number is None:
        text = text.replace("\f", "\n")  # a page break in extracted text
    position, before = text.rfind("\n", 0, start) + 1, 0
    while position and before < context:
        position, before = text.rfind("\n", 0, position - 1) + 1, before + 1
    lines: list[Line] = []
    after = 0
    while not lines or (position < len(text) and (after := after + (position >= end)) <= context):
        line_end = text.find("\n", position)
        line_end = len(text) if line_end < 0 else line_end
        is_context = len(lines) < before or after > 0
        first = start if not is_context and start - position > _MAX_OVERHANG else position
        last = end if not is_context and line_end - end > _MAX_OVERHANG else line_end
        last = min(last, position + _MAX_CONTEXT_LINE) if is_context else last
        number = None if first_number is None else first_number - before + len(lines)
        lines.append(Line(number, first, text[first:last].rstrip(), is_context, first - position, last < line_end))
        position = line_end + 1
    return lines


def _is_in_document_file(hit: Hit) -> bool:
    """Return whether a hit is a passage of a file, and not a line, a row or a text that `add` stored."""
    from semsearch.reading.formats import format_of

    return format_of(hit.metadata) is not None


def _first_line(hit: Hit) -> int | None:
    """Return the number of a hit's first line, where its lines are those of its file."""
    from semsearch.reading.formats import format_of

    format = format_of(hit.metadata)
    return hit.lines[0] if hit.lines and format and format.unit == "lines" else None


def _name(hit: Hit) -> str:
    return _escaped(shown_path(hit.path) if hit.path else hit.id)


def _escaped(name: str) -> str:
    """Return a name that cannot pass for two lines."""
    return printable(name).replace("\n", "\\n")
