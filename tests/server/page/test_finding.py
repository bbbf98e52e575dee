"""Searching: the box, the options, the hits, the address and the keyboard."""

import re

import pytest
from playwright.sync_api import expect


def scores(page):
    expect(page.locator("#results")).to_have_attribute("aria-busy", "false")
    return [float(text) for text in page.locator(".score").all_inner_texts()]


def ids(page):
    return page.locator(".card").evaluate_all("cards => cards.map(card => card.dataset.id)")


def test_the_main_path_by_keyboard(visit, site):
    page = visit(site)
    expect(page.get_by_role("status")).to_have_text("All 80 documents")
    expect(page.get_by_label("Auto")).to_be_checked()
    page.keyboard.type("penguins in winter")
    first = page.locator(".card").first
    expect(first).to_contain_text("guide.md")
    expect(page).to_have_url(f"{site}/?q=penguins+in+winter")
    expect(first.locator(".place")).to_have_text(re.compile(r"lines 1–\d · Birds"))
    for key in ("ArrowDown", "ArrowDown", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#reader-title")).to_have_text("guide.md")
    expect(page.locator("#reader-title")).to_be_focused()
    page.keyboard.press("Escape")
    expect(first).to_be_focused()
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox", name="Search", exact=True)).to_be_focused()


def test_typing_makes_one_entry_in_the_history(visit, site):
    page = visit(site)
    for part, address in (("forgot", "forgot"), (" my PIN", "forgot+my+PIN")):
        page.keyboard.type(part)
        expect(page).to_have_url(f"{site}/?q={address}")
    page.go_back()
    expect(page.get_by_role("status")).to_have_text("All 80 documents")
    expect(page.get_by_label("Search", exact=True)).to_have_value("")


def test_the_numbers_fall_down_the_list_in_every_mode(visit, site):
    page = visit(site, "?q=card+error+ZX-4021")
    for label, order in (("Words", "by words"), ("Meaning", "by meaning"), ("Both", "by meaning and words")):
        page.get_by_label(label, exact=True).check()
        expect(page.locator("#order")).to_have_text(f"Best first, {order}")
        shown = scores(page)
        assert shown == sorted(shown, reverse=True) and shown[0] > shown[-1]
        assert ids(page)[0] == "error"
    expect(page.locator(".card").first.locator("mark")).to_contain_text(["card", "error", "ZX"])


def test_an_exact_match_in_chinese_has_a_score(visit, site):
    page = visit(site, "?q=银行卡&mode=keyword")
    expect(page.locator(".card mark")).to_have_text("银行卡")
    assert scores(page)[0] > 0


def test_later_pages_hold_the_next_hits(visit, site):
    page = visit(site, "?q=my+card")
    expect(page.get_by_role("status")).to_have_text("Hits 1 to 20")
    first, last_score = ids(page), scores(page)[-1]
    page.get_by_role("link", name="Next").click()
    expect(page.get_by_role("status")).to_have_text("Hits 21 to 40")
    second = ids(page)
    assert len({*first, *second}) == 40 and scores(page)[0] <= last_score
    page.reload()
    expect(page.get_by_role("status")).to_have_text("Hits 21 to 40")
    assert ids(page) == second


def test_reranking_gives_the_servers_order(visit, site):
    page = visit(site, "?q=where+is+the+card+that+you+sent")
    plain = scores(page)
    with page.expect_response("**/search", timeout=120_000) as answer:
        page.get_by_label("Rerank").check()
    expect(page.locator("#order")).to_contain_text("reranked")
    assert ids(page) == [hit["id"] for hit in answer.value.json()["hits"][:20]]
    assert scores(page) != plain
    expect(page).to_have_url(re.compile("rerank=1"))


def test_more_like_this_says_what_they_are_like_and_a_double_click_is_one_step(visit, site):
    page = visit(site, "?q=lighthouse")
    expect(page.locator(".card").first).to_contain_text("A lighthouse keeper")
    digest, entries = ids(page)[0], page.evaluate("() => history.length")
    page.get_by_role("link", name="More like this").first.click()
    expect(page.get_by_role("status")).to_have_text("Documents like this one")
    # A slow double click: its second half lands on the new list.
    page.get_by_role("link", name="More like this").first.dispatch_event("click", {"detail": 2})
    expect(page.locator("#subject")).to_contain_text("A lighthouse keeper trims the lamp.")
    assert digest not in page.locator("#results").inner_text() and digest not in ids(page)
    page.go_back()
    expect(page.locator(".card").first).to_contain_text("A lighthouse keeper")
    page.get_by_role("link", name="More like this").first.dblclick()
    expect(page).to_have_url(f"{site}/?like={digest}")
    assert page.evaluate("() => history.length") == entries + 1


@pytest.mark.parametrize(
    ("query", "status"),
    [
        ("?mode=nonsense&page=-3&at=x", "All 80 documents"),
        ("?like=nobody", "That document is gone"),
        ("?topic=nobody", "That topic is gone"),
    ],
)
def test_an_odd_address_gets_a_plain_answer(visit, site, query, status):
    expect(visit(site, query).get_by_role("status")).to_have_text(status)
