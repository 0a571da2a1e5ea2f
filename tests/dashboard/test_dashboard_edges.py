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


def test_a_date_can_be_typed(browser, memory):
    memory.add_many({"text": f"In {year}.", "time": f"{year}-06-01T12:00:00Z"} for year in (1998, 2020))
    page = browser.open("/timeline")
    page.get_by_label("From", exact=True).press_sequentially("01011999", delay=150)
    expect(page.locator(".step .title")).to_have_text(["In 2020."])
    expect(page.get_by_label("From", exact=True)).to_be_focused()


def test_the_keyboard_keeps_its_place(browser, memory):
    for name in ("First", "Second", "Third"):
        memory.add(f"{name} note.")
    page = browser.open("/memories")
    page.locator(".memory:has-text('Second')").get_by_role("button", name="Forget").press("Enter")
    expect(page.get_by_role("link", name="First note")).to_be_focused()

    switcher = page.get_by_label("Project", exact=True)
    with page.expect_navigation():
        switcher.press("ArrowDown")
    assert page.url.endswith("project=shop")
    expect(switcher).to_be_focused()
    page.go_back()
    expect(switcher).to_have_value("")

    page.get_by_role("link", name="Edit").first.press("Enter")
    expect(page.get_by_label("Text")).to_be_focused()


def test_a_live_view_says_that_it_is_out_of_date(browser):
    page = browser.open("/flow")
    page.route(browser.base + "/flow", lambda route: route.abort())
    browser.shows("#offline", "imprint flow up")
    page.unroute(browser.base + "/flow")
    expect(page.locator("#offline")).to_be_hidden()
    browser.refused()


def test_a_session_that_only_saved_plays_back(browser, memory):
    memory.add("Saved with no hook.", session="notes/ü 1")
    page = browser.open("/timeline")
    page.locator("a.session").click()
    browser.shows("#steps", "Saved with no hook.")


def test_the_audit_of_a_project_covers_those_merged_into_it(imprint, memory):
    entry = memory.add("From before.", project="old")
    memory.add("From after.", project="new")
    imprint.call("merge_project", project="old", into="new")
    audit = imprint.call("audit", project="new", id=entry.id)
    assert audit["lines"]
    assert audit == imprint.call("audit", id=entry.id)


def test_a_login_in_an_address_cannot_be_read_back(imprint):
    shown = imprint.call("configure", values={"llamacpp_url": "http://me:walrus@127.0.0.1:1/v1"})["values"]
    assert shown["llamacpp_url"] == "http://[REDACTED]@127.0.0.1:1/v1"
    again = imprint.post("/imprint/op/configure", {"values": {"llamacpp_url": shown["llamacpp_url"]}})
    assert again.status_code == 400
    assert "me:walrus@" in imprint.client.data.config.read_text()


@pytest.mark.parametrize("value", ["1.5", "99"])
def test_a_refused_number_is_explained(imprint, value):
    refused = imprint.post("/imprint/op/configure", {"values": {"decay_min_strength": value}})
    assert refused.json()["error"] == "`decay_min_strength` must be a whole number from 0 to 10"
