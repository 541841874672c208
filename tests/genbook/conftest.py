"""The built site, and Chromium with every other host blocked."""

import threading
from contextlib import closing

import filelock
import pytest
from playwright.sync_api import expect, sync_playwright

from helpers import BOOK_DIRECTORY
from helpers.genbook import site as site_builder
from helpers.genbook.pdf import open_chromium
from helpers.genbook.serve import make_server

expect.set_options(timeout=60_000)  # a loaded machine typesets a chapter slowly


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright, closing(open_chromium(playwright)) as chromium:
        yield chromium


@pytest.fixture
def page(browser):
    """A page whose `problems` list its errors and its requests to other hosts."""
    with closing(browser.new_page(has_touch=True)) as page:
        page.problems = []
        page.set_default_timeout(90_000)

        def refuse(route):
            page.problems.append(route.request.url)
            route.abort()

        page.route(lambda url: not url.startswith(("http://127.0.0.1", "file:")), refuse)
        page.on("pageerror", lambda error: page.problems.append(str(error)))
        page.on(
            "console", lambda log: log.type == "error" and page.problems.append(log.text)
        )
        yield page


@pytest.fixture(scope="session")
def front_page(tmp_path_factory, testrun_uid):
    """The site is built once, by whichever worker needs it first."""
    marker = tmp_path_factory.getbasetemp().parent / f"site-{testrun_uid}"
    with filelock.FileLock(f"{marker}.lock"):
        if not marker.exists():
            site_builder.build_site(BOOK_DIRECTORY)
            marker.touch()
    return BOOK_DIRECTORY / "_build/html/index.html"


@pytest.fixture(scope="session")
def site(front_page):
    with make_server(front_page.parent, 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def open_page(site, page):
    """Open a page of the site, and wait until it is typeset and scrolled."""

    def open_and_wait(name, width=1280):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(f"{site}/{name}")
        page.locator("html[data-ready]").wait_for(state="attached")

    return open_and_wait
