"""Imprint beside MemPalace and beside the floor, on the same files and the same queries."""

import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench import ingest
from bench.corpus import Corpus
from bench.peer import Peer
from bench.sandbox import warm_service
from bench.scale import disk
from bench.targets import Result
from bench.timing import Case, in_turns
from imprint import Memory

_PROJECT = "all"  # so that both search everything
_REPEATS = 5
_SEARCHES, _COMMANDS = 100, 9


def measure(label: str, folders: list[Path], home: Path) -> Iterator[Result]:
    runs = [_by_keyword(folders, home / "keyword") for _ in range(_REPEATS)]
    seconds, cpu, floor = map(statistics.median, zip(*runs, strict=True))
    yield Result(
        f"Ingest, {label} / bare parse and writes", f"{cpu:.2f} and {floor:.2f} CPU s", cpu / floor, "×", 4
    )

    peer = Peer(home / "peer")
    its_seconds, its_cpu = peer.mine(folders)
    figures = f"{seconds:.2f} and {its_seconds:.0f} s"
    yield Result(
        f"Ingest until searchable, {label}: against MemPalace",
        figures,
        its_seconds / seconds,
        "×",
        100,
        False,
    )
    with warm_service(home / "store") as client, Memory(home / "store") as memory, peer.searcher() as search:
        whole = ingest.ingest(client, folders, embed=True, project=_PROJECT).cpu
        figures = f"{whole:.0f} and {its_cpu:.0f} CPU s"
        yield Result(
            f"Ingest until embedded, {label}: against MemPalace", figures, its_cpu / whole, "×", 1.5, False
        )

        yield disk(client, label)

        corpus = Corpus(seed=1)
        queries = [corpus.typed(8).lstrip("- ") for _ in range(_SEARCHES)]
        command = [Path(sys.executable).with_name("imprint"), "search"]
        run = partial(
            subprocess.run,
            check=True,
            capture_output=True,
            env=peer.variables | {"IMPRINT_DATA_DIR": str(home / "store")},
        )
        if not (search(queries[0]) and memory.search(queries[0], project=_PROJECT)):
            raise SystemExit("a search found nothing, so the times mean nothing")
        warm: dict[str, Case] = {
            "ours": lambda number: partial(memory.search, queries[number], project=_PROJECT),
            "its": lambda number: partial(search, queries[number]),
        }
        yield _compared(f"Warm search, {label}", warm, _SEARCHES, 10)
        commands: dict[str, Case] = {
            "ours": lambda number: partial(run, [*command, queries[number], "--project", _PROJECT]),
            "its": lambda number: partial(peer.run, "search", "--results", "10", queries[number]),
        }
        yield _compared(f"Search from the command line, {label}", commands, _COMMANDS, 8)
        commands["ours"] = lambda number: partial(
            run, [*command, queries[number], "--project", _PROJECT, "--limit", "10"]
        )
        yield _compared(f"The same with --limit, {label}", commands, _COMMANDS, 8)


def _by_keyword(folders: list[Path], store: Path) -> tuple[float, float, float]:
    with warm_service(store, embed=False) as client:
        cost = ingest.ingest(client, folders)
    shutil.rmtree(store)
    return (*cost, ingest.floor(folders))


def _compared(measure: str, cases: dict[str, Case], rounds: int, target: float) -> Result:
    ours, its = map(statistics.median, in_turns(cases, range(rounds)).values())
    return Result(
        f"{measure}: against MemPalace", f"{ours:,.1f} and {its:,.0f} ms", its / ours, "×", target, False
    )
