"""Joining two projects, and splitting a folder off one."""

import os

import trio
from msgspec.structs import replace

from imprint import api
from imprint.core.errors import ImprintError, NotFoundError
from imprint.core.events import Place
from imprint.core.ports import Store
from imprint.core.records import (
    Project,
    Record,
    checkout_mark,
)
from imprint.operations.moving import from_checkout, held_by, move, move_entries, part_from, sessions_in
from imprint.operations.parts import Intake, Writer
from imprint.operations.projects import (
    carry_switches,
    folder_named,
    identify,
    joined,
    plain_name,
    shown,
    stored,
)
from imprint.operations.settling import settle


async def merge(writer: Writer, request: api.MergeProject) -> api.Project:
    """Move all that a project holds into another, which takes over its folders and its name."""
    store, source = writer.store, (await stored(writer, request)).project
    target = (await stored(writer, api.Scope(project=request.into, cwd=request.cwd), "into")).project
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
        move(store, remaining(), new.id, home, records)
        records += (replace(from_checkout(home, item), project=new.id) for item in held_by(store, old.id))
        records += [Project(id=old.id, name=old.name, merged_into=new.id), joined(new, old)]

    await carry_switches(writer, target, source)
    await move_entries(writer, await trio.to_thread.run_sync(remaining), target.id, home, finish)
    return await shown(writer, Place(target, ""))


async def split(intake: Intake, request: api.Relocate) -> api.Project:
    """Make a folder a project of its own, with the sessions that worked in it."""
    await settle(intake)
    store, folder = intake.store, await folder_named(request)
    place, own = await intake.place(api.Scope(cwd=folder)), await identify(intake, folder)
    holder, named = place.project, (await intake.place(request)).project
    if own.sightings and await trio.to_thread.run_sync(os.path.realpath, folder) not in own.paths:
        raise ImprintError(f"that folder lies in the repository {place.root}; name a whole one", "path")
    if holder.id not in store.projects:
        raise NotFoundError(f"{folder[:200]} has no memory yet; see `imprint project list`", "path")
    if named.id in store.projects and named.id != holder.id:  # as after a split that a crash cut short
        if not sessions_in(store, named.id, holder.paths):
            raise ImprintError(f"that folder is the project {holder.name}, and not {named.name}", "project")
        await part_from(intake, named.id, holder)
        return await shown(intake, place)
    paths = [path for path in holder.paths if (await identify(intake, path)).paths[0] == own.paths[0]]
    if paths == list(holder.paths):
        raise ImprintError(f"that folder is all of the project {holder.name} already", "path")
    former = _merged_before(store, holder, request.project, own.paths[0])
    name = (former or own).name if named.id == holder.id else plain_name(request.project, "project")
    new = replace(joined(own, Project(id="", name="", paths=tuple(paths))), name=name)
    await carry_switches(intake, holder, new)
    await part_from(intake, holder.id, new, former)
    return await shown(intake, Place(new, new.paths[0]))


def _merged_before(store: Store, holder: Project, name: str, folder: str) -> Project | None:
    """What is left of the folder's own project, whose name must not go on leading to the other's memory."""
    plain = os.path.basename(folder).casefold()
    merged = [one for one in list(store.projects.values()) if one.merged_into == holder.id]
    by_name = (one for one in merged if one.name.casefold() == name.casefold())
    by_folder = (one for one in merged if one.name.casefold() in (plain, f"{plain}-{one.id[:6]}"))
    return next(by_name, None) or next(by_folder, None)
