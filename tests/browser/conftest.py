import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.chromium import launch

expect.set_options(timeout=30_000)
_LOCAL = ("http://127.0.0.1:", "https://127.0.0.1:", "data:", "blob:")
# Without a GPU, the placeholders that pulse while a page loads take more time than the page.
_STILL = """
const sheet = new CSSStyleSheet();
sheet.replaceSync("*, ::before, ::after { animation-duration: 0s !important; transition-duration: 0s !important }");
document.adoptedStyleSheets.push(sheet);
"""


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
        page.add_init_script(_STILL)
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
