"""Reads the text that a browser would show."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from semsearch.reading.files import File
from semsearch.reading.records import Extract

MAX_HTML_CHARACTERS = 64_000_000

# While white space is being collapsed, these noncharacters stand for what the markup asks for.
_LINE, _PARAGRAPH, _CELL, _SPACE, _NEWLINE, _SEAM = "\ufdd0\ufdd1\ufdd2\ufdd3\ufdd4\ufdd5"

_UNSEEN = """
    script, style, template, noscript, nav, head, iframe, datalist, annotation, annotation-xml, rp, dialog:not([open]),
    audio, video, canvas, svg title, desc, defs, symbol, metadata
"""
_HIDDEN = '[hidden]:not([hidden="until-found"]), .headerlink'
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)
_CSS_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.S)
_CSS_BLOCK = re.compile(r"([^{}]*+)([{}]|\Z)")
_CLASS_OR_ID = re.compile(r"[.#][\w-]+")
_BLOCKS = """
    address article aside blockquote center details dialog div dl fieldset figure footer form header hgroup hr main
    menu ol p section table ul
"""
_MARKS = {
    **dict.fromkeys(_BLOCKS.split(), _PARAGRAPH),
    **dict.fromkeys(["br", "caption", "dd", "dt", "figcaption", "legend", "li", "option", "summary", "tr"], _LINE),
    **dict.fromkeys(["button", "del", "img", "input", "label", "rt", "s", "select", "strike", "sup", "textarea"], " "),
    **dict.fromkeys(["foreignobject", "svg", "text", "tspan"], " "),
    **dict.fromkeys(["a", "ins", "small", "span", "time"], _SEAM),
}
_HEADINGS = {f"h{level}": "#" * level for level in range(1, 7)}
_CELLS = ("td", "th")
_INLINE_IN_CELLS = ("br", "div", "li", "ol", "p", "ul")
_TEXTLESS_INPUTS = ("hidden", "password", "checkbox", "radio", "file", "image", "color", "range")

# Styles often set neighbouring elements apart, but editors also split words among them. A capital or digit tells which.
_WORD_SEAM = re.compile(
    rf"{_SEAM}(?:(?<=[^\s{_SEAM}A-Z(\"']{_SEAM}){_SEAM}++(?=[A-Z][a-z])|(?<=[a-z]{{3}}{_SEAM}){_SEAM}++(?=[\d$€£]))"
)
_TAG = re.compile(r"<!--.*?(?:-->|\Z)|<(script|style)\b.*?(?:</\1|\Z)|<(/?)([a-z][^\s/<>]*+)[^<>]*+>", re.I | re.S)
_NEVER_NESTED = {"body", "br", "hr", "html", "img", "input", "link", "meta", "p", "tr", *_CELLS, *_HEADINGS}
_MAX_OPEN = 128  # elements of one name
_MAX_NAMES = 128  # any further names share a count
_FEW_TAGS = 5000


def read_html(file: File) -> Iterator[Extract]:
    """Yield a web page."""
    yield Extract(html_text(file.text(MAX_HTML_CHARACTERS), titled=True))


def html_text(html: str, *, titled: bool = False) -> str:
    """Return the visible text of some HTML, with its title if asked."""
    tree = _parse(html)
    title = " ".join(" ".join(node.text() for node in tree.css("head > title")).split())
    body = _laid_out("".join(_pieces(tree.body, _hidden_nodes(tree)))) if tree.body else ""
    return f"# {title}\n\n{body}".strip() if titled and title not in body else body


def html_tables(html: str) -> list[list[list[str]]]:
    """Return the rows of each table in some HTML, as the text of their cells."""
    tree, tables = _parse(html), dict[int, list[list[str]]]()
    hidden = _hidden_nodes(tree) | {table.mem_id for table in tree.css("table")}  # an inner one has its own rows
    for row in tree.css("tr"):
        cells = [_laid_out("".join(_pieces(cell, hidden))) for cell in row.iter() if cell.tag in _CELLS]
        tables.setdefault(row.parent.parent.mem_id, []).append(cells)
    return list(tables.values())


def _parse(html: str) -> Any:
    from selectolax.lexbor import LexborHTMLParser

    html = re.sub(r"<(script|title|style|iframe|textarea)\b[^<>]*/>", "", html)  # in HTML, these would never close
    return LexborHTMLParser(_flattened(html) if html.count("<") > _FEW_TAGS else html)


def _hidden_nodes(tree: Any) -> set[int]:
    hidden = {node.mem_id for node in tree.css(f"{_UNSEEN}, {_HIDDEN}")}
    hidden.update(node.mem_id for node in tree.css("[style]") if _HIDING_STYLE.search(node.attrs["style"] or ""))
    if names := _hidden_names("".join(node.text() for node in tree.css("style:not([media=print])"))):
        for node in tree.css("[class], [id]"):
            own = [f"#{node.id}", *(f".{name}" for name in (node.attrs.get("class") or "").split())]
            if not names.isdisjoint(own) and "display" not in (node.attrs.get("style") or ""):
                hidden.add(node.mem_id)
    return hidden


def _hidden_names(css: str) -> set[str]:
    """Return the classes and ids that a style sheet always hides. A tab or a menu that another rule shows is seen."""
    hidden, shown, selectors = set[str](), set[str](), list[str]()
    for text, brace in _CSS_BLOCK.findall(_CSS_COMMENT.sub("", css)):
        if brace == "{":
            selectors.append(text.rpartition(";")[2])
        elif selectors:
            selector = selectors.pop()
            if _HIDING_STYLE.search(text):  # within @media, that holds only for some readers
                hidden.update(() if selectors else map(str.strip, selector.split(",")))
            elif "display" in text or "visibility" in text:
                shown.update(_CLASS_OR_ID.findall(selector))
    return hidden - shown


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
    if open_elements["cell"] and tag in _INLINE_IN_CELLS:  # a row stays on its line
        return "", " ", " "
    if tag == "a" and node.next and node.next.tag == "a":
        return "", mark, " "
    return tag, mark, mark


def _laid_out(text: str) -> str:
    text = _WORD_SEAM.sub(" ", text).replace(_SEAM, "")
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
