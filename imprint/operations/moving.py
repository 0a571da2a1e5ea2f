"""Moving entries, sessions and all that hangs on them from one project to another."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import trio
from msgspec.structs import replace

from imprint import api
from imprint.core import times
from imprint.core.paths import lies_in
from imprint.core.ports import Store
from imprint.core.records import (
    DERIVED,
    Action,
    Conflict,
    Entry,
    Link,
    Project,
    Record,
    Session,
    Task,
    checkout_mark,
)
from imprint.history.revisions import archived
from imprint.operations.access import edit
from imprint.operations.filing import moved
from imprint.operations.parts import Intake, Writer
from imprint.stages.resolve import without

_MOVED_AT_ONCE = 200  # hooks wait for the journal meanwhile
_Held = Session | Link | Task | Action | Conflict
R = TypeVar("R", bound=Record)


async def follow_partings(intake: Intake) -> None:
    """A checkout that has left its project takes its sessions along."""
    store = intake.store

    def done(parting: str, records: list[Record]) -> None:
        for project in (project for project in store.projects.values() if parting in project.parting):
            records.append(replace(project, parting=tuple(one for one in project.parting if one != parting)))

    for parting in {one for project in list(store.projects.values()) for one in project.parting}:
        if intake.held:
            return
        old, slash, folder = parting.partition("/")
        new = (await intake.place(api.Scope(cwd=slash + folder))).project
        if old in store.projects and new.id != old:
            await part_from(intake, old, new)
        await intake.edit(partial(done, parting))


async def part_from(intake: Intake, old_id: str, new: Project, former: Project | None = None) -> None:
    """Give `new` what the other project holds of its folders."""
    store = intake.store

    def bind(records: list[Record]) -> None:
        old = without(store.projects[old_id], new.paths)
        if not old.sightings or all(seen.origin not in new.remotes for seen in old.sightings):
            rest = tuple(remote for remote in old.remotes if remote not in new.remotes)
            old = replace(old, remotes=rest or old.remotes)
        records += [old, new, *([replace(former, merged_into=new.id)] if former else [])]

    await intake.edit(bind)
    await intake.searchable()
    sessions = sessions_in(store, old_id, new.paths)
    entries = await trio.to_thread.run_sync(lambda: [e for e in store.entries_of(old_id) if e.is_latest])
    checkouts = set(map(checkout_mark, new.paths))
    ids = {
        e.id for e in entries if e.session in sessions or e.checkout in checkouts or _is_from(e, new.paths)
    }
    drawn = [entry for entry in entries if entry.sources and not ids.isdisjoint(entry.sources)]
    ids |= {entry.id for entry in drawn if ids.issuperset(entry.sources)}
    mixed = [e.id for e in drawn if e.source in DERIVED and not e.archived and not ids.issuperset(e.sources)]

    def goes(item: _Held) -> bool:
        if isinstance(item, Conflict):
            return ids.issuperset(item.sides)
        if isinstance(item, Link | Task) and item.checkout in checkouts:
            return True
        if isinstance(item, Link) and {item.subject, item.object} <= ids:
            return True
        return (item.id if isinstance(item, Session) else item.session) in sessions

    def finish(records: list[Record]) -> None:
        why = "it was made from the memory of two projects"
        records += (archived(e, "orphaned", why, times.now()) for one in mixed for e in store.find(one))
        records += (replace(item, project=new.id) for item in held_by(store, old_id) if goes(item))

    await move_entries(intake, sorted(ids), new.id, "", finish)
    await intake.counting.count_commands([old_id, new.id])
    intake.counting.count_soon([old_id, new.id])


async def move_entries(
    writer: Writer, ids: list[str], target: str, home: str, finish: Callable[[list[Record]], None]
) -> None:
    """Entries go first, so that what a crash cut short can simply be run again."""
    for start in range(0, len(ids), _MOVED_AT_ONCE):
        await edit(writer, partial(move, writer.store, ids[start : start + _MOVED_AT_ONCE], target, home))
    await edit(writer, finish)


def move(store: Store, ids: list[str], target: str, home: str, records: list[Record]) -> None:
    versions = (version for entry_id in ids for version in moved(store, entry_id, target))
    records += (from_checkout(home, version) if version.id in ids else version for version in versions)


def from_checkout(home: str, record: R) -> R:
    if isinstance(record, Entry | Link | Task) and not record.checkout:
        return replace(record, checkout=home)
    return record


def held_by(store: Store, project: str) -> list[_Held]:
    held: list[_Held] = [*store.sessions.values(), *store.links.values(), *store.tasks.values()]
    held += [*store.actions.values(), *store.conflicts.values()]
    return [item for item in held if item.project == project]


def sessions_in(store: Store, project: str, folders: tuple[str, ...]) -> set[str]:
    """A session's transcript says where it worked, also if the session's record is too old to."""
    places = [
        (cursor.context.get("session"), cursor.context.get("cwd")) for cursor in list(store.cursors.values())
    ]
    places += [(session.id, session.root) for session in list(store.sessions.values())]
    inside = {session for session, path in places if path and any(lies_in(path, one) for one in folders)}
    return {one.id for one in list(store.sessions.values()) if one.project == project and one.id in inside}


def _is_from(entry: Entry, folders: tuple[str, ...]) -> bool:
    """Of a note that was imported from there."""
    return entry.source == "file" and any(lies_in(path, one) for path in entry.files[:1] for one in folders)
