"""`kill -9` under load, and in a first sync, a restore and an erasure. IMPRINT_TEST_KILLS sets the rounds."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

from imprint.client.service import Client
from imprint.core import times
from imprint.core.datadir import DataDir
from imprint.core.errors import ImprintError
from imprint.core.records import Entry
from imprint.operations import offline
from imprint.operations.erasure_plan import Target
from imprint.sinks.journal import all_lines
from imprint.sinks.journal.files import damage, sizes_of
from imprint.sinks.journal.packing import content_of
from tests.stress.rig import exchange, request
from tests.support.bytes_on_disk import has_hidden_rows, holders
from tests.support.product import eventually
from tests.support.records import Claude, write_lines

ROUNDS = int(os.environ.get("IMPRINT_TEST_KILLS", "12"))
LINES = 300  # of each round's import
MARKER = "quokka7741"


class Sender:
    """One session. As a hook does through the spool, it sends again what was not acknowledged."""

    def __init__(self, rig, name, resends):
        self.acknowledged = []
        self._rig, self._resends = rig, resends
        self._requests = (self._request(name, f"{name} {number}", number) for number in count())
        self._waiting = next(self._requests)

    def _request(self, session, text, number):
        cwd, now = str(self._rig.imprint.cwd), times.now()
        if number % 5 == 4:
            item = {"text": text, "cwd": cwd, "session": session, "time": times.iso(now)}
            return text, request("/imprint/op/save", {"items": [item]})
        fields = {"hook_event_name": "UserPromptSubmit", "session_id": session, "cwd": cwd, "prompt": text}
        return text, request(f"/imprint/hook/codex?at={times.micros(now)}", fields)

    def run(self, killed):
        while not killed.wait(0.01):
            status = 0
            with suppress(OSError, ValueError):
                status, _ = exchange(self._rig.connect("socket"), self._waiting[1])
            assert status in (0, 200, 503)
            if status == 200:
                self.acknowledged.append(self._waiting[0])
            if status == 200 or not self._resends:
                self._waiting = next(self._requests)


def test_no_kill_loses_what_was_acknowledged_or_doubles_anything(rig, imprint, home):
    chance, data, claude = random.Random(9), imprint.client.data, Claude(imprint.cwd)
    senders = [Sender(rig, f"session{number}", resends=number > 0) for number in range(4)]
    files, imported, moments = [], set(), Counter()

    def acknowledged():
        return [text for sender in senders for text in sender.acknowledged]

    def keep_importing(killed):
        while not killed.wait(0.01):
            for path in [path for path in files if path not in imported][:1]:
                with suppress(OSError, ValueError):
                    status, body = exchange(
                        rig.connect("socket"), request("/imprint/op/ingest", {"paths": [path]})
                    )
                    imported.update([path] * (status == 200 and json.loads(body)["prompts"] == LINES))

    def ask_for_lancedb(killed):
        with suppress(OSError, ValueError):
            while not killed.is_set():
                exchange(rig.connect("socket"), request("/imprint/op/stats", {"project": "shop"}))
                moments["with LanceDB"] += not killed.wait(0.05)

    def starts():
        return data.log.read_text().count("service started") if data.log.exists() else 0

    for round in range(ROUNDS):
        lines = [claude.prompt(f"line {round} {number}") for number in range(LINES)]
        files.append(str(write_lines(home / f"{round}.jsonl", lines)))
        moment = ["load", "start", "load", "recovery", "load", "lancedb"][round % 6]
        if moment == "recovery":
            shutil.rmtree(data.tantivy, ignore_errors=True)
        killed, started, before = threading.Event(), starts(), len(acknowledged())
        rig.start({"sinks.journal.SEGMENT_BYTES": 50_000}, wait=False)
        jobs = [keep_importing, *(sender.run for sender in senders)]
        with ThreadPoolExecutor(len(jobs) + 1) as pool:
            running = [pool.submit(job, killed) for job in jobs]
            try:
                if moment != "start":
                    eventually(lambda started=started: starts() > started)
                if moment in ("load", "lancedb"):
                    eventually(lambda before=before: len(acknowledged()) > before)
                if moment == "lancedb":
                    eventually(lambda: imported, 120)
                    seen = moments["with LanceDB"]
                    running.append(pool.submit(ask_for_lancedb, killed))
                    eventually(lambda seen=seen: moments["with LanceDB"] > seen, 120)
                time.sleep(chance.uniform(0, 0.1 if moment == "recovery" else 0.5))
                assert rig.process.poll() is None
            finally:
                rig.stop()
                killed.set()
        assert not any(job.exception() for job in running)

    def stored():
        entries = (put for line in all_lines(data.journal) for put in line.put if isinstance(put, Entry))
        return [
            entry for entry in {one.version: one for one in entries}.values() if entry.source != "derived"
        ]

    rig.start()
    texts = {entry.text for entry in stored()}
    assert set(acknowledged()) <= texts
    assert all(f"line {files.index(path)} {number}" in texts for path in imported for number in range(LINES))
    imprint.call("ingest", paths=[path for path in files if path not in imported] or files[:1])
    entries = stored()
    assert {entry.seen for entry in entries} == set(Counter(entry.text for entry in entries).values()) == {1}
    assert sum(entry.text.startswith("line") for entry in entries) == ROUNDS * LINES
    stats = imprint.call("stats")
    assert stats["entries"] == stats["searchable"] >= len(entries)
    assert (stats["kinds"]["prompt"], stats["kinds"]["fact"]) == tuple(
        sum(entry.kind == kind for entry in entries) for kind in ("prompt", "fact")
    )
    assert list(damage(sizes_of(data))) == []
    print(
        f"{ROUNDS} kills, {len(acknowledged())} acknowledged, {len(imported)} whole imports, "
        f"{len(entries)} entries"
    )


def files_in(folder):
    found = (Path(parent, name) for parent, folders, names in os.walk(folder) for name in (*folders, *names))
    return {path for path in found if path.parent.name != "logs"}


def killed_during(machine, folder, changes, operation, **arguments):
    """Once so many files have come or gone in the folder. False if the operation was quicker."""
    pid, seen = machine.up().pid, files_in(folder)

    def call():
        with suppress(ImprintError):
            Client(machine.data).call(operation, arguments, dict)

    (caller := threading.Thread(target=call)).start()
    while changes > 0 and caller.is_alive():
        changes -= len(seen ^ (seen := files_in(folder)))
    os.kill(pid, signal.SIGKILL)
    caller.join()
    machine.kill()
    return changes <= 0


def holding_raw(folder):
    """Quicker than `holders`, for a store that has no views."""
    return [path for path in files_in(folder) if path.is_file() and MARKER.encode() in content_of(path)]


def test_a_first_sync_that_is_killed_blocks_nobody_and_keeps_no_erased_text(machines, home):
    me, mate, cut_short = machines("me"), machines("mate"), 0
    for round in range(ROUNDS // 2):
        folder, project = home / f"team{round}", f"shop{round}"
        folder.mkdir()
        mine, theirs = (
            machine.call("save", items=[{"text": f"{who} host is {MARKER}.", "project": project}])["entries"]
            for machine, who in ((me, "My"), (mate, "Their"))
        )
        where = {"project": project, "uri": str(folder)}
        cut_short += killed_during(me, folder, 1 + 3 * (round % 6), "sync", **where)
        assert mate.call("sync", **where)["warnings"] == []
        mate.call("erase", ids=[theirs[0]["id"]], confirm=True)
        mate.call("sync", **where)
        assert holders(folder, f"Their host is {MARKER}") == set()
        assert me.call("sync", **where)["warnings"] == []
        mate.call("sync", **where)
        assert [entry["id"] for entry in mate.entries(project=project)] == [mine[0]["id"]]
        mate.call("erase", ids=[mine[0]["id"]], confirm=True)
        cut_short += killed_during(mate, folder, 1 + 4 * (round % 6), "sync", **where)
        mate.call("sync", **where)  # its author does not come back
        assert (holders(folder, MARKER), has_hidden_rows(folder)) == (set(), False)
        for machine in (me, mate):
            machine.call("sync", project=project, off=True)
    assert cut_short >= ROUNDS // 2


@pytest.fixture
def backed_up(rig, imprint, home):
    """A store of several segments and its backup, both with the marker; and an older backup of one."""
    rig.start({"sinks.journal.SEGMENT_BYTES": 1500})
    imprint.run("save", "Prices are cents.")
    imprint.run("backup", "--out", home / "small")
    for number in range(6):
        imprint.call("save", items=[{"text": f"Host {number} is {MARKER}.", "project": "shop"}])
    imprint.run("backup", "--out", home / "big")
    imprint.run("backup")
    imprint.run("save", "The port is 80.")
    imprint.run("flow", "down")
    assert len(sizes_of(DataDir(home / "big"))) > len(sizes_of(DataDir(home / "small"))) == 1


def texts_in(data):
    assert list(damage(sizes_of(data))) == []
    return {put.text for line in all_lines(data.journal) for put in line.put if isinstance(put, Entry)}


def after_each_step(imprint, out, *job):
    for view in ("tantivy", "lancedb"):  # one file of each stands for the rest
        shutil.rmtree(imprint.data / view, ignore_errors=True)
        (imprint.data / view).mkdir()
        (imprint.data / view / "part").write_text(MARKER)
    script = Path(__file__).with_name("every_step.py")
    subprocess.run([sys.executable, "-P", script, imprint.data, out, *job], check=True)
    left = sorted(out.iterdir())
    assert len(left) > 30
    print(f"{len(left) - 1} kills")
    for data in map(DataDir, left):
        offline.recover(data)
        assert not [path for path in files_in(data.path) if path.suffix in (".tmp", ".partial")]
        yield data


def test_a_restore_that_is_killed_at_any_step_is_whole_or_undone(imprint, backed_up, home):
    before, big, small = (texts_in(DataDir(path)) for path in (imprint.data, home / "big", home / "small"))
    outcomes = []
    for data in after_each_step(imprint, home / "killed", "restore", home / "big"):
        outcomes.append([before, big].index(texts_in(data)))
        offline.restore(data, DataDir(home / "small"))
        assert texts_in(data) == small
        offline.erase(data, Target(how="erase", time=times.now(), text=MARKER), in_backups=True)
        assert holding_raw(data.path) == []
    assert outcomes == sorted(outcomes)
    assert set(outcomes) == {0, 1}


def test_an_erasure_that_is_killed_at_any_step_is_finished_or_not_begun(imprint, backed_up, home):
    before, finished = texts_in(imprint.client.data), []
    for data in after_each_step(imprint, home / "killed", "erase", MARKER):
        finished.append(texts_in(data) != before)
        if not finished[-1]:
            offline.erase(data, Target(how="erase", time=times.now(), text=MARKER), in_backups=True)
        assert (texts_in(data), holding_raw(data.path)) == ({"Prices are cents.", "The port is 80."}, [])
    assert finished == sorted(finished)
    assert set(finished) == {False, True}


def test_the_service_goes_on_after_a_kill_in_a_restore_and_in_an_erasure(imprint, backed_up, home):
    chance, cut_short = random.Random(15), 0
    for _ in range(ROUNDS // 3):
        restore = {"operation": "backup_restore", "path": str(home / "big")}
        cut_short += killed_during(imprint, imprint.data, chance.randint(1, 20), **restore)
        erase = {"operation": "erase", "matching": MARKER, "confirm": True, "backups": True}
        cut_short += killed_during(imprint, imprint.data, chance.randint(1, 40), **erase)
        assert (
            "checked that they are gone"
            in imprint.run("erase", "--matching", MARKER, "--yes", "--backups").stdout
        )
        assert holders(imprint.data, MARKER) == set()
        imprint.run("backup", "restore", home / "small", "--yes")
        imprint.run("backup", "check")
        assert [entry["text"] for entry in imprint.entries()] == ["Prices are cents."]
    assert cut_short >= ROUNDS // 3
