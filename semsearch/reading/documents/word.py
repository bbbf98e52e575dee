"""Reads what word processors save: the body with its footnotes and equations, then headers, footers and comments."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import anydoc

from semsearch.reading.documents.office import TextWriter, convert, extracted, is_zip, office_bytes
from semsearch.reading.documents.package import ODF_STYLE, ODF_TEXT, Package, paragraph_texts
from semsearch.reading.files import File, parsing
from semsearch.reading.records import Extract, Notice

_RTF_ASIDE = re.compile(rb"\{(?:\\\*)?\\(?:(?:header|footer)[lrf]?|annotation)(?![a-z])")
_RTF_HIDDEN = re.compile(rb"\{(?:\\[a-z]++-?\d*+\s*+){0,30}?\\v(?![a-z\d])(?:(?!\\v0|\\plain|\\par\b)[^{}])*+(?<!\\)\}")


def read_docx(file: File) -> Iterator[Extract | Notice]:
    """Yield a Word file."""
    with parsing(file, "Word"):
        content, asides = office_bytes(file), list[str]()
        if is_zip(content):
            package = Package(file.name, content)
            for name in package.names(r"word/(header|footer|comments)\d*\.xml"):
                asides += paragraph_texts(_without_hidden_runs(package.parse(name)))
            if package.contains("word/document.xml", b":vanish"):
                _without_hidden_runs(package.edit("word/document.xml"))
                content = package.edited()
        text = word_text(file, content, "docx", asides)
    yield extracted(file, text)


def read_odt(file: File) -> Iterator[Extract | Notice]:
    """Yield an OpenDocument text."""
    with parsing(file, "OpenDocument"):
        content, asides = office_bytes(file), list[str]()
        package = Package(file.name, content)
        if package.contains("styles.xml", b"<office:master-styles"):
            asides += paragraph_texts(package.parse("styles.xml").find("{*}master-styles"))
        if any(package.contains("content.xml", marker) for marker in (b"<office:annotation", b':display="none"')):
            root = package.edit("content.xml")
            asides += [text for comment in root.iter("{*}annotation") for text in paragraph_texts(comment)]
            for element in [*root.iter("{*}annotation"), *_hidden_elements(root)]:
                element.clear(keep_tail=True)
            content = package.edited()
        text = word_text(file, content, "odt", asides)
    yield extracted(file, text)


def read_rtf(file: File) -> Iterator[Extract | Notice]:
    """Yield an RTF file. Its headers and comments are relabelled as footnotes, which anydoc keeps."""
    with parsing(file, "RTF"):
        content = _RTF_ASIDE.sub(rb"{\\footnote", _RTF_HIDDEN.sub(b"", office_bytes(file)))
        text = word_text(file, content, "rtf")
    yield extracted(file, text)


def word_text(file: File, content: bytes, format: anydoc.Format, asides: Iterable[str] = ()) -> str:
    """Return a document's text, followed by each of its headers, footers and comments once."""
    document = convert(file, content, format)
    once = (aside for aside in dict.fromkeys(asides) if not aside.isdecimal())  # a bare number is a page's
    return "\n\n".join([*TextWriter(document).paragraphs(document.blocks), *once])


def _hidden_elements(root: Any) -> Iterator[Any]:
    """Yield what an OpenDocument text hides, directly or through a style."""
    hiding = [element for element in root.iter("{*}*") if element.get(f"{ODF_TEXT}display") == "none"]
    styles = {element.getparent().get(f"{ODF_STYLE}name") for element in hiding} - {None}
    yield from hiding
    yield from (element for element in root.iter("{*}*") if element.get(f"{ODF_TEXT}style-name") in styles)


def _without_hidden_runs(root: Any) -> Any:
    for mark in root.findall(".//{*}r/{*}rPr/{*}vanish"):
        if not {"0", "false", "off"} & set(mark.attrib.values()):
            del mark.getparent().getparent()[1:]
    return root
