"""What a project's memory is about: its topics, its profile and what recurs."""

from collections import Counter
from itertools import combinations
from typing import Literal

import trio

from imprint import api
from imprint.filters import Filter
from imprint.operations.access import caught_up, place_or_all
from imprint.operations.runtime import Runtime
from imprint.operations.searching import projects_of
from imprint.records import Entry

_TOP = 20
_READ = 2000
_FOCUSED_FILES = 8
_LEAST = {"repeated_failure": 2, "changed_together": 3}
_Kind = Literal["repeated_failure", "changed_together"]


async def topics(runtime: Runtime, request: api.Scope) -> api.Topics:
    """The topics in use, with their numbers of entries."""
    place = await place_or_all(runtime, request)
    counts = await _counts(runtime, place.project.id if place else "", "t:")
    return api.Topics([api.Topic(*topic) for topic in sorted(counts.items(), key=lambda t: (-t[1], t[0]))])


async def profile(runtime: Runtime, request: api.Scope) -> api.Profile:
    """A project's counts, and the concepts and files that come up most."""
    store, project = runtime.store, (await runtime.place(request)).project
    await caught_up(runtime)
    links = [link for link in list(store.links.values()) if link.project == project.id and not link.archived]
    return api.Profile(
        project=project.name,
        sessions=sum(session.project == project.id for session in list(store.sessions.values())),
        entries=store.count(Filter(project=project.id)),
        memories=store.count(Filter(project=project.id, layer="refined")),
        facts=sum(link.kind == "fact" for link in links),
        links=sum(link.kind == "relation" for link in links),
        concepts=dict((await _counts(runtime, project.id, "c:")).most_common(_TOP)),
        files=dict((await _counts(runtime, project.id, "f:")).most_common(_TOP)),
    )


async def patterns(runtime: Runtime, request: api.Scope) -> api.Patterns:
    """What recurs in a project's recent work: the same failure, and files that change together."""
    store, project = runtime.store, (await runtime.place(request)).project.id

    def find() -> list[api.Pattern]:
        seen: dict[tuple[_Kind, str], list[Entry]] = {}
        for entry in store.select(Filter(project=project, kinds=("command",)), "newest", _READ):
            if entry.outcome == "failed":
                seen.setdefault(("repeated_failure", entry.title), []).append(entry)
        turns: dict[str, tuple[Entry, set[str]]] = {}
        for entry in store.select(Filter(project=project, kinds=("edit", "commit")), "newest", _READ):
            change = f"{entry.session}/{entry.turn}" if entry.session else entry.id
            turns.setdefault(change, (entry, set()))[1].update(entry.files)
        for entry, files in turns.values():
            for pair in combinations(sorted(files), 2) if len(files) <= _FOCUSED_FILES else ():
                seen.setdefault(("changed_together", " and ".join(pair)), []).append(entry)
        return [
            api.Pattern(kind=kind, text=text, count=len(entries), latest=entries[0].id)
            for (kind, text), entries in seen.items()
            if len(entries) >= _LEAST[kind]
        ]

    return api.Patterns(sorted(await trio.to_thread.run_sync(find), key=lambda found: -found.count)[:_TOP])


async def _counts(runtime: Runtime, project: str, prefix: str) -> Counter[str]:
    shelves = await runtime.shelves(projects_of(runtime, Filter(project=project)), with_vectors=False)

    def count() -> Counter[str]:
        counts = Counter[str]()
        for shelf in shelves:
            with shelf.lock:
                counts += shelf.counts(prefix)
        return counts

    return await trio.to_thread.run_sync(count)
