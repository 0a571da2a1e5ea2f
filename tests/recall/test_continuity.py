import re

import pytest

from imprint.language import prose
from tests.stages.test_fixes import edit, run, traceback
from tests.support.product import git
from tests.support.records import Claude, write_lines

GOAL = "Move the importer to the new CSV format, keeping the old columns readable."
NEXT = "Next, the price column needs the same treatment."


def work(imprint, session="s1", **fields):
    imprint.up()
    fields |= {"session": session, "prompt_id": "1"}
    imprint.hook(
        "UserPromptSubmit", prompt=f"{GOAL} " + "It has many users who depend on it. " * 20, **fields
    )
    for number in range(12):
        edit(imprint, f"importer/column_{number}.py", "a", "b", **fields)
    run(imprint, "pytest tests/test_importer.py -x", traceback(), **fields)


def handoff(context):
    return re.search(r"^(?:Last|This) session.*?(?=^[^-])", context, re.S | re.M)[0]


@pytest.mark.parametrize("how", ["ended", "crashed", "compacted", "open"])
def test_a_new_session_gets_the_goal_files_failure_and_next_step_in_300_tokens(imprint, how):
    work(imprint)
    if how == "ended":
        imprint.hook("Stop", last_assistant_message="I changed the reader. " * 40 + NEXT, prompt_id="1")
        imprint.hook("SessionEnd", reason="other")
    elif how == "compacted":
        imprint.hook("PreCompact", trigger="auto")
        imprint.hook(
            "PostCompact", compact_summary=f"<summary>Work so far.\n\nOptional Next Step:\n{NEXT}</summary>"
        )
    else:
        todos = [
            {"content": "Read the header", "status": "completed"},
            {"content": NEXT, "status": "in_progress"},
        ]
        imprint.tool("TodoWrite", {"todos": todos}, prompt_id="1")
    if how == "crashed":
        imprint.kill()
        assert imprint.json("session", "reap", "--idle-minutes", "0")["sessions"][0]["state"] == "abandoned"
    context = imprint.hook("SessionStart", session="s2", agent="codex", source="startup")
    for part in (
        GOAL,
        "importer/column_11.py",
        "pytest tests/test_importer.py -x failed: KeyError: 'sku'",
        NEXT,
    ):
        assert part in handoff(context)
    assert {"crashed": "stopped in mid-turn", "ended": "just now)"}.get(how, "still open") in context
    assert prose.estimate_tokens(context) <= 300


def test_the_last_session_is_the_last_on_this_branch(imprint, repo):
    work(imprint)
    git(repo, "checkout", "-b", "logo")
    imprint.kill()
    imprint.up()
    assert "Last session" not in imprint.hook("SessionStart", session="s2")
    imprint.hook(
        "UserPromptSubmit", session="s2", prompt="Redraw the logo so that it works on a dark background."
    )
    edit(imprint, "logo.svg", "a", "b", session="s2")
    git(repo, "checkout", "main")
    last = handoff(imprint.hook("SessionStart", session="s3"))
    assert GOAL in last
    assert "logo" not in last


def test_a_session_about_to_edit_what_another_live_one_just_changed_is_told_once(imprint, repo):
    def about_to(tool, name, session, **given):
        given = given or {"file_path": f"{repo}/{name}"}
        return imprint.hook("PreToolUse", session=session, tool_name=tool, tool_input=given)

    work(imprint, "first-session", agent="codex")
    assert about_to("Read", "importer/column_1.py", "s2") == about_to("Edit", "cart.py", "s2") == ""
    assert about_to("Edit", "importer/column_1.py", "first-session") == ""
    warning = about_to("Edit", "importer/column_1.py", "s2")
    assert (
        "importer/column_1.py, by the Codex session first-se, which was asked: Move the importer" in warning
    )
    assert about_to("Edit", "importer/column_1.py", "s2") == ""
    assert "column_2" in about_to("Bash", "", "s2", command="sed -i s/a/b/ importer/column_2.py")
    imprint.hook("SessionEnd", session="first-session")
    assert about_to("Edit", "importer/column_3.py", "s2") == ""


def test_an_edit_that_the_hand_over_listed_is_still_warned_of_once(imprint, repo):
    def about_to_edit():
        given = {"file_path": f"{repo}/importer/column_11.py"}
        return imprint.hook("PreToolUse", session="s2", tool_name="Edit", tool_input=given)

    work(imprint)
    assert "column_11.py" in handoff(imprint.hook("SessionStart", session="s2", source="startup"))
    assert "Another live session" in about_to_edit()
    assert about_to_edit() == ""
    imprint.tool(
        "Read", {"file_path": f"{repo}/importer/column_3.py"}, {}, session="s2"
    )  # it has seen that one
    given = {"file_path": f"{repo}/importer/column_3.py"}
    assert imprint.hook("PreToolUse", session="s2", tool_name="Edit", tool_input=given) == ""
    imprint.run("flow", "down")
    imprint.up()
    assert about_to_edit() == ""


def test_sessions_are_listed_shown_and_reaped(imprint, memory):
    work(imprint, "working")
    imprint.hook("UserPromptSubmit", session="done", prompt="What is the licence?")
    imprint.hook("SessionEnd", session="done")
    assert [(found["id"], found["state"]) for found in imprint.json("session")["sessions"]] == [
        ("done", "completed"),
        ("working", "active"),
    ]
    [live] = memory.sessions.activity()
    assert (live.goal[:17], len(live.entries), live.actions[0].status) == (
        "Move the importer",
        10,
        "in_progress",
    )
    assert "What is the licence?" in imprint.run("session", "show", "done").stdout
    assert memory.sessions.reap() == []
    assert [found.id for found in memory.sessions.reap(0)] == ["working"]
    assert {action.status for action in memory.tasks.actions()} == {"abandoned"}
    run(imprint, "make", session="working")
    assert memory.sessions.list(state="active")[0].id == "working"


def test_a_replay_tells_what_would_have_been_injected_and_leaves_nothing(imprint, home, tmp_path):
    def debugging(claude, closing):
        change = {"file_path": f"{claude.cwd}/load.py", "old_string": "a", "new_string": "b"}
        records = [claude.prompt("The importer crashes on old rows. Always run pytest before you stop.")]
        records += claude.call("Bash", {"command": "pytest"}, f"Exit code 1\n{traceback()}", True)
        records += claude.call("Edit", change) + claude.call("Bash", {"command": "pytest"}, "ok")
        return [*records, claude.reply(closing)]

    first, second = Claude(), Claude()
    write_lines(home / "past/z.jsonl", debugging(first, "It crashed because old rows have no sku."))
    later = [r | {"timestamp": r["timestamp"].replace("01-05", "01-08")} for r in debugging(second, "Done.")]
    write_lines(home / "past/a.jsonl", later)
    played = imprint.json("replay", home / "past")
    assert (played["sessions"], played["rules"], played["fixes"]) == (2, 1, 1)
    assert {told["session"] for told in played["injections"]} == {second.session}
    start, error = (
        next(told for told in played["injections"] if told["trigger"] == name) for name in ("start", "error")
    )
    assert "2 days ago" in start["context"]
    assert (start["time"][:10], "Edit load.py" in error["context"]) == ("2026-01-08", True)
    assert played["injected_tokens"] == sum(
        prose.estimate_tokens(told["context"]) for told in played["injections"]
    )
    assert "cannot be told from chance" in imprint.run("replay", home / "past").stdout
    assert not imprint.data.exists()
    assert list((tmp_path / "tmp").iterdir()) == []


def test_a_session_that_only_subagents_filled_does_not_hide_the_work_before_it(imprint):
    work(imprint)
    verdict = "The root cause is a missing check in importer/load.py."
    imprint.hook("SubagentStop", session="review", agent_id="a1", last_assistant_message=verdict)
    assert GOAL in handoff(imprint.hook("SessionStart", session="next"))
