"""Fields, ranges and written filters."""

from playwright.sync_api import expect

from .collection import ORDER
from .conftest import PHONE, tap


def facet(page, name):
    return page.get_by_role("group", name=name, exact=True)


def test_values_have_counts_and_a_click_lists_their_documents(visit, site):
    page = visit(site)
    status, category, channel = page.get_by_role("status"), facet(page, "category"), facet(page, "channel")
    expect(channel.get_by_role("listitem")).to_have_text(["chat 48", "email 24"])
    category.get_by_label("card_arrival").check()
    expect(status).to_have_text("24 documents match")
    expect(page.locator(".card", has_text="card_arrival")).to_have_count(20)
    expect(channel.get_by_role("listitem")).to_have_text(["chat 16", "email 8"])
    expect(category.get_by_label("card_arrival")).to_be_focused()
    category.get_by_label("forgotten_pin 24").check()  # the field's other values stay, as alternatives
    expect(status).to_have_text("48 documents match")
    page.get_by_label("Write a filter").fill("channel=email")
    expect(status).to_have_text("16 documents match")
    page.get_by_label("Search", exact=True).fill("passcode")
    expect(status).to_have_text("16 hits")
    page.reload()
    page.get_by_label("Remove the filter category: card_arrival").click()
    expect(status).to_have_text("8 hits")
    expect(category.get_by_label("card_arrival")).not_to_be_checked()
    page.get_by_role("link", name="Clear all").click()
    expect(status).to_have_text("Hits 1 to 20")
    expect(page.get_by_label("Write a filter")).to_have_value("")


def test_dates_and_numbers_have_ranges(visit, site):
    page = visit(site, "?where=channel=chat")
    expect(facet(page, "amount")).to_contain_text("0.5 to 70.5")
    expect(facet(page, "opened")).to_contain_text("2024-01-15 to 2024-12-15")
    page.get_by_label("opened to", exact=True).fill("2024-02-15")
    expect(page.get_by_role("status")).to_have_text("8 documents match")
    page.get_by_label("amount from", exact=True).fill("9.5")
    expect(page.locator(".card .origin")).to_have_text(["id T-9", "id T-10"])
    page.reload()
    expect(page.get_by_label("amount from", exact=True)).to_have_value("9.5")


def test_a_field_with_many_values_can_be_searched(visit, site):
    page = visit(site)
    branch = facet(page, "branch")
    expect(branch.get_by_role("checkbox")).to_have_count(7)
    branch.get_by_role("button", name="Show all 12").click()
    branch.get_by_role("searchbox").fill("ch 11")
    branch.get_by_role("checkbox").check()
    expect(page.get_by_role("status")).to_have_text("6 documents match")


def test_a_long_number_keeps_its_digits(visit, site):
    page = visit(site, "?where=order>0")
    facet(page, "order").get_by_role("checkbox").check()
    expect(page.locator("#chips")).to_contain_text(f"order: {ORDER}")
    expect(page.locator(".card")).to_contain_text(str(ORDER))


def test_a_mistaken_filter_gets_the_nearest_value_or_the_mistake(visit, site):
    page = visit(site, "?q=my+card")
    for where, words in (
        ("category=card_arival", '"card_arival" in "category"; did you mean "card_arrival"'),
        ("category=Card_Arrival", '"Card_Arrival" in "category"; did you mean "card_arrival"'),
        ("category=card_arrival and", 'ends in "and"'),
        ("catgory=card_arrival", 'did you mean "category"'),
    ):
        page.get_by_label("Write a filter").fill(where)
        page.keyboard.press("Enter")
        expect(page.locator("#advice")).to_contain_text(words)
    page.get_by_label("Write a filter").fill("category=“card_arrival”")
    expect(page.locator(".card", has_text="card_arrival")).to_have_count(20)


def test_a_phone_has_the_filters_in_a_sheet(visit, site):
    page = visit(site, **PHONE)
    tap(page.get_by_role("button", name="Filters", exact=True))
    tap(page.get_by_label("email"))
    tap(page.get_by_role("button", name="See the results"))
    expect(page.locator("#filters")).to_be_hidden()
    expect(page.get_by_role("status")).to_have_text("24 documents match")
