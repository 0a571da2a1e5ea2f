"""Imprint beside MemPalace, on the same files and the same queries."""

import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench.corpus import Corpus
from bench.peer import Peer
from bench.results import Result, ratio
from bench.sandbox import PUBLISHED, embedded, warm_service
from bench.timing import Case, in_turns
from imprint import Memory

_PROJECT = "all"  # so that both search everything
_SEARCHES, _COMMANDS = 100, 9


def measure(home: Path) -> Iterator[Result]:
    peer, corpus = Peer(home / "peer"), Corpus()
    mined = peer.mine(PUBLISHED)
    with warm_service(home / "store") as client, Memory(home / "store") as memory, peer.searcher() as search:
        started = time.perf_counter()
        memory.ingest(*PUBLISHED, project=_PROJECT)
        yield _lead("import until searchable", mined, time.perf_counter() - started, "s")
        embedded(client)
        yield _lead("import until embedded", mined, time.perf_counter() - started, "s")

        queries = [corpus.typed(8).lstrip("- ") for _ in range(_SEARCHES)]
        if not (search(queries[0]) and memory.search(queries[0], project=_PROJECT)):
            raise SystemExit("A search found nothing, so the times mean nothing.")
        warm: dict[str, Case] = {
            "its": lambda number: partial(search, queries[number]),
            "ours": lambda number: partial(memory.search, queries[number], project=_PROJECT),
        }
        its, ours = map(statistics.median, in_turns(warm, range(_SEARCHES)).values())
        yield _lead("warm search", its, ours, "ms", 10)

        command = [Path(sys.executable).with_name("imprint"), "search", "--project", _PROJECT]
        run = partial(subprocess.check_output, env=peer.variables | {"IMPRINT_DATA_DIR": str(home / "store")})
        commands: dict[str, Case] = {
            "its": lambda number: partial(peer.run, "search", "--results", "10", queries[number]),
            "ours": lambda number: partial(run, [*command, queries[number]]),
        }
        its, ours = map(statistics.median, in_turns(commands, range(_COMMANDS)).values())
        yield _lead("search from the command line", its, ours, "ms", 8)


def _lead(measure: str, its: float, ours: float, unit: str, target: float | None = None) -> Result:
    return ratio(f"MemPalace / Imprint: {measure}", its, ours, unit, target)._replace(at_most=False)
