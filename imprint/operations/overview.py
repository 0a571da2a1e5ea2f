"""What a project's memory is about: its topics, its profile and what recurs."""

from collections import Counter

import trio

from imprint import api
from imprint.filters import Filter
from imprint.operations.access import caught_up, place_or_all
from imprint.operations.runtime import Runtime
from imprint.operations.searching import projects_of
from imprint.records import profile_id
from imprint.stages.recurrences import recurrences

_TOP = 20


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
        description="".join(entry.text for entry in store.find(profile_id(project.id)) if not entry.archived),
        sessions=sum(session.project == project.id for session in list(store.sessions.values())),
        entries=store.count(Filter(project=project.id)),
        memories=store.count(Filter(project=project.id, flags=("listed",))),
        facts=sum(link.kind == "fact" for link in links),
        links=sum(link.kind == "relation" for link in links),
        concepts=dict((await _counts(runtime, project.id, "c:")).most_common(_TOP)),
        files=dict((await _counts(runtime, project.id, "f:")).most_common(_TOP)),
    )


async def patterns(runtime: Runtime, request: api.Scope) -> api.Patterns:
    """What recurs in a project's recent work: the same failure, and files that change together."""
    store, project = runtime.store, (await runtime.place(request)).project.id

    found = await trio.to_thread.run_sync(recurrences, store, project)
    return api.Patterns(
        [
            api.Pattern(kind=kind, text=" and ".join(names), count=len(entries), latest=entries[0].id)
            for kind, names, entries in found[:_TOP]
        ]
    )


async def _counts(runtime: Runtime, project: str, prefix: str) -> Counter[str]:
    shelves = await runtime.shelves(projects_of(runtime, Filter(project=project)), with_vectors=False)

    def count() -> Counter[str]:
        counts = Counter[str]()
        for shelf in shelves:
            with shelf.lock:
                counts += shelf.counts(prefix)
        return counts

    return await trio.to_thread.run_sync(count)
