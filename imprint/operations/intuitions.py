"""Listing intuitions, and taking one down by hand. None is ever made by hand."""

from msgspec.structs import asdict

from imprint import api
from imprint.core import times
from imprint.core.errors import ImprintError
from imprint.core.ports import Store
from imprint.core.records import Entry, Record
from imprint.history.revisions import archived
from imprint.operations.access import edit, entry_named, place_or_all
from imprint.operations.links import relations_of
from imprint.operations.parts import Reader, Writer
from imprint.recall.search import present
from imprint.stages.intuit import intuitions_of


async def intuitions(reader: Reader, request: api.Listed) -> api.Intuitions:
    """The active intuitions, strongest first, or the demoted ones too."""
    store, place = reader.store, await place_or_all(reader, request)
    project = place.project.id if place else ""
    gone = intuitions_of(store, project, demoted=True) if request.all else []
    found = [*intuitions_of(store, project), *(entry for entry in gone if entry.archived != "forgotten")]
    return api.Intuitions([_shown(store, entry) for entry in found])


async def demote(writer: Writer, request: api.DropIntuition) -> api.Intuition:
    """Stop injecting an intuition. It stays listed, and its evidence gives rise to no other."""
    return await _taken_down(writer, request, "demoted")


async def delete(writer: Writer, request: api.DropIntuition) -> api.Intuition:
    """Forget an intuition, active or demoted."""
    return await _taken_down(writer, request, "forgotten")


async def _taken_down(writer: Writer, request: api.DropIntuition, how: str) -> api.Intuition:
    def change(records: list[Record]) -> Entry:
        entry = entry_named(writer.store, request.id)
        if entry.layer != "rooted":
            raise ImprintError(f'"{entry.title}" is no intuition; `imprint intuition` lists them', "id")
        if entry.archived in (how, "forgotten"):
            return entry
        records.append(gone := archived(entry, how, request.reason or "by hand", times.now()))
        return gone

    return _shown(writer.store, await edit(writer, change))


def _shown(store: Store, entry: Entry) -> api.Intuition:
    return api.Intuition(**asdict(present(entry, store.projects)), log=relations_of(store, entry.id))
