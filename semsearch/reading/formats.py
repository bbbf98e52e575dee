"""The table of file formats, and the place of a passage in a file of each.

To add a format, write its reader and add one entry to `FORMATS`. Readers are imported on first use, so this module is
cheap enough for the search path.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Literal, NamedTuple

from semsearch.errors import require_extra
from semsearch.text.sections import PAGE_BREAK, Structure

Unit = Literal["lines", "page", "slide", "chapter", "cell", "time"]


@dataclass(frozen=True)
class Format:
    """A file format.

    Attributes:
        name: The value of `format` in a document's metadata. It is stored, so it never changes.
        title: Its name in messages, as in "is not a Word file".
        suffixes: The endings of its files' names, without dots and divided by spaces.
        reader: Its reader, as "module:function" within `semsearch.reading`.
        structure: How its text divides into sections.
        unit: What places a hit. Lines suit only a file that is stored as written; other units end at form feeds.
        is_table: Whether each row is a document.
        is_binary: Whether only its reader can make text of it.
        needs: The modules of the `files` extra that its reader imports.
        magic: A pattern for its first bytes, by which a file with no known suffix is recognized.
        version: Raise this when the reader's text improves, and indexes read such files again at their next sync.
    """

    name: str
    title: str
    suffixes: str
    reader: str
    structure: Structure = "plain"
    unit: Unit | None = None
    is_table: bool = False
    is_binary: bool = False
    needs: tuple[str, ...] = ()
    magic: bytes | None = None
    version: int = 1

    @property
    def is_available(self) -> bool:
        """Return whether the reader's libraries are installed."""
        return all(map(find_spec, self.needs))

    def load_reader(self, name: str = "the file") -> Any:
        """Import and return the reader. `name` is that of the file, for the message if an extra is missing."""
        require_extra("files", f'"{name}" is in {self.title} format', *self.needs)
        module, function = self.reader.split(":")
        return getattr(import_module(f"semsearch.reading.{module}"), function)


_TITLED_PAGES: Structure = "pages with headings"
_OFFICE = ("anydoc", "lxml", "olefile")
# Maildir and Thunderbird keep mail in files with no suffix.
_MAIL_HEADERS = rb"(?i:(?=[\w-]+:)(?:(?:[\w-]+:|[ \t]).*\n){2,}?(?:message-id|mime-version|received):)"
_CODE = """
    asm astro bash bat bzl c cc cjs clj cljc cljs cmake cpp cr cs css cts cu cuh cxx dart el elm erl ex exs f90 fish fs
    fsx gd glsl go gql gradle graphql groovy h hcl heex hh hpp hrl hs hxx ini ipp java jl js jsx kt kts less lisp lua m
    mjs mk ml mli mm mts nim nix pas php pl pm proto ps1 py pyi pyx r rake rb rkt rs sass sc scala scm scss sh sol sql
    sv svelte swift tcl tf toml ts tsx v vb vhd vim vue xml yaml yml zig zsh
"""


def _table(name: str, title: str, suffixes: str, reader: str, *needs: str) -> Format:
    return Format(name, title, suffixes, f"tables.{reader}", is_table=True, is_binary=bool(needs), needs=needs)


def _packed(
    name: str,
    title: str,
    suffixes: str,
    reader: str,
    structure: Structure,
    unit: Unit | None,
    *needs: str,
    magic: bytes | None = None,
) -> Format:
    return Format(
        name, title, suffixes, f"documents.{reader}", structure, unit, is_binary=True, needs=needs, magic=magic
    )


TEXT = Format("text", "text", "rst adoc org tex", "documents.plain:read_text", "plain", "lines")
CODE = Format("code", "source", _CODE, "documents.plain:read_text", "code", "lines")
FORMATS = (
    TEXT,
    CODE,
    Format("markdown", "Markdown", "md markdown mdx qmd rmd", "documents.plain:read_markdown", "headings", "lines"),
    Format("html", "HTML", "html htm xhtml", "documents.html:read_html", "headings"),
    _packed("pdf", "PDF", "pdf", "pdf:read_pdf", "pages", "page", "pypdfium2", "spellchecker", magic=rb"%PDF-\d"),
    _packed("docx", "Word", "docx docm dotx dotm", "word:read_word", "headings", None, *_OFFICE),
    _packed("doc", "Word", "doc", "word:read_word", "headings", None, *_OFFICE),
    _packed("odt", "OpenDocument", "odt ott", "word:read_word", "headings", None, *_OFFICE),
    _packed("rtf", "RTF", "rtf", "word:read_word", "headings", None, *_OFFICE, magic=rb"\{\\rtf"),
    _packed("pptx", "PowerPoint", "pptx pptm ppsx ppsm potx", "slides:read_pptx", _TITLED_PAGES, "slide", *_OFFICE),
    _packed("ppt", "PowerPoint", "ppt pps", "ppt:read_ppt", _TITLED_PAGES, "slide", *_OFFICE),
    _packed("odp", "OpenDocument", "odp otp", "slides:read_odp", _TITLED_PAGES, "slide", *_OFFICE),
    _packed("epub", "EPUB", "epub", "epub:read_epub", _TITLED_PAGES, "chapter", *_OFFICE),
    Format("eml", "mail", "eml emlx mht mhtml", "documents.mail:read_eml", "headings", magic=_MAIL_HEADERS),
    Format(
        "mbox", "mailbox", "mbox mbx", "documents.mail:read_mbox", "headings", magic=rb"From .{0,200}\n" + _MAIL_HEADERS
    ),
    _packed("msg", "Outlook", "msg", "outlook:read_msg", "headings", None, "olefile"),
    Format("notebook", "notebook", "ipynb", "documents.notebook:read_notebook", _TITLED_PAGES, "cell"),
    Format("subtitles", "subtitle", "srt vtt", "documents.subtitles:read_subtitles", "pages", "time"),
    _table("csv", "CSV", "csv tsv", "delimited:read_delimited"),
    _table("json", "JSON", "json", "objects:read_json"),
    _table("jsonl", "JSON Lines", "jsonl ndjson", "objects:read_json_lines"),
    _table("parquet", "Parquet", "parquet", "objects:read_parquet", "pyarrow"),
    _table("xlsx", "Excel", "xlsx xlsm xltx xltm", "excel:read_excel", "openpyxl", "xlrd"),
    _table("xls", "Excel", "xls xlt", "excel:read_excel", "openpyxl", "xlrd"),
    Format("ods", "OpenDocument", "ods ots", "tables.ods:read_ods", is_table=True, is_binary=True),
)

_BY_SUFFIX = {suffix: format for format in FORMATS for suffix in format.suffixes.split()}
_DOCUMENT_FORMATS = {format.name: format for format in FORMATS if not format.is_table}


class Place(NamedTuple):
    """Where a passage lies in its file. The fields are those of `Hit`."""

    path: str | None = None
    lines: tuple[int, int] | None = None
    page: int | None = None
    place: str | None = None


def format_for(name: str) -> Format | None:
    """Return the format that a file's suffix names, looking through `.gz`."""
    _, dot, suffix = name.lower().removesuffix(".gz").rpartition(".")
    return _BY_SUFFIX.get(suffix) if dot else None


def format_by_content(head: bytes) -> Format | None:
    """Return the format that a file's first bytes show, if they are a sure sign of one."""
    return next((format for format in FORMATS if format.magic and re.match(format.magic, head)), None)


def format_of(metadata: Mapping[str, Any]) -> Format | None:
    """Return the format of a document that is a file, which is one whose metadata has a `path` and a `format`."""
    name = metadata.get("format")
    return _DOCUMENT_FORMATS.get(name) if isinstance(name, str) and isinstance(metadata.get("path"), str) else None


def places_of(text: str, metadata: Mapping[str, Any], spans: Sequence[tuple[int, int]]) -> list[Place]:
    """Return the place of each (start, end) in a document, in one pass over its text."""
    format = format_of(metadata)
    if format is None or format.unit is None:
        return [Place(metadata["path"] if format else None)] * len(spans)
    divider = "\n" if format.unit == "lines" else PAGE_BREAK
    numbers, number, position = {}, 1, 0
    for start in sorted({start for start, _ in spans}):
        number += text.count(divider, position, start)
        numbers[start], position = number, start
    return [_place(text, metadata["path"], format.unit, numbers[start], start, end) for start, end in spans]


def _place(text: str, path: str, unit: Unit, number: int, start: int, end: int) -> Place:
    if unit == "lines":
        return Place(path, lines=(number, number + text.count("\n", start, end)))
    if unit == "time":  # each stretch of subtitles begins with its time, as in "[00:01:23]"
        first = text.rfind(PAGE_BREAK, 0, start) + 1
        return Place(path, place=text[first : first + 16].partition("]")[0].removeprefix("["))
    return Place(path, page=number if unit == "page" else None, place=f"{unit} {number}")
