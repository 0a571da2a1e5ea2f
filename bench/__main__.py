"""python -m bench: Imprint's costs and recall, each beside its floor or peer in the same run."""

import argparse
import os
import platform
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from bench import histories, peaks, peer, recall, refining, relay, results, scale, soak, sync, versus
from bench.sandbox import CHECKOUT, throw_away_home

# By their heading in docs/benchmarks.md.
_PARTS: dict[str, dict[str, Callable[[Path], Iterable[results.Result]]]] = {
    "Speed, memory and disk": {
        "scale": scale.measure,
        "peer": versus.measure,
        "mcp": relay.measure,
        "sync": sync.measure,
        "soak": soak.measure,
        "peaks": peaks.measure,
    },
    "Recall": {"recall": recall.measure},
    "Model calls": {"model": refining.measure},
}


def main() -> None:
    names = [name for parts in _PARTS.values() for name in parts]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(names)}; default: all")
    parser.add_argument("--write", action="store_true", help="put the tables into docs/benchmarks.md")
    options = parser.parse_args()
    chosen = set(options.parts or names)
    if chosen - set(names) or (options.write and options.parts):
        parser.error(f"the parts are {', '.join(names)}, and --write takes them all")
    if not histories.FOLDER.is_dir():
        parser.error(f"{histories.FOLDER} is missing; IMPRINT_TEST_DATA names the folder above it")
    if "peer" in chosen:
        peer.install()

    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
    started = time.monotonic()
    for heading, parts in _PARTS.items():
        found = []
        for name in (name for name in parts if name in chosen):
            with throw_away_home() as home:
                for result in parts[name](home):
                    print(result.row(), result.verdict(), flush=True)
                    found.append(result)
            print(f"{name} ended at minute {(time.monotonic() - started) / 60:.1f}", flush=True)
        if options.write:
            results.write(found, CHECKOUT / "docs/benchmarks.md", heading)


if __name__ == "__main__":
    main()
