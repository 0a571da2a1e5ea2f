"""What one exchange with a shared store costs, beside listing its tables and opening each."""

import os
import statistics
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import msgspec

from bench.corpus import Corpus
from bench.results import Result, ratio
from bench.sandbox import drain, warm_service
from imprint import api
from imprint.client.service import Client
from imprint.core import times
from imprint.core.records import Entry, Project, digest
from imprint.sinks.lance import connection
from imprint.sinks.lance.rows import Row
from imprint.sinks.lance.shared_store import SharedStore
from imprint.sync.convergence import Version
from imprint.sync.table_names import new_table

_WRITERS, _ROWS_OF_EACH = 50, 400
_RUNS = 5


class _Team:
    """Simulated writers, each with a table of its own."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self.folder = folder
        self.store = SharedStore(str(folder), {})
        self.last = {new_table(Project(id="", name="team")): 0 for _ in range(_WRITERS)}
        self._corpus, self._numbers = Corpus(), count()

    def write(self, writers: int, each: int) -> None:
        for table, last in list(self.last.items())[:writers]:
            self.last[table] = self.store.append(table, list(self._rows(table, each)), last, again=False)

    def _rows(self, table: str, each: int) -> Iterator[Row]:
        for _ in range(each):
            text, now, writer = self._corpus.prose(1), times.now(), table.rpartition("-")[2]
            said = {"id": digest(str(next(self._numbers))), "title": text[:60], "text": text, "project": ""}
            entry = Entry(kind="fact", layer="refined", valid_from=now, strength=7, source="save", **said)
            version = Version(writer=writer, count=1, time=now, clock={writer: 1}, records=[entry])
            yield Row(entry.id, times.micros(now), msgspec.json.encode(version).decode())


def measure(home: Path) -> Iterator[Result]:
    os.environ.update(IMPRINT_EMBEDDER="off", IMPRINT_SYNC_INTERVAL_MIN="0")
    team = _Team(home / "shared")
    team.write(_WRITERS, _ROWS_OF_EACH)
    with warm_service(home / "store") as client:
        _exchange(client, home, _WRITERS * _ROWS_OF_EACH)
        floor = 1000 * statistics.median(_open_every_table(team) for _ in range(_RUNS))
        for writers in (0, 10):
            runs = []
            for _ in range(_RUNS):
                team.write(writers, 10)
                runs.append(1000 * _exchange(client, home, writers * 10))
            name = f"Sync of {writers * 10} new rows / opening each table"
            yield ratio(name, statistics.median(runs), floor, "ms")


def _exchange(client: Client, home: Path, expected: int) -> float:
    drain(client)
    started = time.perf_counter()
    done = client.call("sync", api.Sync(project="team", uri=str(home / "shared")), api.Synced)
    seconds = time.perf_counter() - started
    if (done.pulled, done.pushed) != (expected, 0):
        raise SystemExit(f"Expected to pull {expected}: {done}")
    return seconds


def _open_every_table(team: _Team) -> float:
    started = time.perf_counter()
    database = connection.connect(team.folder)
    for name in team.store.tables():
        database.open_table(name)
    return time.perf_counter() - started
