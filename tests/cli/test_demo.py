"""`imprint demo --dashboard`: a store that fills every view, and goes without a trace."""

import json
import os
import signal
import subprocess
from collections import Counter
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from imprint.cli.demo.filling import fill
from imprint.core.records import Call, Injection
from imprint.sinks.journal import all_lines
from tests.support.product import Imprint, eventually, git


@contextmanager
def running_demo(imprint, *options):
    command = imprint.command("demo", "--dashboard", *options)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def store_of_demo(tmp_path):
    return Imprint(eventually(lambda: next(tmp_path.glob("tmp/imprint-demo-*/store"), None)), tmp_path)


def has_ended(pid):
    try:
        os.kill(pid, 0)
        return ") Z " in Path(f"/proc/{pid}/stat").read_text()  # a container may reap no orphan
    except OSError:
        return True


def assert_ends_cleanly(process, number, pid, tmp_path):
    process.send_signal(number)
    assert process.wait(60) == 0
    assert "Traceback" not in process.stderr.read()
    assert list((tmp_path / "tmp").iterdir()) == []
    eventually(lambda: has_ended(pid))


def test_the_demo_serves_until_it_is_interrupted_and_calls_no_model(imprint, model, tmp_path):
    with running_demo(imprint, "--print-url") as process:
        assert process.stdout.readline().startswith("http://127.0.0.1:")
        assert "made up" in process.stderr.readline()
        demo = store_of_demo(tmp_path)
        status = demo.call("drain")
        assert len(demo.call("sessions", state="active")["sessions"]) == 2
        assert_ends_cleanly(process, signal.SIGINT, status["pid"], tmp_path)
    assert not model.requests
    assert not imprint.data.exists()


def test_the_link_comes_as_json(imprint, tmp_path):
    with running_demo(imprint, "--json") as process:
        assert json.loads(process.stdout.readline())["url"].startswith("http://")
        assert_ends_cleanly(process, signal.SIGHUP, store_of_demo(tmp_path).client.status().pid, tmp_path)


def test_a_demo_that_is_ended_while_it_starts_leaves_nothing(imprint, tmp_path):
    with running_demo(imprint, "--print-url") as process:
        demo = store_of_demo(tmp_path)
        assert_ends_cleanly(process, signal.SIGTERM, eventually(lambda: demo.client.status().pid), tmp_path)


def test_the_plain_demo_points_to_the_dashboard(imprint):
    assert "--dashboard" in imprint.run("demo").stdout.splitlines()[-1]
    assert "needs --dashboard" in imprint.run("demo", "--print-url", code=2).stderr


@pytest.mark.parametrize("has_git", [True, False])
def test_the_story_has_every_kind_of_data(imprint, tmp_path, monkeypatch, has_git):
    if has_git:
        git(tmp_path, "--version")
    else:
        monkeypatch.setenv("PATH", str(tmp_path / "nothing"))
    monkeypatch.setenv("IMPRINT_SESSION_IDLE_MIN", "525600")
    imprint.up()
    fill(imprint.client, tmp_path / "story")

    def listed(operation, field="", **arguments):
        return imprint.call(operation, project="shop", **arguments)[field or operation]

    sessions = listed("sessions")
    assert Counter(s["state"] for s in sessions) == {"completed": 6, "abandoned": 1, "active": 2}
    assert {s["agent"] for s in sessions} == {"claude-code", "codex"}
    assert len({s["branch"] for s in sessions}) == (len(sessions) if has_git else 1)
    assert {a["status"] for a in listed("actions")} == {"pending", "in_progress", "done", "abandoned"}
    assert {"compaction", "permission", "subagent_start", "subagent_stop"} <= set(listed("stats", "activity"))

    kinds = listed("stats", "kinds")
    assert {"fix", "rule", "decision", "memory", "plan", "checkpoint", "handoff"} <= set(kinds)
    assert (kinds["lesson"], kinds["insight"]) == (6, 5)
    texts = " ".join(entry["text"] for entry in imprint.entries())
    assert "[REDACTED]" in texts
    assert "[FLAGGED:override]" in texts
    assert b"demo-key" not in imprint.stored_bytes()

    memories = listed("list", "results", limit=200, check=True)
    assert sum(memory["pinned"] for memory in memories) == 3
    assert [m["stale"] for m in memories if m["stale"]] == ["search/like_query.py is gone"]
    assert [m["revision"] for m in memories if m["key"] == "deploy/release"] == [3]
    earlier = (datetime.now(UTC) - timedelta(days=10)).isoformat()
    assert "from a laptop" in str(listed("list", "results", limit=200, as_of=earlier))
    assert "Staging resets" not in str(memories)
    assert "Staging resets" in str(listed("list", "results", limit=200, archived=True))
    assert imprint.call("review_list")["total"] == 2

    profile = imprint.call("profile", project="shop")
    assert profile["description"]
    assert profile["links"] > 20
    assert listed("facts")
    assert listed("patterns")
    assert {t["status"] for t in listed("tasks")} == {"todo", "in_progress", "blocked", "handoff_ready"}
    assert len(listed("conflicts")) == 1
    assert "small web shop" in listed("context")
    intuitions = [(i["force"], i["archived"], len(i["log"])) for i in listed("intuitions", all=True)]
    assert intuitions == [(7, "", 2), (6.5, "", 1), (2, "demoted", 2)]

    economy = imprint.call("economy")
    assert set(economy["by_project"]) == {"shop", "warehouse"}
    assert len(economy["by_day"]) >= 8
    assert economy["estimated_saved_tokens"] > 0
    records = [record for line in all_lines(imprint.client.data.journal) for record in line.put]
    assert any(isinstance(r, Injection) and r.trigger.endswith(":fix") for r in records)
    yesterday = datetime.now(UTC) - timedelta(days=1)
    assert len({r.time.hour for r in records if isinstance(r, Call) and r.time > yesterday}) >= 10
