"""Listing and changing projects, and the switches for capture and injection."""

import os
from collections.abc import Iterable
from functools import partial

import trio
from msgspec.structs import replace

from imprint import api, times
from imprint.errors import ImprintError, NotFoundError
from imprint.filters import PERSONAL, PERSONAL_NAME, Filter
from imprint.operations.access import caught_up, edit
from imprint.operations.filing import moved
from imprint.operations.runtime import Runtime
from imprint.ports import Store
from imprint.records import Action, Conflict, Link, Pause, Project, Record, Session, Task, digest
from imprint.stages.consent import captures, open_pause
from imprint.stages.scrub import scrub_id

_MOVED_AT_ONCE = 200  # hooks wait for the journal meanwhile


async def projects(runtime: Runtime, _: api.Nothing) -> api.Projects:
    """Every project, with its number of entries."""
    await caught_up(runtime)
    found = [
        _shown(runtime, known) for known in list(runtime.store.projects.values()) if not known.merged_into
    ]
    return api.Projects(sorted(found, key=lambda shown: (-shown.entries, shown.name)))


async def project(runtime: Runtime, request: api.Scope) -> api.Project:
    """One project: its folders, its size and its switches."""
    await caught_up(runtime)
    return _shown(runtime, await _placed(runtime, request))


async def rename(runtime: Runtime, request: api.Rename) -> api.Project:
    """Give a project another name."""
    known, name = await _stored(runtime, request), scrub_id(request.name).strip()
    if name in ("", ".", "..", PERSONAL_NAME) or name.startswith(("/", "./", "../", "~")):
        raise ImprintError(f"{name!r} would be taken for a path or a scope; choose a plain name", "name")

    def change(records: list[Record]) -> None:
        others = (other for other in runtime.store.projects.values() if other.id != known.id)
        if any(other.name == name and not other.merged_into for other in others):
            raise ImprintError(
                f"a project is named {name} already; `imprint project merge` joins two", "name"
            )
        records.append(replace(runtime.store.projects[known.id], name=name))

    await runtime.edit(change)
    return _shown(runtime, known)


async def merge(runtime: Runtime, request: api.MergeProject) -> api.Project:
    """Move all that a project holds into another, which takes over its folders and its name."""
    store, source = runtime.store, await _stored(runtime, request)
    target = await _stored(runtime, api.Scope(project=request.into, cwd=request.cwd), "into")
    if source.id == target.id:
        raise ImprintError(f"both name the project {source.name}; name two", "into")

    if (share := store.shares.get(source.id)) and share.uri:
        fix = f"merge the other into it, or first run `imprint sync --off --project {source.name}`"
        raise ImprintError(f"{source.name} is shared; {fix}", "project")

    def remaining() -> list[str]:
        return list(dict.fromkeys(entry.id for entry in store.entries_of(source.id)))

    def move(ids: list[str], records: list[Record]) -> None:
        records += (version for entry_id in ids for version in moved(store, entry_id, target.id))

    def finish(records: list[Record]) -> None:
        old, new = store.projects[source.id], store.projects[target.id]
        if old.merged_into or new.merged_into:
            raise ImprintError("one of the two was merged meanwhile; see `imprint project list`")
        move(remaining(), records)
        held: list[Session | Link | Task | Action | Conflict] = [
            *store.sessions.values(),
            *store.links.values(),
        ]
        held += [*store.tasks.values(), *store.actions.values(), *store.conflicts.values()]
        records += (replace(item, project=new.id) for item in held if item.project == old.id)
        for pause in (pause for pause in store.pauses.values() if pause.project == old.id and old.paths):
            until, paths = pause.until or times.now(), pause.paths or old.paths
            records.append(replace(pause, project=new.id, until=until, paths=paths))
        records += [Project(id=old.id, name=old.name, merged_into=new.id), _joined(new, old)]

    # Entries go first, so that a merge which a crash cut short can simply be run again.
    ids = await trio.to_thread.run_sync(remaining)
    for start in range(0, len(ids), _MOVED_AT_ONCE):
        await edit(runtime, partial(move, ids[start : start + _MOVED_AT_ONCE]))
    await edit(runtime, finish)
    return _shown(runtime, target)


async def relocate(runtime: Runtime, request: api.Relocate) -> api.Project:
    """Bind a project to the folder that it has moved to. Folders that are gone are dropped."""
    store, known = runtime.store, await _stored(runtime, request)
    folder = os.path.join(request.cwd, await trio.to_thread.run_sync(os.path.expanduser, request.path))
    if not os.path.isabs(folder) or not await trio.to_thread.run_sync(os.path.isdir, folder):
        raise NotFoundError(
            f"{folder[:200]!r} is not a folder; give the path that the project has now", "path"
        )
    site = await runtime.identify(folder)

    def change(records: list[Record]) -> None:
        for other in store.projects.values():
            if other.id != known.id and set(other.paths) & set(site.paths):
                fix = f"run `imprint project merge {known.name} {other.name}`"
                raise ImprintError(f"that folder is the project {other.name} already; {fix}", "path")
        current = store.projects[known.id]
        paths = _union(site.paths, filter(os.path.isdir, current.paths))
        records.append(_joined(replace(current, paths=paths), site))

    await runtime.edit(change)
    return _shown(runtime, known)


async def switch(runtime: Runtime, request: api.Switch) -> api.Project:
    """Turn capture or injection on or off for a project. Turning either on opts it in."""
    store, known = runtime.store, await _placed(runtime, request)

    def change(records: list[Record]) -> None:
        current = store.projects.get(known.id, known)
        inject = current.inject if request.inject is None else request.inject
        opted_in = bool(current.opted_in or request.capture or request.inject)
        records.append(replace(current, inject=inject, opted_in=opted_in))
        records += [] if request.capture is None else _switched(store, known.id, on=request.capture)

    await runtime.edit(change)
    return _shown(runtime, known)


async def pause(runtime: Runtime, request: api.Paused) -> api.Paused:
    """Pause or resume capture and injection everywhere."""
    await runtime.edit(lambda records: records.extend(_switched(runtime.store, "", on=not request.paused)))
    return request


def _switched(store: Store, project_id: str, *, on: bool) -> list[Pause]:
    now, running = times.now(), open_pause(store, project_id)
    if on:
        return [replace(running, until=now)] if running else []
    return [] if running else [Pause(id=digest(project_id, now.isoformat()), since=now, project=project_id)]


async def _placed(runtime: Runtime, scope: api.Scope, field: str = "project") -> Project:
    """A folder's project exists before anything is stored in it. An unknown name is a typing error."""
    known = (await runtime.place(scope)).project
    if known.id not in runtime.store.projects and not known.paths:
        raise NotFoundError(f"no project is named {known.name[:80]!r}; see `imprint project list`", field)
    return known


async def _stored(runtime: Runtime, scope: api.Scope, field: str = "project") -> Project:
    known = await _placed(runtime, scope, field)
    if known.id == PERSONAL:
        raise ImprintError(f"{PERSONAL_NAME} is a scope and no project; name another", field)
    if known.id not in runtime.store.projects:
        raise NotFoundError(f"{known.paths[0]} has no memory yet; see `imprint project list`", field)
    return known


def _joined(kept: Project, other: Project) -> Project:
    marks = ("paths", "remotes", "root_commits")
    return replace(kept, **{name: _union(getattr(kept, name), getattr(other, name)) for name in marks})


def _union(first: Iterable[str], second: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*first, *second]))


def _shown(runtime: Runtime, known: Project) -> api.Project:
    store, settings = runtime.store, runtime.settings
    known = store.projects.get(known.id, known)
    return api.Project(
        id=known.id,
        name=known.name,
        entries=store.count(Filter(project=known.id)),
        paths=list(known.paths),
        remotes=list(known.remotes),
        capture=captures(known, store, settings),
        inject=known.inject and (known.opted_in or not settings.opt_in),
    )
