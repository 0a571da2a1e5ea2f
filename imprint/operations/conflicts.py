"""Conflicts between rules, decisions or claims."""

from msgspec.structs import replace

from imprint import api
from imprint.core import times
from imprint.core.errors import ImprintError
from imprint.core.ports import Store
from imprint.core.records import Conflict, Record
from imprint.history.revisions import archived
from imprint.operations.access import by_id, edit, live_entry, place_or_all
from imprint.operations.links import relation
from imprint.operations.parts import Reader, Writer
from imprint.recall.standing import open_conflicts, state_of
from imprint.rules.weighing import conflict_between


async def conflicts(reader: Reader, request: api.Listed) -> api.Conflicts:
    """The conflicts that are open, or all."""
    store, place = reader.store, await place_or_all(reader, request)
    project = place.project.id if place else ""
    found = open_conflicts(store, project)
    found += [
        c
        for c in list(store.conflicts.values())
        if request.all and project in ("", c.project) and c not in found
    ]
    return api.Conflicts([shown_conflict(store, conflict) for conflict in found])


async def raise_conflict(writer: Writer, request: api.RaiseConflict) -> api.Conflict:
    """Say that two entries contradict each other."""
    store = writer.store

    def change(records: list[Record]) -> Conflict:
        sides = {live_entry(store, request.first, "first"), live_entry(store, request.second, "second")}
        if len(sides) == 1:
            raise ImprintError("an entry cannot conflict with itself; name another", "second")
        old, later = sorted(sides, key=lambda entry: entry.valid_from)
        records.append(conflict := conflict_between(old, later, " ".join(request.summary.split())))
        return conflict

    return shown_conflict(store, await writer.edit(change))


async def resolve_conflict(writer: Writer, request: api.ResolveConflict) -> api.Conflict:
    """Settle a conflict. The side to keep supersedes the other, or gets the task."""
    store = writer.store

    def change(records: list[Record]) -> Conflict:
        known = by_id(store.conflicts, request.id, "conflict", "conflict")
        if known.state == "resolved":
            raise ImprintError("that conflict is resolved already", "id")
        if request.keep and not request.escalate:
            records += _settled(store, known, request.keep.strip())
        state = "escalated" if request.escalate else "resolved"
        records.append(conflict := replace(known, state=state, resolution=request.summary))
        return conflict

    return shown_conflict(store, await edit(writer, change))


def _settled(store: Store, conflict: Conflict, keep: str) -> list[Record]:
    kept = [side for side in conflict.sides if side == keep] or [
        s for s in conflict.sides if keep and s.startswith(keep)
    ]
    if len(kept) != 1:
        raise ImprintError(f"`keep` must name one side: {' or '.join(conflict.sides)}", "keep")
    if conflict.task:
        return [replace(store.tasks[conflict.task], claimed_by=kept[0], updated=times.now())]
    winner = live_entry(store, kept[0], "keep")
    losers = (
        entry
        for side in conflict.sides
        if side != winner.id
        for entry in store.find(side)
        if not entry.archived
    )
    return [
        record
        for loser in losers
        for record in (
            archived(loser, "superseded", f"by {winner.id}", times.now()),
            relation(winner, "supersedes", loser, "", ""),
        )
    ]


def shown_conflict(store: Store, conflict: Conflict) -> api.Conflict:
    return api.Conflict(
        id=conflict.id,
        project=store.projects[conflict.project].name,
        kind=conflict.kind,
        state=state_of(store, conflict),
        sides=list(conflict.sides),
        task=conflict.task,
        summary=conflict.summary,
        resolution=conflict.resolution,
        created=times.iso(conflict.created),
    )


def conflicts_of(store: Store, entry_id: str) -> list[api.Conflict]:
    return [shown_conflict(store, found) for found in open_conflicts(store, "") if entry_id in found.sides]
