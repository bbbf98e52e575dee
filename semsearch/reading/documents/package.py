"""Reads and edits the XML parts of a zipped office file, for what anydoc leaves out."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any

from lxml import etree

from semsearch.errors import InputError

ODF_DRAWING, ODF_STYLE, ODF_TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("drawing", "style", "text")
)

_MAX_ELEMENTS = 2_000_000  # of one part, as in anydoc
_UNSEEN = ("Fallback", "moveFrom", "page-number", "page-count")
_GAPS = ("p", "tab", "ptab", "br", "s", "line-break")
_MEDIA = re.compile(r"(?i)\.(png|jpe?g|gif|bmp|tiff?|emf|wmf|mp[34]|m4a|wav|mov|avi|wmv)$")


class Package:
    """A zip file of XML parts. Those that `edit` returned are saved by `edited`."""

    def __init__(self, name: str, content: bytes) -> None:
        self._name, self._content, self._zip = name, content, zipfile.ZipFile(io.BytesIO(content))
        self._edits: dict[str, Any] = {}

    def names(self, pattern: str) -> list[str]:
        """Return the names of the parts that match a regular expression."""
        return sorted(filter(re.compile(pattern).fullmatch, self._zip.namelist()))

    def contains(self, name: str, marker: bytes) -> bool:
        """Return whether a part exists and holds some bytes, which is quicker than parsing it."""
        return name in self._zip.NameToInfo and marker in self._zip.read(name)

    def parse(self, name: str) -> Any:
        """Return a part's root element. No entity is resolved."""
        content = self._zip.read(name)
        if content.count(b"<") - content.count(b"</") > _MAX_ELEMENTS:
            raise InputError(f'"{self._name}" has a part of more than {_MAX_ELEMENTS:,} elements; split it')
        return etree.fromstring(content, etree.XMLParser(resolve_entities=False, no_network=True))

    def edit(self, name: str) -> Any:
        """Return a part's root element, to be changed in place."""
        self._edits[name] = self.parse(name)
        return self._edits[name]

    def edited(self) -> bytes:
        """Return the package with its edits. One that has any loses its pictures and sound, which are not read."""
        if not self._edits:
            return self._content
        output = io.BytesIO()
        with zipfile.ZipFile(output, "w") as copy:
            for name in dict.fromkeys(self._zip.namelist()):
                if name in self._edits:
                    copy.writestr(name, etree.tostring(self._edits.pop(name), encoding="utf-8"))
                elif not _MEDIA.search(name):
                    copy.writestr(name, self._zip.read(name))
        return output.getvalue()


def paragraph_texts(element: Any) -> Iterator[str]:
    """Yield the text of each paragraph and each table's row within an element of Office Open XML or OpenDocument."""
    for child in element.iterchildren(etree.Element):
        name = etree.QName(child).localname
        if name in ("tr", "table-row"):
            cells = (" ".join(paragraph_texts(cell)) for cell in child if not _is_covered(cell))
            texts = [" | ".join(filter(None, cells))]
        else:
            texts = [" ".join(_run_text(child).split())] if name in ("p", "h") else list(paragraph_texts(child))
        yield from filter(None, texts)


def _run_text(element: Any) -> str:
    name = etree.QName(element).localname
    if name in _UNSEEN:
        return ""
    # In Office Open XML, only `t` holds text. In OpenDocument, it lies between the elements.
    is_mixed = "opendocument" in element.tag
    children = (_run_text(child) + ((is_mixed and child.tail) or "") for child in element.iterchildren(etree.Element))
    return " " * (name in _GAPS) + (((is_mixed or name == "t") and element.text) or "") + "".join(children)


def _is_covered(cell: Any) -> bool:
    merge = cell.find("{*}tcPr/{*}vMerge")
    return merge is not None and "restart" not in merge.attrib.values()
