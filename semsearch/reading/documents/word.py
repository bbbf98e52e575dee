"""Reads what word processors save: the body with its footnotes and equations, then headers, footers and comments."""

import io
import re
from collections.abc import Iterable, Iterator
from typing import Any

import anydoc

from semsearch.reading.documents.html import html_text
from semsearch.reading.documents.office import TextWriter, convert, extracted, is_zip, office_bytes
from semsearch.reading.documents.package import Package, paragraph_texts
from semsearch.reading.files import OLE_MAGIC, File, parsing
from semsearch.reading.records import Extract, Notice

_RTF_ASIDE = re.compile(rb"\{(?:\\\*)?\\(?:(?:header|footer)[lrf]?|annotation)(?![a-z])")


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
        text = _text(file, content, "docx", asides)
    yield extracted(file, text)


def read_odt(file: File) -> Iterator[Extract | Notice]:
    """Yield an OpenDocument text."""
    with parsing(file, "OpenDocument"):
        content, asides = office_bytes(file), list[str]()
        package = Package(file.name, content)
        for name, tag in (("styles.xml", "master-styles"), ("content.xml", "annotation")):
            if package.contains(name, f"<office:{tag}".encode()):
                for aside in package.parse(name).findall(f".//{{*}}{tag}"):
                    asides += paragraph_texts(aside)
        text = _text(file, content, "odt", asides)
    yield extracted(file, text)


def read_rtf(file: File) -> Iterator[Extract | Notice]:
    """Yield an RTF file. Its headers and comments are relabelled as footnotes, which anydoc keeps."""
    with parsing(file, "RTF"):
        text = _text(file, _RTF_ASIDE.sub(rb"{\\footnote", office_bytes(file)), "rtf")
    yield extracted(file, text)


def read_doc(file: File) -> Iterator[Extract | Notice]:
    """Yield a file of Word 97 to 2003, or the web page or plain text that many programs save under that suffix."""
    with parsing(file, "Word"):
        content = office_bytes(file)
        if content.startswith(OLE_MAGIC) or anydoc.format_from_bytes(content):
            text = _text(file, content, "doc")
        else:
            text = File(file.name, io.BytesIO(content), file.encoding).text()
            text = html_text(text) if text.lstrip().startswith("<") else text
    yield extracted(file, text)


def _text(file: File, content: bytes, format: anydoc.Format, asides: Iterable[str] = ()) -> str:
    document = convert(file, content, format)
    once = (aside for aside in dict.fromkeys(asides) if not aside.isdecimal())  # a bare number is a page's
    return "\n\n".join([*TextWriter(document).paragraphs(document.blocks), *once])


def _without_hidden_runs(root: Any) -> Any:
    for mark in root.findall(".//{*}r/{*}rPr/{*}vanish"):
        if not {"0", "false", "off"} & set(mark.attrib.values()):
            del mark.getparent().getparent()[1:]
    return root
