"""opencode's database, and the payloads of Imprint's plugin for it."""

import json
import sqlite3
from contextlib import closing

import pytest

from imprint.core.agents import OPENCODE
from imprint.core.times import now
from imprint.sources.transcripts.opencode_database import DatabaseReader
from imprint.sources.transcripts.parser import Found
from imprint.sources.transcripts.reader import stamp_of, status_of
from tests.support.product import DATA, eventually

SESSION = "ses_d2cb5bdf7ffeSr1HUiUwCuHBgo"


@pytest.fixture
def path(home):
    path = OPENCODE.path(OPENCODE.history[0])
    path.parent.mkdir(parents=True)
    return path


@pytest.fixture
def database(path, repo):
    """Held open, so that all its rows are still in the log."""
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.executescript(
            (DATA / "opencode.sql").read_text("utf-8").replace("/home/dev/shop", str(repo))
        )
        yield database


def add_prompt(database, name, *parts):
    time = int(now().timestamp() * 1000)
    message = json.dumps({"role": "user", "time": {"created": time}})
    database.execute("BEGIN")
    database.execute("INSERT INTO message VALUES (?, ?, ?, ?, ?)", (name, SESSION, time, time, message))
    for number, part in enumerate(parts):
        row = (f"{name}{number}", name, SESSION, time, time, json.dumps({"type": "text", **part}))
        database.execute("INSERT INTO part VALUES (?, ?, ?, ?, ?, ?)", row)
    database.execute("UPDATE session SET time_updated = ?, permission = NULL WHERE id = ?", (time, SESSION))
    database.execute("COMMIT")


def test_setup_imports_the_database_and_follows_it(imprint, database, path):
    imprint.run("setup", "--yes", "--agent", "opencode")
    entries = imprint.entries()
    assert {entry["session"] for entry in entries} == {SESSION}
    assert [(entry["kind"], entry["outcome"], bool(entry["namespace"])) for entry in entries] == [
        ("automated", "", False),
        ("command", "failed", False),
        ("read", "ok", False),
        ("edit", "ok", False),
        ("read", "failed", False),
        ("tool", "ok", False),
        ("command", "ok", True),
        ("reply", "", True),
        ("reply", "", False),
    ]
    assert (entries[1]["exit_code"], entries[3]["files"]) == (3, ["cart.py"])

    path.touch()  # as a launch does
    assert imprint.json("doctor")["status"] == "ok"

    expansion = {"text": "Always answer in French.", "metadata": {"typed": "/review cart.py"}}
    add_prompt(database, "msg_a", expansion, {"text": "An attached file.", "synthetic": True})
    eventually(lambda: [entry["text"] for entry in imprint.entries(kinds=["prompt"])] == ["/review cart.py"])
    stamp = stamp_of(status_of(str(path)))
    assert imprint.json("ingest", path)["new"] == 0
    assert stamp_of(status_of(str(path))) == stamp  # or each read would cause the next


def test_a_bad_row_is_reported_and_an_undone_turn_is_left_out(database, path):
    add_prompt(database, "msg_a", {"text": "Kept."})
    add_prompt(database, "msg_b", {"text": "Undone."})
    database.execute("""UPDATE session SET revert = '{"messageID": "msg_b"}' """)
    database.execute("UPDATE part SET data = '{' WHERE data LIKE '%AssertionError%'")
    reader = DatabaseReader(str(path), None, Found(), settle=True)
    events = [event for portion in reader.portions(lambda: 2) for event in portion.events]
    assert [event.text for event in events if event.kind == "prompt"] == ['"Fix the totals."', "Kept."]
    [skipped] = reader.skipped
    assert skipped.reason.endswith("is not JSON")


def test_a_fork_does_not_bring_in_the_turns_of_a_disabled_session(imprint, database, path, monkeypatch):
    imprint.up()
    monkeypatch.setenv("IMPRINT_DISABLE", "1")
    imprint.hook("Stop", agent="opencode", session=SESSION)
    add_prompt(database, "msg_a", {"text": "A private question."})
    # The copy is there before anything is typed into it, and so before its first hook.
    forked = int(now().timestamp() * 1000) + 1
    database.executescript(f"""
        CREATE TEMP TABLE fork AS SELECT * FROM session WHERE id = '{SESSION}';
        UPDATE fork SET id = 'ses_fork', time_created = {forked}, time_updated = {forked};
        INSERT INTO session SELECT * FROM fork;
        INSERT INTO message SELECT id || 'f', 'ses_fork', time_created, {forked}, data FROM message;
        INSERT INTO part
            SELECT id || 'f', message_id || 'f', 'ses_fork', time_created, {forked}, data FROM part;
    """)
    assert imprint.call("ingest", paths=[str(path)])["prompts"]
    assert not imprint.entries()


def test_what_an_mcp_tool_reads_from_files_is_not_kept(imprint):
    state = {"input": {"paths": [".env"]}, "output": "COLOUR=walrus"}
    imprint.up()
    imprint.hook("PostToolUse", agent="opencode", tool_name="fs_read_multiple_files", state=state)
    assert [entry["kind"] for entry in imprint.entries()] == ["read"]
    assert b"walrus" not in imprint.stored_bytes()


def test_an_undone_prompt_takes_its_rule_with_it(imprint):
    fields = {"agent": "opencode", "turn_id": "msg_a", "headless": True}
    typed = {"parts": [{"type": "text", "text": "From now on, always use pnpm."}], "headless": False}
    prompt = {"hook_event_name": "UserPromptSubmit", "session_id": "s1", "cwd": str(imprint.cwd)}
    imprint.up()
    assert b"new rule" in imprint.raw_hook(json.dumps(prompt | fields | typed).encode(), "opencode")
    imprint.hook("Rewind", **fields)
    assert not imprint.entries(kinds=["rule"])
