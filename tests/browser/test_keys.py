import pytest
from playwright.sync_api import expect

from changeboard.types.regions import State
from tests.support.building import add_region, state_of
from tests.support.driving import on_screen, open_review, press, saved
from tests.support.forking import forked_server

pytestmark = pytest.mark.browser


def type_key(page, key, code):
    region_id = on_screen(page)
    page.locator("body").dispatch_event("keydown", {"key": key, "code": code})
    return region_id


def test_keys_work_on_other_layouts_and_the_page_says_what_the_last_did(page, workspace, pair):
    for place in range(4):
        add_region(workspace, pair, place)
    with forked_server(workspace.root) as server:
        open_review(page, server.url)
        type_key(page, "q", "KeyA")  # French: A is elsewhere, and Q does nothing
        type_key(page, "é", "Digit2")
        expect(page.get_by_role("button", name="Swipe")).to_have_attribute("aria-pressed", "true")
        expect(page.locator(".last")).to_be_empty()
        accepted = type_key(page, "\N{CYRILLIC SMALL LETTER EF}", "KeyA")
        expect(page.locator(".last")).to_have_text("Last: accepted")
        for key, said in (("s", "skipped"), ("r", "rejected"), ("z", "vote undone")):
            press(page, key)
            expect(page.locator(".last")).to_have_text(f"Last: {said}")
        saved(page)
    assert state_of(workspace, accepted) is State.ACCEPTED
