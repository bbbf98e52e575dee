import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from support import serving, write_files

from semsearch import Index

from .collection import FILES, ODDITIES, TICKETS

CHROMIUM = os.environ.get("SEMSEARCH_CHROMIUM") or shutil.which("chromium")
FIREFOX = os.environ.get("SEMSEARCH_FIREFOX")
TOKEN = "a-token-for-the-page"
WIDE = {"viewport": {"width": 1400, "height": 900}}
PHONE = {"viewport": {"width": 360, "height": 700}, "is_mobile": not FIREFOX, "has_touch": True}

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def playwright():
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="package")
def browser(playwright):
    if not (CHROMIUM or FIREFOX):
        pytest.skip("needs chromium on the PATH, or SEMSEARCH_CHROMIUM")
    engine, channel = (playwright.firefox, "moz-firefox") if FIREFOX else (playwright.chromium, None)
    with engine.launch(executable_path=FIREFOX or CHROMIUM, channel=channel) as browser:
        yield browser


@pytest.fixture(scope="package")
def site(tmp_path_factory, encoder):
    """The address of a server whose index never changes."""
    folder = tmp_path_factory.mktemp("site")
    with Index.open(folder, create=True, model=encoder) as index:
        index.add([*TICKETS, *ODDITIES])
        index.sync(write_files(tmp_path_factory.mktemp("files"), FILES))
    with serving(folder) as address:
        yield address


@pytest.fixture(scope="package")
def locked_site(tmp_path_factory, encoder):
    """The address of a server with a token, and its index, which the tests change from outside the server."""
    folder = tmp_path_factory.mktemp("locked")
    with (
        Index.open(folder, create=True, model=encoder) as index,
        serving(folder, env={"SEMSEARCH_TOKEN": TOKEN}) as address,
    ):
        yield address, index


@pytest.fixture
def live(locked_site):
    """That server's index, emptied."""
    _, index = locked_site
    if ids := [document.id for document in index.documents()]:
        index.delete(ids)
    return index


@pytest.fixture
def visit(browser):
    """Opens a page, which must ask nothing of other hosts, raise no error, and keep to the security policy."""
    contexts, strays = [], []

    def visit(address, query="", *, token=None, before=None, **settings):
        contexts.append(browser.new_context(**WIDE | settings))
        page = contexts[-1].new_page()
        page.on("request", lambda request: request.url.startswith((address, "data:")) or strays.append(request.url))
        page.on("pageerror", lambda error: strays.append(error))
        page.on("console", lambda message: "Content Security" in message.text and strays.append(message.text))
        if token:
            page.add_init_script(f"if (location.host) sessionStorage.setItem('token', '{token}')")
        if before:
            before(page)
        page.goto(f"{address}/{query}")
        return page

    yield visit
    for context in contexts:
        context.close()
    assert strays == []


@pytest.fixture
def visit_live(visit, locked_site):
    return lambda query="", **settings: visit(locked_site[0], query, token=TOKEN, **settings)


def drag_over(word):
    """Select a word with the mouse."""
    box, mouse = word.bounding_box(), word.page.mouse
    mouse.move(box["x"] + 1, box["y"] + box["height"] / 2)
    mouse.down()
    mouse.move(box["x"] + box["width"] - 1, box["y"] + box["height"] / 2, steps=3)
    mouse.up()


def tap(target):
    """Tap with a finger, or with the mouse where the browser's driver has no touch."""
    target.click() if FIREFOX else target.tap()
