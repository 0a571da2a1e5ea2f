"""Verdicts on entries, from the checkouts of their projects and from what was said later."""

import os
from collections.abc import Sequence

from imprint.code.staleness import Checker, Verdict
from imprint.core.events import Place
from imprint.core.filters import Filter
from imprint.core.records import Entry
from imprint.history.reversals import reversals_in
from imprint.operations.parts import Reader, Searcher

SEARCH_PATIENCE = 3.0
_DRAIN_PATIENCE = 120.0
_CHECKED_AHEAD = 300


async def checker_at(
    searcher: Searcher, place: Place, patience: float = 0, *, first_only: bool = False
) -> Checker | None:
    wanted = searcher.settings.check_code and place.project.id in searcher.store.projects
    return await searcher.code.checker(place.root, patience, first_only=first_only) if wanted else None


async def verdicts(
    searcher: Searcher, entries: Sequence[Entry], place: Place | None, patience: float
) -> list[Verdict]:
    """With no patience, the answers that git has not given yet are there the next time."""
    found: dict[int, Verdict] = {}
    for project in {entry.project for entry in entries if entry.files or entry.commit or entry.refs}:
        where = place if place and place.project.id == project else _usual_place(searcher, project)
        for _ in ("as known", "with git's answers"):
            if (checker := await checker_at(searcher, where, patience)) is None:
                break
            found |= {
                at: checker.verdict(entry) for at, entry in enumerate(entries) if entry.project == project
            }
            if not searcher.code.ask(checker) or not patience:
                break
    later = {
        project: reversals_in(searcher.store, project) for project in {entry.project for entry in entries}
    }
    return [
        found.get(at, Verdict()).after(later[entry.project].of(entry)) for at, entry in enumerate(entries)
    ]


async def check_ahead(searcher: Searcher) -> None:
    """So that the next hooks find every answer cached, for what they are likeliest to inject."""
    latest = searcher.store.select(Filter(flags=("telling",)), "newest", _CHECKED_AHEAD)
    await verdicts(searcher, latest, None, _DRAIN_PATIENCE)


def _usual_place(reader: Reader, project_id: str) -> Place:
    project = reader.store.projects[project_id]
    return Place(project, next(filter(os.path.isdir, project.paths), ""))
