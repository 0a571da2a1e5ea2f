"""Search, show and stats."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec
import trio
from msgspec.structs import replace

from imprint import api
from imprint.errors import ImprintError, NotFoundError, UnavailableError
from imprint.events import Place
from imprint.operations.runtime import Runtime
from imprint.ports import Filter
from imprint.recall import search as ranking
from imprint.records import Entry
from imprint.stages.paths import in_project
from imprint.times import parse_time

_NEIGHBOURS = 5


async def search(runtime: Runtime, request: api.Search) -> api.Results:
    as_of = parse_time(request.as_of, "as_of") if request.as_of else None
    place = await _place_or_all(runtime, request)
    files = tuple(in_project(path, request.cwd, place) if place else path for path in request.files)
    with suppress(UnavailableError):  # an index that cannot take new entries still answers for the old
        await runtime.searchable()
    project = place.project.id if place else ""
    arguments = (request.query, project, files, as_of, request.limit, request.detail)
    return await trio.to_thread.run_sync(ranking.search, runtime.store, *arguments)


async def show(runtime: Runtime, request: api.Show) -> api.Shown:
    store = runtime.store
    with suppress(UnavailableError):
        await runtime.searchable()
    found = store.find(request.id.strip().lower())
    if not found:
        raise NotFoundError(f"no entry has the id {request.id[:40]!r}; `imprint search` lists ids")
    if len(found) > 1:
        raise ImprintError(
            f"that id is the start of several; choose {' or '.join(entry.id for entry in found)}"
        )
    entry = found[0]

    def presented(entries: list[Entry], detail: str) -> list[api.Entry]:
        return [ranking.present(other, store.projects, detail) for other in entries]

    before: list[Entry] = []
    after: list[Entry] = []
    if entry.session:
        session = Filter(project=entry.project, session=entry.session)
        earlier = store.select(replace(session, as_of=entry.valid_from), "newest", _NEIGHBOURS + 1)
        before = [other for other in earlier if other.id != entry.id][:_NEIGHBOURS][::-1]
        after = store.select(replace(session, after=entry.valid_from), "oldest", _NEIGHBOURS)
    return api.Shown(
        **msgspec.structs.asdict(ranking.present(entry, store.projects)),
        versions=presented(store.versions(entry.id), "full"),
        before=presented(before, "summary"),
        after=presented(after, "summary"),
    )


async def stats(runtime: Runtime, request: api.Scope) -> api.Stats:
    store, data = runtime.store, runtime.data
    place = await _place_or_all(runtime, request)
    project = place.project.id if place else ""
    await runtime.searchable()
    tally = await runtime.tally(project)
    sessions = [session for session in store.sessions.values() if project in ("", session.project)]
    names = {known.id: known.name for known in store.projects.values()}
    folders = (data.journal, data.tantivy, data.lancedb)
    return api.Stats(
        project=place.project.name if place else None,
        entries=tally.kinds.total(),
        searchable=store.count(Filter(project=project)),
        sessions=len(sessions),
        active_sessions=sum(session.state == "active" for session in sessions),
        failed_tool_calls=tally.outcomes["failed"],
        kinds=dict(tally.kinds.most_common()),
        agents=dict(tally.agents.most_common()),
        projects={names.get(known, known): count for known, count in tally.projects.most_common()},
        activity=dict(tally.activity.most_common()),
        text_bytes=tally.text_bytes,
        disk_bytes={folder.name: await trio.to_thread.run_sync(_size, folder) for folder in folders},
    )


async def _place_or_all(runtime: Runtime, scope: api.Scope) -> Place | None:
    return await runtime.place(scope) if scope.project or scope.cwd else None


def _size(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):  # merged away meanwhile
                total += os.path.getsize(os.path.join(parent, name))
    return total
