"""Importing what other memory tools hold."""

import ntpath
from collections.abc import Iterator
from datetime import datetime
from itertools import islice

import trio
from msgspec.structs import replace

from imprint import api
from imprint.core import times
from imprint.core.errors import ImprintError, UnavailableError, describe
from imprint.core.events import Event, Note, Place, Seen
from imprint.core.filters import PERSONAL_NAME, Filter
from imprint.core.ports import Report, Store
from imprint.core.records import Entry, Project, Record, Session, digest, text_digest
from imprint.history.changes import Changes, keeping
from imprint.history.revisions import archived
from imprint.language.prompt_injection import flag_injections
from imprint.operations.access import every
from imprint.operations.foreign_ties import import_ties
from imprint.operations.parts import Reader, Writer
from imprint.sources.files.file_text import Problems, modified_at
from imprint.sources.other_tools.items import Foreign, Tie
from imprint.sources.other_tools.readers import read_foreign
from imprint.stages.scrub import scrub_id

_PART = 1000
_CHUNK = 200
_CHUNK_CHARACTERS = 1 << 20  # a chunk is one journal line, and hooks wait for it
_MESSAGES = ("prompt", "reply")
_STANDING = ("strength", "force", "pinned", "seen", "last_seen", "sources", "concepts", "files", "origin")


async def import_foreign(
    writer: Writer, sizes: dict[str, int], request: api.Ingest, report: Report
) -> api.Ingested:
    skipped: list[api.Skipped] = []
    new, sessions = set[str](), set[str]()
    ties: list[tuple[Tie, Problems]] = []
    marks: set[str] = set()
    prompts = done = 0
    for path, size in sizes.items():
        problems = Problems(path, skipped)
        parts, stored, withheld = _parts(path, problems), 0, 0
        default = await _default_project(writer, request.cwd)
        while part := await trio.to_thread.run_sync(next, parts, None):
            modified, read = part
            items = [item for item in read if isinstance(item, Foreign)]
            ties += [(tie, problems) for tie in read if isinstance(tie, Tie)]
            marks.update(mark for item in items for mark in (item.id, item.alias) if mark)
            prompts += sum(item.kind == "prompt" for item in items)
            sessions.update(item.session for item in items if item.session)
            for project, chunk in _chunks(items, request.project, default):
                try:
                    added, left_out = await _store(writer, chunk, project, modified, request.dry_run)
                    new |= added
                    withheld += left_out
                except UnavailableError:
                    raise
                except ImprintError as error:
                    problems.add(None, f"{len(chunk)} not stored: {error}")
                stored += sum(len(item.text) for item in chunk)
                await report(api.Progress(done + min(stored, size), sum(sizes.values())))
        if withheld:
            problems.give_up(
                None, f"{withheld} withheld: capture is off for the project, or they were erased"
            )
        done += size
        await report(api.Progress(done, sum(sizes.values())))
    await import_ties(writer, ties, marks, request.dry_run)
    return api.Ingested(
        files=len(sizes),
        sessions=len(sessions),
        prompts=prompts,
        tool_calls=0,
        failed_tool_calls=0,
        new=len(new),
        skipped=skipped,
    )


def _parts(path: str, problems: Problems) -> Iterator[tuple[datetime, list[Foreign | Tie]]]:
    """Each with the file's time. A part is all that is held of the file at once."""
    try:
        modified, items = modified_at(path), read_foreign(path, problems)
        while part := list(islice(items, _PART)):
            yield modified, part
    except (ImprintError, OSError) as error:
        problems.give_up(None, describe(error))


async def _default_project(reader: Reader, cwd: str) -> str:
    """For a file that names none. The folder that it was downloaded to must not become a project."""
    if cwd:
        place = await reader.place(api.Scope(cwd=cwd))
        if place.project.id in reader.store.projects or place.project.root_commits:
            return place.root
    return reader.settings.default_project or "unfiled"


def _chunks(items: list[Foreign], chosen: str, default: str) -> Iterator[tuple[str, list[Foreign]]]:
    """Each has one project, which is in the journal before the next is resolved, so namesakes stay apart."""
    groups: dict[str, list[Foreign]] = {}
    for item in items:
        groups.setdefault(PERSONAL_NAME if item.personal else chosen or item.project, []).append(item)
    for name, group in groups.items():
        if name != chosen:  # a Windows path means nothing here, and its last part may
            name = scrub_id(ntpath.basename(name.rstrip("\\")) if "\\" in name else name).strip()
        chunk, size = list[Foreign](), 0
        for item in group:
            if len(chunk) == _CHUNK or size > _CHUNK_CHARACTERS:
                yield name or default, chunk
                chunk, size = [], 0
            chunk.append(item)
            size += len(item.text)
        yield name or default, chunk


async def _store(
    writer: Writer, items: list[Foreign], project: str, modified: datetime, dry_run: bool
) -> tuple[set[str], int]:
    """Returns the ids of the entries that are new or revised, and how many were withheld."""
    store, place = writer.store, await writer.place(api.Scope(project=project))

    def change(staged: list[Seen], records: list[Record]) -> tuple[set[str], int]:
        drafted: list[tuple[Foreign, Entry]] = []
        for item, seen in zip(items, staged, strict=True):
            if seen.entry:  # one that is withheld has none
                entry = _entry(item, replace(seen.entry, project=place.project.id), seen.event.note or Note())
                if not any(store.tombstones.covers(one, importing=True) for one in (entry, *seen.former)):
                    drafted.append((item, entry))
        changes, said = Changes(store), _said_already(store, [entry for _, entry in drafted])
        added = [
            (item, entry)
            for item, entry in drafted
            if _saying(entry) not in said and _merge(changes, entry, item.replaces)
        ]
        if any(
            isinstance(record, Entry) and record.project == place.project.id for record in changes.records()
        ):
            records += _project(store, place.project)
        records += [*changes.records(), *_sessions(store, [(i, _known(changes, e) or e) for i, e in added])]
        return {entry.id for _, entry in added}, len(items) - len(drafted)

    events = [_event(item, project, place, modified) for item in items]
    return await writer.edit_with(events, change, bulk=True, dry_run=dry_run)


def _event(item: Foreign, project: str, place: Place, modified: datetime) -> Event:
    is_message = item.layer == "base" and item.kind in _MESSAGES
    note = Note(
        kind=item.kind,
        title=item.title,
        key=item.key,
        concepts=item.concepts,
        strength=item.strength,
        pinned=item.pinned,
        tool=item.tool,
        category=item.category,
    )
    return Event(
        kind=item.kind if is_message else "note",
        source="import",
        time=min(item.created or item.updated or modified, times.now()),
        position=item.id,
        agent=item.agent,
        session=item.session,
        personal=item.personal,
        namespace=item.namespace,
        project=project,
        cwd=place.root,
        text=item.text,
        files=item.files,
        final=item.kind == "reply",
        note=None if is_message else note,
    )


def _entry(item: Foreign, drafted: Entry, note: Note) -> Entry:
    now = times.now()
    updated = min(item.updated or drafted.valid_from, now)
    entry = replace(
        drafted,
        id=item.id,
        alias="" if item.alias == item.id else item.alias,
        layer=item.layer,
        # An observation may quote a tool's output.
        text=flag_injections(drafted.text) if item.kind == "observation" else drafted.text,
        tool=note.tool,
        category=note.category,
        force=item.force,
        seen=item.seen,
        last_seen=updated if updated > drafted.valid_from else None,
        sources=item.sources,
        quoted=(),  # no rule is taken from an imported prompt, so it keeps all its words
        commit="",  # today's checkout says nothing about the code that it was written for
        branch="",
        anchors=(),
    )
    if item.archived:
        entry = archived(
            entry, item.archived, item.reason or f"in {item.agent}", min(item.ended or updated, now)
        )
    # It tells a change in the other tool from a change made here, which the same export must not undo.
    state = (entry.title, entry.text, item.archived, item.strength, item.force, item.pinned, item.seen)
    return replace(entry, origin=digest(item.id, repr((*state, item.sources))))


def _known(changes: Changes, entry: Entry) -> Entry | None:
    return next(iter(changes.find(entry.id) or (changes.find(entry.alias) if entry.alias else ())), None)


def _merge(changes: Changes, entry: Entry, replaces: tuple[str, ...]) -> bool:
    """Whether the entry is new, or a new revision."""
    known = _known(changes, entry)
    if known is None:
        for old in (old for old_id in replaces for old in changes.find(old_id) if not old.archived):
            changes.put(archived(old, "superseded", f"by {entry.id}", entry.valid_from))
        changes.put(_beside_rivals(changes, entry))
        return True
    if entry.alias and known.id == entry.id and not known.alias:
        known = changes.put(replace(known, alias=entry.alias))
    changed = max(filter(None, (entry.valid_from, entry.last_seen, entry.valid_to)))
    if known.archived or known.origin == entry.origin or changed < (known.last_seen or known.valid_from):
        return False
    if known.id != entry.id and changed == (known.last_seen or known.valid_from):  # another machine's copy
        return False
    if known.source != "import" and changed <= known.valid_from:  # it was edited here since
        return False
    is_revised = (known.title, known.text) != (entry.title, entry.text)
    if is_revised:
        kept = keeping(entry, known, "project", "topic", "key", "alias")
        latest = changes.revise(known, replace(kept, valid_from=entry.last_seen or entry.valid_from))
    else:
        latest = changes.put(replace(keeping(known, entry, *_STANDING), pinned=known.pinned or entry.pinned))
    if entry.archived:
        changes.put(archived(latest, entry.archived, entry.reason, entry.valid_to or changed))
    return is_revised


def _beside_rivals(changes: Changes, entry: Entry) -> Entry:
    """A project has a key once, and the later entry wins."""
    rivals = changes.find(entry.identity) if entry.key and not entry.archived else []
    for rival in (rival for rival in rivals if not rival.archived):
        if (rival.last_seen or rival.valid_from) >= (entry.last_seen or entry.valid_from):
            return archived(entry, "superseded", f"by {rival.id}", rival.valid_from)
        changes.put(archived(rival, "superseded", f"by {entry.id}", entry.last_seen or entry.valid_from))
    return entry


def _saying(entry: Entry) -> tuple[str, str, str]:
    return entry.session, entry.kind, text_digest(entry.text)


def _said_already(store: Store, entries: list[Entry]) -> set[tuple[str, str, str]]:
    """The messages of these sessions that a hook, a transcript or a chat export has brought."""
    sessions = {entry.session for entry in entries if entry.kind in _MESSAGES}
    return {
        _saying(known)
        for session in sessions
        if session in store.sessions
        for known in every(store, Filter(session=session, kinds=_MESSAGES, every_revision=True))
        if known.source != "import"
    }


def _project(store: Store, project: Project) -> list[Record]:
    """A project that was only a name takes up the folder."""
    known = store.projects.get(project.id)
    if known and project.paths and not known.paths:
        return [
            replace(known, paths=project.paths, remotes=project.remotes, root_commits=project.root_commits)
        ]
    return [] if known else [project]


def _sessions(store: Store, added: list[tuple[Foreign, Entry]]) -> list[Session]:
    """They are history: with no `live_since`, no boundary or model takes them up."""
    sessions: dict[str, Session] = {}
    for item, entry in added:
        if not entry.session or item.personal:
            continue
        span = [min(time, times.now()) for time in (*item.session_times, entry.valid_from) if time]
        session = (sessions.get(entry.session) or store.sessions.get(entry.session)) or Session(
            id=entry.session,
            agent=entry.agent,
            project=entry.project,
            started=min(span),
            last_seen=max(span),
            state="completed",
        )
        if not session.live_since:
            started, last_seen = min(session.started, *span), max(session.last_seen, *span)
            sessions[session.id] = replace(session, started=started, last_seen=last_seen)
    return [session for session in sessions.values() if session != store.sessions.get(session.id)]
