"""Undoes what typesetting added to a text: running headers, and hyphens that only break a line."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spellchecker import SpellChecker

LINE_END_HYPHEN = "\x02"  # pdfium's mark for a hyphen at the end of a line

_EDGE_LINES = 2  # at the top and at the bottom of a page
_LEAST_PAGES = 3
_LONGEST_RUNNING_LINE = 150
_NUMBER = re.compile(r"(?<!\d)\d{1,4}(?!\d)")
_PAGE_LABEL = re.compile(r"(?i)(?:\b(?:page|p\.|seite|página|pagina)|[|•·]) ?$")
_BROKEN_WORD = re.compile(rf"\b(\w++){LINE_END_HYPHEN}(?=(\w+))")
_WORD = re.compile(rf"[\w{LINE_END_HYPHEN}-]+")


def without_running_lines(pages: list[str]) -> list[str]:
    """Return the pages without the lines that recur at their edges. The first of each is kept."""
    lines = [page.split("\n") for page in pages]
    places = defaultdict(list)
    for page, page_lines in enumerate(lines):
        edge = min(_EDGE_LINES, (len(page_lines) - 1) // 2) or len(page_lines) - 1  # the middle is never an edge
        for position in (*range(edge), *range(-edge, 0)):
            for key in _running_forms(page_lines[position].strip(), page):
                places[key, position < 0].append((page, position))
    dropped = set[tuple[int, int]]()
    for occurrences in places.values():
        on_pages = {page for page, _ in occurrences}
        # Left and right pages may take turns. Headers fill most of the pages from their first to their last.
        if len(on_pages) >= _LEAST_PAGES and max(on_pages) - min(on_pages) < 3 * len(on_pages):
            dropped.update((page, position % len(lines[page])) for page, position in occurrences[1:])
    return [
        "\n".join(line for position, line in enumerate(lines[page]) if (page, position) not in dropped) or text
        for page, text in enumerate(pages)
    ]


def _running_forms(line: str, page: int) -> Iterator[str]:
    """Yield a line as it is, and with each number that could be the page's counted from the page."""
    if not line or len(line) > _LONGEST_RUNNING_LINE:
        return
    yield line
    for number in _NUMBER.finditer(line):
        offset, before, after = int(number[0]) - page, line[: number.start()], line[number.end() :]
        # "Question 3" and "Invoice 1003" may follow the pages too, but a header has more words than that.
        is_in_header = not (before and after) and abs(offset) < 50 and len(line.split()) > 2
        if is_in_header or _PAGE_LABEL.search(before) or not any(map(str.isalpha, line)):
            yield f"{before}\0{offset}\0{after}"


def resolve_hyphens(text: str) -> str:
    """Join the words that were broken at the end of a line, but keep the hyphens of compounds such as "third-party"."""
    if LINE_END_HYPHEN not in text:
        return text
    spellings = set(_WORD.findall(text.lower()))
    joined = _BROKEN_WORD.sub(lambda match: match[1] + "-" * _is_compound(match[1], match[2], spellings), text)
    return joined.replace(LINE_END_HYPHEN, "-")


def _is_compound(left: str, right: str, spellings: set[str]) -> bool:
    """Decide by the letters at the break, then by the text's own spelling elsewhere, and last by a dictionary."""
    if not (left[-1].isalpha() and right[0].isalpha()) or (left.isupper() != right[0].isupper() and len(left) > 1):
        return True
    left, right = left.lower(), right.lower()
    if left + right in spellings or f"{left}-{right}" in spellings:
        return left + right not in spellings
    words = _english_words()
    return left + right not in words and len(right) > 2 and left in words and right in words


@cache
def _english_words() -> SpellChecker:
    from spellchecker import SpellChecker

    return SpellChecker(language="en")
