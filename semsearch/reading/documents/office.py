"""Converts office files and books with anydoc, and writes its document model out as text.

Only `anydoc.to_document` is called. It runs locally, and has no access to that library's hosted OCR.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator

import anydoc

from semsearch.errors import InputError
from semsearch.reading.files import File, needs_password
from semsearch.reading.records import Extract, Notice
from semsearch.text.sections import PAGE_BREAK

_FONT_COMMAND = re.compile(r"\\(?:mathrm|mathit|mathbf|text)\{([^{}]*)\}")


def convert(file: File, content: bytes, format: anydoc.Format) -> anydoc.Document:
    """Return the document model of a file. Its content outranks its suffix, which names `format`."""
    try:
        return anydoc.to_document(content, anydoc.format_from_bytes(content) or format)
    except anydoc.EncryptedError:
        raise needs_password(file.name) from None
    except anydoc.ResourceLimitError as error:
        raise InputError(f'"{file.name}" is too large or too deeply nested ({error}); split it') from None


def extracted(file: File, text: str) -> Extract | Notice:
    """Return a file's text, or a notice if it has none."""
    if text.strip():
        return Extract(text)
    return Notice(f'"{file.name}" has no text; if it holds scans, run it through OCR first')


class TextWriter:
    """Writes a document's blocks as text. Each footnote follows the first paragraph that cites it."""

    def __init__(self, document: anydoc.Document) -> None:
        self._notes = {note.id: note for note in document.notes}
        self._cited = deque[anydoc.Note]()
        self._written: set[str] = set()

    def paragraphs(self, blocks: Iterable[anydoc.Block]) -> Iterator[str]:
        """Yield the text of each block and footnote that has any."""
        for block in blocks:
            texts = [self._block(block)]
            while self._cited:
                if (note := self._blocks(self._cited.popleft().blocks, "\n")) not in self._written:
                    self._written.add(note)
                    texts.append(note)
            yield from (text.replace(PAGE_BREAK, "\n") for text in texts if text)

    def _blocks(self, blocks: Iterable[anydoc.Block], separator: str) -> str:
        return separator.join(filter(None, map(self._block, blocks)))

    def _block(self, block: anydoc.Block) -> str:
        match block.kind:
            case "paragraph":
                return self._inlines(block.content or ()).strip()
            case "heading":
                title = " ".join(self._inlines(block.content or ()).split())
                return title and f"{'#' * (block.level or 1)} {title}"
            case "list" if items := block.list:
                return "\n".join(self._items(items))
            case "table" if table := block.table:
                return self._table(table)
            case "block_quote":
                return self._blocks(block.blocks or (), "\n\n")
            case "code_block":
                return f"```\n{block.text}\n```"
            case "math":
                return _formula(block.text or "")
        return ""

    def _items(self, items: anydoc.List) -> Iterator[str]:
        for number, item in enumerate(items.items, items.start):
            if text := self._blocks(item.blocks, "\n"):
                yield f"{item.marker_label or (f'{number}.' if items.marker == 'decimal' else '-')} {text}"

    def _table(self, table: anydoc.Table) -> str:
        rows = [[self._blocks(cell.blocks, "\n\n") for slot in row if (cell := slot.cell)] for row in table.grid]
        if table.kind == "layout":
            return "\n\n".join(text for row in rows for text in row if text)
        return "\n".join(" | ".join(" ".join(text.split()) for text in row) for row in rows if any(row))

    def _inlines(self, inlines: Iterable[anydoc.Inline]) -> str:
        pieces = []
        for inline in inlines:
            match inline.kind:
                case "text":
                    pieces.append(inline.text or "")
                case "link":
                    pieces.append(self._inlines(inline.content or ()))
                case "line_break":
                    pieces.append("\n")
                case "math":
                    pieces.append(_formula(inline.text or ""))
                case "checkbox":
                    pieces.append("[x] " if inline.checked else "[ ] ")
                case "note_ref" if note := self._notes.pop(inline.note_id or "", None):
                    self._cited.append(note)
                case "image":
                    pieces.append(" ")
        return "".join(pieces)


def _formula(latex: str) -> str:
    return _FONT_COMMAND.sub(lambda match: " " * match[1][:1].isalpha() + match[1], latex).strip()
