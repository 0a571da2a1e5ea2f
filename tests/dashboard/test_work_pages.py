"""Sessions, Actions and Audit say what happened, in Chromium against a real service."""

import json
import re
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from tests.support.product import eventually
from tests.support.terminal import Terminal

KEY = "sk-ant-api03-" + "Zq8x" * 12


def conflicting(imprint, memory):
    first = memory.add("Orders live in Postgres.", title="Database")
    second = memory.add("Orders live in DynamoDB.", title="Database")
    imprint.call("raise_conflict", first=first.id, second=second.id)


def card(page, column, title):
    return page.locator(f"#{column} .action", has_text=title)


def test_playback_has_the_words_told_and_an_erasure_takes_only_its_lines(browser, imprint, memory):
    edited = memory.add("Prices are integer cents.", pinned=True)
    erased = memory.add("The vault code is kept under the walrus.", pinned=True)
    task = memory.tasks.add("Retire the old importer")
    conflicting(imprint, memory)
    told = imprint.whole_hook("SessionStart", source="startup")
    imprint.hook("UserPromptSubmit", prompt="Add a cart page")
    imprint.hook("PreCompact", trigger="auto")
    memory.update(edited.id, "Prices are decimals.")
    page = browser.open("/sessions?session=s1")
    assert all(words in told for words in ("integer cents", "old importer", "DynamoDB", "walrus"))
    assert page.locator(".told pre").first.text_content() == told
    browser.shows("#steps > li:last-child", "The context was compacted")

    memory.erase(erased.id)
    memory.erase(task.id)
    page.reload()
    left = re.sub(r"(?m)^.*(walrus|old importer).*$|^(Pinned|Open tasks).*:$", "Erased", told)
    assert page.locator(".told pre").first.text_content() == left
    assert not re.search(b"walrus|old importer", imprint.stored_bytes())


def test_playback_says_that_a_fix_was_told_after_a_failure(browser, imprint):
    error = "Exit code 127\nzsh:1: command not found: go"
    imprint.up()
    imprint.tool("Bash", {"command": "go test ./..."}, error=error)
    imprint.tool("Bash", {"command": "mise exec -- go test ./..."}, {"stdout": "ok"})
    assert "mise exec" in imprint.tool("Bash", {"command": "go test ./..."}, error=error, session="s2")
    browser.open("/sessions?session=s2")
    browser.shows(".told > summary", "Told after a failure")


def test_erasing_a_captured_entry_reaches_the_lines_that_retell_it_under_another_id(imprint, memory):
    memory.add("Prices are integer cents.", pinned=True)
    imprint.hook("UserPromptSubmit", prompt="Move the zebra importer to the new format", prompt_id="1")
    imprint.tool("Write", {"file_path": "load.py", "content": "x = 1"}, prompt_id="1")
    imprint.tool("Bash", {"command": "make test-okapi"}, {"stdout": "ok"}, prompt_id="1")
    imprint.hook(
        "Stop", last_assistant_message="The header is parsed now, because it was not.", prompt_id="1"
    )
    imprint.hook("SessionEnd")
    memory.drain()
    assert "zebra" in imprint.hook("SessionStart", session="s2", source="startup")
    memory.erase(*(entry["id"] for entry in imprint.entries(kinds=["prompt", "command"])))
    assert not re.search(b"zebra|okapi", imprint.stored_bytes())
    assert "integer cents" in imprint.call("told", session="s2")["injections"][0]["text"]


def test_a_hit_opens_in_its_conversation_on_its_own_page(browser, imprint, memory):
    long_ago = datetime.now(UTC) - timedelta(hours=1)
    memory.add_many({"text": f"Note {n}.", "session": "s1", "time": long_ago.isoformat()} for n in range(230))
    imprint.hook("UserPromptSubmit", prompt="Why is the total off?")
    imprint.tool("Bash", {"command": "cat cart.py"}, {"stdout": ""})
    imprint.tool("Bash", {"command": "npm run migrate && npm test"}, error="Exit code 1")
    imprint.hook("Stop", last_assistant_message="The **walrus** rounds <b>early</b>.")
    [reply] = imprint.entries(kinds=["reply"])
    page = browser.open(f"/memories?id={reply['id']}")
    page.locator(f"a[href*='at={reply['id']}']").first.click()
    expect(page.locator(".sought")).to_be_in_viewport()
    expect(page.locator(".sought strong")).to_have_text("walrus")
    browser.shows(".sought", "<b>early</b>")
    failure = page.locator("[data-step=command] summary")
    expect(failure).to_be_hidden()
    page.get_by_text("2 tool calls").click()
    expect(failure).to_be_visible()
    expect(failure).to_contain_text("`npm run migrate && npm test` failed")
    page.get_by_role("link", name="Previous").first.click()
    browser.shows(".pager", "1–200 of")

    browser.open("/recall?q=walrus").locator(f"a[href*='at={reply['id']}']").first.click()
    browser.shows(".sought", "walrus")


def test_the_board_tells_refused_waiting_abandoned_and_left_over(browser, imprint):
    def ask(command, turn):
        imprint.hook("PermissionRequest", tool_name="Bash", tool_input={"command": command}, prompt_id=turn)

    page = browser.open("/actions")
    imprint.hook("UserPromptSubmit", prompt="Clear the orders table", prompt_id="1")
    ask("dropdb shop", "1")
    imprint.tool("Read", {"file_path": "cart.py"}, prompt_id="1")  # another call is no answer
    imprint.hook("UserPromptSubmit", prompt="Add a note on the way", prompt_id="1")
    expect(card(page, "in_progress", "Add a note")).to_be_visible()
    expect(card(page, "pending", "dropdb")).to_contain_text("waiting")
    expect(card(page, "in_progress", "Clear the orders")).to_be_visible()

    imprint.hook("UserPromptSubmit", prompt="Write the manual instead", prompt_id="2")
    expect(card(page, "not_done", "dropdb")).to_contain_text("refused")
    expect(card(page, "not_done", "Clear the orders")).to_contain_text("abandoned")
    imprint.tool("TodoWrite", {"todos": [{"content": "Proofread", "status": "in_progress"}]}, prompt_id="2")
    ask("git push", "2")
    imprint.hook("SessionEnd")
    expect(card(page, "not_done", "Proofread")).to_contain_text("left over")
    expect(card(page, "not_done", "git push")).to_contain_text("unanswered")
    expect(page.locator("#pending .action, #in_progress .action, #done .action")).to_have_count(0)


def test_a_conflict_shows_at_once_with_its_sides_and_project(browser, imprint, memory):
    page = browser.open("/actions")
    browser.shows("#connection", "Live")
    page.clock.set_fixed_time(datetime.now(UTC))  # so that only an event can bring it, and no resync
    conflicting(imprint, memory)
    expect(page.locator("#conflicts .side .markdown")).to_have_text(
        [re.compile("Postgres"), re.compile("Dynamo")]
    )
    browser.shows("#conflicts", "shop")


def test_each_button_asks_or_can_be_undone(browser, imprint, memory):
    memory.tasks.add("Feed the walrus")
    conflicting(imprint, memory)
    page = browser.open("/actions")
    expect(page.locator("main [data-op]:not([data-undo], [data-ask])")).to_have_count(0)
    browser.press("Keep this", "#conflicts .side:has(.markdown:has-text('Postgres'))")
    browser.shows("#confirm", "Is archived: Orders live in DynamoDB.")
    browser.press("Cancel", "#confirm")
    browser.press("Cancel", "#tasks")
    browser.lacks("#tasks", "walrus")
    browser.press("Undo")
    browser.shows("#tasks", "walrus")
    assert len(imprint.call("conflicts")["conflicts"]) == 1


def test_the_audit_says_who_did_what_where(browser, imprint, memory):
    entry = memory.add("Prices are integer cents.", kind="decision")
    memory.add("Posts go out on Mondays.", project="blog")
    imprint.hook("UserPromptSubmit", prompt="Why is the total off?")
    page = browser.open(f"/memories?id={entry.id}")
    browser.press("Pin")
    eventually(lambda: imprint.call("show", id=entry.id)["pinned"])
    imprint.call("update", id=entry.id, pinned=False)
    imprint.run("project", "inject", "off")
    imprint.run("project", "inject", "on")
    imprint.call("configure", values={"openai_api_key": KEY, "max_tokens_day": 5000})
    imprint.call("purge", project="blog", confirm=True)
    page.goto("about:blank")  # or it would ask the stopped service for news
    imprint.run("flow", "down")
    imprint.run("config", "unset", "openai_api_key")
    imprint.up()
    expected = [
        "A command.*All.*Removed openai_api_key",
        "A command.*Purged a project",
        "Set max_tokens_day to 5,000",
        "Changed the setting openai_api_key",
        "shop.*Turned injection on",
        "shop.*Turned injection off",
        "Unpinned a decision",
        "in the dashboard.*shop.*Pinned a decision.*integer cents",
        "Saved a decision",
    ]
    browser.base = ""
    browser.open("/audit")
    expect(page.locator("tbody tr")).to_have_text([re.compile(row, re.S) for row in expected])
    assert "Turned injection off in shop" in imprint.run("audit").stdout
    assert KEY.encode() not in (imprint.data / "changed-settings.ndjson").read_bytes()

    whole, paged, before = imprint.call("audit", only="changes")["lines"], [], 0
    while before or not paged:
        found = imprint.call("audit", only="changes", limit=1, before=before)
        paged, before = paged + found["lines"], found["next"]
    assert paged == whole


def test_a_permission_refused_in_the_real_claude_plays_back(browser, imprint, agents, memory, repo):
    imprint.run("setup", "--yes", "--agent", "claude-code")
    memory.add("Prices are integer cents.", pinned=True)
    with Terminal(agents, "claude") as session:
        agents.model.play(("Write", {"file_path": str(repo / "notes.md"), "content": "Notes"}))
        session.enter("Start a notes file.")
        session.wait(lambda: "Do you want to create" in str(session.screen), "the question")
        page = browser.open("/actions")
        expect(card(page, "pending", "notes.md")).to_contain_text("waiting")
        [request] = agents.model.requests
        session.press("\x1b")
        expect(card(page, "not_done", "Allow Write")).to_contain_text("refused")
        expect(card(page, "not_done", "Start a notes file")).to_contain_text("abandoned")
        session.say("Then only say hello.", "Hello.")
    assert not (repo / "notes.md").exists()
    card(page, "not_done", "Allow Write").get_by_role("link").click()
    browser.shows(".sought", "refused")
    expect(page.locator(".said")).to_have_text(
        [re.compile(w, re.S) for w in ("abandoned.*notes file", "say hello", "Hello")]
    )
    assert json.dumps(page.locator(".told pre").first.text_content(), ensure_ascii=False)[1:-1] in request
