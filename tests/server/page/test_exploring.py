"""The topics and the map, and how the page follows an index that changes."""

from playwright.sync_api import expect

from semsearch import Document

from .collection import TICKETS
from .conftest import PHONE, drag_over, tap

VOLCANO = Document("A volcano pours out lava.", "volcano")


def test_a_topic_lists_its_own_documents_with_its_size(visit, site):
    page = visit(site, "?q=I+forgot+my+PIN")
    expect(page.locator("#map .rings circle")).not_to_have_count(0)
    listed = []
    for topic in page.locator("#topic-list a").all():
        label, size = topic.locator("bdi").inner_text(), int(topic.locator(".count").inner_text())
        topic.click()
        expect(page.get_by_role("status")).to_contain_text(f"Topic “{label}”: {size} document")
        expect(topic).to_have_attribute("aria-current", "true")
        expect(page.locator(".card")).to_have_count(min(size, 20))
        listed += page.locator(".card").evaluate_all("cards => cards.map(card => card.dataset.id)")
    assert len(listed) == len(set(listed)) > 50


def test_a_topic_of_one_document_gives_that_document(live, visit_live):
    live.add([*TICKETS[:3], VOLCANO])
    page = visit_live()
    page.locator("#topic-list a", has_text="volcano").click()
    expect(page.get_by_role("status")).to_contain_text(": 1 document")
    expect(page.locator(".card .text")).to_have_text([VOLCANO.text])


def test_a_tapped_topic_shows_its_documents_on_a_phone(visit, site):
    page = visit(site, **PHONE)
    page.locator(".card").last.scroll_into_view_if_needed()
    tap(page.get_by_role("button", name="Topics", exact=True))
    tap(page.locator("#topic-list a").last)
    expect(page.get_by_role("status")).to_contain_text("Topic “")
    expect(page.locator("#topics")).to_be_hidden()
    expect(page.locator(".card").first).to_be_in_viewport()


def test_the_count_and_the_map_follow_a_delete(live, visit_live):
    live.add([*TICKETS[:3], VOLCANO])
    page = visit_live()
    page.locator("#map .disc .dot").last.hover()
    expect(page.locator("#caption")).to_have_text(VOLCANO.text)
    page.locator("#map .disc .dot").last.click()
    expect(page.locator("#reader .text")).to_have_text(VOLCANO.text)
    live.delete("volcano")
    expect(page.locator("#count")).to_have_text("3 documents")
    expect(page.locator("#reader-title")).to_have_text("That document is gone")
    page.keyboard.press("Escape")
    expect(page.locator("#map .disc .dot")).to_have_count(3)
    for dot in page.locator("#map .disc .dot").all():
        dot.hover()
        expect(page.locator("#caption")).to_contain_text("My new card")
    expect(page.locator("body")).not_to_contain_text("volcano")


def test_a_change_elsewhere_leaves_a_selection_alone(live, visit_live):
    live.add([VOLCANO])
    page = visit_live("?q=lava")
    drag_over(page.locator("mark"))
    live.add(TICKETS[:1])
    expect(page.get_by_role("status")).to_have_text("2 hits")
    assert page.evaluate("() => getSelection().toString()") == "lava"


def test_the_map_is_asked_for_once_and_holds_up_no_search(visit, site):
    held = []
    page = visit(site, before=lambda page: page.route("**/clusters", lambda route: held.append(route)))
    expect(page.locator("#caption")).to_have_text("Finding the topics…")
    page.keyboard.type("penguins")
    expect(page.locator(".card").first).to_contain_text("guide.md")
    held[0].continue_()
    expect(page.locator("#map .dot").first).to_be_visible()
    with page.expect_response("**/revision"):
        page.get_by_label("Words", exact=True).check()
    expect(page.get_by_role("status")).to_have_text("1 hit")
    assert len(held) == 1
