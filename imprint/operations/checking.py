"""Verdicts on entries, from the checkouts of their projects and from what was said later."""

import os
from collections.abc import Sequence

from imprint.code.staleness import Checker, Verdict
from imprint.core.events import Place
from imprint.core.filters import Filter
from imprint.core.records import Entry
from imprint.history.reversals import reversals_in
from imprint.operations.runtime import Runtime

SEARCH_PATIENCE = 3.0
_DRAIN_PATIENCE = 120.0
_CHECKED_AHEAD = 300


async def checker_at(
    runtime: Runtime, place: Place, patience: float = 0, *, first_only: bool = False
) -> Checker | None:
    wanted = runtime.settings.check_code and place.project.id in runtime.store.projects
    return await runtime.code.checker(place.root, patience, first_only=first_only) if wanted else None


async def verdicts(
    runtime: Runtime, entries: Sequence[Entry], place: Place | None, patience: float
) -> list[Verdict]:
    """With no patience, the answers that git has not given yet are there the next time."""
    found: dict[int, Verdict] = {}
    for project in {entry.project for entry in entries if entry.files or entry.commit or entry.refs}:
        where = place if place and place.project.id == project else _usual_place(runtime, project)
        for _ in ("as known", "with git's answers"):
            if (checker := await checker_at(runtime, where, patience)) is None:
                break
            found |= {
                at: checker.verdict(entry) for at, entry in enumerate(entries) if entry.project == project
            }
            if not runtime.code.ask(checker) or not patience:
                break
    later = {
        project: reversals_in(runtime.store, project) for project in {entry.project for entry in entries}
    }
    return [
        found.get(at, Verdict()).after(later[entry.project].of(entry)) for at, entry in enumerate(entries)
    ]


async def check_ahead(runtime: Runtime) -> None:
    """So that the next hooks find every answer cached, for what they are likeliest to inject."""
    latest = runtime.store.select(Filter(flags=("telling",)), "newest", _CHECKED_AHEAD)
    await verdicts(runtime, latest, None, _DRAIN_PATIENCE)


def _usual_place(runtime: Runtime, project_id: str) -> Place:
    project = runtime.store.projects[project_id]
    return Place(project, next(filter(os.path.isdir, project.paths), ""))
