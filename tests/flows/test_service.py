"""Starting, stopping, crashing and recovering."""

import fcntl
import json
import os
import resource
import shutil
import signal
import stat
import subprocess
import threading
from collections import Counter
from datetime import timedelta

import pytest

from imprint.client.launch import is_locked
from imprint.core import times
from imprint.core.meter import health
from tests.support.product import Imprint, eventually
from tests.support.records import write_lines


def log_events(imprint):
    return Counter(json.loads(line)["event"] for line in imprint.client.data.log.read_text().splitlines())


@pytest.mark.cold
def test_up_status_and_down(imprint):
    assert imprint.json("flow", "status")["running"] is False
    assert not imprint.data.exists()
    up = imprint.json("flow", "up")
    assert (up["running"], up["health"], up["pending"]["embed"]) == (True, "healthy", 0)
    assert imprint.json("flow", "up")["pid"] == up["pid"]
    imprint.hook("UserPromptSubmit", prompt="count me")
    stages = {stage["name"]: stage for stage in imprint.json("flow", "drain")["stages"]}
    assert all(
        stages[name]["done"] == 1
        for name in ("hook_socket", "scrub", "resolve", "extract", "importance", "journal")
    )
    assert all(stages[name]["done"] and stages[name]["capacity"] for name in ("tantivy", "lancedb"))
    assert "extract" in imprint.run("flow", "status").stdout
    for path in (imprint.data, *imprint.data.rglob("*")):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path
    assert imprint.json("flow", "down")["running"] is False
    assert not is_locked(imprint.client.data)
    assert "not running" in imprint.run("flow", "down").stdout


def test_twenty_racing_starts_give_one_service(imprint, repo):
    imprint.up()
    imprint.kill()  # which leaves a dead socket behind
    starts = [
        subprocess.Popen(imprint.command("flow", "up", "--json"), stdout=subprocess.PIPE) for _ in range(10)
    ]
    hooks = [
        threading.Thread(target=imprint.hook, args=["UserPromptSubmit"], kwargs={"prompt": f"p{n}"})
        for n in range(10)
    ]
    for hook in hooks:
        hook.start()
    assert len({json.loads(start.communicate()[0])["pid"] for start in starts}) == 1
    for hook in hooks:
        hook.join()
    assert log_events(imprint)["service started"] == 2


def test_in_the_foreground_it_stops_cleanly_on_a_signal(imprint):
    with subprocess.Popen(imprint.command("flow", "up", "--foreground")) as service:
        assert eventually(lambda: imprint.client.status().pid) == service.pid
        imprint.up()
        service.send_signal(signal.SIGTERM)
        assert service.wait(60) == 0


def test_a_data_directory_too_long_for_a_socket_path(home, repo):
    imprint = Imprint(home / ("a long 'name' é " * 9) / "store", repo)
    try:
        imprint.run("save", "Deep paths work.")
        assert "Deep paths work." in imprint.hook("SessionStart", source="startup")
        assert imprint.post("/imprint/inject/lazy", {"project": "shop"}).status_code == 200
        assert stat.S_IMODE(os.stat(imprint.client.status().socket).st_mode) == 0o600
        imprint.client.data.socket().parent.unlink()  # as a cleaner of /tmp would
        assert imprint.client.status().ready
    finally:
        imprint.kill()
        imprint.client.data.socket().parent.unlink()


def truncate_largest(folder, pattern):
    path = max(folder.rglob(pattern), key=lambda path: path.stat().st_size)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def flip_a_byte(folder):
    path = max(folder.glob("*.store"), key=lambda path: path.stat().st_size)
    path.write_bytes(bytes([path.read_bytes()[0] ^ 1]) + path.read_bytes()[1:])


def empty_manifests(folder):
    for path in folder.glob("entries.lance/_versions/*"):
        path.write_bytes(b"")


@pytest.mark.parametrize(
    ("harm_tantivy", "harm_lancedb"),
    [
        (shutil.rmtree, shutil.rmtree),
        (
            lambda folder: truncate_largest(folder, "*.idx"),
            lambda folder: truncate_largest(folder, "data/*.lance"),
        ),
        (flip_a_byte, empty_manifests),
        (
            lambda folder: truncate_largest(folder, "meta.json"),
            lambda folder: shutil.rmtree(folder / "entries.lance"),
        ),
    ],
    ids=["missing", "truncated", "altered", "headless"],
)
def test_damaged_views_are_rebuilt_on_start(imprint, harm_tantivy, harm_lancedb):
    imprint.call("save", items=[{"text": f"note {number}", "project": "shop"} for number in range(50)])
    before = imprint.entries()
    imprint.call("drain")
    imprint.client.stop()
    harm_tantivy(imprint.client.data.tantivy)
    harm_lancedb(imprint.client.data.lancedb)
    assert imprint.entries() == before
    assert imprint.call("stats")["entries"] == 50


@pytest.mark.cold
def test_sound_views_are_kept_on_start_and_rebuilt_on_request(imprint):
    for text in ("Use tabs.", "Use spaces."):
        saved = imprint.json("save", text, "--key", "indent")
    before = imprint.json("show", saved["id"])
    imprint.call("drain")
    imprint.client.stop()
    logged = log_events(imprint)
    imprint.call("drain")
    assert set(log_events(imprint) - logged) == {"service started"}
    files = set(imprint.client.data.tantivy.glob("*.store")) | set(
        imprint.client.data.lancedb.rglob("data/*")
    )
    assert files
    assert imprint.json("rebuild")["entries"] == 1
    assert not any(path.exists() for path in files)
    assert imprint.json("show", saved["id"]) == before


def test_lancedb_is_compacted_as_it_goes(imprint):
    for number in range(45):
        imprint.call("save", items=[{"text": f"note {number}", "project": "shop"}])
        imprint.call("drain")
    table = imprint.client.data.lancedb / "entries.lance"
    assert 0 < len(list(table.glob("data/*"))) < 10
    assert 0 < len(list(table.glob("_versions/*"))) < 10
    assert imprint.call("stats")["entries"] == 45


def test_without_lancedb_capture_and_search_go_on_and_the_status_says_why(imprint):
    imprint.data.mkdir()
    imprint.client.data.lancedb.touch()
    imprint.run("save", "Still here.")
    status = imprint.json("flow", "drain")
    assert status["health"] == "stalled"
    assert status["problems"][0].startswith("lancedb: File exists")
    assert imprint.json("search", "still")["total"] == 1
    imprint.client.data.lancedb.unlink()
    eventually(lambda: imprint.client.status().health == "healthy")
    assert imprint.call("stats")["entries"] == 1


@pytest.mark.skipif(
    not hasattr(resource, "prlimit"), reason="needs Linux, to limit another process's file size"
)
def test_an_event_that_the_journal_cannot_take_is_not_acknowledged_and_waits_in_the_spool(imprint):
    pid = imprint.up().pid
    imprint.hook("UserPromptSubmit", prompt="before")
    limits = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (1, limits[1]))
    imprint.hook("UserPromptSubmit", prompt="while the disk is full")
    status = imprint.client.status()
    assert status.health == "stalled"
    assert any(problem.startswith("journal: cannot write") for problem in status.problems)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)
    eventually(lambda: [entry["text"] for entry in imprint.entries()] == ["before", "while the disk is full"])


@pytest.mark.parametrize("told_by", ["manifest", "journal"])
def test_a_store_from_a_newer_version_is_refused_untouched(imprint, told_by):
    imprint.client.data.journal.mkdir(parents=True)
    write_lines(imprint.client.data.journal / "000000000001.ndjson", []).write_text(
        '{"v":99,"seq":1,"new":true}\n'
    )
    if told_by == "manifest":
        write_lines(imprint.client.data.manifest, [{"format": 99}])

    def snapshot():
        return {
            path: (path.stat().st_mtime_ns, path.stat().st_size)
            for path in (imprint.data, *imprint.data.rglob("*"))
        }

    before = snapshot()
    for command in (["flow", "up"], ["search", "x"], ["rebuild"]):
        assert "newer Imprint" in imprint.run(*command, code=1).stderr
    assert "upgrade Imprint" in imprint.hook("SessionStart")
    assert imprint.hook("UserPromptSubmit", prompt="x") == ""
    assert snapshot() == before


def test_a_bad_setting_or_a_failed_start_is_one_line_with_the_cause(imprint):
    imprint.data.mkdir()
    imprint.client.data.config.write_text("lazy_inject_max = -1")
    [line] = imprint.run("flow", "up", code=1).stderr.splitlines()
    assert "config.toml" in line
    assert "lazy_inject_max" in line
    imprint.client.data.config.unlink()
    imprint.client.data.journal.touch()
    [line] = imprint.run("flow", "up", code=1).stderr.splitlines()
    assert "File exists" in line


def test_sessions_finish_when_idle_and_reopen_on_activity(imprint):
    def active():
        return imprint.call("stats")["active_sessions"]

    imprint.up()
    imprint.hook("UserPromptSubmit", prompt="begin")
    assert active() == 1
    imprint.client.data.config.write_text("session_idle_min = 0.001")
    eventually(lambda: active() == 0)
    imprint.client.data.config.unlink()
    imprint.call("drain")
    imprint.hook("PreToolUse", tool_name="Bash", tool_input={"command": "ls"})
    assert active() == 1
    imprint.hook("SessionEnd", reason="other")
    assert (active(), imprint.call("stats")["sessions"]) == (0, 1)


def test_the_service_ends_when_its_store_is_deleted(imprint):
    imprint.call("drain")
    lock = os.open(imprint.client.data.lock, os.O_RDONLY)
    shutil.rmtree(imprint.data)
    waiter = threading.Thread(target=fcntl.flock, args=[lock, fcntl.LOCK_EX], daemon=True)
    waiter.start()
    waiter.join(60)
    assert not waiter.is_alive()


def test_bad_requests_get_an_error_that_names_the_cause(imprint):
    for path, body, status, cause in [
        ("/imprint/nothing", {}, 404, "no route"),
        ("/imprint/inject/lazy", b"{", 400, "not JSON"),
        ("/imprint/inject/lazy", {"files": "a.py"}, 400, "files"),
        ("/imprint/inject/lazy", {"files": ["a.py"]}, 400, "project"),
        ("/imprint/op/search", {"query": "x", "as_of": "soon"}, 400, "as_of"),
    ]:
        answer = imprint.post(path, body)
        assert (answer.status_code, cause in answer.json()["error"]) == (status, True), path


def test_health_states():
    now = times.now()
    long_ago = now - timedelta(hours=1)
    assert health(["journal: full"], 99, long_ago, now) == "stalled"
    assert health([], 99, long_ago, now) == "backlog"
    assert health([], 0, long_ago, now) == "idle"
    assert health([], 3, now, now) == "healthy"


def test_an_index_that_is_lost_while_the_service_runs_is_rebuilt(imprint):
    imprint.run("save", "Before.")
    shutil.rmtree(imprint.client.data.tantivy)
    imprint.hook("UserPromptSubmit", prompt="after")
    assert eventually(lambda: len(imprint.entries()) == 2)
