"""What the page says when the server is locked, slow, gone, behind a broken proxy, or has nothing to search."""

import re

import pytest
from playwright.sync_api import expect

from .collection import TICKETS
from .conftest import TOKEN

CALLS = re.compile(r"/(search|revision|list|fields|clusters.*)$")


def test_enter_searches_again(live, visit_live):
    live.add(TICKETS[:1])
    page = visit_live(
        "?q=card", before=lambda page: page.route("**/revision", lambda route: route.fulfill(json={"documents": 1}))
    )
    expect(page.get_by_role("status")).to_have_text("1 hit")
    live.add(TICKETS[1:3])  # with the heartbeat frozen, only Enter can bring these
    page.get_by_label("Search", exact=True).press("Enter")
    expect(page.get_by_role("status")).to_have_text("3 hits")


def test_a_failure_clears_when_the_server_is_back(visit, site):
    page = visit(site)
    expect(page.locator(".card")).to_have_count(20)
    page.route(CALLS, lambda route: route.abort("connectionrefused"))
    page.keyboard.type("penguins")
    expect(page.locator("#advice")).to_contain_text("The server is not answering")
    page.unroute(CALLS)
    expect(page.locator(".card").first).to_contain_text("guide.md")
    expect(page.get_by_text("not answering").filter(visible=True)).to_have_count(0)


def test_a_paused_server_gives_a_sign_of_waiting_and_then_a_failure(visit, site):
    page = visit(site, "?q=penguins", before=lambda page: page.clock.install())
    expect(page.locator(".card").first).to_contain_text("guide.md")
    page.route(CALLS, lambda route: None)
    with page.expect_request("**/revision"):
        page.get_by_label("Search", exact=True).fill("exchange rate")
    expect(page.get_by_role("status")).to_have_text("Searching…")
    expect(page.locator(".card")).to_have_count(0)
    page.clock.fast_forward(8000)
    expect(page.get_by_role("status")).to_have_text("The search failed")
    expect(page.locator("#advice")).to_contain_text("The server is not answering")


@pytest.mark.parametrize(("status", "words"), [(502, "sent error 502"), (200, "sent another page")])
def test_a_proxys_page_gets_a_plain_message(visit, site, status, words):
    def proxy(page):
        page.route(
            "**/search", lambda route: route.fulfill(status=status, content_type="text/html", body="<h1>Oh</h1>")
        )

    page = visit(site, "?q=penguins", before=proxy)
    expect(page.locator("#advice")).to_contain_text(f"{words}")
    expect(page.locator("#advice")).to_contain_text("tell whoever runs the server")
    page.unroute("**/search")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator(".card").first).to_contain_text("guide.md")


def test_an_empty_index_says_so_until_it_has_documents(live, visit_live):
    page = visit_live("?q=card")
    expect(page.get_by_role("status")).to_have_text("This collection is empty")
    expect(page.locator("#advice")).to_contain_text("can add documents with semsearch index")
    live.add(TICKETS[:2])
    expect(page.get_by_role("status")).to_have_text("2 hits")


def test_a_query_that_the_model_cannot_read_is_searched_by_its_words(visit, site):
    page = visit(site, "?q=银行卡&mode=dense")
    expect(page.locator("#advice")).to_contain_text("its exact words were searched for")
    expect(page.locator(".card .origin")).to_have_text(["id chinese"])
    page.get_by_label("Search", exact=True).fill("ក្រុងភ្នំពេញ")
    expect(page.locator("#advice")).to_contain_text("Try it in the language of the documents")
    expect(page.locator("#results")).not_to_contain_text("model")


def test_a_wrong_token_is_named_and_spaces_around_the_right_one_are_dropped(visit, locked_site, live):
    live.add(TICKETS[:1])
    page = visit(locked_site[0], "?q=card")
    for wrong in ("not-the-token-at-all", "пароль"):
        expect(page.get_by_label("Token")).to_be_focused()
        page.keyboard.type(wrong)
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("Wrong token")
    page.keyboard.type(f"  {TOKEN} ")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_have_text("1 hit")
    expect(page.get_by_label("Search", exact=True)).to_be_focused()
    page.reload()
    expect(page.get_by_role("status")).to_have_text("1 hit")


def test_typing_never_jumps_into_the_password_field(live, visit_live):
    page = visit_live()
    expect(page.locator("#count")).to_have_text("0 documents")
    page.keyboard.type("my sec")
    page.evaluate("() => sessionStorage.setItem('token', 'one-that-has-expired')")
    expect(page.get_by_role("alert")).to_contain_text("no longer takes your token")
    page.keyboard.type("ret query")
    expect(page.get_by_label("Token")).to_have_value("")
