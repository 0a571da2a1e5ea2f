"""Joining two projects, and splitting a folder off one."""

import os
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import trio
from msgspec.structs import replace

from imprint import api
from imprint.core import times
from imprint.core.errors import ImprintError, NotFoundError
from imprint.core.events import Place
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
from imprint.operations.projects import carry_switches, folder_named, joined, plain_name, shown, stored
from imprint.operations.runtime import Runtime
from imprint.stages.resolve import without

_MOVED_AT_ONCE = 200  # hooks wait for the journal meanwhile
_Held = Session | Link | Task | Action | Conflict
R = TypeVar("R", bound=Record)


async def merge(runtime: Runtime, request: api.MergeProject) -> api.Project:
    """Move all that a project holds into another, which takes over its folders and its name."""
    store, source = runtime.store, (await stored(runtime, request)).project
    target = (await stored(runtime, api.Scope(project=request.into, cwd=request.cwd), "into")).project
    if source.id == target.id:
        raise ImprintError(f"both name the project {source.name}; name two", "into")
    if (share := store.shares.get(source.id)) and share.uri:
        fix = f"merge the other into it, or first run `imprint sync --off --project {source.name}`"
        raise ImprintError(f"{source.name} is shared; {fix}", "project")

    home = checkout_mark(source.paths[0]) if source.paths else ""  # so that a split can undo this

    def remaining() -> list[str]:
        return list(dict.fromkeys(entry.id for entry in store.entries_of(source.id)))

    def finish(records: list[Record]) -> None:
        old, new = store.projects[source.id], store.projects[target.id]
        if old.merged_into or new.merged_into:
            raise ImprintError("one of the two was merged meanwhile; see `imprint project list`")
        _move(store, remaining(), new.id, home, records)
        records += (replace(_from(home, item), project=new.id) for item in _held(store, old.id))
        records += [Project(id=old.id, name=old.name, merged_into=new.id), joined(new, old)]

    await carry_switches(runtime, target, source)
    await _move_entries(runtime, await trio.to_thread.run_sync(remaining), target.id, home, finish)
    return await shown(runtime, Place(target, ""))


async def split(runtime: Runtime, request: api.Relocate) -> api.Project:
    """Make a folder a project of its own, with the sessions that worked in it."""
    await runtime.settle()
    store, folder = runtime.store, await folder_named(request)
    place, own = await runtime.place(api.Scope(cwd=folder)), await runtime.identify(folder)
    holder, named = place.project, (await runtime.place(request)).project
    if own.sightings and await trio.to_thread.run_sync(os.path.realpath, folder) not in own.paths:
        raise ImprintError(f"that folder lies in the repository {place.root}; name a whole one", "path")
    if holder.id not in store.projects:
        raise NotFoundError(f"{folder[:200]} has no memory yet; see `imprint project list`", "path")
    if named.id in store.projects and named.id != holder.id:  # as after a split that a crash cut short
        if not _sessions_in(store, named.id, holder.paths):
            raise ImprintError(f"that folder is the project {holder.name}, and not {named.name}", "project")
        await _part(runtime, named.id, holder)
        return await shown(runtime, place)
    paths = [path for path in holder.paths if (await runtime.identify(path)).paths[0] == own.paths[0]]
    if paths == list(holder.paths):
        raise ImprintError(f"that folder is all of the project {holder.name} already", "path")
    former = _merged_before(store, holder, request.project, own.paths[0])
    name = (former or own).name if named.id == holder.id else plain_name(request.project, "project")
    new = replace(joined(own, Project(id="", name="", paths=tuple(paths))), name=name)
    await carry_switches(runtime, holder, new)
    await _part(runtime, holder.id, new, former)
    return await shown(runtime, Place(new, new.paths[0]))


def _merged_before(store: Store, holder: Project, name: str, folder: str) -> Project | None:
    """What is left of the folder's own project, whose name must not go on leading to the other's memory."""
    plain = os.path.basename(folder).casefold()
    merged = [one for one in list(store.projects.values()) if one.merged_into == holder.id]
    by_name = (one for one in merged if one.name.casefold() == name.casefold())
    by_folder = (one for one in merged if one.name.casefold() in (plain, f"{plain}-{one.id[:6]}"))
    return next(by_name, None) or next(by_folder, None)


async def follow_partings(runtime: Runtime) -> None:
    """A checkout that has left its project takes its sessions along."""
    store = runtime.store

    def done(parting: str, records: list[Record]) -> None:
        for project in (project for project in store.projects.values() if parting in project.parting):
            records.append(replace(project, parting=tuple(one for one in project.parting if one != parting)))

    for parting in {one for project in list(store.projects.values()) for one in project.parting}:
        if runtime.held:
            return
        old, slash, folder = parting.partition("/")
        new = (await runtime.place(api.Scope(cwd=slash + folder))).project
        if old in store.projects and new.id != old:
            await _part(runtime, old, new)
        await runtime.edit(partial(done, parting))


async def _part(runtime: Runtime, old_id: str, new: Project, former: Project | None = None) -> None:
    """Give `new` what the other project holds of its folders."""
    store = runtime.store

    def bind(records: list[Record]) -> None:
        old = without(store.projects[old_id], new.paths)
        if not old.sightings or all(seen.origin not in new.remotes for seen in old.sightings):
            rest = tuple(remote for remote in old.remotes if remote not in new.remotes)
            old = replace(old, remotes=rest or old.remotes)
        records += [old, new, *([replace(former, merged_into=new.id)] if former else [])]

    await runtime.edit(bind)
    await runtime.searchable()
    sessions = _sessions_in(store, old_id, new.paths)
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
        records += (replace(item, project=new.id) for item in _held(store, old_id) if goes(item))

    await _move_entries(runtime, sorted(ids), new.id, "", finish)
    await runtime.counting.count_commands([old_id, new.id])
    runtime.counting.count_soon([old_id, new.id])


async def _move_entries(
    runtime: Runtime, ids: list[str], target: str, home: str, finish: Callable[[list[Record]], None]
) -> None:
    """Entries go first, so that what a crash cut short can simply be run again."""
    for start in range(0, len(ids), _MOVED_AT_ONCE):
        await edit(runtime, partial(_move, runtime.store, ids[start : start + _MOVED_AT_ONCE], target, home))
    await edit(runtime, finish)


def _move(store: Store, ids: list[str], target: str, home: str, records: list[Record]) -> None:
    versions = (version for entry_id in ids for version in moved(store, entry_id, target))
    records += (_from(home, version) if version.id in ids else version for version in versions)


def _from(home: str, record: R) -> R:
    if isinstance(record, Entry | Link | Task) and not record.checkout:
        return replace(record, checkout=home)
    return record


def _held(store: Store, project: str) -> list[_Held]:
    held: list[_Held] = [*store.sessions.values(), *store.links.values(), *store.tasks.values()]
    held += [*store.actions.values(), *store.conflicts.values()]
    return [item for item in held if item.project == project]


def _sessions_in(store: Store, project: str, folders: tuple[str, ...]) -> set[str]:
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
