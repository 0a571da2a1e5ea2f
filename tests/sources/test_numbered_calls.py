"""Local models number their calls, so `call_1` comes again in every session, and often in every turn."""

import json
from datetime import UTC, datetime
from uuid import uuid4

import pytest

from tests.support import released
from tests.support.product import DATA
from tests.support.records import Claude, Codex, write_lines

CASES = [DATA / f"cases/19-short-ids-{number}.jsonl" for number in (1, 2)]
OUTPUTS = ["41 passed", "44 passed, 2 skipped"]


def outputs(imprint):
    runs = imprint.entries(kinds=["command"])
    return sorted(run["text"].splitlines()[-1] for run in runs)


def records_of(path, cwd):
    return [json.loads(line) | {"cwd": str(cwd)} for line in path.read_text().splitlines()]


def forked(records):
    return [record | {"sessionId": str(uuid4()), "promptId": str(uuid4())} for record in records]


def run(claude, tool_id, output, name="Bash", **fields):
    pair = claude.call(name, {"command": "pytest -q"}, output, **fields)
    return json.loads(json.dumps(pair).replace(pair[0]["message"]["content"][0]["id"], tool_id))


def report(imprint, session, output, **fields):
    fields.setdefault("tool_use_id", "call_1")
    imprint.tool("Bash", {"command": "pytest -q"}, {"stdout": output}, session=session, **fields)


def test_each_sessions_run_is_kept_and_a_forks_copy_counts_once(imprint, home):
    imprint.run("ingest", *CASES)
    fork = write_lines(home / "fork.jsonl", forked(records_of(CASES[0], "/home/dev/shop")))
    assert imprint.json("ingest", fork, *CASES)["new"] == 0
    assert outputs(imprint) == OUTPUTS


@pytest.mark.parametrize("tool_id", ["call_1", "functions.exec_command:1"])
@pytest.mark.parametrize("first", ["hooks", "transcript"])
def test_runs_in_one_turn_are_each_kept_once_by_both_ways_in(imprint, home, first, tool_id):
    imprint.up()
    claude, said = Claude(imprint.cwd), [f"{count} passed" for count in range(10, 22)]
    records = [
        claude.prompt("Mend it.", promptId="p1"),
        *(r for out in said for r in run(claude, tool_id, out)),
    ]
    for way in sorted(["hooks", "transcript"], key=first.__ne__):
        if way == "transcript":
            imprint.run("ingest", write_lines(home / "t.jsonl", records))
        for output in said * 2 if way == "hooks" else ():  # and a replay
            report(imprint, claude.session, output, prompt_id="p1", tool_use_id=tool_id)
        assert outputs(imprint) == said
    imprint.run("ingest", write_lines(home / "fork.jsonl", forked(records)))
    assert outputs(imprint) == said


def test_a_hooks_result_amends_the_unfinished_run_and_an_erased_run_stays_out(imprint, home):
    claude, other = Claude(imprint.cwd), Claude(imprint.cwd)
    imprint.run("ingest", write_lines(home / "t.jsonl", run(claude, "call_1", "")[:1]))
    report(imprint, claude.session, "41 passed")
    report(imprint, other.session, "7 quokkas passed")
    imprint.run("erase", "--matching", "quokkas", "--yes")
    other.now()
    imprint.run("ingest", write_lines(home / "other.jsonl", run(other, "call_1", "7 quokkas passed")))
    assert outputs(imprint) == ["41 passed"]


def test_a_codex_fork_keeps_the_turn_and_not_the_time(imprint, home):
    turn = str(uuid4())
    for number, (its_turn, output) in enumerate(
        [(turn, OUTPUTS[0]), (turn, OUTPUTS[0]), (str(uuid4()), OUTPUTS[1])]
    ):
        codex = Codex(imprint.cwd)
        start = [codex.meta(), *(codex.event("task_started", turn_id=its_turn) for _ in range(number + 1))]
        call = codex.call("call_1", "shell_command", '{"command": "pytest -q"}', output)
        imprint.run("ingest", write_lines(home / f"{number}.jsonl", [*start, *call]))
    assert outputs(imprint) == OUTPUTS


def test_the_same_answer_to_two_numbered_questions_is_kept_twice(imprint, home):
    for number in range(2):
        claude = Claude(imprint.cwd)
        waited = [claude.reply(f"Step {step}.") for step in range(number)]
        answer = run(
            claude, "call_1", "", "AskUserQuestion", toolUseResult={"answers": {"Which?": "Postgres"}}
        )
        imprint.run("ingest", write_lines(home / f"{number}.jsonl", [*waited, *answer]))
    assert [entry["text"] for entry in imprint.entries(kinds=["prompt"])] == ["Postgres"] * 2


@pytest.mark.parametrize("way", ["hook", "transcript"])
def test_the_one_run_that_format_1_kept_keeps_its_id_and_the_other_is_added(release, imprint, home, way):
    sessions = [records_of(path, imprint.cwd) for path in CASES]
    paths = [write_lines(home / f"{number}.jsonl", records) for number, records in enumerate(sessions)]
    old = released.Released(release, imprint.data, imprint.cwd)
    old.run("flow", "up")
    if way == "transcript":
        old.run("ingest", *paths)
    for records, output in zip(sessions, OUTPUTS, strict=True) if way == "hook" else ():
        report(old, records[0]["sessionId"], output, prompt_id=records[0]["promptId"])
    [kept] = old.entries(kinds=["command"])
    old.run("flow", "down")
    for _ in range(2):
        imprint.run("ingest", *reversed(paths), write_lines(home / "fork.jsonl", forked(sessions[0])))
        assert outputs(imprint) == OUTPUTS
    assert kept["id"] in [entry["id"] for entry in imprint.entries()]


@pytest.mark.parametrize("tool_id", ["call_1", "ollama_call_000000000001"])
@pytest.mark.parametrize("first", ["hooks", "transcript"])
def test_a_result_that_comes_again_after_another_is_kept_again(imprint, home, first, tool_id):
    imprint.up()
    claude, said, records = Claude(imprint.cwd), ["41 passed", "1 failed", "41 passed"], []
    for output in said:
        now = datetime.now(UTC).isoformat()
        records += [record | {"timestamp": now} for record in run(claude, tool_id, output)]
        for _ in range(2 if first == "hooks" else 0):
            report(imprint, claude.session, output, tool_use_id=tool_id)
    for _ in range(2):
        imprint.run("ingest", write_lines(home / "t.jsonl", records))
    assert [one["text"].splitlines()[-1] for one in imprint.entries(kinds=["command"])] == said
