"""What is told and wrong can be taken back where it is read, and that can be undone."""

from playwright.sync_api import expect

CAUSE = "The export is slow because the orders table lacks an index."


def told(imprint):
    return imprint.call("context", project="shop")["context"]


def run_commands(imprint):
    imprint.hook("UserPromptSubmit", prompt="Check the export")
    imprint.tool("Bash", {"command": "make lint && make test"}, {"stdout": "fine"})
    imprint.hook("SessionEnd")
    imprint.call("drain")


def learn(imprint):
    imprint.up()
    imprint.hook("UserPromptSubmit", prompt="Find out why the nightly export is slow")
    imprint.hook("Stop", last_assistant_message=f"I read the query plan.\n\nLearned: {CAUSE}")
    imprint.hook("SessionEnd")
    assert CAUSE in told(imprint)
    return [
        imprint.call("list", layer="", kinds=[kind])["results"][0]["id"] for kind in ("reply", "learning")
    ]


def test_a_told_command_is_forgotten_on_the_first_page(browser, imprint):
    run_commands(imprint)
    page = browser.open("/?project=shop")
    browser.press("Forget", "#brief li:has-text('make test')")
    expect(page.locator("#brief code")).to_have_text(["make lint"])
    assert "- `make lint`\n" in told(imprint)
    browser.press("Undo")
    expect(page.locator("#brief code")).to_have_text(["make lint", "make test"])
    imprint.run("forget", "make lint")
    page = browser.open("/?project=shop")
    browser.press("Restore", "#brief li:has-text('make lint')")
    expect(page.locator("#brief code")).to_have_text(["make lint", "make test"])
    browser.open("/audit?project=shop")
    browser.shows("main", "Changed which commands are not told")


def test_a_told_task_leads_to_the_board_and_is_done_with_one_press(browser, imprint, memory):
    memory.tasks.add("Feed the walrus")
    imprint.hook("SessionStart")
    page = browser.open("/?project=shop")
    # Slow scripts: a button must not be offered before it works.
    page.route("**/operations.js", lambda route: (page.wait_for_timeout(700), route.continue_()))
    page.get_by_role("link", name="Change them").click()
    browser.press("Done", "#tasks")
    browser.shows("#toasts", "is done")
    assert imprint.call("tasks")["tasks"] == []


def test_a_told_command_is_forgotten_at_the_command_line(imprint):
    run_commands(imprint)
    assert "`make test` is no longer told" in imprint.run("forget", "make", "test").stdout
    assert imprint.json("brief")["commands"] == ["make lint"]
    assert "Forgotten: `make test`" in imprint.run("brief").stderr
    imprint.run("forget", "--undo", "make test")
    assert imprint.json("brief")["commands"] == ["make lint", "make test"]
    assert "`imprint brief` the told commands" in imprint.run("forget", "make", "all", code=1).stderr


def test_a_corrected_reply_takes_its_findings_along_and_brings_them_back(browser, imprint):
    reply, _ = learn(imprint)
    browser.open(f"/memories?id={reply}&edit=1").get_by_label("What is true").fill("The disk is full.")
    browser.press("Save")
    browser.press("Save", "#confirm")
    browser.shows("#entry h2", "disk is full")
    assert "lacks an index" not in told(imprint)
    browser.open(f"/memories?id={reply}")
    browser.press("Restore")
    browser.shows("#toasts", CAUSE)
    assert CAUSE in told(imprint)


def test_a_finding_outlives_its_reply_if_it_was_chosen_or_reworded(imprint):
    reply, finding = learn(imprint)
    assert imprint.json("forget", finding)["dependents"] == []
    imprint.run("forget", "--undo", finding)
    imprint.run("supersede", reply, "--by", finding)
    assert CAUSE in told(imprint)
    imprint.run("forget", "--undo", reply)
    imprint.run("edit", finding, "The export is slow because the disk is full.")
    imprint.run("forget", reply)
    assert "disk is full" in told(imprint)


def test_a_pin_and_an_added_concept_are_undone(browser, memory):
    entry = memory.add("Prices are integer cents.", concepts=["money"])
    page = browser.open(f"/memories?id={entry.id}")
    browser.press("Pin")
    browser.press("Undo")
    expect(page.locator(".pin")).to_have_text("Pin")
    page.get_by_label("Add a concept").press_sequentially("alpha, money, beta\n")
    expect(page.locator("#entry .concept a")).to_have_text(["money", "alpha", "beta"])
    browser.press("Undo")
    expect(page.locator("#entry .concept a")).to_have_text(["money"])
    assert not memory.get(entry.id).pinned


def test_a_session_and_its_entry_open_by_the_ids_that_are_shown(browser, imprint):
    claude, codex = "366bc4b1-8789-4be2-bcc0-31861da6e9b7", "019c7a10-52f1-7d40-a6b3-5e0c1b2d9f44"
    for session in (claude, codex):
        imprint.hook("UserPromptSubmit", prompt=f"Feed the walrus {session[:3]}", session=session)
    shown = browser.open("/sessions").locator(".session").all_inner_texts()
    assert sorted(shown) == ["019c7a10-52f1", "366bc4b1"]
    for entry in imprint.entries(kinds=["prompt"]):
        [session] = [short for short in shown if entry["session"].startswith(short)]
        browser.open(f"/sessions?session={session}&at={entry['id'][:8]}")
        browser.shows(".sought", f"walrus {session[:3]}")
        browser.lacks("main", "not in this session")


def test_a_snippet_shows_no_marks_of_headings_or_cut_fences(browser, memory):
    memory.add("The walrus is fed.\n\n### Its `## food`\n\nFish <b>only</b>.\n\n```sh\n" + "feed it\n" * 99)
    browser.open("/recall?q=walrus")
    browser.shows("#source-1 .text", "Its ## food Fish <b>only</b>. feed it")
