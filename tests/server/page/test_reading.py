"""How a document's text is shown, in a hit and in the reader."""

from playwright.sync_api import expect

from semsearch import Document

from .collection import ARABIC, FILES, LONG_FIELDS, LONG_ROW, TRAP
from .conftest import FIREFOX, PHONE, drag_over, tap

LEFT_OF_WORDS = """(paragraph, words) => words.map((word) => {
  const walker = document.createTreeWalker(paragraph, NodeFilter.SHOW_TEXT);
  while (!walker.nextNode().data.includes(word));
  const range = new Range();
  range.setStart(walker.currentNode, walker.currentNode.data.indexOf(word));
  range.setEnd(walker.currentNode, range.startOffset + word.length);
  return range.getBoundingClientRect().left;
})"""


def test_a_long_row_has_its_id_all_its_fields_and_a_way_to_the_rest(visit, site):
    assert len(LONG_ROW) > 10_000 * 0.9
    page = visit(site, "?q=narwhal+kayak")
    card, reader = page.locator(".card").first, page.locator("#reader")
    expect(card.locator(".origin")).to_have_text("id row-10k")
    expect(card.locator("dd")).to_have_text(list(LONG_FIELDS.values()))
    expect(card.locator("mark")).to_have_text(["narwhal", "kayak"])  # two owls before them count double in JavaScript
    card.get_by_role("link", name="Read").click()
    expect(reader.locator(".text")).to_have_text(LONG_ROW)
    expect(reader.locator("dd")).to_have_text(["row-10k", *LONG_FIELDS.values()])
    page.reload()
    expect(reader.locator(".found mark")).to_have_text(["narwhal", "kayak"])
    expect(reader.locator(".found").first).to_be_in_viewport()
    start, end = map(int, card.get_attribute("data-at").split("-"))
    assert "".join(reader.locator(".found").all_text_contents()) == LONG_ROW[start:end]


def test_text_in_an_unfolded_hit_can_be_selected(visit, site):
    card = (page := visit(site, "?q=narwhal")).locator(".card").first
    folded = card.locator(".text").inner_text()
    card.get_by_role("button", name="More").click()
    unfolded = card.locator(".text").inner_text()
    drag_over(card.locator("mark"))
    assert page.evaluate("() => getSelection().toString()").strip() == "narwhal"
    assert card.locator(".text").inner_text() == unfolded and len(unfolded) > len(folded)
    card.get_by_role("button", name="Less").click()
    expect(card.locator(".text")).to_have_text(folded)


def test_code_is_shown_as_code(visit, site):
    page = visit(site, "?q=exponential+backoff")
    card, lines = page.locator(".card").first, FILES["retry.py"].splitlines()
    expect(card.locator("pre .row:has(mark)")).to_have_attribute("data-line", "121")
    expect(card.locator(".comment")).to_have_text("# Double the pause.")
    card.get_by_role("link", name="Read").click()
    expect(page.locator("#reader .row.found").last).to_be_in_viewport()
    assert page.locator("#reader .row").all_text_contents() == [f"{line}\n" for line in lines]
    assert "monospace" in page.locator("#reader code").evaluate("code => getComputedStyle(code).fontFamily")


def test_markdown_has_headings_paragraphs_and_code(visit, site):
    card = visit(site, "?q=penguins").locator(".card").first
    expect(card.locator(".heading")).to_have_text("Birds")
    expect(card.locator(".paragraph")).to_have_text("Penguins huddle in the Antarctic winter.")
    assert card.locator("pre").inner_text() == "feed  --fish"


def test_arabic_with_latin_words_runs_right_to_left(visit, site):
    page = visit(site, "?q=Android&mode=keyword&doc=arabic")
    for paragraph in (page.locator(".card .text p"), page.locator("#reader .text p")):
        expect(paragraph).to_have_text(ARABIC)
        lefts = paragraph.evaluate(LEFT_OF_WORDS, ARABIC.split())
        assert lefts == sorted(lefts, reverse=True)


def test_markup_stays_text_and_fits_a_dark_phone(visit, site):
    page = visit(site, "?q=a+trap", color_scheme="dark", **PHONE)
    card = page.locator(".card").first
    expect(card.locator(".text")).to_have_text(f"A trap {TRAP}")
    assert page.evaluate("() => document.documentElement.scrollWidth") <= 360
    tap(card.get_by_role("link", name="Read"))
    expect(page.locator("#reader dd")).to_have_text([f"../a//b {TRAP}", TRAP])
    expect(card).to_be_hidden()
    expect(page.locator("#facets summary", has_text=TRAP)).to_have_count(1)
    assert page.locator("main script, main img").count() == 0 and page.evaluate("() => window.ran") is None
    if not FIREFOX:  # whose driver cannot ask for the dark scheme
        expect(page.locator("body")).to_have_css("background-color", "rgb(20, 22, 27)")
    tap(page.get_by_label("Close the document"))
    expect(card).to_be_visible()


def test_a_very_long_document_is_laid_out_in_stretches(live, visit_live, encoder):
    lines = [f"Line {number} of the log." for number in range(6000)]
    text = "\n".join(lines)
    live.add([Document(text, "log")], vectors=encoder.encode(["a log"]))
    start = text.index(lines[3000])
    reader = visit_live(f"?doc=log&at={start}-{start + len(lines[3000])}").locator("#reader")
    expect(reader.locator(".found")).to_have_text(lines[3000])
    expect(reader.locator(".found")).to_be_in_viewport()
    assert reader.locator(".text p").count() < len(lines)
    while reader.locator(".more-text").count():
        reader.locator(".more-text").first.click()
    assert reader.locator(".text p").all_text_contents() == lines
