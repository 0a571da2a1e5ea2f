"""An import of the histories by the command line, beside the same by the last release."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from bench import release
from bench.results import Result, ratio


class _Cost(NamedTuple):
    searchable: float
    embedded: float
    megabytes: float


def beside_the_release(transcripts: Path, store: Path, home: Path) -> Iterator[Result]:
    """The transcripts stay in `store`."""
    python = release.install(release.FORMAT_1, home / "release") / "bin/python"
    its, ours = _cost(python, home / "its-store", transcripts), _cost(sys.executable, store, transcripts)
    yield ratio("Import until searchable / the last release", ours.searchable, its.searchable, "s", 0.3)
    yield ratio("Import until embedded / the last release", ours.embedded, its.embedded, "s", 0.3)
    yield ratio("Disk after it / the last release", ours.megabytes, its.megabytes, "MB", 0.65)


def _cost(python: str | Path, store: Path, transcripts: Path) -> _Cost:
    def run(*arguments: str | Path) -> Any:
        command, variables = [python, "-m", "imprint", *arguments, "--json"], {"IMPRINT_DATA_DIR": str(store)}
        return json.loads(subprocess.check_output(command, cwd=store.parent, env=os.environ | variables))

    try:
        run("flow", "up")
        run("flow", "drain")  # which fetches the model
        started = time.perf_counter()
        run("ingest", transcripts)
        searchable = time.perf_counter() - started
        if (embedder := run("flow", "drain")["embedder"])["state"] != "ready":
            raise SystemExit(f"The embedder is not ready, so the times mean nothing: {embedder}")
        embedded = time.perf_counter() - started
    finally:
        run("flow", "down")
    return _Cost(searchable, embedded, sum(path.lstat().st_size for path in store.rglob("*")) / 1e6)
