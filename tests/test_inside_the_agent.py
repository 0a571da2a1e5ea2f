"""What a user sees and can correct without leaving the agent."""

import json
import re
import subprocess
from uuid import uuid4

import pytest

from imprint.core.agents import AGENTS
from imprint.core.datadir import DataDir
from imprint.install.agents import status_line_command
from imprint.install.slash_commands import plugin_files
from tests.install.test_plugin import PLUGIN, install, marketplace  # noqa: F401
from tests.install.test_setup import files_in
from tests.rules.support import proposals, proposed, say, standing, told
from tests.serve.test_mcp import call, connected
from tests.support import terminal
from tests.support.terminal import Terminal

PNPM = "always use pnpm here"
AGENT = {"claude": "claude-code", "codex": "codex"}


@pytest.fixture
def shown(imprint, monkeypatch):
    """Fires a hook as Claude Code at a terminal does, and returns what the user is shown."""
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "cli")
    imprint.up()

    def fire(event, agent="claude-code", **fields):
        payload = {"hook_event_name": event, "session_id": "s1", "cwd": str(imprint.cwd), **fields}
        printed = imprint.raw_hook(json.dumps(payload).encode(), agent)
        return json.loads(printed or "{}").get("systemMessage", "")

    return fire


def id_on(text, words):
    [line] = [line for line in text.splitlines() if words in line]
    return re.search(r"\b[0-9a-f]{8}\b", line)[0]


def segment(imprint, **fields):
    given = json.dumps({"session_id": "s1", "cwd": str(imprint.cwd)} | fields)
    command = status_line_command(DataDir(imprint.data))
    return subprocess.check_output(command, shell=True, input=given, text=True).strip()


def test_a_start_is_counted_and_proposals_are_mentioned_once_a_day(imprint, shown):
    assert shown("SessionStart", source="startup") == ""
    imprint.run("rule", "add", "Answer briefly.")
    imprint.run("save", "Prices are cents.")
    imprint.run("save", "The walrus sleeps by day.")
    shown("UserPromptSubmit", prompt="we only ship patch releases", session_id="earlier")
    shown("SessionEnd", session_id="earlier")
    line = shown("SessionStart", source="startup")
    assert line.startswith("Imprint: told the agent 1 rule, 2 findings")
    assert line.endswith("(/imprint:told); 1 proposed rule to review (/imprint:review)")
    imprint.run("flow", "down")
    assert shown("SessionStart", source="startup", session_id="s2") == line.partition(";")[0]
    assert shown("SessionStart", source="resume", session_id="s2") == ""


def test_each_rule_that_comes_or_goes_is_quoted_once_with_its_undo(imprint, shown):
    first = shown("UserPromptSubmit", prompt=PNPM, prompt_id="1")
    old = id_on(first, PNPM)
    assert first == f'Imprint: new rule: "{PNPM}" (undo: /imprint:forget {old})'
    assert shown("Stop", last_assistant_message="Fine.", prompt_id="1") == ""
    new, lost = shown("UserPromptSubmit", prompt="never use pnpm here", prompt_id="2").splitlines()
    assert 'new rule: "never use pnpm here"' in new
    assert lost == f'Imprint: no longer a rule: "{PNPM}" (undo: /imprint:restore {old})'
    assert shown("UserPromptSubmit", prompt="those summaries are way too long for me", prompt_id="3") == ""
    reply = "Remembered: Keep \x1bsummaries short."
    assert '"Keep summaries short."' in shown("Stop", last_assistant_message=reply, prompt_id="3")
    assert PNPM not in imprint.run("context").stdout  # the agent need not name it again


def test_nothing_is_shown_when_switched_off_or_where_no_person_is_known_to_look(imprint, shown, monkeypatch):
    imprint.run("rule", "add", "Answer briefly.")
    assert shown("SessionStart", "codex", source="startup", transcript_path=None) == ""  # exec --ephemeral
    for entrypoint in ("sdk-cli", "sdk-ts"):
        monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", entrypoint)
        assert shown("SessionStart", source="startup") == ""
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "cli")
    imprint.run("config", "set", "notify_user", "false")
    assert shown("SessionStart", source="startup") + shown("UserPromptSubmit", prompt=PNPM) == ""


async def test_each_kind_of_told_line_can_be_forgotten_and_brought_back(imprint, repo):
    (repo / "GEMINI.md").write_text("- Write dates in UTC.\n")
    imprint.run("save", "Prices are cents.")
    imprint.call("save", items=[{"text": "The walrus sleeps.", "cwd": str(repo), "pinned": True}])
    imprint.run("task", "add", "Move the users")
    imprint.hook("UserPromptSubmit", prompt="Find out why the nightly export is slow")
    imprint.tool("Bash", {"command": "make lint && make test"}, {"stdout": "fine"})
    imprint.tool("Bash", {"command": "make test"}, {"stdout": "fine"})
    imprint.hook("Stop", last_assistant_message="The export is slow because the orders table lacks an index.")
    imprint.hook("SessionEnd")
    imprint.run("flow", "drain")
    async with connected(imprint) as client:
        for words in ("Prices are cents", "walrus", "Move the users", "lacks an index", "dates in UTC"):
            named = id_on(told(imprint), words)
            await call(client, "forget", id=named)
            assert words not in told(imprint).partition("No longer rules")[0]
            if "UTC" not in words:  # only the user's word brings a rule back
                await call(client, "forget", id=named, undo=True)
                assert words in told(imprint)
        await call(client, "forget", id="`make test`")
        imprint.tool("Bash", {"command": "make test"}, {"stdout": "fine"}, session="later")
        imprint.run("flow", "drain")
        assert "- `make lint`\n" in told(imprint)
        await call(client, "forget", id="make test", undo=True)
        assert "- `make lint`, `make test`\n" in told(imprint)

        imprint.run("rule", "add", "keep lines under 80")
        imprint.run("rule", "add", "keep lines under 100")
        conflict = id_on(context := told(imprint), "rule conflict")
        side = id_on(context, '] "keep lines under 100"')
        assert side in await call(client, "forget", failing=True, id=conflict)
        await call(client, "forget", id=side)
        assert "conflict" not in told(imprint)
        assert "identity.txt" in await call(client, "forget", failing=True, id="About the user")


async def test_a_forgotten_finding_does_not_return_in_the_words_of_its_reply(imprint):
    cause = "The export is slow because the orders table lacks an index."
    say(imprint, "a", "Find out why the nightly export is slow", f"{cause}\n\nLearned: {cause}")
    imprint.hook("SessionEnd", session="a")
    finding = id_on(told(imprint), "the agent learned")
    async with connected(imprint) as client:
        await call(client, "forget", id=finding)
        assert "index" not in told(imprint)
        asked = imprint.hook("UserPromptSubmit", session="b", prompt="Why is the nightly export slow?")
        assert "index" not in asked
        assert imprint.found("orders table index")
        imprint.hook("SessionEnd", session="b")
        await call(client, "forget", id=finding, undo=True)
        assert cause in told(imprint)


async def test_a_fix_is_forgotten_for_good_and_a_captured_reply_is_corrected(imprint, repo):
    def fails(session):
        error = "Exit code 1\nModuleNotFoundError: No module named 'yaml'"
        return imprint.tool("Bash", {"command": "pytest"}, error=error, session=session)

    def mended(session):
        context = fails(session)
        for command in ("pip install pyyaml", "pytest"):
            imprint.tool("Bash", {"command": command}, {"stdout": "fine"}, session=session)
        return context

    mended("a")
    async with connected(imprint) as client:
        await call(client, "forget", id=id_on(mended("b"), "[fixed"))
        assert mended("c") + fails("d") == ""
        say(imprint, "e", "Find out why the export is slow", "The export is slow because it lacks an index.")
        imprint.hook("SessionEnd", session="e")
        right = "The export is slow because of the firewall."
        await call(client, "save", supersedes=id_on(told(imprint), "lacks an index"), content=right)
    assert (right in (context := told(imprint)), "index" in context) == (True, False)


@pytest.mark.parametrize("sign", "/$")
async def test_the_commands_vouch_for_what_the_user_typed_and_nothing_else(imprint, sign):
    def typed(words):
        imprint.hook("UserPromptSubmit", prompt=words, prompt_id=str(uuid4()))

    say(imprint, "a", "we only ship patch releases")
    say(imprint, "b", "don't mock the database")
    async with connected(imprint) as client:
        typed(f"{sign}imprint:review")
        listing = await call(client, "context", proposals=True)
        ship, mock = id_on(listing, "patch"), id_on(listing, "mock")
        confirming = {"supersedes": ship, "content": "we only ship patch releases"}
        assert "has not typed" in await call(client, "save", failing=True, **confirming)
        typed(f"confirm {ship}, drop {mock}")
        await call(client, "save", failing=True, supersedes=mock, content="don't mock the database")
        await call(client, "save", **confirming)
        await call(client, "forget", id=mock)
        assert (standing(imprint), proposed(imprint)) == ([confirming["content"]], [])

        typed(f"{sign}imprint:correct {ship} Explain each release today")
        await call(client, "save", supersedes=ship, content="Explain each release today.")
        assert standing(imprint) == ["Explain each release today."]
        typed(f"{sign}imprint:restore {ship}")
        await call(client, "forget", id=ship, undo=True)
        typed(f"{sign}imprint:forget. From now on, {PNPM}")
        assert "Only proposed" in await call(client, "save", kind="rule", content=PNPM)
        assert len(standing(imprint)) == 2
        assert [one["text"] for one in proposals(imprint)] == [PNPM]
    imprint.hook("Stop", last_assistant_message="That failed, because the rule about pnpm was never stored.")
    imprint.hook("SessionEnd")
    assert "pnpm" not in told(imprint)


def test_the_segment_starts_nothing_and_says_how_things_stand(imprint):
    assert segment(imprint) == "Imprint: not running"
    assert not imprint.data.exists()
    imprint.run("rule", "add", "Answer briefly.")
    told(imprint, session="s1")
    say(imprint, "s1", "we only ship patch releases")
    assert segment(imprint) == "Imprint: 1 memory told, 1 to review"
    imprint.run("project", "inject", "off")
    assert segment(imprint) == "Imprint: off here"
    imprint.run("pause")
    assert segment(imprint) == "Imprint: paused"


def test_setup_and_uninstall_leave_the_users_commands_and_status_line(imprint, home):
    (folder := home / ".claude/commands/imprint").mkdir(parents=True)
    (folder / "told.md").write_text("mine")
    own = {"type": "command", "command": f"git branch; {status_line_command(DataDir(imprint.data))}"}
    (settings := home / ".claude/settings.json").write_text(json.dumps({"statusLine": own}))
    before = files_in(home)
    for _ in range(2):
        assert "stays as it is" in imprint.run("setup", "--yes", "--status-line").stdout
        assert json.loads(settings.read_text())["statusLine"] == own
        assert (folder / "told.md").read_text() == "mine"
        assert "memory_forget" in (folder / "forget.md").read_text()
        (folder / "review.md").write_text("reworded")
    imprint.run("uninstall")
    assert files_in(home) == before | {folder / "review.md": b"reworded"}

    settings.write_text("{}")
    imprint.run("setup", "--yes", "--status-line")
    imprint.run("setup", "--yes")
    assert "status-line" in json.loads(settings.read_text())["statusLine"]["command"]
    imprint.run("uninstall")
    assert settings.read_text() == "{}"


def test_the_plugin_has_the_commands_that_setup_installs():
    assert {file: file.read_text() for file in plugin_files(PLUGIN)} == plugin_files(PLUGIN)


@pytest.mark.parametrize("route", ["setup", "plugin"])
@pytest.mark.parametrize("program", ["claude", "codex"])
def test_in_a_real_terminal(agents, imprint, install, program, route, monkeypatch):  # noqa: F811
    """Claude Code has no tool allowed beforehand, and Codex runs in its default sandbox."""
    monkeypatch.setitem(terminal._OPTIONS, "claude", ["--permission-mode", "manual"])
    if route == "plugin":
        install(program)
    else:
        imprint.run("setup", "--yes", "--agent", AGENT[program], "--status-line")
        monkeypatch.setitem(terminal._READY, "claude", "Imprint: 1 memory told")
    config = agents.codex_config.read_text().replace("danger-full-access", "workspace-write")
    agents.codex_config.write_text(config.replace('"never"', '"on-request"'))
    imprint.run("save", "Prices are cents.")
    imprint.post("/mcp", {})  # a client does not wait for the SDK's import
    server = "plugin_imprint_imprint" if (program, route) == ("claude", "plugin") else "imprint"

    def calling(tool, **arguments):
        name = f"mcp__{server}__memory_{tool}"
        loading = [("ToolSearch", {"query": f"select:{name}"})] if program == "claude" else []
        return [*loading, (name, arguments), "Done."]

    def sees(words):
        session.wait(lambda: words in " ".join(str(session.screen).split()), words)

    with Terminal(agents, program) as session:
        [request] = session.say(PNPM, "Fine.")
        assert "told the agent" not in request
        assert "Confirm or drop" not in request  # a command costs nothing until it is typed
        [rule] = imprint.json("rule")["results"]
        forget = f"{AGENTS[AGENT[program]].spelt('forget')} {rule['id'][:8]}"
        sees("Imprint: told the agent 1 finding")
        sees(f'new rule: "{PNPM}" (undo: {forget})')

        requests = session.say(f"{AGENTS[AGENT[program]].spelt('told')} ", *calling("context", told="this"))
        assert "Show every line" in requests[0]
        assert "because the session started" in requests[-1]

        agents.model.play(*calling("forget", id=rule["id"][:8]))
        session.enter(forget)
        if program == "codex":
            sees("Allow")
            session.press("\r")
        sees(f'no longer a rule: "{PNPM}"')
    assert PNPM not in told(imprint)


def test_headless_runs_print_nothing_of_it(agents, imprint, monkeypatch):
    imprint.run("setup", "--yes", "--agent", "claude-code", "--agent", "codex", "--status-line")
    say(imprint, "a", PNPM)
    say(imprint, "a", "we only ship patch releases")
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "cli")  # as when an interactive session runs it
    runs = [
        ("claude", "-p", "--verbose", "--output-format", "stream-json"),
        ("codex", "exec", "--dangerously-bypass-hook-trust"),
        ("codex", "exec", "--dangerously-bypass-hook-trust", "--json", "--ephemeral"),
    ]
    for program, *arguments in runs:
        agents.model.play("Hello.")
        done = subprocess.run(
            [agents.programs / program, *arguments, "Hi."],
            input="",
            capture_output=True,
            text=True,
            timeout=180,
            cwd=imprint.cwd,
            env=agents.environment("claude"),
        )
        assert PNPM in agents.model.requests[0]
        assert not re.search("systemMessage|told the agent|new rule|to review", done.stdout + done.stderr)


def test_in_a_pause_no_rule_is_quoted_and_the_news_waits(imprint, shown):
    shown("UserPromptSubmit", "codex", prompt="never force-push", session_id="c", transcript_path=None)
    imprint.run("pause")
    assert shown("SessionStart", source="startup") == ""
    imprint.run("resume")
    assert "never force-push" in shown("SessionStart", source="startup", session_id="s2")


async def test_a_correction_does_not_approve_the_words_that_it_rejects(imprint):
    say(imprint, "a", "we only ship patch releases")
    [proposal] = proposals(imprint)
    typed = f"/imprint:correct {proposal['id'][:8]} We ship minor versions on Mondays"
    imprint.hook("UserPromptSubmit", prompt=typed, prompt_id="9")
    async with connected(imprint) as client:
        answer = await call(
            client, "save", supersedes=proposal["id"][:8], content=proposal["text"], failing=True
        )
    assert "nothing was changed" in answer
    assert standing(imprint) == []


async def test_forgetting_leaves_a_done_task_and_undoing_leaves_a_claim(imprint):
    done, claimed = (imprint.json("task", "add", title)["id"] for title in ("Move the users", "Other"))
    imprint.run("task", "done", done)
    imprint.run("task", "start", claimed, "--session", "bob")
    async with connected(imprint) as client:
        await call(client, "forget", id=done[:8])
        await call(client, "forget", id=claimed[:8], undo=True)
    assert [task["id"] for task in imprint.call("tasks", status="done")["tasks"]] == [done]
    assert [task["id"] for task in imprint.call("tasks", status="in_progress")["tasks"]] == [claimed]
