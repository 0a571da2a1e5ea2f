"""One entry, its timeline, and counts."""

import os
from collections import Counter
from contextlib import suppress
from pathlib import Path

import msgspec
import trio

from imprint import api
from imprint.core.filters import Filter
from imprint.history.turns import turn_of
from imprint.operations.access import caught_up, entry_named, place_or_all
from imprint.operations.checking import SEARCH_PATIENCE, verdicts
from imprint.operations.links import relations_of
from imprint.operations.parts import Reader, Searcher
from imprint.recall.search import present, tokens_of, with_verdict


async def timeline(searcher: Searcher, request: api.Timeline) -> api.Around:
    """The entries before and after one, in its session."""
    store, entry = searcher.store, entry_named(searcher.store, request.id)
    [catalog] = await searcher.catalogs([entry.project], with_vectors=False)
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


async def show(searcher: Searcher, request: api.Show) -> api.Shown:
    """An entry whole, with its versions, links and neighbours."""
    store = searcher.store
    await caught_up(searcher)
    around = await timeline(searcher, api.Timeline(id=request.id, detail="summary"))
    entry = entry_named(store, request.id)
    [verdict] = await verdicts(searcher, [entry], None, SEARCH_PATIENCE)
    return api.Shown(
        **msgspec.structs.asdict(with_verdict(present(entry, store.projects), verdict)),
        links=relations_of(store, around.entry.id),
        versions=[present(version, store.projects) for version in store.versions(around.entry.id)],
        before=around.before,
        after=around.after,
    )


async def lookup(reader: Reader, request: api.Lookup) -> api.Entries:
    """Entries by their ids, archived or not. An id that names none is left out."""
    store = reader.store
    found = (entry for known in dict.fromkeys(request.ids) for entry in store.find(known)[:1])
    return api.Entries([present(entry, store.projects, request.detail) for entry in found])


async def turns(reader: Reader, request: api.Lookup) -> api.Turns:
    """For each entry, the prompt that began its turn and the reply that ended it."""
    store = reader.store

    def shown(name: str) -> api.Turn:
        turn = turn_of(store, entry := entry_named(store, name, "ids"))
        prompt, ending = (
            present(one, store.projects, request.detail) if one else None
            for one in (turn.prompt, turn.ending)
        )
        return api.Turn(id=entry.id, question=turn.question, prompt=prompt, ending=ending)

    return api.Turns(await trio.to_thread.run_sync(lambda: list(map(shown, request.ids))))


async def checkouts(reader: Reader, _: api.Nothing) -> api.Checkouts:
    """One repository on this machine for each project that has one."""

    def existing() -> list[str]:
        paths = (project.paths for project in list(reader.store.projects.values()))
        found = (next((path for path in known if os.path.exists(f"{path}/.git")), "") for known in paths)
        return sorted(filter(None, found))

    return api.Checkouts(await trio.to_thread.run_sync(existing))


async def stats(reader: Reader, request: api.Scope) -> api.Stats:
    """Count what is stored."""
    store, data = reader.store, reader.data
    place = await place_or_all(reader, request)
    project = place.project.id if place else ""
    await reader.searchable()
    # The tally is of one journal line. The index's own count holds only if no line has come since.
    line, tally = reader.last_line, await reader.stores.tally(project)
    await reader.searchable()
    indexed = store.count(Filter(project=project))
    searchable = indexed if reader.last_line == line else tally.kinds.total()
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
