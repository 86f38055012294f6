import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.chromium import launch

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def page(browser):
    """A page on which any script error, or any request that leaves this machine, fails the test."""
    with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on(
            "request",
            lambda request: (
                request.url.startswith(("http://127.0.0.1:", "data:", "blob:")) or faults.append(request.url)
            ),
        )
        yield page
    assert faults == []
