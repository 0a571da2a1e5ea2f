"""What operations share: finding the entry or project that a request names, and finishing an edit."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TypeVar

from imprint import api
from imprint.core.actor import is_agent
from imprint.core.errors import ImprintError, NotFoundError, UnavailableError
from imprint.core.events import Event, Place, Seen
from imprint.core.filters import PERSONAL, PERSONAL_NAME, Filter
from imprint.core.ports import Store
from imprint.core.records import Entry, Project, Record
from imprint.operations.parts import Reader, Writer
from imprint.rules import agents_edits

T = TypeVar("T")
_UNINDEXED = 10_000


def entry_named(store: Store, entry_id: str, field: str = "id") -> Entry:
    """By its id or the short form of it, archived or not."""
    found = store.find(entry_id.strip().lower()[:100])
    if not found:
        raise NotFoundError(f"no entry has the id {entry_id[:40]!r}; `imprint search` lists ids", field)
    if len(found) > 1:
        choices = " or ".join(f'{entry.id} ("{entry.title}")' for entry in found)
        raise ImprintError(f"that id is the start of several; choose {choices}", field)
    return found[0]


def by_id(records: Mapping[str, T], name: str, what: str, listing: str) -> T:
    """By its id, or the start of that."""
    name = name.strip()
    found = (
        [name]
        if name in records
        else [key for key in list(records) if len(name) >= 4 and key.startswith(name)]
    )
    if len(found) != 1:
        problem = f"several {what}s have an id like" if found else f"no {what} has the id"
        raise NotFoundError(f"{problem} {name[:60]!r}; `imprint {listing}` lists them", "id")
    return records[found[0]]


def live_entry(store: Store, entry_id: str, field: str = "id") -> Entry:
    entry = entry_named(store, entry_id, field)
    if entry.archived:
        undo = f"`imprint forget --undo {entry.id}` brings it back"
        raise ImprintError(f'"{entry.title}" was {entry.archived}; {undo}', field)
    return entry


def every(store: Store, wanted: Filter) -> list[Entry]:
    return store.select(wanted, "oldest", store.count(wanted) + _UNINDEXED)


def project_to_write(reader: Reader, scope: api.Scope, session: str = "", prefix: str = "") -> str:
    """The name or path that a deliberate write goes to; empty for the project at its `cwd`."""
    if getattr(scope, "scope", "") == PERSONAL:
        return PERSONAL_NAME
    if scope.project.strip() or scope.cwd:
        return scope.project.strip()
    known = reader.store.sessions.get(session)
    if name := known.project if known else reader.settings.default_project:
        return name
    fix = "give `project` a name or a path, or run `imprint config set default_project NAME`"
    raise ImprintError(f"{prefix}no project is named; {fix}", "project")


async def place_to_write(reader: Reader, scope: api.Scope, session: str = "") -> Place:
    return await reader.place(api.Scope(project=project_to_write(reader, scope, session), cwd=scope.cwd))


async def place_or_all(reader: Reader, scope: api.Scope) -> Place | None:
    return await reader.place(scope) if scope.project or scope.cwd else None


def if_new(store: Store, project: Project) -> list[Record]:
    """A project has to be in the journal before anything that names it."""
    return [] if project.id in store.projects else [project]


async def edit(writer: Writer, change: Callable[[list[Record]], T]) -> T:
    """One atomic change, which is searchable on return."""
    return await edit_saving(writer, [], lambda _, records: change(records))


async def edit_saving(
    writer: Writer, save: list[Event], change: Callable[[Entry | None, list[Record]], T]
) -> T:
    """The same, with at most one save. `change` gets the entry that the stages have made of it."""

    def checked(seen: list[Seen], records: list[Record]) -> T:
        result = change(seen[0].entry if seen else None, records)
        records += agents_edits.checked(writer.store, records) if is_agent() else ()
        return result

    result = await writer.edit_with(save, checked)
    await written(writer)
    return result


async def written(reader: Reader) -> None:
    try:
        await reader.searchable()
    except UnavailableError as error:
        raise UnavailableError(f"saved, but not searchable yet: {error}") from None


async def caught_up(reader: Reader) -> None:
    with suppress(UnavailableError):  # an index that cannot take new entries still answers for the old
        await reader.searchable()
