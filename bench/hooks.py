"""What a hook costs the agent: from its call to the answer, beside an interpreter that does nothing."""

import statistics
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import count, takewhile
from pathlib import Path

from bench.agent import Agent
from bench.corpus import Corpus
from bench.results import Result
from bench.timing import in_turns
from imprint import api
from imprint.client.service import Client

_TARGETS = {
    "Capture hook": 0.35,
    "File hook": 1.0,
    "Prompt hook": 1.0,
    "Prompt on a new subject": 1.0,
    "Capture by command": 1.3,
    "Session start": 1.6,
}
_IN_AN_IMPORT = {
    "Tool hooks": ("File hook", "Capture hook"),
    "Prompt and start hooks": ("Prompt hook", "Prompt on a new subject", "Session start"),
}


def at_rest(client: Client, corpus: Corpus, checkout: Path, rounds: int) -> Iterator[Result]:
    before = _tool_calls(client)
    with closing(Agent(client, corpus, checkout)) as agent:
        taken = in_turns(agent.cases, range(rounds))
    if _tool_calls(client) - before != 2 * rounds or agent.answered["Session start"] != rounds:
        raise SystemExit("some events were not captured or not answered, so the times mean nothing")
    floor, off = (statistics.median(taken[name]) for name in ("floor", "off"))
    for name, target in _TARGETS.items():
        median, told = statistics.median(taken[name]), f"{agent.answered[name] / rounds:.0%} gave context"
        figures = f"{median:.1f} and {floor:.1f} ms; " + (
            f"{off:.1f} switched off" if name == "Capture by command" else told
        )
        yield Result(f"{name} / bare Python", figures, median / floor, "×", target)


def during_import(client: Client, corpus: Corpus, checkout: Path, sessions: Path) -> Iterator[Result]:
    with closing(Agent(client, corpus, checkout)) as agent, ThreadPoolExecutor(1) as pool:
        cases = agent.cases
        del cases["off"], cases["Capture by command"]
        ingest = partial(
            Client(client.data.path).call, "ingest", api.Ingest(paths=[str(sessions)]), api.Ingested
        )
        importing = pool.submit(ingest)
        taken = in_turns(cases, takewhile(lambda _: not importing.done(), count()))
    if not next(stage.done for stage in client.status().stages if stage.name == "embed"):
        raise SystemExit("nothing was embedded during the import, so the times mean nothing")
    floor = statistics.median(taken["floor"])
    for label, names in _IN_AN_IMPORT.items():
        hooks = [milliseconds for name in names for milliseconds in taken[name]]
        slow = statistics.quantiles(hooks, n=100, method="inclusive")[-1]
        figures = f"{slow:.0f} and {floor:.1f} ms; {len(hooks):,} hooks, {importing.result().new:,} entries"
        yield Result(
            f"{label} in an import with embedding, p99 / bare Python", figures, slow / floor, "×", 2.5
        )


def _tool_calls(client: Client) -> int:
    listing = api.Listing(layer="base", kinds=["read", "edit", "command", "search"], limit=1)
    return client.call("list", listing, api.Results).total
