"""Reads a PDF page by page, with its form values and comments."""

import ctypes
import math
import threading
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import pypdfium2
from pypdfium2 import raw as pdfium

from semsearch._utils.validation import MAX_TEXT_CHARACTERS
from semsearch.errors import InputError
from semsearch.reading.documents.typesetting import LINE_END_HYPHEN, resolve_hyphens, without_running_lines
from semsearch.reading.files import File, needs_password, parsing, too_long
from semsearch.reading.records import Extract, Notice
from semsearch.text.sections import PAGE_BREAK

_CLEANED = str.maketrans({"\0": None, "\r": None, "\ufffe": LINE_END_HYPHEN, PAGE_BREAK: "\n"})
_STAMP_CHARACTERS = 40  # a scanner or a court may stamp a line on a page that is otherwise a picture
_pdfium_lock = threading.Lock()  # pdfium is not safe among threads


def read_pdf(file: File) -> Iterator[Extract | Notice]:
    """Yield a PDF, and a notice that names its scanned pages."""
    content, pages, scanned, characters = file.whole(), [], [], 0
    with _pdfium_lock, parsing(file, "PDF"), _opened(file, content) as document:
        for number, page in enumerate(document, 1):
            pages.append("\n".join([_page_text(page), *_annotations(document, page)]).translate(_CLEANED).strip())
            if len(pages[-1]) < _STAMP_CHARACTERS and _is_picture(page, has_text=bool(pages[-1])):
                scanned.append(number)
            page.close()
            if (characters := characters + len(pages[-1])) > MAX_TEXT_CHARACTERS:
                raise too_long(file.name)
    if not characters:
        raise InputError(f'"{file.name}" has no text, as with a scan; run it through OCR first')
    if scanned:
        which = f"page {scanned[0]} has" if len(scanned) == 1 else f"pages {_ranges(scanned)} have"
        yield Notice(f'"{file.name}": {which} no text, as with a scan; run it through OCR to search all of it')
    yield Extract(resolve_hyphens(PAGE_BREAK.join(without_running_lines(pages))))


def _opened(file: File, content: bytes) -> Any:
    try:
        document = pypdfium2.PdfDocument(content)
    except pypdfium2.PdfiumError as error:
        if error.err_code == pdfium.FPDF_ERR_PASSWORD:
            raise needs_password(file.name) from None
        raise
    if document.get_formtype() != pdfium.FORMTYPE_NONE:
        document.init_forms()
    return document


def _page_text(page: Any) -> str:
    """Return a page's text. pdfium orders words as they are shown, so the page is first turned to set them upright."""
    layer = page.get_textpage()
    count = layer.count_chars()
    angles = [pdfium.FPDFText_GetCharAngle(layer, count * step // 9) for step in range(9)]
    turns = [-round(angle / (math.pi / 2)) % 4 for angle in angles]
    rotation = 90 * max(turns, key=turns.count)
    if count and rotation != page.get_rotation():
        layer.close()
        page.set_rotation(rotation)
        layer = page.get_textpage()
    return str(layer.get_text_range())


def _annotations(document: Any, page: Any) -> Iterator[str]:
    """Yield the values of a page's form fields, and its comments."""
    for position in range(pdfium.FPDFPage_GetAnnotCount(page)):
        annotation = pdfium.FPDFPage_GetAnnot(page, position)
        subtype = pdfium.FPDFAnnot_GetSubtype(annotation)
        if pdfium.FPDFAnnot_GetFlags(annotation) & (pdfium.FPDF_ANNOT_FLAG_HIDDEN | pdfium.FPDF_ANNOT_FLAG_NOVIEW):
            pass
        elif subtype == pdfium.FPDF_ANNOT_WIDGET and document.formenv:
            field = (document.formenv, annotation)
            is_password = pdfium.FPDFAnnot_GetFormFieldFlags(*field) & pdfium.FPDF_FORMFLAG_TEXT_PASSWORD
            if not is_password and (value := _string(pdfium.FPDFAnnot_GetFormFieldValue, *field)) not in ("", "Off"):
                label = _string(pdfium.FPDFAnnot_GetFormFieldAlternateName, *field)
                yield f"{label or _string(pdfium.FPDFAnnot_GetFormFieldName, *field)}: {value}".replace("\r", "\n")
        elif subtype not in (pdfium.FPDF_ANNOT_LINK, pdfium.FPDF_ANNOT_POPUP):
            yield _string(pdfium.FPDFAnnot_GetStringValue, annotation, b"Contents").replace("\r", "\n")
        pdfium.FPDFPage_CloseAnnot(annotation)


def _string(getter: Any, *arguments: Any) -> str:
    """Call one of pdfium's string getters, first for the size and then for the text."""
    size = getter(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(size)
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(pdfium.FPDF_WCHAR)), size)
    return buffer.raw.decode("utf-16-le", "ignore").strip("\0 ")


def _is_picture(page: Any, *, has_text: bool) -> bool:
    """Return whether a page with little text shows something else: anything, or an image over most of it."""
    if not has_text:
        return bool(pdfium.FPDFPage_CountObjects(page))
    boxes = (image.get_bounds() for image in page.get_objects([pdfium.FPDF_PAGEOBJ_IMAGE]))
    area = page.get_width() * page.get_height()
    return any((right - left) * (top - bottom) > 0.7 * area for left, bottom, right, top in boxes)


def _ranges(numbers: list[int]) -> str:
    runs = ([number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]))
    return ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
