"""Word processors' files, slides and books. LibreOffice saved the `letter` and `slides` cases in each format."""

import io
import zipfile

import docx
import pytest

from semsearch import SemsearchError


def rezipped(path, part, edit):
    output = io.BytesIO()
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(output, "w") as copy:
        for name in source.namelist():
            copy.writestr(name, edit(source.read(name)) if name == part else source.read(name))
    return output.getvalue()


@pytest.mark.parametrize("name", ["letter.docx", "letter.doc.gz", "letter.odt", "letter.rtf.gz"])
def test_a_letter_is_read_whole_in_every_format(read_file, cases, name):
    paragraphs = read_file(cases / name).text.split("\n\n")
    for paragraph in (
        "Delivery takes ten days.",
        "Shipments to Svalbard are excluded.",  # a footnote
        "See the maritime tariff.",  # an endnote
        "Larkspur Joinery",  # the header
        "Contract KX4471",  # the footer
        "Check the colony size.",  # a comment
        "Name | Height\nEmperor | 120",
    ):
        assert paragraphs.count(paragraph) == 1


@pytest.mark.parametrize("name", ["letter.docx", "letter.odt"])
def test_hidden_text_is_left_out(read_file, cases, name):
    assert "# Birds\n\nPenguins huddle.\n\n" in read_file(cases / name).text


def test_hidden_text_in_rtf(read_file):
    assert read_file("a.rtf", r"{\rtf1 Seen {\b\v unseen}{\v\v0 again}.\par}").text == "Seen again."


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("equation.docx", "We define margin=revenue-cost for each shop."),
        ("header-footer.docx", "Contract KX4471"),
        ("footnote.docx", "Delivery takes ten days.\n\nShipments to Svalbard are excluded."),
        ("talk.odt", "The canteen closes in August."),
    ],
)
def test_what_a_reader_sees(read_file, cases, name, expected):
    assert expected in read_file(cases / name).text


def test_styles_become_headings_and_text_stays_as_typed(read_file, tmp_path):
    document = docx.Document()
    document.add_heading("Cars", 1)
    document.add_paragraph("Use snake_case, *stars* & <tags>.").add_run(" Bold.").bold = True
    document.save(tmp_path / "a.docx")
    assert read_file("a.docx").text == "# Cars\n\nUse snake_case, *stars* & <tags>. Bold."


def test_a_document_of_scans_is_reported(read_file, cases):
    result = read_file(cases / "scan.docx")
    assert not result.documents and "OCR" in result.notices[0]


@pytest.mark.parametrize("name", ["slides.pptx", "slides.ppt.gz", "slides.odp"])
def test_each_slide_keeps_its_number_and_its_notes(read_file, cases, name):
    first, blank, last = read_file(cases / name).text.split("\f")
    assert first.startswith("## Engines\n\n") and first.endswith("Second bullet\n\nMention diesel.")
    assert blank == ""
    assert last.startswith("## Пингвины\n\n") and last.endswith("120\n\nSay Antarctic.")


def test_content_outranks_the_suffix(read_file, cases):
    assert "Svalbard" in read_file("a.doc", (cases / "footnote.docx").read_bytes()).text
    assert read_file("a.ppt", (cases / "slides.pptx").read_bytes()).text.count("\f") == 2
    assert read_file("a.doc", "<html><p>One<p>Two").text == "One\n\nTwo"
    assert read_file("a.msg", "float64 speed").text == "float64 speed"


@pytest.mark.parametrize(
    ("name", "part"),
    [("letter.docx", "word/document.xml"), ("slides.pptx", "ppt/slides/slide1.xml"), ("talk.odt", "content.xml")],
)
def test_deep_nesting_is_refused(read_file, cases, name, part):
    content = rezipped(cases / name, part, lambda xml: xml.replace(b"</", b"<a>" * 10**5 + b"</a>" * 10**5 + b"</", 1))
    with pytest.raises(SemsearchError, match=name):
        read_file(name, content)


def test_an_external_entity_is_not_read(read_file, cases, tmp_path):
    (tmp_path / "other.txt").write_text("Outside")
    entity = f'<!DOCTYPE x [<!ENTITY e SYSTEM "{(tmp_path / "other.txt").as_uri()}">]><x><p><t>In&e;</t></p></x>'
    text = read_file("a.docx", rezipped(cases / "letter.docx", "word/header1.xml", lambda xml: entity)).text
    assert text.endswith("\n\nIn")


def test_real_files(read_file, data):
    def text(name):
        return read_file(data / "samples" / name).text

    chapters = text("test.epub").split("\f")
    assert len(chapters) == 2 and chapters[1].startswith("# Chapter 2: More Content")
    assert "\nColA | ColB | ColC | ColD | ColE | ColF\n" in text("test.pptx").split("\f")[2]
    assert text("simple.doc") == text("simple.odt") and "DOYLESTOWN, PA 18901" in text("simple.doc")
    assert "Row 1, Cell 1 | Row 1, Cell 2" in text("fake-doc.rtf")
    assert "Table cell1 | Table cell2" in text("docx-hdrftr.docx") and "not be included" not in text("docx-hdrftr.docx")
