"""The fixed routes that export, purge and reset, in the shapes of Go Imprint."""

import json
from typing import Any

import trio
from msgspec import Struct

from imprint import api
from imprint.core import times
from imprint.core.errors import ImprintError
from imprint.core.filters import Filter
from imprint.core.records import Entry
from imprint.operations import erasing
from imprint.operations.access import caught_up, every
from imprint.operations.table import Operations

_Row = dict[str, Any]


class OneProject(Struct, frozen=True):
    project: api.Name


class Confirmed(Struct, frozen=True):
    confirm: bool | str


class Export(Struct, frozen=True, kw_only=True, rename="camel"):
    schema_version: int = 1
    project: str
    memories: list[_Row]
    intuitions: list[_Row]
    summaries: list[_Row]
    compressed: list[_Row]


class Purged(Struct, frozen=True):
    project: str
    deleted: dict[str, int]


class WasReset(Struct, frozen=True):
    status: str
    deleted: dict[str, int]


async def export(run: Operations, request: OneProject) -> Export:
    """A project's current entries. `imprint export` writes the whole of it."""
    project = (await run.reader.place(api.Scope(project=request.project))).project
    await caught_up(run.reader)
    entries = await trio.to_thread.run_sync(every, run.reader.store, Filter(project=project.id))
    refined = [entry for entry in entries if entry.layer == "refined"]
    return Export(
        project=project.name,
        memories=[_memory(entry) for entry in refined if not _sums_up_a_session(entry)],
        intuitions=[_intuition(entry, project.name) for entry in entries if entry.layer == "rooted"],
        summaries=[_summary(entry, project.name) for entry in refined if _sums_up_a_session(entry)],
        compressed=[_observation(entry) for entry in entries if entry.layer == "base"],
    )


async def purge(run: Operations, request: OneProject) -> Purged:
    """Erase all that a project holds on this machine."""
    done = await run(erasing.purge, api.Purge(project=request.project, confirm=True, local=True))
    return Purged(request.project, done.records)


async def reset(run: Operations, request: Confirmed) -> WasReset:
    """Erase all memory on this machine."""
    if str(request.confirm).lower() not in ("true", "yes", "reset"):
        raise ImprintError("a reset cannot be undone; send `confirm` as true", "confirm")
    return WasReset("reset", (await run(erasing.reset, api.Reset(confirm=True))).records)


def _sums_up_a_session(entry: Entry) -> bool:
    return entry.kind == "summary" and bool(entry.session) and entry.source != "save"


def _shared_fields(entry: Entry) -> _Row:
    stamps = {
        "createdAt": times.iso(entry.valid_from),
        "updatedAt": times.iso(entry.last_seen or entry.valid_from),
    }
    return {"id": entry.id, "concepts": entry.concepts, "files": entry.files, **stamps}


def _memory(entry: Entry) -> _Row:
    said = {"type": entry.category or entry.kind, "title": entry.title, "content": entry.text}
    made = {"sessionIds": [entry.session] if entry.session else [], "sourceObservationIds": entry.sources}
    state = {
        "strength": entry.strength,
        "version": entry.revision,
        "isLatest": 1,
        "pinned": int(entry.pinned),
    }
    return _shared_fields(entry) | said | made | state


def _intuition(entry: Entry, project: str) -> _Row:
    evidence = {"evidenceIds": entry.sources, "evidenceCount": len(entry.sources)}
    return (
        _shared_fields(entry)
        | evidence
        | {"project": project, "statement": entry.text, "strength": entry.force, "status": "active"}
    )


def _summary(entry: Entry, project: str) -> _Row:
    lists = {
        "KeyDecisions": "[]",
        "FilesModified": json.dumps(entry.files),
        "Concepts": json.dumps(entry.concepts),
    }
    said = {"Title": entry.title, "Narrative": entry.text, "ObservationCount": len(entry.sources)}
    return (
        {"SessionID": entry.session, "Project": project, "CreatedAt": times.iso(entry.valid_from)}
        | said
        | lists
    )


def _observation(entry: Entry) -> _Row:
    said = {"Type": entry.category or entry.kind, "Title": entry.title, "Narrative": entry.text}
    about = {"Concepts": entry.concepts, "Files": entry.files, "Importance": entry.strength}
    return (
        {"ID": entry.id, "SessionID": entry.session, "Timestamp": times.iso(entry.valid_from)} | said | about
    )
