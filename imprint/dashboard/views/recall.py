"""Asking a question, and the search that opens over every page."""

from typing import Any, NamedTuple

from imprint import api
from imprint.core.agents import AGENTS
from imprint.core.weights import SIGNALS
from imprint.dashboard.page import Filled, Page
from imprint.language.requests import subject_of
from imprint.recall.lazy import LEAST_EVIDENCE, evidence
from imprint.stages.budget.calls import ModelCalls

_SOURCES = 8  # as many as `answer` reads


class Signal(NamedTuple):
    name: str
    meaning: str
    value: float
    weight: float
    points: float


async def recall(page: Page) -> Filled:
    project = page.project or next((known.id for known in (await page.call("projects")).projects), "")
    agent = page.choice("agent", *AGENTS)
    asked: dict[str, Any] = await searched(page, _SOURCES) if page.get("q") else {"hits": None}
    return "recall", {
        **asked,
        "best": _best_match(asked["found"]) if asked["hits"] else None,
        "has_model": page.run[ModelCalls].is_on,
        "agent": agent,
        "previewed": await page.call("project", project=project) if project else None,
        "preview": await page.call("context", project=project, agent=agent) if project else None,
    }


async def search(page: Page) -> Filled:
    found = await page.call("search", query=page.get("q"), limit=8, detail="standard")
    return "search", {"found": found}


async def searched(page: Page, size: int, **filters: Any) -> dict[str, Any]:
    """A page of hits, each with the signals that placed it."""
    start = page.window(size)["offset"]
    limit = min(start + size, 10_000)
    found: api.Results = await page.call("search", query=page.get("q"), limit=limit, **filters)
    total = found.total if len(found.results) == limit else len(found.results)
    return {
        "found": found,
        "start": start,
        "hits": [(hit, _signals(hit, found)) for hit in found.results[start:]],
        "pager": page.pager(total, size),
    }


def _best_match(found: api.Results) -> tuple[int, api.Entry] | None:
    """The first hit with the evidence that an injection needs, and its number. Scores only rank.

    Words answer a question better than a diff or a command's output, so they come first.
    """
    subject = subject_of(found.query)
    for number, hit in sorted(enumerate(found.results, 1), key=lambda one: bool(one[1].tool)):
        signals = hit.signals  # none for what was done in a period
        if not signals or signals["verbatim"] or signals["symbols"]:
            return number, hit
        # In a young project even "why" is unheard of, which coverage holds against every match.
        if subject and subject <= subject_of(f"{hit.title} {hit.snippet}"):
            return number, hit
        if evidence(signals["cosine"] if found.semantic else None, signals["coverage"]) >= LEAST_EVIDENCE:
            return number, hit
    return None


def _signals(hit: api.Entry, found: api.Results) -> list[Signal]:
    signals = (
        Signal(name, SIGNALS.get(name, ""), value, weight, value * weight)
        for name, value in hit.signals.items()
        for weight in [found.weights.get(name, 0)]
    )
    return sorted((signal for signal in signals if signal.points), key=lambda signal: -abs(signal.points))
