"""Drive the pages as a person does."""

import re

from playwright.sync_api import expect


def give_name(page, name="first"):
    page.get_by_label("Your name").fill(name)
    page.keyboard.press("Enter")
    expect(page.locator("dialog")).to_have_count(0)


def open_review(page, url, name="first"):
    page.goto(f"{url}/review")
    give_name(page, name)
    return on_screen(page)


def on_screen(page):
    expect(page.locator(".root")).to_have_attribute("data-region", re.compile(r"\d"))
    return int(page.locator(".root").get_attribute("data-region"))


def press(page, key):
    """Press a key once a region is on screen, and return that region."""
    region_id = on_screen(page)
    page.keyboard.press(key)
    return region_id


def saved(page):
    expect(page.locator(".saved")).to_have_text("All saved")
