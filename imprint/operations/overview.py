"""What a project's memory is about: its topics, its profile and what recurs."""

from collections import Counter

import trio

from imprint import api
from imprint.core.filters import Filter
from imprint.core.records import profile_id
from imprint.history.recurrences import recurrences
from imprint.operations.access import caught_up, place_or_all
from imprint.operations.cluster_names import concept_counts
from imprint.operations.parts import Reader, Searcher
from imprint.operations.searching import projects_of

_TOP = 20


async def topics(searcher: Searcher, request: api.Scope) -> api.Topics:
    """The topics in use, with their numbers of entries."""
    place = await place_or_all(searcher, request)
    counts = await _counts(searcher, place.project.id if place else "", "t:")
    return api.Topics([api.Topic(*topic) for topic in sorted(counts.items(), key=lambda t: (-t[1], t[0]))])


async def profile(searcher: Searcher, request: api.Survey) -> api.Profile:
    """A project's counts, and the concepts and files that come up most."""
    store, known = searcher.store, None if request.all_projects else (await searcher.place(request)).project
    project = known.id if known else ""
    await caught_up(searcher)
    links = Counter(
        link.kind
        for link in list(store.links.values())
        if project in ("", link.project) and not link.archived
    )
    if request.latest:
        latest = await trio.to_thread.run_sync(
            store.select, Filter(project=project), "newest", request.latest
        )
        concepts = concept_counts(latest)
        files = Counter(path for entry in latest for path in entry.files)
    else:
        latest, concepts, files = (
            [],
            await _counts(searcher, project, "c:"),
            await _counts(searcher, project, "f:"),
        )
    return api.Profile(
        project=known.name if known else "",
        description="".join(entry.text for entry in store.find(profile_id(project)) if not entry.archived),
        sessions=sum(project in ("", session.project) for session in list(store.sessions.values())),
        entries=store.count(Filter(project=project)),
        memories=store.count(Filter(project=project, flags=("listed",))),
        facts=links["fact"],
        links=links["relation"],
        concepts=dict(concepts.most_common(_TOP)),
        files=dict(files.most_common(_TOP)),
        kinds=dict(Counter(entry.kind for entry in latest).most_common()),
    )


async def patterns(reader: Reader, request: api.Scope) -> api.Patterns:
    """What recurs in a project's recent work: the same failure, and files that change together."""
    store, project = reader.store, (await reader.place(request)).project.id

    found = await trio.to_thread.run_sync(recurrences, store, project)
    return api.Patterns(
        [
            api.Pattern(kind=kind, text=" and ".join(names), count=len(entries), latest=entries[0].id)
            for kind, names, entries in found[:_TOP]
        ]
    )


async def _counts(searcher: Searcher, project: str, prefix: str) -> Counter[str]:
    catalogs = await searcher.catalogs(projects_of(searcher, Filter(project=project)), with_vectors=False)

    def count() -> Counter[str]:
        counts = Counter[str]()
        for catalog in catalogs:
            with catalog.lock:
                counts += catalog.counts(prefix)
        return counts

    return await trio.to_thread.run_sync(count)
