"""Forgetting, undoing that, and compacting. An archived entry is kept whole, and is found by its id alone."""

from collections.abc import Callable
from datetime import timedelta

from msgspec.structs import replace

from imprint import api
from imprint.core import times
from imprint.core.errors import ImprintError, NotFoundError
from imprint.core.filters import PERSONAL, Filter
from imprint.core.ports import Store
from imprint.core.records import Entry, Link, Record
from imprint.history.derived import following
from imprint.history.revisions import archived, restored, revised
from imprint.operations.access import (
    caught_up,
    edit,
    edit_saving,
    entry_named,
    every,
    live_entry,
    place_or_all,
)
from imprint.operations.editing import save_beside
from imprint.operations.parts import Intake, Reader, Writer
from imprint.operations.settling import settle
from imprint.recall.search import present, tokens_of
from imprint.rules.weighing import conflict_between

_SUMMARY_FILES = 20
_RETRACTED = "retracted"


async def forget(intake: Intake, request: api.Forget) -> api.Changed:
    """Archive entries, or all that one session produced. It can be undone."""
    store, reason = intake.store, request.reason
    session = await _session(intake, request)

    def change(records: list[Record]) -> None:
        named = (entry for entry in _named(store, request.ids) if not entry.archived)
        records += (archived(entry, "forgotten", reason, times.now()) for entry in named)
        if session:
            _retract(store, session, reason, records)

    return await _changed(intake, change)


async def restore(intake: Intake, request: api.Forget) -> api.Changed:
    """Bring back entries that were forgotten, superseded or compacted, or a forgotten session."""
    store, session = intake.store, await _session(intake, request)

    def change(records: list[Record]) -> None:
        entries = [entry for entry in _named(store, request.ids) if entry.archived]
        if session:
            hidden = every(store, Filter(session=session, flags=("archived",)))
            entries = [entry for entry in hidden if entry.archived == _RETRACTED]
            links = (
                link for link in _links_of(store, session, "retracted") if link.predicate != "supersedes"
            )
            records += (replace(link, archived="") for link in links)
        _bring_back(store, entries, records)
        records += (
            conflict_between(rule, winner)
            for rule in entries
            if (rule.kind, rule.archived) == ("rule", "superseded")
            for winner in store.find(rule.reason.removeprefix("by "))
            if not winner.archived
        )
        records += (
            replace(link, archived="removed") for entry in entries for link in _supersessions(store, entry)
        )

    return await _changed(intake, change)


async def stale(reader: Reader, request: api.Stale) -> api.Results:
    """The oldest saved entries that are not pinned, as candidates for compaction."""
    place = await place_or_all(reader, request)
    await caught_up(reader)
    found = stale_entries(reader.store, place.project.id if place else "", request.days, request.namespace)
    results = [present(entry, reader.store.projects, "standard") for entry in found[: request.limit]]
    return api.Results(total=len(found), results=results, tokens=sum(map(tokens_of, results)))


async def compact(writer: Writer, request: api.Compact) -> api.Compacted:
    """Archive entries of one project and add their summary, all or nothing."""
    store, place = writer.store, await place_or_all(writer, request)
    if bool(request.text.strip()) != bool(request.title.strip()):
        raise ImprintError(
            "a summary needs both a title and a text", "title" if request.text.strip() else "text"
        )
    first, events = live_entry(store, request.ids[0], "ids"), []
    project = place.project.id if place and first.project != PERSONAL else first.project
    if request.text.strip():
        fields = {"text": request.text, "title": request.title, "kind": "summary"}
        events = [save_beside(writer, first, fields, request.session)]
    await caught_up(writer)

    def change(summary: Entry | None, records: list[Record]) -> api.Compacted:
        entries = list(dict.fromkeys(live_entry(store, entry_id, "ids") for entry_id in request.ids))
        for entry in entries:
            if entry.project != project:
                name = store.projects[entry.project].name
                raise ImprintError(
                    f'"{entry.title}" is in the project {name}; compact one project at a time', "ids"
                )
        reason, before = f"into {summary.id}" if summary else "", store.count(Filter(project=project))
        records += (archived(entry, "compacted", reason, times.now(), request.session) for entry in entries)
        records += [_summing_up(summary, entries)] if summary else []
        return api.Compacted(
            archived=len(entries),
            summary_id=summary.id if summary else None,
            total_before=before,
            total_after=before - len(entries) + bool(summary),
        )

    return await edit_saving(writer, events, change)


def stale_entries(store: Store, project: str, days: float, namespace: str = "") -> list[Entry]:
    limit = times.now() - timedelta(days=days)
    old = every(
        store, Filter(project=project, layer="refined", flags=("saved",), namespace=namespace, before=limit)
    )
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


async def _changed(writer: Writer, change: Callable[[list[Record]], None]) -> api.Changed:
    store = writer.store

    def counted(records: list[Record]) -> api.Changed:
        change(records)
        ids = list(dict.fromkeys(one.id for one in records if isinstance(one, Entry) and one.is_latest))
        touched = (one for one in following(store, records, times.now()) if isinstance(one, Entry))
        dependents = (one for one in touched if one.kind != "reply")  # a finding's reply is only hushed
        return api.Changed(ids, len(ids), [present(one, store.projects, "summary") for one in dependents])

    return await edit(writer, counted)


async def _session(intake: Intake, request: api.Forget) -> str:
    """The session that the request names, whole or by its start."""
    store, name = intake.store, request.session
    if bool(request.ids) == bool(name):
        raise ImprintError("give either `ids` or `session`", "ids")
    if not name:
        return ""
    await settle(intake)  # its last lines may still be on their way
    if store.count(Filter(session=name, every_revision=True)):
        return name
    known = {*store.sessions, *(link.session for link in list(store.links.values()))}
    known |= {entry.archived_by for entry in every(store, Filter(flags=("archived",)))}
    fitting = [name] if name in known else [session for session in known if session.startswith(name)]
    if len(fitting) != 1:
        problem = "several sessions start with" if fitting else "no session has the id"
        raise NotFoundError(f"{problem} {name[:60]!r}; `imprint show ID` names an entry's session", "session")
    return fitting[0]


def _named(store: Store, ids: list[str]) -> list[Entry]:
    return list(dict.fromkeys(entry_named(store, entry_id, "ids") for entry_id in ids))


def _retract(store: Store, session: str, reason: str, records: list[Record]) -> None:
    """What the session added is archived, and what it revised, superseded or compacted comes back."""
    records += (replace(link, archived="retracted") for link in _links_of(store, session, ""))
    displaced = [entry for entry in every(store, Filter(flags=("archived",))) if entry.archived_by == session]
    written = every(store, Filter(session=session, every_revision=True))
    now, returning = times.now(), list[Entry]()
    for entry_id in dict.fromkeys(entry.id for entry in [*written, *displaced]):
        *older, latest = store.versions(entry_id)
        records += (replace(version, reason=_RETRACTED) for version in older if version.session == session)
        sound = [version for version in older if version.session != session and version.reason != _RETRACTED]
        if latest.archived and latest.archived_by != session:
            continue
        if latest.session != session:
            returning += [latest] if latest.archived else []
        elif sound:
            closed, reverted = revised(latest, replace(sound[-1], valid_from=now))
            records.append(replace(closed, reason=_RETRACTED))
            returning.append(reverted)
        else:
            records.append(archived(latest, _RETRACTED, reason, now))
    _bring_back(store, returning, records)


def _bring_back(store: Store, entries: list[Entry], records: list[Record]) -> None:
    """One whose key has passed to another entry comes back without it."""
    changed = {record.id: record for record in records if isinstance(record, Entry) and record.is_latest}
    claimed: set[str] = set()
    for entry in sorted(entries, key=lambda entry: entry.valid_from, reverse=True):
        others = (
            changed.get(other.id, other) for other in store.find(entry.identity) if other.id != entry.id
        )
        taken = entry.key and (entry.identity in claimed or any(not other.archived for other in others))
        claimed.add(entry.identity)
        records.append(restored(replace(entry, key="") if taken else entry))


def _links_of(store: Store, session: str, state: str) -> list[Link]:
    return [link for link in store.links.values() if (link.session, link.archived) == (session, state)]


def _supersessions(store: Store, entry: Entry) -> list[Link]:
    links = store.links_at(entry.id) if entry.archived == "superseded" else []
    return [link for link in links if (link.predicate, link.object) == ("supersedes", entry.id)]
