"""Sixteen sessions that send hooks as fast as they are answered, and the service's memory meanwhile."""

import statistics
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any

import psutil

from bench.corpus import Corpus
from bench.processes import resident_mb
from bench.results import Result
from bench.sandbox import warm_service
from imprint import api

_SESSIONS = 16
_CALLS_IN_A_TURN = 7


def measure(home: Path, events: int = 200_000) -> Iterator[Result]:
    corpus, done, samples = Corpus(seed=3), [0] * _SESSIONS, list[tuple[int, float, float]]()
    with warm_service(home / "soak") as client, ThreadPoolExecutor(_SESSIONS) as pool:
        service = psutil.Process(client.status().pid)

        def work(session: int) -> None:
            where = {"session_id": f"soak-{session}", "cwd": f"/bench/project-{session % 10}"}
            for event in islice(_events(corpus, where["cwd"]), events // _SESSIONS):
                client.connection.post("/imprint/hook/claude-code", json=event | where).raise_for_status()
                done[session] += 1

        running = [pool.submit(work, session) for session in range(_SESSIONS)]
        while not all(session.done() for session in running):
            time.sleep(0.5)
            samples.append((sum(done), resident_mb(service), resident_mb(service, with_files=False)))
        for session in running:
            session.result()
        stored, embedder = client.call("stats", api.Scope(), api.Stats).entries, client.status().embedder
        if stored < events // 4 or not embedder or embedder.state != "ready":
            raise SystemExit(
                f"{stored} entries were stored and the embedder is {embedder}, so this means nothing"
            )
    for column, measure, target in (
        (1, f"Memory in a soak of {events:,} events: last quarter / second", 1.05),
        (2, "The same without mapped files, which the system can take back", None),
    ):
        quarters = [
            statistics.median(sample[column] for sample in samples if (4 * sample[0] - 1) // events == at)
            for at in range(4)
        ]
        figures = f"{', '.join(f'{size:.0f}' for size in quarters)} MB by quarter; {stored:,} entries"
        yield Result(measure, figures, quarters[3] / quarters[1], "×", target)


def _events(corpus: Corpus, folder: str) -> Iterator[dict[str, Any]]:
    while True:
        yield {"hook_event_name": "UserPromptSubmit", "prompt": corpus.typed(20)}
        for _ in range(_CALLS_IN_A_TURN):
            name, given, output = corpus.tool_call(folder)
            call = {"tool_name": name, "tool_input": given, "tool_use_id": str(uuid.uuid4())}
            yield {"hook_event_name": "PreToolUse", **call}
            yield {"hook_event_name": "PostToolUse", "tool_response": {"stdout": output}, **call}
        yield {"hook_event_name": "Stop", "last_assistant_message": corpus.prose(4)}
