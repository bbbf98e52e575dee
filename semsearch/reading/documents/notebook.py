"""Reads a Jupyter notebook, cell by cell, with the outputs that are text."""

import json
import re
from collections.abc import Iterator
from typing import Any

from semsearch.errors import InputError
from semsearch.reading.documents.html import html_text
from semsearch.reading.files import MAX_UNPACKED_BYTES, File, parsing
from semsearch.reading.records import Extract
from semsearch.text.sections import PAGE_BREAK

_MAX_VALUES = 5_000_000  # each takes tens of bytes once parsed
_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_PLACEHOLDER = re.compile(r"\[?<[^\n]*>\]?")  # such as "<Figure size 640x480 with 1 Axes>"


def read_notebook(file: File) -> Iterator[Extract]:
    """Yield a notebook of format 3 or 4."""
    text = file.text(MAX_UNPACKED_BYTES)
    if sum(map(text.count, ",[{")) > _MAX_VALUES:
        raise InputError(f'"{file.name}" has more than {_MAX_VALUES:,} values; clear its outputs')
    with parsing(file, "notebook"):
        notebook = json.loads(text) if text.strip() else {"cells": []}
        cells = [cell for sheet in notebook.get("worksheets", [notebook]) for cell in sheet["cells"]]
        pages = [_cell_text(cell).replace(PAGE_BREAK, "\n") for cell in cells]
    yield Extract(PAGE_BREAK.join(pages))


def _cell_text(cell: dict[str, Any]) -> str:
    source = _joined(cell.get("source") or cell.get("input"))
    if cell.get("cell_type") != "code":
        return source
    pieces = [source, *map(_output_text, cell.get("outputs", ()))]
    return "\n\n".join(f"```\n{piece}\n```" for piece in pieces if piece)  # fenced, so that a comment is no heading


def _output_text(output: dict[str, Any]) -> str:
    if "evalue" in output:
        return f"{output.get('ename')}: {output['evalue']}"
    data = output.get("data", {})
    text = _joined(output.get("text") or data.get("text/markdown") or data.get("text/latex") or data.get("text/plain"))
    if not text or _PLACEHOLDER.fullmatch(text):
        return html_text(_joined(data["text/html"])) if "text/html" in data else ""
    # A progress bar redraws its line, and only the last state shows.
    lines = (line.rstrip("\r").rpartition("\r")[2] for line in _TERMINAL_CODE.sub("", text).split("\n"))
    return "\n".join(lines)


def _joined(lines: str | list[str] | None) -> str:
    return "".join(lines or "").strip("\n")
