"""Forgetting, undoing that, and compacting. An archived entry is kept whole, and is found by its id alone."""

from collections.abc import Callable
from datetime import timedelta

from msgspec.structs import replace

from imprint import api, times
from imprint.errors import ImprintError, NotFoundError
from imprint.filters import PERSONAL, Filter
from imprint.operations.access import caught_up, edit, entry_named, every, live_entry, place_or_all
from imprint.operations.editing import draft
from imprint.operations.runtime import Runtime
from imprint.ports import Store
from imprint.recall.search import present, tokens_of
from imprint.records import Entry, Link, Record
from imprint.stages.revisions import archived, restored, revised
from imprint.stages.scrub import scrub_text

_SUMMARY_FILES = 20


async def forget(runtime: Runtime, request: api.Forget) -> api.Changed:
    """Archive entries, or all that one session produced. It can be undone."""
    store, reason = runtime.store, scrub_text(request.reason)
    session = await _session(runtime, request)

    def change(records: list[Record]) -> None:
        named = (entry for entry in _named(store, request.ids) if not entry.archived)
        records += (archived(entry, "forgotten", reason, times.now()) for entry in named)
        records += _retracted(store, session, reason) if session else ()

    return await _changed(runtime, change)


async def restore(runtime: Runtime, request: api.Forget) -> api.Changed:
    """Bring back entries that were forgotten, superseded or compacted, or a forgotten session."""
    store, session = runtime.store, await _session(runtime, request)

    def change(records: list[Record]) -> None:
        entries = [entry for entry in _named(store, request.ids) if entry.archived]
        if session:
            hidden = every(store, Filter(session=session, flags=("archived",)))
            entries = [entry for entry in hidden if entry.archived == "retracted"]
            links = (
                link for link in _links_of(store, session, "retracted") if link.predicate != "supersedes"
            )
            records += (replace(link, archived="") for link in links)
        for entry in entries:
            # Its key may have passed to a successor.
            taken = entry.key and any(not other.archived for other in store.find(entry.identity))
            records.append(restored(replace(entry, key="") if taken else entry))
            records += (replace(link, archived="removed") for link in _supersessions(store, entry))

    return await _changed(runtime, change)


async def stale(runtime: Runtime, request: api.Stale) -> api.Results:
    """The oldest saved entries that are not pinned, as candidates for compaction."""
    place = await place_or_all(runtime, request)
    await caught_up(runtime)
    found = stale_entries(runtime.store, place.project.id if place else "", request.days, request.namespace)
    results = [present(entry, runtime.store.projects, "standard") for entry in found[: request.limit]]
    return api.Results(total=len(found), results=results, tokens=sum(map(tokens_of, results)))


async def compact(runtime: Runtime, request: api.Compact) -> api.Compacted:
    """Archive entries of one project and add their summary, all or nothing."""
    store, place = runtime.store, await place_or_all(runtime, request)
    if bool(request.text.strip()) != bool(request.title.strip()):
        raise ImprintError(
            "a summary needs both a title and a text", "title" if request.text.strip() else "text"
        )
    first, summary = live_entry(store, request.ids[0], "ids"), None
    project = place.project.id if place and first.project != PERSONAL else first.project
    if request.text.strip():
        fields = {"text": request.text, "title": request.title, "kind": "summary"}
        summary = await draft(runtime, first, fields, request.session)
    await caught_up(runtime)

    def change(records: list[Record]) -> api.Compacted:
        entries = list(dict.fromkeys(live_entry(store, entry_id, "ids") for entry_id in request.ids))
        for entry in entries:
            if entry.project != project:
                name = store.projects[entry.project].name
                raise ImprintError(
                    f"{entry.id} is in the project {name}; compact one project at a time", "ids"
                )
        reason, before = f"into {summary.id}" if summary else "", store.count(Filter(project=project))
        records += (archived(entry, "compacted", reason, times.now()) for entry in entries)
        records += [_summing_up(summary, entries)] if summary else []
        return api.Compacted(
            archived=len(entries),
            summary_id=summary.id if summary else None,
            total_before=before,
            total_after=before - len(entries) + bool(summary),
        )

    return await edit(runtime, change)


def stale_entries(store: Store, project: str, days: float, namespace: str = "") -> list[Entry]:
    limit = times.now() - timedelta(days=days)
    old = every(store, Filter(project=project, layer="refined", namespace=namespace, before=limit))
    return [entry for entry in old if not entry.pinned]


def _summing_up(summary: Entry, entries: list[Entry]) -> Entry:
    """It stands in for them, so it is about their files too."""
    files = dict.fromkeys([*summary.files, *(path for entry in entries for path in entry.files)])
    return replace(
        summary,
        files=tuple(files)[:_SUMMARY_FILES],
        sources=tuple(entry.id for entry in entries),
        pinned=any(entry.pinned for entry in entries),
    )


async def _changed(runtime: Runtime, change: Callable[[list[Record]], None]) -> api.Changed:
    def counted(records: list[Record]) -> list[str]:
        change(records)
        return list(dict.fromkeys(record.id for record in records if isinstance(record, Entry)))

    ids = await edit(runtime, counted)
    return api.Changed(ids, len(ids))


async def _session(runtime: Runtime, request: api.Forget) -> str:
    """The session that the request names, whole or by its start."""
    store, name = runtime.store, request.session
    if bool(request.ids) == bool(name):
        raise ImprintError("give either `ids` or `session`", "ids")
    if not name:
        return ""
    await runtime.settle()  # its last lines may still be on their way
    if any(store.count(Filter(session=name, flags=flags)) for flags in ((), ("archived",))):
        return name
    known = {*store.sessions, *(link.session for link in list(store.links.values()))}
    fitting = [name] if name in known else [session for session in known if session.startswith(name)]
    if len(fitting) != 1:
        problem = "several sessions start with" if fitting else "no session has the id"
        raise NotFoundError(f"{problem} {name[:60]!r}; `imprint show ID` names an entry's session", "session")
    return fitting[0]


def _named(store: Store, ids: list[str]) -> list[Entry]:
    return list(dict.fromkeys(entry_named(store, entry_id, "ids") for entry_id in ids))


def _retracted(store: Store, session: str, reason: str) -> list[Record]:
    """What the session added is archived, and what it revised, superseded or compacted comes back."""
    now, links = times.now(), _links_of(store, session, "")
    records: list[Record] = [replace(link, archived="retracted") for link in links]
    displaced = [link.object for link in links if link.kind == "relation" and link.predicate == "supersedes"]
    for entry in every(store, Filter(session=session)):
        older = store.versions(entry.id) if entry.revision > 1 else []
        if others := [version for version in older if version.session != session]:
            records += revised(entry, replace(others[-1], valid_from=now))
        else:
            records.append(archived(entry, "retracted", reason, now))
            displaced += entry.sources
    for entry in (entry for entry_id in displaced for entry in store.find(entry_id)):
        if entry.archived in ("superseded", "compacted") and entry.session != session:
            records.append(restored(entry))
    return records


def _links_of(store: Store, session: str, state: str) -> list[Link]:
    return [link for link in store.links.values() if (link.session, link.archived) == (session, state)]


def _supersessions(store: Store, entry: Entry) -> list[Link]:
    links = store.links_at(entry.id) if entry.archived == "superseded" else []
    return [link for link in links if (link.predicate, link.object) == ("supersedes", entry.id)]
