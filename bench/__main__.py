"""python -m bench: speed, memory and disk, each beside its floor or MemPalace in the same run."""

import argparse
import os
import platform
from collections.abc import Callable, Iterable
from pathlib import Path

from bench import memory, peer, relay, scale, soak, targets, versus
from bench.corpus import Corpus
from bench.sandbox import CHECKOUT, SHARED_DATA, throw_away_home
from bench.targets import Result

_PUBLISHED = [SHARED_DATA / "transcripts/public" / agent for agent in ("claude-code", "codex")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", help="of scale, generated, published, memory, soak and mcp; default: all"
    )
    parser.add_argument("--exchanges", type=int, default=2000, help="beside MemPalace; a multiple of 100")
    parser.add_argument("--rounds", type=int, default=200, help="runs of each hook and search")
    parser.add_argument("--events", type=int, default=200_000, help="in the soak")
    parser.add_argument("--keep", type=Path, help="a folder for vectors, so that a later run makes none")
    parser.add_argument("--write", action="store_true", help="put the table and the chart into docs/")
    options = parser.parse_args()

    def generated(home: Path) -> Iterable[Result]:
        Corpus().write_sessions(home / "sessions", options.exchanges)
        return versus.measure("generated", [home / "sessions"], home)

    parts: dict[str, Callable[[Path], Iterable[Result]]] = {
        "scale": lambda home: scale.measure(home, options.keep and options.keep.absolute(), options.rounds),
        "generated": generated,
        "published": lambda home: versus.measure("published", _PUBLISHED, home),
        "memory": memory.measure,
        "soak": lambda home: soak.measure(home, options.events),
        "mcp": relay.measure,
    }
    chosen = options.parts or list(parts)
    if set(chosen) - set(parts) or (options.write and (options.parts or options.keep)):
        parser.error(f"the parts are {', '.join(parts)}; --write takes them all, and no kept vectors")
    if "published" in chosen and not all(folder.is_dir() for folder in _PUBLISHED):
        print("Without the published transcripts: IMPRINT_TEST_DATA does not lead to them.")
        chosen.remove("published")
    if "memory" in chosen and not memory.HISTORY.exists():
        print("Without the real history: IMPRINT_TEST_DATA does not lead to it.")
        chosen.remove("memory")
    if {"generated", "published"} & set(chosen):
        peer.install()
    print(
        f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores\n\n{targets.HEAD}"
    )
    results = []
    for name in chosen:
        with throw_away_home() as home:
            for result in parts[name](home):
                print(result.row(), flush=True)
                results.append(result)
    if options.write:
        targets.write(results, CHECKOUT / "docs")


if __name__ == "__main__":
    main()
