"""`kill -9` at random moments. IMPRINT_TEST_KILLS sets the number of rounds."""

import json
import os
import random
import shutil
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

from imprint import times
from imprint.records import Entry
from imprint.sinks.journal import all_lines
from imprint.sinks.journal_upkeep import damage, sizes_of
from tests.stress.rig import exchange, request
from tests.support.product import eventually
from tests.support.records import Claude, write_lines

ROUNDS = int(os.environ.get("IMPRINT_TEST_KILLS", "12"))
LINES = 300  # of each round's import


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
