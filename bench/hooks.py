"""What a hook costs the agent: the whole process, beside an interpreter that does nothing."""

import json
import shlex
import statistics
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from typing import Any

from bench.corpus import Corpus
from imprint import api
from imprint.client import Client
from imprint.install.agents import hook_command

_PROJECT = "/bench/project-0"


def measure(client: Client, corpus: Corpus, rounds: int) -> Iterator[str]:
    hook = ["/bin/sh", "-c", hook_command("claude-code", client.data)]
    floor = [sys.executable, "-I", "-S", "-c", "pass"]

    def event(name: str, **fields: Any) -> bytes:
        session = "live" if name == "PostToolUse" else str(uuid.uuid4())
        return json.dumps(
            {"hook_event_name": name, "session_id": session, "cwd": _PROJECT, **fields}
        ).encode()

    def tool_event(name: str) -> bytes:
        tool, arguments, output = corpus.tool_call(_PROJECT)
        return event(
            name,
            tool_name=tool,
            tool_input=arguments,
            tool_response={"stdout": output},
            tool_use_id=str(uuid.uuid4()),
        )

    cases: dict[str, tuple[list[str], Callable[[], bytes]]] = {
        "floor: python -I -S -c pass": (floor, bytes),
        "the floor through sh, as hooks are run": (
            ["/bin/sh", "-c", shlex.join(floor) + " 2>/dev/null || true"],
            bytes,
        ),
        "capture hook (PostToolUse)": (hook, lambda: tool_event("PostToolUse")),
        "file hook (PreToolUse)": (hook, lambda: tool_event("PreToolUse")),
        "session start": (hook, lambda: event("SessionStart", source="startup")),
    }
    before = _entries(client)
    seconds: dict[str, list[float]] = {name: [] for name in cases}
    for _ in range(rounds):  # in turns, so that a busy moment falls on all alike
        for name, (command, payload) in cases.items():
            stdin, started = payload(), time.perf_counter()
            subprocess.run(command, input=stdin, stdout=subprocess.PIPE, check=True)
            seconds[name].append(time.perf_counter() - started)
    if (captured := _entries(client) - before) != rounds:
        raise SystemExit(f"only {captured} of {rounds} events were captured, so the times mean nothing")

    base = statistics.median(next(iter(seconds.values())))
    yield f"| Hook, {rounds} runs, {before:,} entries stored | Median ms | p95 ms | Median / floor |"
    yield "|---|--:|--:|--:|"
    for name, taken in seconds.items():
        median, slow = statistics.median(taken), statistics.quantiles(taken, n=20)[-1]
        yield f"| {name} | {median * 1000:.1f} | {slow * 1000:.1f} | {median / base:.2f} |"


def _entries(client: Client) -> int:
    return client.call("search", api.Search(query="", limit=1), api.Results).total
