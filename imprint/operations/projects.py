"""Listing, naming and moving projects."""

import os
import re
from collections.abc import Iterable
from typing import TypeVar

import trio
from msgspec.structs import replace

from imprint import api
from imprint.core import times
from imprint.core.errors import ImprintError, NotFoundError
from imprint.core.events import Place
from imprint.core.filters import PERSONAL, PERSONAL_NAME, Filter
from imprint.core.records import Project, Record
from imprint.core.switches import Flip
from imprint.operations.access import caught_up
from imprint.operations.parts import Reader, Writer
from imprint.stages.consent.switch_reach import OfProject
from imprint.stages.scrub import scrub_id

T = TypeVar("T")
_SHORT_NAME = 3  # among so few letters, one that differs makes another word


async def projects(reader: Reader, _: api.Nothing) -> api.Projects:
    """Every project, with its number of entries."""
    await caught_up(reader)
    listed = [Place(known, "") for known in list(reader.store.projects.values()) if not known.merged_into]
    found = await trio.to_thread.run_sync(lambda: [_shown(reader, place) for place in listed])
    return api.Projects(sorted(found, key=lambda one: (-one.entries, one.name)))


async def project(reader: Reader, request: api.Scope) -> api.Project:
    """One project: its folders, its size and its switches."""
    await caught_up(reader)
    return await shown(reader, await switched_at(reader, request))


async def rename(writer: Writer, request: api.Rename) -> api.Project:
    """Give a project another name."""
    place, name = await stored(writer, request), plain_name(request.name, "name")

    def change(records: list[Record]) -> None:
        others = (other for other in writer.store.projects.values() if other.id != place.project.id)
        if any(other.name.casefold() == name.casefold() and not other.merged_into for other in others):
            raise ImprintError(
                f"a project is named {name} already; `imprint project merge` joins two", "name"
            )
        records.append(replace(writer.store.projects[place.project.id], name=name))

    await writer.edit(change)
    return await shown(writer, place)


async def relocate(writer: Writer, request: api.Relocate) -> api.Project:
    """Bind a project to the folder that it has moved to. Folders that are gone are dropped."""
    store, known = writer.store, (await stored(writer, request)).project
    site = await identify(writer, await folder_named(request))
    for other in list(store.projects.values()):
        if other.id != known.id and set(other.paths) & set(site.paths):
            fix = f"run `imprint project merge {known.name} {other.name}`"
            raise ImprintError(f"that folder is the project {other.name} already; {fix}", "path")

    def change(records: list[Record]) -> None:
        current = store.projects[known.id]
        paths = _union(site.paths, filter(os.path.isdir, current.paths))
        sightings = tuple(seen for seen in current.sightings if seen.path in paths[len(site.paths) :])
        records.append(joined(replace(current, paths=paths, sightings=sightings), site))

    await carry_switches(writer, known, replace(site, id=known.id))
    await writer.edit(change)
    return await shown(writer, Place(known, ""))


async def refuse_near_misses(reader: Reader, request: object) -> None:
    """For a name that a person typed. A program that names a new project means it."""
    for scope in request.items if isinstance(request, api.Save) else [request]:
        for field in ("project", "into"):
            if isinstance(name := getattr(scope, field, ""), str) and name.strip():
                meant = (await reader.place(api.Scope(project=name, cwd=getattr(scope, "cwd", "")))).project
                known = reader.store.projects
                for other in list(known.values()) if meant.id not in known and not meant.paths else ():
                    if _is_near(meant.name, other.name):
                        raise NotFoundError(
                            f"no project is named {meant.name!r}; did you mean {other.name}?", field
                        )


def _is_near(name: str, other: str) -> bool:
    """One letter more, less or other, or two swapped. Names that differ in their digits are meant to."""
    first, second = sorted((name.casefold(), other.casefold()), key=len)
    if re.findall(r"\d+", first) != re.findall(r"\d+", second):
        return False
    if re.sub(r"[\W_]", "", first) == re.sub(r"[\W_]", "", second) != "":
        return True
    same = next((at for at, letter in enumerate(first) if letter != second[at]), len(first))
    short, long = first[same:], second[same:]
    is_replaced = short[1:] == long[1:] and len(first) > _SHORT_NAME
    return len(second) >= _SHORT_NAME and (short in (long[1:], long[1::-1] + long[2:]) or is_replaced)


async def carry_switches(reader: Reader, known: Project, folders: Project) -> None:
    """For folders that join or leave a project: off on either side stays off, and their past is their own."""

    def carry() -> None:
        consent, switches = reader.consent, list[OfProject](("capture", "inject"))
        for switch in (switch for switch in switches if consent.switches.until(switch, None)):
            states = [consent.state(switch, _at_home(Place(one, ""))) for one in (known, folders)]
            on = False if False in states else states[0] or states[1]
            consent.switches.add([Flip(switch, on, times.now(), folders)] if folders.paths else [])

    await trio.to_thread.run_sync(carry)


async def placed(reader: Reader, scope: api.Scope, field: str = "project") -> Place:
    """A folder's project exists before anything is stored in it. An unknown name is a typing error."""
    place = await reader.place(scope)
    known = place.project
    if known.id != PERSONAL and known.id not in reader.store.projects and not known.paths:
        raise NotFoundError(f"no project is named {known.name[:80]!r}; see `imprint project list`", field)
    return place


async def switched_at(reader: Reader, scope: api.Scope) -> Place:
    """Its root is the folder whose switches are meant: one inside the project, if that has had its own."""
    place = await placed(reader, scope)
    folder = os.path.join(scope.cwd, await trio.to_thread.run_sync(os.path.expanduser, scope.project))
    is_a_name = scope.project.casefold() in (place.project.name.casefold(), place.project.id)
    return place if is_a_name else await trio.to_thread.run_sync(reader.consent.reach.narrowed, place, folder)


async def stored(reader: Reader, scope: api.Scope, field: str = "project") -> Place:
    place = await placed(reader, scope, field)
    if place.project.id == PERSONAL:
        raise ImprintError(f"{PERSONAL_NAME} is a scope and no project; name another", field)
    if place.project.id not in reader.store.projects:
        raise NotFoundError(f"{place.project.paths[0]} has no memory yet; see `imprint project list`", field)
    return place


async def identify(reader: Reader, folder: str) -> Project:
    """The project that this folder would be on its own."""
    return await trio.to_thread.run_sync(reader.resolver.identify, folder)


async def folder_named(request: api.Relocate) -> str:
    folder = os.path.join(request.cwd, await trio.to_thread.run_sync(os.path.expanduser, request.path))
    if not os.path.isabs(folder) or not await trio.to_thread.run_sync(os.path.isdir, folder):
        raise NotFoundError(f"{folder[:200]!r} is not a folder; give the path that it has now", "path")
    return folder


def plain_name(given: str, field: str) -> str:
    name = scrub_id(given).strip()
    if name.casefold() in ("", ".", "..", PERSONAL_NAME) or name.startswith(("/", "./", "../", "~")):
        raise ImprintError(f"{name!r} would be taken for a path or a scope; choose a plain name", field)
    return name


def joined(kept: Project, other: Project) -> Project:
    marks = ("paths", "remotes", "root_commits", "sightings")
    return replace(kept, **{name: _union(getattr(kept, name), getattr(other, name)) for name in marks})


async def shown(reader: Reader, place: Place) -> api.Project:
    return await trio.to_thread.run_sync(_shown, reader, place)


def _shown(reader: Reader, place: Place) -> api.Project:
    known = reader.store.projects.get(place.project.id, place.project)
    place = _at_home(Place(known, place.root))
    return api.Project(
        id=known.id,
        name=known.name,
        entries=reader.store.count(Filter(project=known.id)),
        paths=list(known.paths),
        remotes=list(known.remotes),
        capture=reader.consent.captures(place),
        inject=reader.consent.injects(place),
    )


def _at_home(place: Place) -> Place:
    return Place(place.project, place.root or next(iter(place.project.paths), ""))


def _union(first: Iterable[T], second: Iterable[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys([*first, *second]))
