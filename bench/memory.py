"""What the service and its workers hold in use, and after a break."""

import os
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import psutil

from bench.corpus import Corpus
from bench.processes import cpu_seconds, resident_mb
from bench.results import Result
from bench.sandbox import embedded
from imprint import Memory
from imprint.client.service import Client
from imprint.install.agents import MCP_ARGUMENTS

_SETTLING_SECONDS, _BREAK_SECONDS = 30, 600
_SAVED = (
    "A push that the target refuses for its size is split into batches, and each batch moves a temporary ref."
)
_PROMPT = "The target refuses our push because it is too large. Should the batches be smaller?"
_LIST_TOOLS = b'{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}\n'


def in_use(client: Client, corpus: Corpus, checkout: Path, target: int) -> Result:
    """After a restart, an agent's connecting, searches in every project, a save, a rest and a prompt."""
    client.stop()
    environment = os.environ | {"IMPRINT_DATA_DIR": str(client.data.path)}
    subprocess.check_output([sys.executable, *MCP_ARGUMENTS], input=_LIST_TOOLS, env=environment)
    with Memory(client.data.path) as memory:
        stats = memory.stats(all_projects=True)
        for project in [*stats.projects] * 10:
            memory.search(corpus.typed(8), project=project)
        memory.add(_SAVED, project=checkout)
    embedded(client)
    service = psutil.Process(client.status().pid)
    figures = f"{stats.entries:,} entries; {resident_mb(service):.0f} MB before the rest"
    time.sleep(_SETTLING_SECONDS)
    _prompt(client, checkout, "in-use")
    return Result("Resident memory in use", figures, resident_mb(service), " MB", target)


def after_a_break(client: Client, checkout: Path, meanwhile: Iterable[Result]) -> Iterator[Result]:
    service, usual = psutil.Process(client.status().pid), _prompt(client, checkout, "before")
    started, used = time.monotonic(), cpu_seconds(service)
    yield from meanwhile
    time.sleep(max(started + _BREAK_SECONDS - time.monotonic(), 0))
    seconds, used = time.monotonic() - started, cpu_seconds(service) - used
    idle = f"{seconds / 60:.0f} minutes"
    yield Result("Resident memory when idle", f"after {idle}", resident_mb(service), " MB", 120)
    yield Result("Share of a core when idle", f"{used:.1f} CPU s in {idle}", 100 * used / seconds, "%", 0.5)
    slow = _prompt(client, checkout, "after")
    yield Result("The first prompt after that", f"{usual:.0f} ms before the break", slow, " ms", 1000)


def _prompt(client: Client, checkout: Path, session: str) -> float:
    """The milliseconds that a new session's first prompt takes."""
    event = {"hook_event_name": "UserPromptSubmit", "session_id": session, "prompt": _PROMPT}
    started = time.perf_counter()
    told = client.connection.post("/imprint/hook/claude-code", json=event | {"cwd": str(checkout)}).text
    taken = 1000 * (time.perf_counter() - started)
    if _SAVED[:40] not in told:
        raise SystemExit(f"The prompt of `{session}` was not told of the save, but: {told}")
    return taken
