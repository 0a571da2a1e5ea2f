"""Memory on a real history: in use, and after a break. And what the first prompt after that break is told."""

import json
import lzma
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from bench.processes import resident_mb
from bench.sandbox import SHARED_DATA, embedded, warm_service
from bench.targets import Result
from imprint import Memory
from imprint.client.service import Client
from imprint.install.agents import MCP_ARGUMENTS

HISTORY = SHARED_DATA / "histories/git-sync.jsonl.xz"
_SETTLING_SECONDS, _BREAK_SECONDS = 30, 600
_SAVED = (
    "A push that the target refuses for its size is split into batches, and each batch moves a temporary ref."
)
_PROMPT = "The target refuses our push because it is too large. Should the batches be smaller?"
_LIST_TOOLS = b'{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}\n'


def measure(home: Path) -> Iterator[Result]:
    (checkout := home / "checkout").mkdir()
    subprocess.run(["git", "init", "--quiet", checkout], check=True)
    with warm_service(home / "store") as client, Memory(client.data.path) as memory:
        memory.ingest(_transcripts(home / "sessions", checkout), project=str(checkout))
        memory.add(_SAVED, project=str(checkout))
        embedded(client)
        entries = memory.stats(project=str(checkout)).entries
        client.stop()

        environment = os.environ | {"IMPRINT_DATA_DIR": str(client.data.path)}
        subprocess.check_output([sys.executable, *MCP_ARGUMENTS], input=_LIST_TOOLS, env=environment)
        memory.search(_PROMPT, project=str(checkout))
        time.sleep(_SETTLING_SECONDS)
        told, usual = _prompt(client, checkout, "before")
        service = psutil.Process(client.status().pid)
        yield Result(
            "Resident memory in use, on a real history",
            f"{entries:,} entries",
            resident_mb(service),
            " MB",
            300,
        )
        time.sleep(_BREAK_SECONDS)
        yield Result(
            "The same after ten idle minutes",
            f"{len(service.children())} workers left",
            resident_mb(service),
            " MB",
            120,
        )
        again, slow = _prompt(client, checkout, "after")
        if _SAVED[:40] not in told or _SAVED[:40] not in again:
            raise SystemExit(f"the prompt was told\n{told}\nbefore the break, and after it\n{again}")
        yield Result(
            "The first prompt after that break, told the same", f"{usual:.0f} ms before it", slow, " ms", 1000
        )


def _transcripts(folder: Path, checkout: Path) -> Path:
    folder.mkdir()
    with lzma.open(HISTORY, "rt") as lines:
        for session in map(json.loads, lines):
            text = "".join(json.dumps(record) + "\n" for record in session["records"])
            (folder / f"{session['id']}.jsonl").write_text(text.replace(session["root"], str(checkout)))
    return folder


def _prompt(client: Client, checkout: Path, session: str) -> tuple[str, float]:
    """What a new session's first prompt is told, and the milliseconds that it takes."""
    event = {
        "hook_event_name": "UserPromptSubmit",
        "session_id": session,
        "cwd": str(checkout),
        "prompt": _PROMPT,
    }
    started = time.perf_counter()
    answer = client.connection.post("/imprint/hook/claude-code", json=event)
    return answer.text, 1000 * (time.perf_counter() - started)
