"""One entry, its timeline, and counts."""

import os
from collections import Counter
from contextlib import suppress
from pathlib import Path

import msgspec
import trio

from imprint import api
from imprint.core.filters import Filter
from imprint.operations.access import caught_up, entry_named, place_or_all
from imprint.operations.checking import SEARCH_PATIENCE, verdicts
from imprint.operations.links import relations_of
from imprint.operations.runtime import Runtime
from imprint.recall.search import present, tokens_of, with_verdict


async def timeline(runtime: Runtime, request: api.Timeline) -> api.Around:
    """The entries before and after one, in its session."""
    store, entry = runtime.store, entry_named(runtime.store, request.id)
    [catalog] = await runtime.catalogs([entry.project], with_vectors=False)
    with catalog.lock:
        rows, total = (
            catalog.around(entry, request.before, request.after),
            int(catalog.allowed(Filter(session=entry.session)).sum()),
        )
    before, after = (
        [present(store.at_row(row), store.projects, request.detail) for row in side] for side in rows
    )
    focus = present(entry, store.projects, request.detail)
    tokens = sum(map(tokens_of, [*before, focus, *after]))
    return api.Around(before=before, entry=focus, after=after, total=total, tokens=tokens)


async def show(runtime: Runtime, request: api.Show) -> api.Shown:
    """An entry whole, with its versions, links and neighbours."""
    store = runtime.store
    await caught_up(runtime)
    around = await timeline(runtime, api.Timeline(id=request.id, detail="summary"))
    entry = entry_named(store, request.id)
    [verdict] = await verdicts(runtime, [entry], None, SEARCH_PATIENCE)
    return api.Shown(
        **msgspec.structs.asdict(with_verdict(present(entry, store.projects), verdict)),
        links=relations_of(store, around.entry.id),
        versions=[present(version, store.projects) for version in store.versions(around.entry.id)],
        before=around.before,
        after=around.after,
    )


async def lookup(runtime: Runtime, request: api.Lookup) -> api.Entries:
    """Entries by their ids, archived or not. An id that names none is left out."""
    store = runtime.store
    found = (entry for known in dict.fromkeys(request.ids) for entry in store.find(known)[:1])
    return api.Entries([present(entry, store.projects, request.detail) for entry in found])


async def checkouts(runtime: Runtime, _: api.Nothing) -> api.Checkouts:
    """One repository on this machine for each project that has one."""

    def existing() -> list[str]:
        paths = (project.paths for project in list(runtime.store.projects.values()))
        found = (next((path for path in known if os.path.exists(f"{path}/.git")), "") for known in paths)
        return sorted(filter(None, found))

    return api.Checkouts(await trio.to_thread.run_sync(existing))


async def stats(runtime: Runtime, request: api.Scope) -> api.Stats:
    """Count what is stored."""
    store, data = runtime.store, runtime.data
    place = await place_or_all(runtime, request)
    project = place.project.id if place else ""
    await runtime.searchable()
    # The tally is of one journal line. The index's own count holds only if no line has come since.
    line, tally = runtime.last_line, await runtime.tally(project)
    await runtime.searchable()
    indexed = store.count(Filter(project=project))
    searchable = indexed if runtime.last_line == line else tally.kinds.total()
    projects = Counter[str]()
    for known, count in tally.projects.items():
        projects[store.projects[known].name if known in store.projects else known] += count
    folders = (data.journal, data.tantivy, data.lancedb, data.vectors)
    return api.Stats(
        project=place.project.name if place else None,
        entries=tally.kinds.total(),
        searchable=searchable,
        sessions=tally.sessions.total(),
        active_sessions=tally.sessions["active"],
        failed_tool_calls=tally.outcomes["failed"],
        kinds=dict(tally.kinds.most_common()),
        agents=dict(tally.agents.most_common()),
        projects=dict(projects.most_common()),
        activity=dict(tally.activity.most_common()),
        injections=tally.injections,
        injected_tokens=tally.injected_tokens,
        text_bytes=tally.text_bytes,
        disk_bytes={folder.name: await trio.to_thread.run_sync(folder_size, folder) for folder in folders},
    )


def folder_size(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):  # merged away meanwhile
                total += os.path.getsize(os.path.join(parent, name))
    return total
