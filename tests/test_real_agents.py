"""The real `claude` and `codex`, against a scripted model: what one learns, the other is told."""

import json
import os
import re

import pytest

from imprint.install import conversation
from imprint.language import prose
from tests.support.product import git
from tests.support.terminal import Terminal

WHY = "Totals were a cent low because int() truncates after the discount, so total() now rounds half to even."
CHECK = "sh -c 'grep -q round cart.py || { echo AssertionError; exit 1; }'"
PATCH = """*** Begin Patch
*** Update File: cart.py
@@
-    return int(sum(prices) * (1 - discount))
+    return round(sum(prices) * (1 - discount))
*** End Patch
"""


@pytest.fixture
def ask(agents, imprint):
    imprint.run("setup", "--yes", "--agent", "claude-code", "--agent", "codex")
    return agents.ask


def fixing_steps(program, repo):
    if program == "codex":
        check = ("exec_command", {"cmd": CHECK})
        return [check, ("exec_command", {"cmd": "cat cart.py"}), ("apply_patch", PATCH), check, WHY]
    check, path = ("Bash", {"command": CHECK}), str(repo / "cart.py")
    edit = {"file_path": path, "old_string": "int(sum", "new_string": "round(sum"}
    return [check, ("Read", {"file_path": path}), ("Edit", edit), check, WHY]


@pytest.mark.parametrize(("first", "second"), [("claude", "codex"), ("codex", "claude")])
def test_one_agent_explains_a_fix_and_the_other_is_told(ask, imprint, repo, first, second):
    requests = ask(first, "Totals are a cent too low after a discount. Fix it.", *fixing_steps(first, repo))
    assert "imprint-memory" not in requests[0]
    assert "round(sum" in (repo / "cart.py").read_text()

    imprint.run("flow", "down")  # the next session's first hook has to start it
    requests = ask(second, "What should I work on?", "Nothing is open.")
    assert WHY in requests[0]

    # Each step came by hook and by transcript, and is one entry. The injected context is in none.
    imprint.call("drain")
    entries = imprint.entries(layer="base")
    assert [(entry["kind"], entry["outcome"]) for entry in entries] == [
        ("automated", ""),
        ("command", "failed"),
        ("read", "ok"),
        ("edit", "ok"),
        ("command", "ok"),
        ("reply", ""),
        ("automated", ""),
        ("reply", ""),
    ]
    assert entries[1]["exit_code"] == 1
    assert entries[5]["files"] == ["cart.py"]
    assert imprint.stage("transcripts").done > 0
    assert imprint.stage("hook_socket").failed == 0


def test_what_claude_ran_in_a_folder_and_learned_is_in_the_brief_that_codex_gets(ask, imprint, repo):
    (repo / "web").mkdir()
    (repo / "web/Makefile").write_text("test:\n\t@echo fine\n")
    learned = "The front end's tests need no server."
    ask("claude", "Check the front end.", ("Bash", {"command": "cd web && make test"}), f"Learned: {learned}")
    imprint.run("flow", "drain")
    [request, *_] = ask("codex", "What should I work on?", "Nothing is open.")
    assert "`cd web && make test`" in request
    assert learned in request


def test_a_patch_sent_through_codexs_shell_is_one_entry(ask, imprint):
    ask("codex", "Round the totals.", ("exec_command", {"cmd": f"apply_patch <<'EOF'\n{PATCH}EOF"}), "Done.")
    imprint.call("drain")
    assert [entry["title"] for entry in imprint.entries(kinds=["edit"])] == ["Edit cart.py"]


def test_claude_saves_over_mcp_and_codex_recalls_it(ask, imprint):
    save = ("mcp__imprint__memory_save", {"content": WHY, "title": "Rounding", "files": ["cart.py"]})
    requests = ask("claude", "Remember this.", ("ToolSearch", {"query": f"select:{save[0]}"}), save, "Saved.")
    assert "Imprint is this user's memory" in requests[-1]
    [entry] = imprint.json("list")["results"]
    assert (entry["text"], entry["project"]) == (WHY, "shop")
    assert entry["session"] == imprint.entries(kinds=["automated"])[0]["session"]

    imprint.run("project", "inject", "off")  # so that only the tool can bring it
    imprint.call("save", items=[{"text": "Rounding in the blog is to whole days.", "project": "blog"}])
    requests = ask("codex", "Look it up.", ("mcp__imprint__memory_recall", {"query": "rounding"}), "Found.")
    assert WHY not in requests[0]
    assert WHY in requests[1]
    assert "whole days" not in requests[1]
    imprint.call("drain")
    assert {entry["kind"] for entry in imprint.entries(layer="base")} == {"automated", "reply"}


def test_doctor_asks_codex_whether_the_hooks_are_approved(ask, agents, imprint, monkeypatch):
    monkeypatch.setenv("PATH", f"{agents.programs}:{os.environ['PATH']}")
    report = json.loads(imprint.run("doctor", "--json", code=1).stdout)
    assert [issue["id"] for issue in report["issues"]] == ["codex-approval"]
    assert "12 hooks that are untrusted" in imprint.run("doctor", code=1).stdout

    opening = {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}}
    listing = {"id": 2, "method": "hooks/list", "params": {"cwds": [str(imprint.cwd)]}}
    listed = conversation.ask(["codex", "app-server"], [opening, {"method": "initialized"}, listing])
    with agents.codex_config.open("a") as config:  # as the review screen would
        for hook in listed["data"][0]["hooks"]:
            config.write(f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')
    assert imprint.json("doctor")["status"] == "ok"


def test_a_rule_told_to_claude_reaches_codex_thirty_sessions_later(ask, agents, imprint):
    with Terminal(agents, "claude") as session:
        session.say("Add a cart page. And always use pnpm here, never npm.", "Added.")
    for number in range(30):
        fields = {"session": f"busy-{number}", "agent": ("codex", "claude-code")[number % 2]}
        imprint.hook(
            "UserPromptSubmit", prompt=f"Find out why report {number} is slow, and fix it.", **fields
        )
        imprint.tool("Write", {"file_path": f"report_{number}.py", "content": "index"}, **fields)
        cause = f"The root cause was a missing index on table_{number}, so I decided to add one. " * 4
        imprint.hook("Stop", last_assistant_message=cause, **fields)
    [request] = ask("codex", "What should I work on?", "Nothing is open.")
    context = json.loads(re.search(r'"<imprint-memory>.*?</imprint-memory>"', request)[0])
    assert '"always use pnpm here, never npm."' in context
    assert prose.estimate_tokens(context) <= 900


def test_the_context_of_a_large_store_reaches_each_agents_model_whole(ask, imprint, repo):
    items = [
        {
            "text": f"Memory {number}: " + f'語😀 "word{number}" ' * 60,
            "cwd": str(repo),
            "pinned": number % 2 == 0,
        }
        for number in range(3000)
    ]
    imprint.call("save", items=items)
    for program in ("claude", "codex"):
        [request] = ask(program, "Hello.", "Hello.")
        context = json.loads('"' + re.search(r"<imprint-memory>.*?</imprint-memory>", request)[0] + '"')
        assert "Memory 2998" in context
        assert len(context.encode("utf-16-le")) // 2 < 10_000  # beyond that, Claude Code shows a preview


@pytest.mark.parametrize(("first", "second"), [("claude", "codex"), ("codex", "claude")])
def test_an_error_that_comes_back_gets_its_fix_in_either_agent(ask, repo, first, second):
    # Nothing in the output marks it as an error, so in Codex only the transcript's exit code does.
    (repo / "check.sh").write_text(
        'grep -q round cart.py && exit; echo "cart.py: totals off by $$ cents"; exit 3'
    )

    def checking(program, step):
        return (step[0], {"cmd" if program == "codex" else "command": "sh check.sh"})

    check, read, change, _, why = fixing_steps(first, repo)
    ask(first, "Get the check to pass.", checking(first, check), read, change, checking(first, check), why)
    git(repo, "checkout", "cart.py")
    before, after = ask(
        second, "Run the check.", checking(second, fixing_steps(second, repo)[0]), "It fails."
    )
    assert "fixed before" not in before
    fix = after.partition("This error was fixed before")[2].partition("</imprint-memory>")[0]
    assert "round(sum" in fix
    assert WHY in fix
