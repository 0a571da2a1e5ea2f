"""Stores of 10,000 and of 100,000 entries, in ten projects: what grows with them, and what must not."""

import json
import shutil
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import psutil

from bench import hooks, ingest
from bench.corpus import Corpus
from bench.processes import cpu_seconds, resident_mb
from bench.sandbox import embedded, warm_service
from bench.targets import Result
from bench.timing import in_turns
from imprint import Memory, api
from imprint.client.service import Client
from imprint.core.config_file import change_setting

_SIZES = {3400: 300, 33_400: 400}  # exchanges, of three entries each, and the megabytes allowed
_VECTOR_BYTES = 384
_SETTLING_SECONDS, _IDLE_SECONDS = 30, 60


def measure(home: Path, kept: Path | None, rounds: int) -> Iterator[Result]:
    """`kept` holds an earlier run's vectors, which take a quarter of an hour to make."""
    corpus, clients, per_entry = Corpus(seed=2), list[Client](), list[float]()
    with ExitStack() as stack:
        for exchanges, megabytes in _SIZES.items():
            Corpus().write_sessions(sessions := home / f"sessions-{exchanges}", exchanges)
            clients.append(
                client := stack.enter_context(warm_service(home / f"store-{exchanges}", embed=False))
            )
            per_entry.append(1000 * ingest.ingest(client, [sessions]).cpu / (3 * exchanges))
            _embed(client, kept and kept / str(exchanges))
            name = f"Resident memory at {round(3 * exchanges, -4):,} entries"
            after_import = _resident(f"{name}, after importing them", client, corpus, megabytes)
            client.stop()
            yield _resident(name, client, corpus, megabytes)
            yield after_import
        yield _growth("Ingest of an entry", per_entry, "CPU ms", 1.3)
        yield from _idle(clients[-1])
        yield disk(clients[-1], "100,000 entries")

        queries = [corpus.typed(8) for _ in range(rounds)]
        searches = {
            str(client.data.path): partial(_search, stack.enter_context(Memory(client.data.path)), queries)
            for client in clients
        }
        yield _growth(
            "Search", list(map(statistics.median, in_turns(searches, range(rounds)).values())), "ms", 2
        )
        corpus.write_checkout(checkout := home / "work/checkout")
        yield from hooks.at_rest(clients[-1], corpus, checkout, rounds)
        for name, case in {"Start-up": _start, "Start-up and a first search": _first_search}.items():
            starts = {str(client.data.path): partial(case, client) for client in clients}
            yield _growth(name, list(map(statistics.median, in_turns(starts, range(5)).values())), "ms", 2)
    with warm_service(home / "importing") as client:
        yield from hooks.during_import(client, corpus, checkout, sessions)


def disk(client: Client, label: str) -> Result:
    stats = client.call("stats", api.Scope(), api.Stats)
    used = sum(stats.disk_bytes.values())
    vectors = _VECTOR_BYTES * json.loads((client.data.vectors / "embedded.json").read_text())["rows"]
    files = sum(path.is_file() for path in client.data.path.rglob("*"))
    figures = f"{used / 1e6:.3g} MB in {files} files; {stats.text_bytes / 1e6:.3g} + {vectors / 1e6:.3g} MB"
    return Result(f"Disk / (text + vectors), {label}", figures, used / (stats.text_bytes + vectors), "×", 3)


def _resident(name: str, client: Client, corpus: Corpus, megabytes: int) -> Result:
    """At rest, once every project has been searched and written to."""
    with Memory(client.data.path) as memory:
        for number in range(100):
            memory.search(corpus.typed(8), project=f"project-{number % 10}")
        memory.add_many({"text": corpus.prose(8), "project": f"project-{number}"} for number in range(10))
    embedded(client)
    time.sleep(_SETTLING_SECONDS)
    service = psutil.Process(client.status().pid)
    return Result(
        name,
        f"{service.memory_info().rss / 1e6:.0f} MB of it the service",
        resident_mb(service),
        " MB",
        megabytes,
    )


def _search(memory: Memory, queries: list[str], number: int) -> Callable[[], object]:
    return partial(memory.search, queries[number], project="project-0")


def _start(client: Client, _: int) -> Callable[[], object]:
    client.stop()
    return client.start


def _first_search(client: Client, _: int) -> Callable[[], object]:
    def search() -> None:
        request = api.Search(query="close the file", project="project-1")
        if not client.call("search", request, api.Results).semantic:
            raise SystemExit("the first search went by keyword alone, so its time means nothing")

    client.stop()
    return search


def _embed(client: Client, kept: Path | None) -> None:
    if kept and kept.exists():
        shutil.copytree(kept, client.data.vectors)
        progress = client.data.vectors / "embedded.json"
        progress.write_text(json.dumps(json.loads(progress.read_text()) | {"embedded": 0}))
    change_setting(client.data, ["embedder"], None)
    client.status()
    embedded(client)
    if kept and not kept.exists():
        shutil.copytree(client.data.vectors, kept)


def _growth(name: str, values: list[float], unit: str, target: float) -> Result:
    small, large = values
    figures = f"{large:,.0f} and {small:,.0f}" if large >= 100 else f"{large:.2f} and {small:.2f}"
    return Result(f"{name}, at 100,000 / at 10,000", f"{figures} {unit}", large / small, "×", target)


def _idle(client: Client) -> Iterator[Result]:
    def files() -> dict[Path, int]:
        return {path: path.stat().st_mtime_ns for path in client.data.path.rglob("*")}

    service, before = psutil.Process(client.status().pid), files()
    started = cpu_seconds(service)
    time.sleep(_IDLE_SECONDS)
    cpu, written = cpu_seconds(service) - started, len(files().items() ^ before.items())
    yield Result(
        "Idle: share of a core", f"{cpu:.2f} CPU s in {_IDLE_SECONDS} s", 100 * cpu / _IDLE_SECONDS, "%", 0.5
    )
    yield Result("Idle: files written", f"in {_IDLE_SECONDS} s", written, "", 0)
