import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.chromium import launch

expect.set_options(timeout=30_000)
_LOCAL = ("http://127.0.0.1:", "https://127.0.0.1:", "data:", "blob:")


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def new_page(browser):
    """Makes pages with cookies of their own. Any script error, or request that leaves this machine, fails the test."""
    pages, faults = [], []

    def make():
        pages.append(
            page := browser.new_page(viewport={"width": 1366, "height": 768}, ignore_https_errors=True)
        )
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("request", lambda request: request.url.startswith(_LOCAL) or faults.append(request.url))
        return page

    yield make
    for page in pages:
        page.close()
    assert faults == []


@pytest.fixture
def page(new_page):
    return new_page()
