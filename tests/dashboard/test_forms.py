"""A page changes only what the user chose, and says so when the service cannot."""

import os
import signal
import socket
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from tests.support.product import eventually


def middle_of(locator):
    locator.hover()
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def statuses(imprint):
    return {task["title"]: task["status"] for task in imprint.call("tasks")["tasks"]}


def test_a_double_click_acts_once_and_is_undone(browser, imprint):
    for word in ("tabs", "npm", "rebase"):
        imprint.call("add_rule", project="shop", text=f"Never use {word}.")
    page = browser.open("/memories?tab=rules")
    page.clock.install()
    page.clock.pause_at(datetime.now(UTC) + timedelta(seconds=1))
    spot = middle_of(page.get_by_role("button", name="Drop").first)
    page.mouse.click(*spot)
    expect(page.locator("#list li")).to_have_count(2)
    page.clock.run_for(250)
    page.mouse.click(*spot)
    page.clock.resume()
    browser.press("Undo")
    browser.shows("#toasts", "Undone")
    assert imprint.call("rules")["total"] == 3


def test_a_button_stays_under_the_pointer_while_cards_arrive(browser, imprint):
    for title in ("First", "Second", "Third"):
        imprint.call("add_task", project="shop", title=title)
    page = browser.open("/actions")
    browser.shows("#connection", "Live")
    spot = middle_of(page.locator("#tasks li:has-text('Second')").get_by_role("button", name="Start"))
    for number in range(4):
        imprint.hook("UserPromptSubmit", prompt=f"Add the page {number}", session=f"s{number}")
    expect(page.locator("#in_progress .action")).to_have_count(4)
    page.mouse.click(*spot)
    browser.shows("#tasks li:has-text('Second')", "in progress")
    assert statuses(imprint) == {"First": "todo", "Second": "in_progress", "Third": "todo"}


def test_typing_goes_on_after_enter_and_the_chosen_project_lasts(browser, imprint, memory):
    for project in ("blog", "shop", "zoo"):
        memory.add("A note.", project=project)
    page = browser.open("/memories?tab=rules")
    page.get_by_label("In the project").select_option("shop")
    page.get_by_label("A new rule").press_sequentially("Use pnpm\nNever force push")
    browser.shows("#list", "Use pnpm")
    page.keyboard.press("Enter")
    browser.shows("#list", "Never force push")
    assert {(rule["text"], rule["project"]) for rule in imprint.call("rules")["results"]} == {
        ("Use pnpm", "shop"),
        ("Never force push", "shop"),
    }


def test_every_change_of_concepts_holds(browser, imprint, memory):
    entry = memory.add("Round in billing/totals.py, once.", concepts=["old"])
    page = browser.open(f"/memories?id={entry.id}&edit=1")
    memory.update(entry.id, concepts=[*entry.concepts, "elsewhere"])
    page.locator(".concept button").evaluate_all("buttons => buttons.forEach((button) => button.click())")
    page.get_by_label("Add a concept").press_sequentially("alpha\nbeta\ngamma")
    page.get_by_label("Text").fill("Round in billing/totals.py, twice.")
    browser.press("Save")
    browser.shows("#toasts", "Saved")
    assert entry.concepts == ["old", "totals"]
    assert memory.get(entry.id).concepts == ["elsewhere", "alpha", "beta", "gamma"]


def test_a_stale_form_asks_before_it_overwrites(browser, memory):
    entry = memory.add("Deploys go out on Mondays.")
    page = browser.open(f"/memories?id={entry.id}&edit=1")
    page.get_by_label("Text").fill("Deploys go out on Tuesdays.")
    memory.update(entry.id, "Deploys go out on Fridays.")
    browser.press("Save")
    browser.shows("#confirm", "Text is now: Deploys go out on Fridays.")
    browser.press("Cancel")
    expect(page.get_by_label("Text")).to_have_value("Deploys go out on Tuesdays.")
    assert "Fridays" in memory.get(entry.id).text
    browser.press("Save")
    browser.press("Overwrite")
    browser.shows("#entry h2", "Tuesdays")


def test_an_edit_at_the_command_line_changes_what_it_names(imprint, memory):
    then = datetime.now(UTC) - timedelta(days=5)
    entry = memory.add("A cart is rows in Postgres.", title="Carts move to Postgres", session="s1", time=then)
    stronger = imprint.json("edit", entry.id, "--strength", "9")
    assert (stronger["strength"], stronger["session"], stronger["time"]) == (9, "s1", entry.time)
    assert imprint.json("edit", entry.id, "A cart is two rows in Postgres.")["title"] == entry.title
    imprint.run("edit", entry.id, "A cart is a document in DynamoDB.")
    told = imprint.call("context", project="shop")["context"]
    assert "DynamoDB" in told
    assert "Postgres" not in told


def test_settings_refuse_by_label_repair_the_file_and_switch_at_once(browser, imprint):
    imprint.call("configure", values={"anthropic_api_key": "dummy-key"})
    config = imprint.client.data.config
    config.write_text('max_tokens_day = "lots"\n' + config.read_text())
    page = browser.open("/settings")
    browser.shows("#broken", "max_tokens_day must be a whole number")
    page.locator("#max_tokens_day").press("ControlOrMeta+a")
    page.keyboard.type("2M\n")
    browser.shows("#toasts", "“A day” must be a whole number")
    page.locator("#max_tokens_day").fill("2000000")
    browser.press("Save", "#ceilings")
    expect(page.locator("#broken")).to_have_count(0)
    assert "max_tokens_day = 2000000" in config.read_text()

    page.get_by_role("switch", name="Only projects that opted in").click()
    eventually(lambda: imprint.call("settings")["values"]["opt_in"])

    page.locator("summary", has_text="llama.cpp").click()
    page.locator("#llamacpp_url").fill("http://")
    browser.press("Save", "#models")
    browser.shows("#toasts", "“Address” must start with")
    page.locator("#llamacpp_url").fill("")
    page.locator("summary", has_text="Anthropic").click()
    page.locator("#anthropic_api_key").fill(" ")
    browser.press("Save", "#models")
    browser.press("Save", "#confirm")
    browser.shows("#toasts", "“Key” holds only spaces")
    assert "dummy-key" in config.read_text()
    browser.refused()


def test_a_hung_service_greys_the_page_and_a_click_says_so(browser, imprint, memory):
    entry = memory.add("A walrus.")
    page, pid = browser.open("/memories"), imprint.up().pid
    os.kill(pid, signal.SIGSTOP)
    try:
        browser.shows("#offline", "does not answer")
        expect(page.locator("main")).to_have_css("filter", "grayscale(1)")
        browser.press("Forget")
        browser.shows("#toasts", "Nothing was done")
    finally:
        os.kill(pid, signal.SIGCONT)
    expect(page.locator("#offline")).to_be_hidden()
    assert not memory.get(entry.id).archived


def test_every_page_says_that_imprint_is_paused_or_stopped(browser, imprint):
    page = browser.open("/sessions")
    imprint.call("pause", paused=True)
    expect(page.locator("#paused")).to_be_visible()
    for path in ("/economy", "/activity", "/settings"):
        assert browser.open(path).locator("#paused").is_visible()
    browser.press("Resume")
    expect(page.locator("#paused")).to_be_hidden()
    imprint.run("flow", "down")
    browser.shows("#offline", "is not running")
    browser.press("Sign out")
    browser.shows("#toasts", "Nothing was done. The service is not running")
    browser.refused()


def test_an_open_page_goes_on_after_a_restart_on_a_fixed_port(browser, imprint, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        monkeypatch.setenv("IMPRINT_PORT", str(free.getsockname()[1]))
    page, pid = browser.open("/actions?project=shop"), imprint.up().pid
    browser.shows("#connection", "Live")
    page.get_by_label("A new task").fill("Typed before")
    imprint.run("flow", "down")
    browser.shows("#connection", "Offline")
    imprint.run("flow", "up")
    browser.shows("#connection", "Live")
    imprint.hook("UserPromptSubmit", prompt="Add a cart page")
    browser.shows("#in_progress", "Add a cart page")
    browser.press("Add task")
    browser.shows("#tasks .rows", "Typed before")
    assert imprint.up().pid != pid
    browser.refused()
