"""The hook client, and the payloads that the real clients send."""

import json
import os
import signal
import subprocess
import sys
from collections import Counter
from contextlib import suppress

import pytest

from imprint.install.agents import hook_command
from tests.support.product import DATA, Imprint, eventually
from tests.support.records import Claude, write_lines


def replay(imprint, agent):
    imprint.up()
    for line in (DATA / f"hooks/{agent}.jsonl").read_text().splitlines():
        assert imprint.post(f"/imprint/hook/{agent}", line.encode()).status_code == 200


def described(imprint):
    return Counter((entry["kind"], entry["title"], entry["outcome"]) for entry in imprint.entries())


@pytest.mark.parametrize("agent", ["claude-code", "codex"])
def test_hooks_and_transcripts_give_the_same_entries_in_either_order(imprint, home, agent):
    replay(imprint, agent)
    from_hooks = described(imprint)
    replay(imprint, agent)
    assert described(imprint) == from_hooks
    imprint.run("ingest", DATA / "transcripts" / agent)
    both = described(imprint)

    other = Imprint(home / "other-store", home)
    try:
        other.run("ingest", DATA / "transcripts" / agent)
        from_transcripts = described(other)
        replay(other, agent)
        assert described(other) == both
    finally:
        other.kill()

    # Only hooks report a compaction's summary, a finished task, and a plan made inside a Codex script.
    assert {kind for kind, _, _ in both - from_transcripts} <= {"summary", "task", "plan"}
    assert both["command", "python3 -B test_cart.py failed: AssertionError", "failed"] == (
        2 if agent == "codex" else 1
    )
    assert both["reply", "Only test_cart.py calls total().", ""] == 1
    assert any(title.startswith("Edit cart.py failed") for _, title, _ in both - from_hooks)
    stored = imprint.stored_bytes()
    for boilerplate in (b"MARK-", b"integer cents", b"built-in text", b"task-notification", b"API Error"):
        assert boilerplate not in stored


def test_every_kind_of_claude_code_event_leaves_a_record(imprint):
    replay(imprint, "claude-code")
    stats = imprint.json("stats", "--all-projects")
    assert set(stats["kinds"]) == {
        "prompt",
        "reply",
        "command",
        "edit",
        "read",
        "search",
        "tool",
        "plan",
        "task",
        "summary",
    }
    assert stats["kinds"]["task"] == 2
    assert set(stats["activity"]) == {
        "session_start",
        "session_end",
        "compaction",
        "notification",
        "permission",
        "subagent_start",
        "subagent_stop",
        "interrupt",
    }


def test_the_transcript_that_a_hook_names_is_followed(imprint, home, repo):
    claude, path = Claude(repo, "s1"), home / "anywhere/s1.jsonl"
    imprint.up()
    for turn in ("turn-1", "turn-2"):  # the same words twice are two prompts
        imprint.hook("UserPromptSubmit", prompt="carry on", prompt_id=turn, transcript_path=str(path))
    write_lines(path, [claude.prompt("carry on", promptId=turn) for turn in ("turn-1", "turn-2")])
    write_lines(path, [claude.reply("Looking at the ledger first.", "tool_use")], "a")
    eventually(lambda: len(imprint.entries()) >= 3)
    assert sorted(entry["text"] for entry in imprint.entries()) == [
        "Looking at the ledger first.",
        "carry on",
        "carry on",
    ]


@pytest.mark.cold
def test_with_the_service_down_the_event_is_kept_and_the_next_session_is_told(imprint):
    imprint.hook("Stop", last_assistant_message="The import hung because the lock was never released.")
    eventually(lambda: imprint.client.status().ready)
    assert len(eventually(imprint.entries)) == 1
    imprint.kill()
    assert "never released" in imprint.hook("SessionStart", session="s2", source="startup")


def test_with_the_service_hung_the_hook_returns_and_the_event_is_kept_once(imprint):
    pid = imprint.up().pid
    os.kill(pid, signal.SIGSTOP)
    try:
        assert imprint.hook("UserPromptSubmit", prompt="are you there") == ""
        eventually(lambda: len(list(imprint.client.data.spool.glob("*.json"))) == 1)
    finally:
        os.kill(pid, signal.SIGCONT)
    imprint.call("drain")
    assert [entry["text"] for entry in imprint.entries()] == ["are you there"]
    assert imprint.client.status().pid == pid


@pytest.mark.parametrize("service", ["up", "down"])
def test_garbage_exits_zero_and_is_counted(imprint, service):
    garbage = [b"", b"\xff\xfe\0", b"[1]", b'{"hook_event_name": 3}', b"[" * 100_000]
    if service == "up":
        imprint.up()
    assert [imprint.raw_hook(payload) for payload in garbage] == [b""] * len(garbage)
    if service == "up":
        assert imprint.stage("hook_socket").failed == len(garbage)
        assert imprint.client.status().health == "healthy"


def test_odd_but_usable_payloads_are_kept(imprint):
    imprint.up()
    imprint.hook("UserPromptSubmit", prompt="half an emoji \ud83d here", unknown_field=[1])
    imprint.hook("SomeFutureEvent", transcript_path=None)
    imprint.tool("Bash", {"command": "make"}, {"stdout": "line of output\n" * 300_000})
    prompt, command = imprint.entries()
    assert prompt["text"] == "half an emoji \ufffd here"
    assert command["title"] == "make passed"


@pytest.mark.parametrize("missing", ["hook.py", sys.executable])
def test_a_broken_install_exits_zero_and_says_nothing(imprint, missing):
    command = hook_command("codex", imprint.client.data).replace(missing, missing + "-gone")
    assert "-gone" in command
    done = subprocess.run(command, shell=True, input=b"{}", capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_a_stdin_that_never_closes_does_not_trap_the_hook(imprint):
    with subprocess.Popen(
        hook_command("codex", imprint.client.data), shell=True, stdin=subprocess.PIPE
    ) as hook:
        assert hook.wait(timeout=60) == 0


def test_the_hook_needs_nothing_from_its_environment_and_can_be_switched_off(imprint, repo, monkeypatch):
    payload = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(repo), "prompt": "bare"}
    command = hook_command("claude-code", imprint.client.data)
    for environment in ({"IMPRINT_DISABLE": "1"}, {"PATH": "/nowhere", "PYTHONHOME": "/nowhere"}):
        assert not imprint.data.exists()
        environment |= {"HOME": os.environ["HOME"], "IMPRINT_EMBEDDER": "off", "IMPRINT_PORT": "0"}
        subprocess.run(command, shell=True, input=json.dumps(payload).encode(), env=environment, check=True)
    eventually(lambda: imprint.client.status().ready)
    imprint.call("drain")
    assert [entry["text"] for entry in imprint.entries()] == ["bare"]


def test_a_hook_that_runs_out_of_time_lets_the_agent_go_and_still_keeps_its_event(imprint):
    imprint.up()
    imprint.run("flow", "down")
    marker = imprint.data / "store.json"
    content = marker.read_bytes()
    marker.unlink()
    os.mkfifo(marker)  # whoever reads it waits, as on a disk that has stalled
    assert imprint.hook("UserPromptSubmit", prompt="Feed the walrus.") == ""

    def opened():
        with suppress(OSError):  # on a busy machine, nobody reads it yet
            return os.open(marker, os.O_WRONLY | os.O_NONBLOCK)

    with open(eventually(opened), "wb") as stalled:
        (whole := marker.with_name("whole")).write_bytes(content)
        whole.replace(marker)
        stalled.write(content)
    assert eventually(lambda: imprint.found("walrus")) == ["Feed the walrus."]
