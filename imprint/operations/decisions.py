"""Decisions: saved entries with a rationale, which can contradict earlier ones."""

from msgspec.structs import asdict

from imprint import api
from imprint.core.filters import Filter
from imprint.operations import editing, writing
from imprint.operations.access import caught_up, every, live_entry, place_or_all
from imprint.operations.conflicts import conflicts_of
from imprint.operations.parts import Reader, Writer
from imprint.recall.search import present, tokens_of


async def decisions(reader: Reader, request: api.Listed) -> api.Results:
    """The decisions that stand, or all, newest first."""
    place = await place_or_all(reader, request)
    await caught_up(reader)
    project = place.project.id if place else ""
    found = every(reader.store, Filter(project=project, kinds=("decision",)))[::-1]
    if request.all:
        found += every(reader.store, Filter(project=project, kinds=("decision",), flags=("archived",)))[::-1]
    results = [present(entry, reader.store.projects) for entry in found]
    return api.Results(total=len(results), results=results, tokens=sum(map(tokens_of, results)))


async def add_decision(writer: Writer, request: api.NewDecision) -> api.Decided:
    """Record a decision with its rationale, perhaps in the place of an earlier one."""
    old = live_entry(writer.store, request.supersedes, "supersedes") if request.supersedes else None
    text = request.decision.strip() + (
        f"\nWhy: {request.rationale.strip()}" if request.rationale.strip() else ""
    )
    passed = {name: getattr(request, name) for name in ("project", "cwd", "title", "files", "session")}
    [entry] = (
        await writing.save(writer, api.Save([api.NewEntry(text=text, kind="decision", **passed)]))
    ).entries
    if old and old.id != entry.id:
        await editing.supersede(writer, api.Supersede(id=old.id, by=entry.id, session=request.session))
    return api.Decided(**asdict(entry), conflicts=conflicts_of(writer.store, entry.id))
