"""Reads the text that a browser would show."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from semsearch.reading.documents.plain import without_data_uris
from semsearch.reading.files import MAX_UNPACKED_BYTES, File
from semsearch.reading.records import Extract

# While white space is being collapsed, these noncharacters stand for what the markup asks for.
_LINE, _PARAGRAPH, _CELL, _SPACE, _NEWLINE, _SEAM = "\ufdd0\ufdd1\ufdd2\ufdd3\ufdd4\ufdd5"

_UNSEEN = "script, style, template, noscript, svg, nav, head, iframe, datalist, annotation, rp, dialog:not([open])"
_HIDDEN = '[hidden]:not([hidden="until-found"]), .headerlink'
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)
_BLOCKS = """
    address article aside blockquote center details dialog div dl fieldset figure footer form header hgroup hr main
    menu ol p section table ul
"""
_MARKS = {
    **dict.fromkeys(_BLOCKS.split(), _PARAGRAPH),
    **dict.fromkeys(["br", "caption", "dd", "dt", "figcaption", "legend", "li", "option", "summary", "tr"], _LINE),
    **dict.fromkeys(["button", "del", "img", "input", "label", "rt", "s", "select", "strike", "sup", "textarea"], " "),
    **dict.fromkeys(["a", "ins", "small", "span", "time"], _SEAM),
}
_HEADINGS = {f"h{level}": "#" * level for level in range(1, 7)}
_CELLS = ("td", "th")
_TEXTLESS_INPUTS = ("hidden", "password", "checkbox", "radio", "file", "image", "color", "range")

_TAG = re.compile(r"<!--.*?(?:-->|\Z)|<(script|style)\b.*?(?:</\1|\Z)|<(/?)([a-z][^\s/<>]*+)[^<>]*+>", re.I | re.S)
_NEVER_NESTED = {"body", "br", "hr", "html", "img", "input", "link", "meta", "p", "tr", *_CELLS, *_HEADINGS}
_MAX_OPEN = 128  # elements of one name
_MAX_NAMES = 128  # any further names share a count
_FEW_TAGS = 5000


def read_html(file: File) -> Iterator[Extract]:
    """Yield a web page."""
    yield Extract(html_text(file.text(MAX_UNPACKED_BYTES // 4), titled=True))


def html_text(html: str, *, titled: bool = False) -> str:
    """Return the visible text of some HTML, with its title if asked."""
    from selectolax.lexbor import LexborHTMLParser

    html = re.sub(r"<(script|title|style|iframe|textarea)\b[^<>]*/>", "", html)  # in HTML, these would never close
    tree = LexborHTMLParser(_flattened(html) if html.count("<") > _FEW_TAGS else html)
    title = " ".join(" ".join(node.text() for node in tree.css("head > title")).split())
    hidden = {node.mem_id for node in tree.css(f"{_UNSEEN}, {_HIDDEN}")}
    hidden.update(node.mem_id for node in tree.css("[style]") if _HIDING_STYLE.search(node.attrs["style"] or ""))
    body = _laid_out("".join(_pieces(tree.body, hidden))) if tree.body else ""
    return without_data_uris(f"# {title}\n\n{body}" if titled and body and title not in body else body)


def _pieces(body: Any, hidden: set[int]) -> Iterator[str]:
    """Yield the text and the marks of a tree in order."""
    waiting: list[Any] = list(body.iter(include_text=True))[::-1]  # a hidden body is one that a script will show
    open_elements = Counter[str]()
    while waiting:
        node = waiting.pop()
        if isinstance(node, tuple):  # the end of an element
            open_elements[node[0]] -= 1
            yield node[1]
        elif (tag := node.tag) == "-text":
            text = node.text_content or ""
            yield text.replace(" ", _SPACE).replace("\n", _NEWLINE) if open_elements["pre"] else text
        elif tag and not tag.startswith("-") and node.mem_id not in hidden:
            role, before, after = _marks(node, tag, open_elements)
            open_elements[role] += 1
            yield before
            waiting.append((role, after))
            waiting.extend(list(node.iter(include_text=True))[::-1])


def _marks(node: Any, tag: str, open_elements: Counter[str]) -> tuple[str, str, str]:
    """Return what an element is to those within it, and what goes before and after its text."""
    mark = _MARKS.get(tag, "")
    if open_elements["pre"] or open_elements["code"]:  # highlighters wrap each token, and often each line
        return "", _LINE if tag == "br" else "", _LINE if mark == _PARAGRAPH else ""
    if open_elements["heading"]:
        gap = mark if mark in ("", _SEAM) else " "
        return "", gap, gap
    if tag in _HEADINGS:
        return "heading", f"{_PARAGRAPH}{_HEADINGS[tag]} ", _PARAGRAPH
    if tag == "pre":
        return tag, f"{_PARAGRAPH}```{_LINE}", f"{_LINE}```{_PARAGRAPH}"
    if tag in _CELLS:
        return "cell", _CELL, ""
    if tag == "input" and (node.attrs.get("type") or "").lower() not in _TEXTLESS_INPUTS:
        return "", f" {node.attrs.get('value') or ''} ", ""
    if open_elements["cell"] and tag in ("p", "div", "br"):  # a row stays on its line
        return "", " ", " "
    if tag == "a" and node.next and node.next.tag == "a":
        return "", mark, " "
    return tag, mark, mark


def _laid_out(text: str) -> str:
    # Styles often set neighbouring elements apart, but editors also split words among them. A capital tells which.
    text = re.sub(f"{_SEAM}{{2,}}(?=[A-Z][a-z])(?<=[^\\s{_SEAM}A-Z(\"']{_SEAM}{_SEAM})", " ", text).replace(_SEAM, "")
    paragraphs = []
    for paragraph in " ".join(text.replace(_NEWLINE + _LINE, _LINE).split()).split(_PARAGRAPH):
        rows = (" | ".join(filter(None, map(str.strip, line.split(_CELL)))) for line in paragraph.split(_LINE))
        if lines := "\n".join(filter(None, rows)).removesuffix("¶").strip():
            paragraphs.append(lines.replace(_SPACE, " ").replace(_NEWLINE, "\n"))
    return "\n\n".join(paragraph for paragraph in paragraphs if paragraph.strip("# "))


def _flattened(html: str) -> str:
    """Drop the tags that are nested too deeply, but not their text. The parser's time grows with depth squared."""
    depths = Counter[str]()

    def kept(match: re.Match[str]) -> str:
        name = (match[3] or "").lower()
        if not name or name in _NEVER_NESTED:
            return match[0]
        key = name if name in depths or name in _MARKS or len(depths) < _MAX_NAMES else ""
        depth = depths[key] + (not match[2])
        depths[key] = max(depth - 1, 0) if match[2] else depth
        if depth <= _MAX_OPEN:
            return match[0]
        return "<br>" if _MARKS.get(name) in (_LINE, _PARAGRAPH) else ""

    return _TAG.sub(kept, html)
