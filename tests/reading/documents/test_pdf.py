import pypdfium2
import pytest
from fpdf import FPDF

from semsearch import SemsearchError
from semsearch.reading.documents.typesetting import resolve_hyphens, without_running_lines


def new_pdf():
    pdf = FPDF(format=(200, 200))
    pdf.set_font("Helvetica")
    pdf.add_page()
    return pdf


def test_form_values_and_comments(read_file, cases):
    assert read_file(cases / "filled-form.pdf").text.endswith("damage: Hailstones broke the greenhouse roof")
    pdf = new_pdf()
    pdf.text(20, 20, "The draft.")
    pdf.text_annotation(20, 20, "Too vague.")
    assert read_file("a.pdf", bytes(pdf.output())).text == "The draft.\nToo vague."


def test_scanned_pages_are_named_and_blank_ones_are_not(read_file, cases):
    assert "pages 2 to 4 have no text" in read_file(cases / "part-scanned.pdf").notices[0]
    pdf = new_pdf()
    with pytest.raises(SemsearchError, match=r"no text.*OCR"):
        read_file("a.pdf", bytes(new_pdf().output()))
    pdf.add_page()
    pdf.text(20, 20, "Penguins huddle.")
    result = read_file("a.pdf", bytes(pdf.output()))
    assert (result.text, result.notices) == ("\fPenguins huddle.", [])


def test_a_password_is_called_what_it_is(read_file):
    pdf = new_pdf()
    pdf.set_encryption(owner_password="a", user_password="b")
    with pytest.raises(SemsearchError, match="protected by a password"):
        read_file("a.pdf", bytes(pdf.output()))


@pytest.mark.parametrize("drawn", [0, 90, 180, 270])
@pytest.mark.parametrize("shown", [0, 90, 180, 270])
def test_a_rotated_page_is_read_in_order(read_file, tmp_path, drawn, shown):
    lines, pdf = ["one two three", "four five six", "seven eight nine"], new_pdf()
    with pdf.rotation(drawn, 100, 100):
        for row, line in enumerate(lines):
            for column, word in enumerate(line.split()):
                pdf.text(30 + 14 * column, 40 + 6 * row, word)
    with pypdfium2.PdfDocument(bytes(pdf.output())) as document:
        document[0].set_rotation(shown)
        document.save(tmp_path / "a.pdf")
    assert read_file("a.pdf").text == "\n".join(lines)


def test_real_hyphens_are_kept(read_file, cases):
    text = read_file(cases / "hyphen.pdf").text
    assert all(word in text for word in ("reimbursement", "well-known", "COVID-19", "third-party"))


@pytest.mark.parametrize(
    ("broken", "whole"),
    [
        ("Ver|trag", "Vertrag"),
        ("Anglo|Saxon", "Anglo-Saxon"),
        ("INTER|NATIONAL", "INTERNATIONAL"),
        ("Ap|pendix", "Appendix"),
        ("pre|train, pre-train", "pre-train, pre-train"),
        ("fine|tune, finetune", "finetune, finetune"),
    ],
)
def test_a_hyphen_at_a_line_end(broken, whole):
    assert resolve_hyphens(broken.replace("|", "\x02")) == whole


def test_running_headers_are_kept_once():
    bodies = [f"Invoice {1001 + n}\n{word} one\n{word} two\nTotal {n * n}.50" for n, word in enumerate("abcdefgh")]
    pages = [f"{'Acme Ltd' if n % 2 else 'Report 2024'}\n{body}\nPage {n + 1} of 8" for n, body in enumerate(bodies)]
    assert without_running_lines(pages) == [pages[0], f"Acme Ltd\n{bodies[1]}", *bodies[2:]]


def test_short_pages_that_repeat_keep_their_content():
    pages = [f"Certificate\nStudent {n} passed" for n in range(4)]
    assert without_running_lines(pages) == [pages[0], *(f"Student {n} passed" for n in (1, 2, 3))]
    assert without_running_lines(["Yes\nNo"] * 4) == ["Yes\nNo"] * 4


def test_a_real_paper(read_file, data):
    text = read_file(data / "samples/multi-column.pdf").text
    assert "relies on efficient passage retrieval" in text and "B training instances" in text
