"""The real agents, against a scripted model: what one learns, the others are told."""

import json
import os
import re

import pytest

from imprint.core.agents import AGENTS, GEMINI, OPENCODE
from imprint.install import conversation
from imprint.language import prose
from tests.support.product import eventually, git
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


@pytest.fixture
def ask_any(agents, imprint):
    agents.add_gemini_and_opencode()
    imprint.run("setup", "--yes", *(f"--agent={name}" for name in AGENTS))
    return agents.ask


def fixing_steps(program, repo):
    if program == "gemini":
        check = ("run_shell_command", {"command": CHECK})
        edit = {
            "file_path": "cart.py",
            "instruction": "Round.",
            "old_string": "int(sum",
            "new_string": "round(sum",
        }
        return [check, ("read_file", {"file_path": "cart.py"}), ("replace", edit), check, WHY]
    if program == "opencode":
        check, file = ("bash", {"command": CHECK}), {"filePath": str(repo / "cart.py")}
        edit = file | {"oldString": "int(sum", "newString": "round(sum"}
        return [check, ("read", file), ("edit", edit), check, WHY]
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


def test_what_each_of_the_four_learns_reaches_the_other_three(ask_any, imprint, repo):
    learned = {
        "gemini": "The tax table is cached for an hour.",
        "opencode": "Invoices are numbered by the database.",
        "claude": "The staging bucket refuses uploads at night.",
        "codex": "Coupons expire in the buyer's time zone.",
    }
    rule_files = {"AGENTS.md": "tabs", "GEMINI.md": "semicolons", "CLAUDE.md": "braces"}
    for name, word in rule_files.items():
        (repo / name).write_text(f"- Always use {word} in scripts.\n")
    (repo / ".env").write_text("OPENAI_BASE_URL=http://app.invalid/v1\n")
    heard = dict.fromkeys(learned, "")
    for program, finding in learned.items():
        steps = [f"Learned: {finding}"]
        if program in ("gemini", "opencode"):
            git(repo, "checkout", "cart.py")
            recall = ("mcp_" * (program == "gemini") + "imprint_memory_recall", {"query": "totals"})
            steps = [recall, *fixing_steps(program, repo)[:-1], f"{WHY}\n\nLearned: {finding}"]
            imprint.run("flow", "down")  # its first hook has to start the service
        requests = ask_any(program, "Totals are a cent too low after a discount. Fix it.", *steps)
        heard[program] += requests[0]
        # Once each: by the agent itself, or else by Imprint.
        assert [requests[0].count(f"use {word} in scripts") for word in rule_files.values()] == [1, 1, 1]
        if program == "opencode":
            assert "Totals were a cent low" in json.dumps(json.loads(requests[1])["messages"][-1])  # by MCP
            assert "This error was fixed before" in requests[2]
        # The project's own variables are not the service's, whichever agent started it.
        assert "OPENAI_BASE_URL" not in imprint.call("checkup")["variables"]
        imprint.call("drain")

    # Each step came by hook and from the history, and is one entry. Nothing of Imprint's own is in any.
    for agent in ("gemini", "opencode"):
        entries = [entry for entry in imprint.entries(layer="base") if entry["agent"] == agent]
        steps = [entry for entry in entries if entry["kind"] != "learning"]
        assert [(entry["kind"], entry["outcome"]) for entry in steps] == [
            ("automated", ""),
            ("command", "failed"),
            ("read", "ok"),
            ("edit", "ok"),
            ("command", "ok"),
            ("reply", ""),
        ]
        assert (steps[1]["exit_code"], steps[3]["files"]) == (1, ["cart.py"])
        assert not any("imprint" in entry["text"].lower() for entry in entries)
    history = [path for agent in (GEMINI, OPENCODE) for path in agent.history_found()]
    again = imprint.call("ingest", paths=history)
    assert (again["prompts"], again["tool_calls"], again["failed_tool_calls"], again["new"]) == (0, 10, 2, 0)

    for program, resume in (
        ("gemini", "--resume=latest"),
        ("opencode", "--continue"),
        ("claude", "--continue"),
    ):
        [request] = ask_any(program, "What should I work on?", "Nothing is open.", options=[resume])
        assert "Totals are a cent too low" in request
        heard[program] += request
    for program, told in heard.items():
        assert [other for other, finding in learned.items() if finding not in told] in ([], [program])
    assert imprint.stage("hook_socket").failed == 0


@pytest.mark.parametrize("program", ["gemini", "opencode"])
def test_at_a_terminal_rules_commands_and_compaction_work(agents, imprint, program):
    agents.add_gemini_and_opencode()
    imprint.run("setup", "--yes", "--agent", program)
    imprint.run("rule", "add", "Prices are whole cents.")
    kept = "Refunds go back to the first card."
    save = ("mcp_" * (program == "gemini") + "imprint_memory_save", {"content": kept, "kind": "rule"})
    prompts = ["Look at @cart.py first. From now on, always use pnpm.", f"/imprint:remember {kept}", "Go on."]
    with Terminal(agents, program) as session:
        [request] = session.show(prompts[0], "Looked.", until=["Imprint: ", "Looked."])
        assert "Prices are whole cents." in request
        assert "Remembered:" in request
        request, _ = session.show(prompts[1], save, "Kept it.", until="Kept it.")
        assert "word for word, as `content`" in request
        if program == "gemini":
            session.show("/compress", *["<state_snapshot>So far.</state_snapshot>"] * 2, until="compressed")
        else:
            session.show("/compact", "So far.", until="So far.")
        eventually(lambda: imprint.call("drain") and "So far." in [e["text"] for e in imprint.entries()])
        [request] = session.show(prompts[2], "Went on.", until="Went on.")
        assert "Prices are whole cents." in request.rpartition("Go on.")[2]
    imprint.call("drain")
    assert [entry["text"] for entry in imprint.entries(kinds=["prompt", "automated", "pasted"])] == prompts
    assert [entry["text"] for entry in imprint.entries(kinds=["reply"])] == [
        "Looked.",
        "Kept it.",
        "Went on.",
    ]
    assert len(imprint.entries(kinds=["rule"])) == 3
    assert not agents.model.strays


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
