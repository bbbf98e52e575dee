"""A whole file as text. HTML and DOCX get Markdown's headings, and a PDF a form feed after each page."""

import re
import threading
from collections.abc import Callable, Iterator
from typing import Any

from semsearch._utils.validation import MAX_TEXT_CHARACTERS
from semsearch.errors import InputError, require_extra
from semsearch.reading.files import MAX_UNPACKED_BYTES, File, parsing, suffix_of
from semsearch.text.sections import PAGE_BREAK

_CODE = "c cc cpp cs css go h hpp java js json jsx kt lua php pl py r rb rs scala sh sql swift toml ts tsx xml yaml yml"
FORMATS = {
    **dict.fromkeys([".md", ".markdown", ".mdx"], "markdown"),
    **dict.fromkeys([".html", ".htm", ".xhtml"], "html"),
    **dict.fromkeys([".rst", ".adoc", ".org", ".tex"], "text"),
    **{f".{suffix}": "code" for suffix in _CODE.split()},
    ".pdf": "pdf",
    ".docx": "docx",
}
_UNSEEN = ["script", "style", "template", "noscript", "svg", "nav", "head", "iframe"]
_BLOCKS = "p, div, section, article, header, footer, aside, blockquote, ul, ol, dl, table, figure, form, hr, details"
_LINES = "br, li, dt, dd, tr, caption, option, summary"
_BREAK = "\ue000"  # stands for a line break while white space is collapsed
_pdfium_turn = threading.Lock()  # it is not safe among threads


def read_document(file: File) -> tuple[str, str]:
    """The text and its format."""
    format = FORMATS.get(suffix_of(file.name), "text")
    return _READERS.get(format, File.text)(file), format


def _html(file: File) -> str:
    from selectolax.lexbor import LexborHTMLParser

    tree = LexborHTMLParser(file.text(MAX_UNPACKED_BYTES // 4))
    title = " ".join(node.text() for node in tree.css("head > title"))
    tree.strip_tags(_UNSEEN)

    def surround(selector: str, before: str, after: str) -> None:
        for node in tree.css(selector):
            node.insert_before(before)
            node.insert_after(after)

    for node in reversed(tree.css("pre")):
        lines = node.text().strip("\n").replace(" ", "\xa0").replace("\n", _BREAK)
        node.replace_with(f"{_BREAK * 2}```{_BREAK}{lines}{_BREAK}```{_BREAK * 2}")
    for level in range(1, 7):
        for node in reversed(tree.css(f"h{level}")):
            node.replace_with(f"{_BREAK * 2}{'#' * level} {node.text().strip().removesuffix('¶')}{_BREAK * 2}")
    surround(_BLOCKS, _BREAK * 2, _BREAK * 2)
    surround(_LINES, _BREAK, " ")
    surround("td, th", " ", " ")
    body = tree.body.text() if tree.body else ""
    text = body if title.strip() in body or not body.strip() else f"# {title}{_BREAK * 2}{body}"
    lines = "\n".join(line.strip(" ") for line in re.sub(r"[ \t\n\f]+", " ", text).split(_BREAK))
    return re.sub(r"\n{3,}", "\n\n", lines).replace("\xa0", " ").strip()


def _pdf(file: File) -> str:
    require_extra("files", f'"{file.name}" is a PDF', "pypdfium2")
    import pypdfium2

    content, pages, characters = file.whole(), [], 0
    with _pdfium_turn, parsing(file, "PDF"), pypdfium2.PdfDocument(content) as document:
        for page in document:
            # pdfium marks the hyphen of a word that it has joined again.
            text = re.sub("[\0\x02\ufffe\r]", "", page.get_textpage().get_text_bounded())
            page.close()
            pages.append(text.replace(PAGE_BREAK, "\n"))
            if (characters := characters + len(text)) > MAX_TEXT_CHARACTERS:
                break  # too long, as the document's own check will say
    if not "".join(pages).strip():
        raise InputError(f'"{file.name}" has no text, as with a scan; run it through OCR first')
    return PAGE_BREAK.join(pages)


def _docx(file: File) -> str:
    require_extra("files", f'"{file.name}" is a Word file', "docx")
    import docx

    with parsing(file, "Word"):
        document = docx.Document(file.archive())
        styles = {style.style_id: style.name or "" for style in document.styles}
        return "\n\n".join(filter(str.strip, _docx_paragraphs(document.element.body, styles)))


def _docx_paragraphs(body: Any, styles: dict[str, str]) -> Iterator[str]:
    """Every paragraph, in tables, text boxes and tracked insertions too, which the library's own list leaves out."""
    for paragraph in body.xpath(".//w:p[not(ancestor::*[local-name() = 'Fallback'])]"):
        runs = paragraph.xpath(".//w:r[not(ancestor::w:moveFrom)]")
        text = "".join(run.text for run in runs if next(run.iterancestors(paragraph.tag)) is paragraph).strip()
        heading = re.fullmatch(r"title|heading (\d)", styles.get(paragraph.style, "").lower())
        yield f"{'#' * min(int(heading[1] or 1), 6)} {' '.join(text.split())}" if heading and text else text


_READERS: dict[str, Callable[[File], str]] = {"html": _html, "pdf": _pdf, "docx": _docx}
