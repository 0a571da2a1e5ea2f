import json
import os
import pty
import subprocess
import sys
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from imprint.core.agents import AGENTS, GEMINI, OPENCODE
from imprint.core.datadir import DataDir
from imprint.install import hook_files, registration
from imprint.install.agents import handlers, hook_command
from tests.faults.support import processes
from tests.support.product import eventually, git
from tests.support.records import Claude, Codex, write_lines

MINE = {"matcher": "Edit", "hooks": [{"type": "command", "command": "my-formatter"}]}
_HOOKS = '{"PostToolUse": [ ' + json.dumps(MINE) + ' ], "Stop": []}'
SETTINGS = '{ "env": {"MY_KEY": "hunter2-é"},\r\n\t"hooks": ' + _HOOKS + " }"


def files_in(home):
    found = (path for path in home.rglob("*") if path.relative_to(home).parts[0] != ".imprint")
    return {path: path.is_file() and path.read_bytes() for path in found}


@pytest.fixture
def used(home, repo):
    """A home in which both agents have settings and history."""
    codex = Codex(repo)
    write_lines(home / ".claude/projects/shop/a.jsonl", [Claude(repo).prompt("old claude words")])
    write_lines(
        home / ".codex/archived_sessions/b.jsonl",
        [codex.meta(), codex.event("user_message", message="old codex words")],
    )
    (home / "dotfiles.json").write_bytes(SETTINGS.encode())
    (home / ".claude/settings.json").symlink_to(home / "dotfiles.json")
    return home


@pytest.mark.cold  # a forked service shows another home
def test_setup_registers_imports_and_starts_and_uninstall_undoes_exactly_that(imprint, used, repo):
    before = files_in(used)
    done = imprint.run("setup", "--yes")
    assert "approve" in done.stdout
    assert str(used / ".claude/settings.json") in done.stderr
    assert {entry["text"] for entry in imprint.entries()} == {"old claude words", "old codex words"}
    assert b"hunter2" not in imprint.stored_bytes()
    after = files_in(used)
    assert imprint.json("setup", "--yes")["changed"] == []
    assert files_in(used) == after

    hooks = json.loads((used / "dotfiles.json").read_text())["hooks"]
    assert hooks["PostToolUse"][0] == MINE
    assert set(hooks) == set(AGENTS["claude-code"].events)
    [[handler]] = [
        group["hooks"]
        for group in json.loads((used / ".codex/hooks.json").read_text())["hooks"]["SessionStart"]
    ]
    payload = json.dumps({"hook_event_name": "SessionStart", "session_id": "new", "cwd": str(repo)})
    assert (
        "old c"
        in subprocess.run(
            handler["command"], shell=True, input=payload, capture_output=True, text=True
        ).stdout
    )
    later = write_lines(used / ".claude/projects/shop/later.jsonl", [Claude(repo).prompt("later words")])
    eventually(lambda: len(imprint.entries()) == 3)
    later.unlink()
    imprint.hook("PreToolUse", tool_name="Edit", tool_input={"file_path": f"{repo}/cart.py"})
    imprint.hook("SessionEnd")

    assert processes(used)
    imprint.run("uninstall")
    eventually(lambda: not processes(used))
    assert files_in(used) == before
    assert not imprint.client.status().running
    assert git(repo, "status", "--porcelain") == ""
    assert len(imprint.entries()) == 3
    assert imprint.client.status().watch == []


def test_without_a_terminal_or_yes_nothing_is_changed_or_read(imprint, used):
    before = files_in(used)
    assert "--yes" in imprint.run("setup", stdin="y\n", code=1).stderr
    assert files_in(used) == before
    assert not imprint.data.exists()


@pytest.mark.parametrize("answer", ["y", "n"])
def test_in_a_terminal_it_shows_the_plan_and_asks(imprint, used, answer):
    controller, terminal = pty.openpty()
    os.write(controller, f"{answer}\n{answer}\n".encode())
    subprocess.run(imprint.command("setup"), stdin=terminal, stderr=terminal, check=True, timeout=120)
    shown = os.read(controller, 1 << 16).decode(errors="replace")
    assert "settings.json" in shown
    assert "Go ahead?" in shown
    assert ("Import their commits too?" in shown) == (answer == "y")
    assert (
        ("Importing history" in shown)
        == (used / ".codex/hooks.json").exists()
        == imprint.data.exists()
        == (answer == "y")
    )


def test_a_named_agent_is_set_up_where_its_variable_points_even_if_absent(imprint, home, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "elsewhere/claude"))
    before = files_in(home)
    result = imprint.json("setup", "--yes", "--agent", "claude-code", "--llm", "off")
    changed = [str(home / "elsewhere/claude" / name) for name in ("settings.json", ".claude.json")]
    assert (result["changed"][:2], result["notes"]) == (changed, [])
    monkeypatch.delenv("CLAUDE_CONFIG_DIR")
    imprint.run("uninstall")
    assert files_in(home) == before


def test_broken_settings_are_named_and_left_alone_and_the_other_agents_are_set_up(imprint, used):
    (used / ".codex/hooks.json").write_text('{"hooks": {,}}')
    before, of_codex = files_in(used), files_in(used / ".codex")
    [line] = imprint.run("setup", "--yes", "--agent", "codex", code=1).stderr.splitlines()
    assert "hooks.json" in line
    assert "line 1" in line
    assert files_in(used) == before
    done = imprint.run("setup", "--yes", "--agent", "codex", "--agent", "claude-code", code=1)
    assert done.stderr.splitlines()[-1] == line
    assert "hook.py" in (used / ".claude/settings.json").read_text()
    assert [entry["text"] for entry in imprint.entries()] == ["old claude words"]
    assert files_in(used / ".codex") == of_codex


def test_codex_hooks_join_the_users_own_in_config_toml(imprint, home):
    (config := home / ".codex/config.toml").parent.mkdir()
    config.write_text(
        mine := '# mine\n[[hooks.Stop]]\n[[hooks.Stop.hooks]]\ntype = "command"\ncommand = "beep"'
    )
    for _ in range(2):
        imprint.run("setup", "--yes", "--agent", "codex")
    assert not (home / ".codex/hooks.json").exists()
    assert len(tomllib.loads(config.read_text())["hooks"]["Stop"]) == 2
    imprint.run("uninstall")
    assert config.read_text() == mine


@given(
    st.dictionaries(
        st.text(max_size=4), st.text(max_size=6) | st.lists(st.integers(), max_size=2), max_size=3
    ),
    st.dictionaries(st.sampled_from(["Stop", "PreToolUse", "Other"]), st.just([MINE]), max_size=3),
    st.sampled_from([None, 2, 4, "\t"]),
)
def test_adding_then_removing_the_hooks_restores_every_byte(others, hooks, indent):
    text = json.dumps(others | ({"hooks": hooks} if hooks else {}), indent=indent, ensure_ascii=False)
    old, new = (
        {"Stop": handlers(AGENTS["codex"], hook_command("codex", DataDir(folder)))["Stop"]}
        for folder in ("/old", "/new")
    )
    moved = hook_files.with_hooks(hook_files.with_hooks(text, False, old), False, new)
    assert json.loads(moved)["hooks"]["Stop"] == [*hooks.get("Stop", []), {"hooks": [new["Stop"]]}]
    assert hook_files.without_hooks(moved, False, []) == text


def test_the_demo_shows_what_the_next_session_is_told_and_leaves_nothing(imprint, tmp_path):
    shown = imprint.run("demo").stdout
    assert "idempotency key on every retry" in shown.partition("<imprint-memory>")[2]
    assert not imprint.data.exists()
    assert list((tmp_path / "tmp").iterdir()) == []


COMMENTED = [
    '// top\n{\n  "ui": {"theme": "a//b"} // why\n}\n',
    '{\n  /* to\n do */\n  "hooks": {\n    // "AfterTool": []\n  },\n  "mcpServers": {"a": {} /* , */ }\n}',
    '{\r\n\t"hooks": {"AfterTool": [ // mine\r\n\t\t{"hooks": []} // ]\r\n\t]}\r\n}',
]


@pytest.mark.parametrize("text", COMMENTED)
def test_gemini_and_opencode_keep_their_settings_and_comments(home, text):
    (home / ".gemini").mkdir()
    (settings := home / ".gemini/settings.json").write_bytes(text.encode())
    before, data = files_in(home), DataDir(home / ".imprint")
    for agent in (GEMINI, OPENCODE):
        for change in registration.plan(agent, data):
            registration.apply(change, data)
        assert all(change.new == change.old for change in registration.plan(agent, data))
        assert registration.mcp_server(agent)["command"] == sys.executable
    assert registration.connected(data) == [GEMINI, OPENCODE]
    hooks = hook_files.parse(settings.read_text(), False)["hooks"]
    assert hooks["AfterTool"][-1]["hooks"][0]["timeout"] == 5000
    registration.undo(data)
    assert files_in(home) == before


def test_a_plugin_of_the_users_own_stays_and_doctor_sees_hooks_that_are_off(imprint, home):
    (home / ".config/opencode/plugins").mkdir(parents=True)
    (mine := home / ".config/opencode/plugins/imprint.js").write_text("// Mine.")
    assert "give it another name" in imprint.run("setup", "--yes", code=1).stderr
    imprint.run("uninstall")
    mine.rename(mine.with_name("mine.js"))
    imprint.run("setup", "--yes", "--agent", "gemini", "--agent", "opencode")
    assert "registered in Gemini CLI and opencode" in imprint.run("doctor").stdout
    settings = home / ".gemini/settings.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"hooksConfig": {"enabled": False}}))
    assert "switched off in Gemini CLI" in imprint.run("doctor", code=1).stdout
