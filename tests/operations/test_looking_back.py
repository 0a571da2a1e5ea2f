"""`why`, `digest` and `told`, titles, and searches for what was asked or done."""

import json

import pytest

from imprint.core import times
from tests.recall.support import Past, ask, start
from tests.support.product import git

CAUSE = "Totals were a cent low because int() truncates."
LINE = "return round(sum(prices) * rate)"


@pytest.fixture
def past(imprint, repo):
    first = Past(imprint, 10).ask("Why are totals a cent too low?").say("Shall I change the rounding?")
    first.ask("yes, do it").edit("cart.py", old="return int(sum(prices))", new=LINE).say(
        f"{CAUSE} 3 tests pass."
    ).keep()
    second = Past(imprint, 2, "tax").ask("Add the tax rate to the cart.").edit("cart.py", new="rate = 1.2")
    second.run('git commit -am "Add VAT to totals"', "[tax 1a2b3c4] Add VAT to totals\n 1 file changed")
    second.say("The cart now applies a rate of 20%.").keep()
    (repo / "cart.py").write_text(f"rate = 1.2\n\n{LINE}\n")
    return first.session, second.session


def mcp(imprint, **arguments):
    call = {"name": "memory_context", "arguments": arguments}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    return json.loads(imprint.run("mcp", stdin=json.dumps(request) + "\n").stdout)["result"]["content"][0][
        "text"
    ]


def test_why_gives_the_sessions_that_changed_a_file_or_wrote_a_line(imprint, memory, past, repo):
    found = imprint.json("why", "cart.py")["results"]
    assert [(one["session"], one["asked"], one["concluded"]) for one in found] == [
        (past[1], "Add the tax rate to the cart.", "The cart now applies a rate of 20%."),
        (past[0], "Why are totals a cent too low?", CAUSE),
    ]
    assert [one.session for one in memory.why(f"{repo}/cart.py:3")] == [past[0]]
    assert CAUSE in mcp(imprint, why="cart.py:3") == imprint.run("why", "cart.py:3").stdout.strip()
    assert "has no line 99" in imprint.run("why", "cart.py:99").stdout
    assert "No known session changed other.py" in imprint.run("why", "other.py").stdout
    Past(imprint).ask("Split it up.").edit("a/util.py", "b/util.py").keep()
    assert "a/util.py or b/util.py" in imprint.run("why", "util.py", code=1).stderr


def test_why_finds_a_short_line_by_its_commit(imprint, repo):
    (repo / "cart.py").write_text("x = 1\n")
    git(repo, "commit", "-am", "Set x")
    made = f"[main {git(repo, 'rev-parse', 'HEAD')[:12]}] Set x"
    wrote = (
        Past(imprint, 3).ask("Set the default.").edit("cart.py").run("git commit -am 'Set x'", made).keep()
    )
    Past(imprint, 2).ask("Rename the rest.").edit("cart.py").keep()
    assert [one["session"] for one in imprint.json("why", "cart.py:1")["results"]] == [wrote.session]


def test_a_digest_and_a_title_say_what_was_done(imprint, memory, past):
    day = Past(imprint, 2).now()
    [recent] = imprint.json("digest")["sessions"]
    assert (recent["id"], recent["branch"], recent["title"]) == (past[1], "tax", "Add VAT to totals")
    assert recent["day"] == f"{times.parse_time(day).astimezone():%Y-%m-%d}"
    assert [one.title for one in memory.digest("30d")] == ["Add VAT to totals", CAUSE]
    assert [one["title"] for one in imprint.json("session")["sessions"]] == ["Add VAT to totals", CAUSE]
    assert f"{recent['day']}\n  tax\n    {past[1][:8]}  Add VAT to totals (1 file)" == mcp(
        imprint, since="3 days ago"
    )
    assert "Nothing was done" in imprint.run("digest", "--since", "today").stdout
    assert "is no time" in imprint.run("digest", "--since", "soon", code=1).stderr


def test_a_save_does_not_move_the_digest_past_the_last_work(imprint, memory):
    Past(imprint, 40).ask("Draw a new logo.").edit("logo.svg").say("The logo is now a blue walrus.").keep()
    memory.add("Prices are integer cents.")
    assert "blue walrus" in imprint.run("digest").stdout


def test_a_search_for_a_period_gives_its_sessions_and_a_prompt_comes_with_its_ending(imprint, memory, past):
    weekday = times.now().astimezone().weekday()
    then = (
        Past(imprint, weekday + 4)
        .ask("Draw a new logo.")
        .edit("logo.svg")
        .say("The logo is now a blue walrus.")
        .keep()
    )
    titles = {hit.session: hit.title for hit in memory.search("what did we do last week?")}
    assert titles[then.session] == "The logo is now a blue walrus."
    assert past[1] in [hit.session for hit in memory.search("What did we do in the last 3 days?")]
    [hit] = memory.search("draw logo", kind="prompt")
    assert hit.conclusion == "The logo is now a blue walrus."
    assert "It ended: The logo is now" in imprint.run("search", "draw logo", "--prompts").stdout


def test_told_shows_each_injection_with_its_reason_until_an_erasure(imprint, memory, past):
    note = memory.add("Shipping labels come from the walrus printer.", files=["label.py"], strength=1)
    begun = imprint.whole_hook("SessionStart", session="new-session", source="startup")
    briefed = ask(imprint, "Totals are a cent too low with int() again.", "new-session")
    told = imprint.json("told")
    assert [(one["trigger"], one["text"]) for one in told["injections"]] == [
        ("start", begun),
        ("prompt", briefed),
    ]
    assert told["injections"][1]["why"].startswith('you asked "Totals are a cent')
    assert told["tokens"] == imprint.json("economy")["injected_tokens"]
    start(imprint, "other")
    assert len(memory.told("new-s")) == 2
    assert "walrus" in mcp(imprint, told="new-session")
    assert "no session has the id" in imprint.run("told", "--session", "nobody", code=1).stderr
    memory.add("My own editor is vim.", scope="personal")
    assert "vim" in start(imprint, "third")
    imprint.run("export", "--out", imprint.cwd.parent / "shop.ndjson")
    assert "editor is vim" not in (imprint.cwd.parent / "shop.ndjson").read_text()
    imprint.run("erase", note.id, "--yes")
    assert b"walrus" not in imprint.stored_bytes()
    assert "[erased]" in imprint.run("told", "--session", "new-session").stdout
