"""What a hook costs the agent: the whole process, beside an interpreter that does nothing."""

import json
import statistics
import subprocess
import sys
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from bench.corpus import Corpus
from bench.targets import Result
from bench.timing import Case, in_turns
from imprint import api
from imprint.client import Client
from imprint.install.agents import hook_command

_PROJECT = "/bench/project-0"
_TARGETS = {"Capture hook": 1.3, "File hook": 1.6, "Session start": 1.6, "Prompt hook": 2.5}
_TURNS_IN_A_SESSION = 10


class _Agent:
    """Sessions of ten turns. Each round also opens a new one, which is told of the work so far."""

    def __init__(self, client: Client, corpus: Corpus) -> None:
        self.answered = Counter[str]()
        self._hook = ["/bin/sh", "-c", hook_command("claude-code", client.data)]
        switched_off = [*self._hook[:2], f"IMPRINT_DISABLE=1 {self._hook[2]}"]
        self._corpus = corpus
        self._call: dict[str, Any] = {}
        self._run = uuid.uuid4().hex
        self.cases: dict[str, Case] = {
            "floor": lambda _: self._process("floor", [sys.executable, "-I", "-S", "-c", "pass"], b""),
            "off": lambda _: self._process("off", switched_off, b""),
            "Prompt hook": lambda turn: self._event("UserPromptSubmit", turn, prompt=corpus.typed(20)),
            "File hook": self._before,
            "Capture hook": self._after,
            "Session start": lambda turn: self._event(
                "SessionStart", turn, session_id=str(uuid.uuid4()), source="startup"
            ),
        }

    def _before(self, turn: int) -> Callable[[], None]:
        self._call = self._tool_call("Read", "Edit")
        return self._event("PreToolUse", turn, **self._call)

    def _after(self, turn: int) -> Callable[[], None]:
        """The end of that call, or in every third round of a command."""
        return self._event("PostToolUse", turn, **self._call if turn % 3 else self._tool_call("Bash"))

    def _tool_call(self, *among: str) -> dict[str, Any]:
        while (call := self._corpus.tool_call(_PROJECT))[0] not in among:
            pass
        given = {"tool_name": call[0], "tool_input": call[1], "tool_response": {"stdout": call[2]}}
        return given | {"tool_use_id": str(uuid.uuid4())}

    def _event(self, name: str, turn: int, **fields: Any) -> Callable[[], None]:
        session = f"{self._run}-{turn // _TURNS_IN_A_SESSION}"
        payload = {"hook_event_name": name, "session_id": session, "cwd": _PROJECT, **fields}
        return self._process(name, self._hook, json.dumps(payload).encode())

    def _process(self, name: str, command: list[str], stdin: bytes) -> Callable[[], None]:
        def run() -> None:
            self.answered[name] += bool(subprocess.run(command, input=stdin, stdout=subprocess.PIPE).stdout)

        return run


def at_rest(client: Client, corpus: Corpus, rounds: int) -> Iterator[Result]:
    agent, before = _Agent(client, corpus), _tool_calls(client)
    taken = in_turns(agent.cases, range(rounds))
    if _tool_calls(client) - before != rounds or agent.answered["SessionStart"] != rounds:
        raise SystemExit("some events were not captured or not answered, so the times mean nothing")
    floor, off = (statistics.median(taken[name]) for name in ("floor", "off"))
    for name, target in _TARGETS.items():
        median = statistics.median(taken[name])
        figures = f"{median:.1f} and {floor:.1f} ms" + f"; {off:.1f} switched off" * (name == "Capture hook")
        yield Result(f"{name} / bare Python", figures, median / floor, "×", target)


def during_import(client: Client, corpus: Corpus, sessions: Path) -> Iterator[Result]:
    cases = _Agent(client, corpus).cases
    with ThreadPoolExecutor(1) as pool:
        ingest = partial(
            Client(client.data.path).call, "ingest", api.Ingest(paths=[str(sessions)]), api.Ingested
        )
        importing = pool.submit(ingest)
        wanted = {name: cases[name] for name in ("floor", "File hook", "Capture hook")}
        taken = in_turns(wanted, takewhile(lambda _: not importing.done(), count()))
    if not next(stage.done for stage in client.status().stages if stage.name == "embed"):
        raise SystemExit("nothing was embedded during the import, so the times mean nothing")
    floor, hooks = statistics.median(taken["floor"]), taken["Capture hook"] + taken["File hook"]
    slow = statistics.quantiles(hooks, n=100, method="inclusive")[-1]
    figures = f"{slow:.0f} and {floor:.1f} ms; {len(hooks)} hooks, {importing.result().new:,} entries"
    yield Result("Hook p99 in an import with embedding / bare Python", figures, slow / floor, "×", 4)


def _tool_calls(client: Client) -> int:
    return client.call(
        "list", api.Listing(layer="base", kinds=["read", "edit", "command"], limit=1), api.Results
    ).total
