"""Reads PPTX and ODP slides, with their notes.

anydoc runs all slides together, so a marker is put at the start of each before it is converted.
"""

import posixpath
from collections.abc import Iterator
from typing import Any

import anydoc
from lxml import etree

from semsearch.reading.documents.office import TextWriter, convert, extracted
from semsearch.reading.documents.package import ODF_DRAWING, ODF_TEXT, Package, paragraph_texts
from semsearch.reading.files import File, is_zip, parsing
from semsearch.reading.records import Extract, Notice
from semsearch.text.sections import PAGE_BREAK

_MARKER = "\ue000slide\ue000"
_DRAWING = "{http://schemas.openxmlformats.org/drawingml/2006/main}"


def read_pptx(file: File) -> Iterator[Extract | Notice]:
    """Yield a PowerPoint file."""
    with parsing(file, "PowerPoint"):
        text = pptx_text(file, file.package())
    yield extracted(file, text)


def pptx_text(file: File, content: bytes) -> str:
    """Return the text of a PowerPoint file's slides."""
    if is_zip(content):
        package = Package(file.name, content)
        footers = set[str]()
        for name in sorted(package.names(r"ppt/slides/[^/]+\.xml"), key=len):
            for shapes in package.edit(name).findall("{*}cSld/{*}spTree"):
                _remove_hidden(shapes)
                new_footers = [text for text in _footers(shapes) if text not in footers]
                footers.update(new_footers)
                shapes.insert(0, _shape(shapes, _MARKER))
                shapes.extend([_shape(shapes, text) for text in (*new_footers, *_comments(package, name))])
        content = package.edited()
    return _slides(file, content, "pptx")


def read_odp(file: File) -> Iterator[Extract | Notice]:
    """Yield an OpenDocument presentation."""
    with parsing(file, "OpenDocument"):
        content = file.package()
        package = Package(file.name, content)
        if not package.contains("META-INF/manifest.xml", b"encryption-data"):
            for page in package.edit("content.xml").findall(f".//{ODF_DRAWING}page"):
                etree.strip_elements(page, ODF_TEXT + "page-number", with_tail=False)
                tags = [ODF_DRAWING + name for name in ("page", "frame", "text-box")]
                page.addprevious(_nested([*tags, ODF_TEXT + "p"], _MARKER))
            content = package.edited()
        text = _slides(file, content, "odp")
    yield extracted(file, text)


def _slides(file: File, content: bytes, format: anydoc.Format) -> str:
    document = convert(file, content, format)
    slides: list[list[str]] = []
    for paragraph in TextWriter(document).paragraphs(document.blocks):
        if _MARKER in paragraph or not slides:
            slides.append([])
        if rest := paragraph.rpartition(_MARKER)[2].strip():
            slides[-1].append(rest)
    return PAGE_BREAK.join("\n\n".join(slide) for slide in slides)


def _remove_hidden(shapes: Any) -> None:
    for properties in shapes.findall(".//{*}cNvPr[@hidden]"):
        shape = properties.getparent().getparent()
        if properties.get("hidden") in ("1", "true") and shape is not shapes:
            shape.clear()


def _footers(shapes: Any) -> Iterator[str]:
    for placeholder in shapes.iterfind("{*}sp/{*}nvSpPr/{*}nvPr/{*}ph[@type='ftr']"):
        yield from paragraph_texts(placeholder.getparent().getparent().getparent())


def _comments(package: Package, slide: str) -> Iterator[str]:
    relations = f"ppt/slides/_rels/{posixpath.basename(slide)}.rels"
    if package.contains(relations, b"/comments"):
        for relation in package.parse(relations):
            if relation.get("Type", "").endswith("/comments"):
                part = posixpath.normpath(posixpath.join("/ppt/slides", relation.get("Target")))
                comments = package.parse(part.lstrip("/"))
                yield from (element.text or "" for element in comments.iter("{*}text"))
                yield from paragraph_texts(comments)


def _shape(shapes: Any, text: str) -> Any:
    namespace = shapes.tag.removesuffix("spTree")
    return _nested([namespace + "sp", namespace + "txBody", *(_DRAWING + name for name in "prt")], text)


def _nested(tags: list[str], text: str) -> Any:
    outer = inner = etree.Element(tags[0])
    for tag in tags[1:]:
        inner = etree.SubElement(inner, tag)
    inner.text = text
    return outer
