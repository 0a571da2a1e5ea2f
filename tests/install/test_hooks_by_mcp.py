"""Which hooks call the relay, and what the real agents make of them."""

import json
import os
import tomllib
from contextlib import suppress

import psutil
import pytest

from imprint.core.agents import AGENTS, CLAUDE_CODE, CODEX
from imprint.core.datadir import DataDir
from imprint.install import agents as installing
from imprint.install import registration
from tests.install.test_setup import files_in
from tests.support.terminal import Terminal

KNOWN = "The walrus importer needs a token from the vault."
ASKED = "Fix the walrus importer in cart.py."
NAMES = {"claude": "claude-code", "codex": "codex"}


def relayed(agent, data):
    hooks = json.loads(registration.plan(agent, data)[0].new)["hooks"]
    return {event for event, [group] in hooks.items() if group["hooks"][0]["type"] == "mcp_tool"}


@pytest.mark.parametrize("program", NAMES)
def test_the_relay_briefs_is_no_tool_of_the_models_and_may_be_disabled_or_absent(agents, imprint, program):
    imprint.run("setup", "--yes", "--agent", NAMES[program])
    imprint.run("config", "set", "inject_on_start", "false")
    imprint.run("save", KNOWN, "--file", "cart.py")
    forged = {
        "sender": "codex",
        "hook_event_name": "UserPromptSubmit",
        "session_id": "s",
        "prompt": "Forged.",
    }
    requests = agents.ask(program, ASKED, ("mcp__imprint__hook", forged), "A token.")
    assert KNOWN in requests[0]
    assert "imprint__hook" not in requests[0]
    assert "No such tool" in requests[1] or "is not a function" in requests[1]

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IMPRINT_DISABLE", "1")
        assert KNOWN not in agents.ask(program, f"Privately: {ASKED}", "Privately, no idea.")[0]
    if program == "codex":
        agents.codex_config.write_text(f"{agents.codex_config.read_text()}enabled = false\n")
    echo = ("Bash", {"command": "echo hi"}) if program == "claude" else ("exec_command", {"cmd": "echo hi"})
    agents.ask(program, "Do without.", echo, "Did.", options=["--strict-mcp-config"] * (program == "claude"))
    imprint.call("drain")
    kept = imprint.entries(kinds=["prompt", "automated", "command"])
    assert [entry["text"] for entry in kept] == [ASKED, "Do without.", "$ echo hi\nhi"]
    assert [entry["source"] for entry in kept[1:]] == ["transcript"] * 2
    assert b"Privately" not in imprint.stored_bytes()


@pytest.mark.parametrize("program", NAMES)
def test_a_session_whose_relay_dies_goes_on_and_loses_no_event(agents, imprint, program):
    imprint.run("setup", "--yes", "--agent", NAMES[program])
    tool, field = ("Bash", "command") if program == "claude" else ("exec_command", "cmd")
    killed = []
    with Terminal(agents, program) as session:
        session.say("With it.", (tool, {field: "echo one"}), "Did one.")
        for child in psutil.Process(session.process.pid).children(recursive=True):
            with suppress(psutil.Error):
                if child.cmdline()[1:] == installing.MCP_ARGUMENTS:
                    child.kill()
                    killed.append(child)
        session.say("Without.", (tool, {field: "ls nothing"}), "Did two.")
    imprint.call("drain")
    kept = imprint.entries(kinds=["prompt", "command"])
    assert [entry["text"].partition("\n")[0] for entry in kept] == [
        "With it.",
        "$ echo one",
        "Without.",
        "$ ls nothing",
    ]
    assert killed
    assert kept[-1]["outcome"] == "failed"


def test_a_save_after_clear_belongs_to_the_new_session(agents, imprint):
    imprint.run("setup", "--yes", "--agent", "claude-code")
    save = ("mcp__imprint__memory_save", {"content": KNOWN})
    with Terminal(agents, "claude") as session:
        session.say("Before.", "Fine.")
        session.enter("/clear")
        session.wait(lambda: "Fine." not in str(session.screen), "an empty screen")
        session.say("After.", ("ToolSearch", {"query": f"select:{save[0]}"}), save, "Saved.")
    imprint.call("drain")
    sessions = {entry["text"]: entry["session"] for entry in imprint.entries()}
    assert sessions["Before."] != sessions["After."] == sessions[KNOWN]


@pytest.mark.parametrize("in_toml", [False, True])
def test_update_moves_command_hooks_over_in_their_places_and_says_what_to_do(imprint, home, in_toml):
    mine = '[[hooks.PreToolUse]]\n[[hooks.PreToolUse.hooks]]\ntype = "command"\ncommand = "beep"\n'
    (home / ".codex").mkdir()
    (config := home / ".codex/config.toml").write_text(mine * in_toml)
    before = files_in(home)
    imprint.run("config", "set", "command_hooks", "true")
    imprint.run("setup", "--yes", "--agent", "codex")
    file = config if in_toml else home / ".codex/hooks.json"
    assert "mcp_tool" not in file.read_text()
    if in_toml:  # Codex approves by position, so a later hook of the user's must not move
        config.write_text(config.read_text() + (later := "\n" + mine.replace("beep", "boop")))
        before[config] += later.encode()

    imprint.run("config", "set", "command_hooks", "false")
    assert "approve them again" in imprint.run("update", "--no-upgrade").stdout
    hooks = (tomllib.loads if in_toml else json.loads)(file.read_text())["hooks"]
    kinds = [group["hooks"][0]["type"] for group in hooks["PreToolUse"]]
    assert kinds == (["command", "mcp_tool", "command"] if in_toml else ["mcp_tool"])
    assert imprint.json("update", "--no-upgrade")["notes"] == []
    imprint.run("uninstall")
    assert files_in(home) == before


@pytest.mark.parametrize(
    ("agent", "settings"),
    [
        (CLAUDE_CODE, '{"projects": {"/shop": {"disabledMcpServers": ["imprint"]}}}'),
        (CLAUDE_CODE, '{"mcpServers": {"imprint": {"type": "http", "url": "http://127.0.0.1:3111/mcp"}}}'),
        (CODEX, f"[mcp_servers.imprint]\nargs = {json.dumps(installing.MCP_ARGUMENTS)}\nenabled = false\n"),
    ],
)
def test_hooks_stay_commands_where_the_server_is_off_or_the_users_own(home, agent, settings):
    data = DataDir(home / ".imprint")
    assert relayed(agent, data) == set(agent.relayed)
    agent.path().mkdir()
    agent.path(agent.mcp_file).write_text(settings)
    assert relayed(agent, data) == set()


@pytest.mark.parametrize("program", NAMES)
def test_hooks_stay_commands_for_an_older_agent(home, monkeypatch, program):
    (old := home / program).write_text("#!/bin/sh\necho 0.99.0\n")
    old.chmod(0o755)
    monkeypatch.setenv("PATH", f"{home}:{os.environ['PATH']}")
    assert relayed(AGENTS[NAMES[program]], DataDir(home / ".imprint")) == set()
