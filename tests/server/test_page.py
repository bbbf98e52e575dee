"""The search page, in headless Chromium."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright
from support import serving

CHROMIUM = os.environ.get("SEMSEARCH_CHROMIUM") or shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH, or SEMSEARCH_CHROMIUM")


@contextmanager
def opened(address, path="/", **settings):
    """A page that must ask nothing of other hosts, and raise no error."""
    with sync_playwright() as playwright:
        page, strays = playwright.chromium.launch(executable_path=CHROMIUM).new_page(**settings), []
        page.on("request", lambda request: request.url.startswith((address, "data:")) or strays.append(request.url))
        page.on("pageerror", strays.append)
        page.goto(address + path)
        yield page
        assert strays == []


def test_typing_filtering_and_sharing_by_keyboard(address):
    with opened(address) as page:
        first = page.locator("#hits li").first
        page.keyboard.type("eating pasta")
        expect(first).to_contain_text("spaghetti")
        expect(page).to_have_url(f"{address}/?q=eating+pasta")
        for key in ("Tab", "ArrowLeft", "Tab"):
            page.keyboard.press(key)
        page.keyboard.type("yaer>1")
        expect(page.get_by_role("status")).to_contain_text('did you mean "year"')
        page.get_by_label("Filter").fill("year=2005")
        expect(page.get_by_role("status")).to_have_text("1 hit")
        page.reload()
        expect(first).to_contain_text("year: 2005")
        expect(page.get_by_label("Both")).to_be_checked()


def test_places_and_more_like_this(address):
    with opened(address, "/?q=penguins") as page:
        first = page.locator("#hits li").first
        expect(first).to_contain_text("guide.md:1-3 · Birds")
        for key in ("ArrowDown", "Tab", "Enter"):
            page.keyboard.press(key)
        expect(page.get_by_role("status")).to_contain_text("like /")
        expect(first).not_to_contain_text("Penguins huddle")
        page.go_back()
        expect(first).to_contain_text("Penguins huddle")


def test_markup_stays_text_and_fits_a_dark_phone(address):
    with opened(address, "/?q=a+trap", viewport={"width": 360, "height": 700}, color_scheme="dark") as page:
        expect(page.locator("#hits .text").first).to_contain_text("<script>window.ran = 1</script>")
        page.locator("circle").last.hover()
        expect(page.locator("#pointed")).not_to_contain_text("Point at")
        assert page.locator("main script, main img").count() == 0
        assert page.evaluate("() => [window.ran, document.documentElement.scrollWidth]") == [None, 360]
        expect(page.locator("body")).to_have_css("background-color", "rgb(22, 24, 29)")


def test_the_api_docs_work_offline(address):
    with opened(address, "/docs") as page:
        expect(page.get_by_text("/v1/embeddings")).to_be_visible(timeout=30_000)


def test_it_asks_for_the_token(folder):
    with serving(folder, env={"SEMSEARCH_TOKEN": "s" * 16}) as address, opened(address, "/?q=pasta") as page:
        page.get_by_label("token").fill("s" * 16)
        page.keyboard.press("Enter")
        expect(page.locator("#hits li").first).to_contain_text("spaghetti")
