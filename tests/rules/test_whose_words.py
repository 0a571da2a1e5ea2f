"""Only typed words speak for the user, whether a session is imported or captured live."""

import json
from uuid import uuid4

import pytest

from imprint.language.remembered import REQUEST
from tests.rules.support import proposed, say, standing, told
from tests.support.product import DATA
from tests.support.records import Claude, Codex, write_lines

CASES = DATA / "cases"
# For each: the standing rules, the prompts, and other words with the label under which they are found.
OUTCOMES = {
    "01-pasted-block": (
        ["use pnpm."],
        ["From now on, use pnpm.", "Does this match our setup?"],
        ("yarn", "pasted"),
    ),
    "02-scheduled": ([], ["Check the deploy every ten minutes."], ("retry", "automated")),
    "03-headless-claude": ([], [], ("staged", "automated")),
    "03-headless-codex": ([], [], ("urgency", "automated")),
    "04-rewound-claude": (
        [],
        ["Add a price column.", "Make the price column an integer."],
        ("floats", "rewound"),
    ),
    "04-rolled-back-codex": (
        [],
        ["Add a weight column.", "Make the weight column grams."],
        ("pounds", "rewound"),
    ),
    "05-pasted-email": ([], ["What do they want from us?"], ("quote", "pasted")),
    "05-pasted-issue": ([], ["Can you reproduce this?"], ("stack", "pasted")),
    "05-pasted-review": ([], ["Address these please."], ("transaction", "pasted")),
    "05-pasted-thread": ([], ["catch me up on this"], ("restart", "pasted")),
    "05-specification": ([], ["Add a /health endpoint. Responses must always include the version."], None),
    "06-conductor": ([], ["Add a search box to the header."], ("Conductor", "automated")),
    "06-heartbeat": ([], ["Tell me when the import ends."], ("heartbeat", "automated")),
    "06-my-request": (
        ["give every image an alt text."],
        ["From now on, give every image an alt text."],
        None,
    ),
    "06-notification-tail": ([], ["Run the linter in the background."], None),
    "07-a-choice": ([], ["Where should the totals be rounded?", "i prefer 2"], None),
    "08-queued": ([], ["Apply the migrations.", "also rename the basket table to cart"], None),
    "09-answers-claude": ([], ["Add logins.", "use the existing keyring service", "argon2"], None),
    "09-answers-codex": (
        [],
        ["Add a receipt.", "None of the above\nplain text, for the thermal printer"],
        None,
    ),
    "10-shell-output": ([], ["! df -h /srv", "Is that why saving fails?"], ("uploads", "command")),
}


def records_of(case, repo):
    text = (CASES / f"{case}.jsonl").read_text().replace("/home/dev/shop", str(repo))
    return [json.loads(line) for line in text.splitlines()]


def prompt_hook(record, session):
    """What the client sends before it writes this record, if anything."""
    payload = record.get("payload", {})
    if payload.get("item", {}).get("type") == "UserMessage":
        text = payload["item"]["content"][0]["text"]
        return {"agent": "codex", "session": session, "turn_id": payload["turn_id"], "prompt": text}
    text = record.get("message", {}).get("content")
    if record["type"] == "user" and isinstance(text, str) and not text.startswith("<bash"):
        return {"session": session, "prompt_id": record["promptId"], "prompt": text}
    return None


def play_live(imprint, records, path):
    session = records[0].get("sessionId") or records[0]["payload"]["id"]
    for record in records:
        if hook := prompt_hook(record, session):
            imprint.hook("UserPromptSubmit", transcript_path=str(path), **hook)
        write_lines(path, [record], "a")
    imprint.call("ingest", paths=[str(path)])


@pytest.mark.parametrize("how", ["imported", "live"])
@pytest.mark.parametrize("case", OUTCOMES)
def test_each_kind_of_message_has_its_outcome(imprint, repo, home, case, how):
    rules, prompts, other = OUTCOMES[case]
    records, path = records_of(case, repo), home / "session.jsonl"
    if how == "live":
        play_live(imprint, records, path)
    imprint.call("ingest", paths=[str(write_lines(path, records))])
    assert (standing(imprint), proposed(imprint)) == (rules, [])
    typed = [entry["text"] for entry in imprint.entries(kinds=["prompt"]) if not entry["rewound"]]
    assert sorted(typed) == sorted(prompts)
    if other:
        [hit] = imprint.entries(query=other[0])
        assert ("rewound" if hit["rewound"] else hit["kind"]) == other[1]
        assert other[0] not in told(imprint)


def test_what_a_scheduled_prompts_hook_gave_is_taken_back(imprint, repo, home):
    payload = json.loads((CASES / "02-scheduled.hook.json").read_text())
    path = home / "session.jsonl"
    imprint.raw_hook(json.dumps(payload | {"cwd": str(repo), "transcript_path": str(path)}).encode())
    assert standing(imprint) == ["Always retry a failed job once."]
    assert imprint.entries(query="retry", kinds=["prompt"])
    write_lines(path, records_of("02-scheduled", repo))
    imprint.call("drain")
    assert standing(imprint) == imprint.entries(query="retry", kinds=["prompt"]) == []
    assert "retry" not in json.dumps(
        [a for a in imprint.call("actions")["actions"] if a["status"] != "dropped"]
    )


def test_the_line_after_a_notification_is_no_prompt(imprint, repo):
    payload = json.loads((CASES / "06-notification-tail.hook.json").read_text())
    imprint.raw_hook(json.dumps(payload | {"cwd": str(repo)}).encode())
    say(imprint, payload["session_id"], "Did the linter pass?")
    assert [entry["text"] for entry in imprint.entries()] == ["Did the linter pass?", "Understood."]


def test_a_rule_that_a_rewound_turn_overturned_comes_back_and_a_compaction_is_no_rewind(
    imprint, memory, home
):
    claude = Claude(imprint.cwd)
    first = claude.prompt("Always use pnpm.", parentUuid=None)
    done = claude.reply("Done.")
    records = [first, done, claude.prompt("From now on use yarn.", parentUuid=done["uuid"])]
    records += [claude.reply("Remembered: Use yarn.\n## Key Learnings\n- Yarn needs a lock file of its own.")]
    records += [boundary := claude.record("system", subtype="compact_boundary", parentUuid=None)]
    records += [claude.prompt("Never push to main.", parentUuid=boundary["uuid"])]
    path = write_lines(home / "a.jsonl", records)
    memory.ingest(path)
    assert standing(imprint) == ["Never push to main.", "use yarn."]
    memory.ingest(write_lines(path, [claude.prompt("Add a cart.", parentUuid=done["uuid"])], "a"))
    assert standing(imprint) == ["Always use pnpm."]
    start = told(imprint).lower()
    assert ("pnpm" in start, "yarn" in start) == (True, False)


def test_a_rewind_to_before_the_first_prompt_shows_only_in_its_position(imprint, memory, home):
    claude, first = Claude(imprint.cwd), {"promptIndex": 1, "turnIndex": 1}
    records = [claude.prompt("Always use pnpm.", turnPosition=first), done := claude.reply("Done.")]
    memory.ingest(write_lines(home / "a.jsonl", records))
    assert standing(imprint) == ["Always use pnpm."]
    records = [claude.prompt("Add a cart.", parentUuid=done["uuid"], turnPosition=first)]
    memory.ingest(write_lines(home / "a.jsonl", records, "a"))
    assert standing(imprint) == []


@pytest.mark.parametrize(("kept", "rules"), [(1, ["Always use pnpm."]), (0, [])])
def test_codex_rewinds_into_a_new_file(imprint, memory, home, kept, rules):
    codex = Codex(imprint.cwd)
    records = [
        codex.meta(),
        *(codex.event("user_message", message=f"Always use {x}.") for x in ("pnpm", "yarn")),
    ]
    write_lines(home / f"sessions/2026/01/05/rollout-1-{codex.session}.jsonl", records)
    offset = sum(len(json.dumps(record)) + 1 for record in records[:2])
    base = {"thread_id": codex.session, "end_byte_offset": offset} if kept else None
    records = [codex.meta(history_base=base), codex.event("user_message", message="Add a cart.")]
    write_lines(home / f"sessions/2026/01/06/rollout-2-{codex.session}_{uuid4()}.jsonl", records)
    for _ in range(2):
        memory.ingest(home / "sessions")
        assert standing(imprint) == rules
    assert "Add a cart." in told(imprint)


def test_a_chosen_option_is_the_users_answer_and_no_rule(imprint, memory, home):
    claude, option = Claude(imprint.cwd), "Always use cookies"
    asked = {"questions": [{"question": "Where?", "options": [{"label": option}, {"label": "Never expire"}]}]}
    answers = asked | {
        "answers": {"Where?": f"{option}, Never expire"},
        "annotations": {"Where?": {"notes": "never log tokens"}},
    }
    memory.ingest(write_lines(home / "a.jsonl", claude.call("AskUserQuestion", asked, toolUseResult=answers)))
    assert standing(imprint) == ["never log tokens"]
    assert option in imprint.entries(kinds=["prompt"])[0]["text"]


@pytest.mark.parametrize("is_up", [True, False])
def test_a_headless_run_gives_and_gets_findings_and_is_never_asked(imprint, memory, monkeypatch, is_up):
    memory.rules.add("Always use pnpm.")
    if not is_up:
        imprint.run("flow", "down")
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")
    why = "The root cause was that int() truncates the total after the discount."
    say(imprint, "run", "Fix the totals. From now on use yarn.", why)
    start = imprint.whole_hook("SessionStart", session="next", source="startup")
    assert ("pnpm" in start, "truncates" in start, "yarn" in start, REQUEST in start) == (
        True,
        True,
        False,
        False,
    )
    # Codex has inherited the variable from the run that started it.
    assert REQUEST in imprint.whole_hook("SessionStart", session="other", agent="codex", source="startup")
