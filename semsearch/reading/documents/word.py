"""Reads what word processors save: the body with its footnotes and equations, then headers, footers and comments."""

from collections.abc import Iterator
from typing import Any

import anydoc

from semsearch.reading.documents.doc import prepare_doc
from semsearch.reading.documents.html import html_text
from semsearch.reading.documents.office import TextWriter, convert, extracted
from semsearch.reading.documents.package import ODF_STYLE, ODF_TEXT, Package, paragraph_texts
from semsearch.reading.documents.rtf import visible_rtf
from semsearch.reading.files import OLE_MAGIC, File, is_zip, parsing, suffix_of
from semsearch.reading.formats import TEXT, format_for
from semsearch.reading.records import Extract, Notice

_BODY_PARTS = r"word/(document|footnotes|endnotes)\d*\.xml"
_ASIDE_PARTS = r"word/(header|footer|comments)\d*\.xml"


def read_word(file: File) -> Iterator[Extract | Notice]:
    """Yield a DOCX, DOC, ODT or RTF file, or the web page or plain text that many programs save as .doc or .rtf."""
    with parsing(file, (format_for(file.name) or TEXT).title):
        content = file.package()
        if content.startswith(OLE_MAGIC):
            text = _text(file, "doc", *prepare_doc(file.name, content))
        elif content.lstrip().startswith(b"{\\rtf"):
            text = _text(file, "rtf", visible_rtf(content.lstrip()), [])
        elif not is_zip(content) and suffix_of(file.name) in (".doc", ".rtf"):
            text = file.with_content(content).text()
            text = html_text(text, titled=True) if text.lstrip().startswith("<") else text
        elif (package := Package(file.name, content)).names(r"content\.xml"):
            text = _text(file, "odt", *_prepare_odt(package))
        else:
            text = _text(file, "docx", *_prepare_docx(package))
    yield extracted(file, text)


def _text(file: File, format: anydoc.Format, content: bytes, asides: list[str]) -> str:
    """Return a document's text, followed by each of its headers, footers and comments once."""
    document = convert(file, content, format)
    once = (aside for aside in dict.fromkeys(asides) if not aside.isdecimal())  # a bare number is a page's
    return "\n\n".join([*TextWriter(document).paragraphs(document.blocks), *once])


def _prepare_docx(package: Package) -> tuple[bytes, list[str]]:
    """Return a Word file without its hidden text, and the paragraphs of its headers, footers and comments."""
    styles = set[str]()
    if package.contains("word/styles.xml", b":vanish"):
        hiding = _hiding_owners(package.parse("word/styles.xml"), "style")
        styles.update(style.get(style.tag.replace("}style", "}styleId")) for style in hiding)
    for name in package.names(_BODY_PARTS):
        if any(package.contains(name, marker.encode()) for marker in (":vanish", *(f'"{id}"' for id in styles))):
            _without_hidden_runs(package.edit(name), styles)
    parts = (_without_hidden_runs(package.parse(name), styles) for name in package.names(_ASIDE_PARTS))
    return package.edited(), [text for part in parts for text in paragraph_texts(part)]


def _without_hidden_runs(root: Any, hiding_styles: set[str]) -> Any:
    runs = list(_hiding_owners(root, "r"))
    for style in root.iter("{*}rStyle", "{*}pStyle"):
        if not hiding_styles.isdisjoint(style.attrib.values()):
            runs += style.getparent().getparent().iter("{*}r")
    for run in runs:
        run.clear()
    return root


def _hiding_owners(root: Any, tag: str) -> Iterator[Any]:
    """Yield the runs or styles whose own properties say that their text is hidden."""
    for mark in root.iterfind(f".//{{*}}{tag}/{{*}}rPr/{{*}}vanish"):
        if {"0", "false", "off"}.isdisjoint(mark.attrib.values()):
            yield mark.getparent().getparent()


def _prepare_odt(package: Package) -> tuple[bytes, list[str]]:
    """Return an OpenDocument text without its hidden text, and the paragraphs of its headers, footers and comments."""
    asides = list[str]()
    if package.contains("styles.xml", b"<office:master-styles"):
        asides += paragraph_texts(package.parse("styles.xml").find("{*}master-styles"))
    if any(package.contains("content.xml", marker) for marker in (b"<office:annotation", b':display="none"')):
        root = package.edit("content.xml")
        asides += [text for comment in root.iter("{*}annotation") for text in paragraph_texts(comment)]
        for element in [*root.iter("{*}annotation"), *_hidden_elements(root)]:
            element.clear(keep_tail=True)
    return package.edited(), asides


def _hidden_elements(root: Any) -> Iterator[Any]:
    """Yield what an OpenDocument text hides, directly or through a style."""
    hiding = [element for element in root.iter("{*}*") if element.get(f"{ODF_TEXT}display") == "none"]
    styles = {element.getparent().get(f"{ODF_STYLE}name") for element in hiding} - {None}
    yield from hiding
    yield from (element for element in root.iter("{*}*") if element.get(f"{ODF_TEXT}style-name") in styles)
