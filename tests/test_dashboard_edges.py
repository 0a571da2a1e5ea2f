"""The dashboard on input that is odd but honest."""

import pytest
from playwright.sync_api import expect


def test_a_concept_with_a_comma_or_quotes_finds_its_memories(browser, memory):
    names = ["cents, not floats", '"done"']
    memory.add("Round once.", kind="lesson", concepts=names)
    memory.add("Count in cents.", kind="lesson", concepts=["cents"])
    for path in ("/memories", "/lessons"):
        for name in names:
            page = browser.open(path)
            page.get_by_role("link", name=name).first.click()
            expect(page.locator(".memory .title")).to_have_text(["Round once."])


def test_a_page_that_runs_empty_gives_way_to_the_last_one(browser, imprint):
    for number in range(11):
        imprint.call("add_task", project="shop", title=f"Task {number}")
    page = browser.open("/actions?tasks=9&done=3")
    assert page.url.endswith("/actions?tasks=2")
    browser.press("Cancel", "#tasks")
    expect(page.locator("#tasks li")).to_have_count(10)
    browser.shows("#tasks li >> nth=0", "shop")
