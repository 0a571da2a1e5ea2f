"""Every write, with where it came from and what the scrubber did to it."""

import heapq
import re
from collections.abc import Iterator
from datetime import datetime
from operator import attrgetter

import trio
from msgspec.structs import astuple, replace

from imprint import api
from imprint.core import times
from imprint.core.changed_settings import ChangedSetting
from imprint.core.records import (
    Entry,
    Erasure,
    Line,
    Link,
    Project,
    Record,
    Share,
    Trail,
    heir,
    wrong_commands_id,
)
from imprint.language import prose
from imprint.operations.access import place_or_all
from imprint.operations.audit_words import deed, flipped, was_asked_for, who
from imprint.operations.parts import Reader
from imprint.sinks.journal.tail import newest_first
from imprint.sinks.side_log import read_lines

_MARK = re.compile(r"\[REDACTED\]|\[FLAGGED:([a-z-]{1,30})\]")
_MARK_BYTES = (b"[REDACTED]", b"[FLAGGED:")
_CHANGE_BYTES = (
    *(
        b'"layer":',
        b'"archived":',
        b'"type":"task"',
        b'"type":"conflict"',
        b'"type":"link"',
        b'"type":"erasure"',
    ),
    *(b'"origin":"dashboard', b'"origin":"socket', b'"origin":"tcp', b'"origin":"mcp'),
)
_IN_PLACE = re.compile("update|pin|concepts|restore|review|confirm|merge|split")  # in an operation's name
_MOST_NEEDLES = 20
_TIME = attrgetter("time")
_AROUND = 70  # characters


async def audit(reader: Reader, request: api.Audit) -> api.AuditLines:
    """The writes, newest first, each with who did what."""
    place, before = await place_or_all(reader, request), request.before or reader.last_line + 1
    projects, project = reader.store.projects, place.project.id if place else ""
    whole = {project, *(known for known in list(projects) if heir(projects, known) == project)}
    trails = set(map(wrong_commands_id, whole))  # which name no project
    needles = [
        tuple(name.encode() for name in names)
        for names in (whole | trails, [request.id], [request.origin])
        if all(map(str.isalnum, names))
    ]
    if request.marked:
        needles.append(_MARK_BYTES)
    elif request.only == "changes":
        needles.append(_CHANGE_BYTES)

    def concerns(record: Record) -> bool:
        is_its = not project or _owner(record) in whole or record.id in trails
        return is_its and record.id.startswith(request.id)

    def is_wanted(put: api.Written) -> bool:
        return bool(put.did) and not (request.only == "changes" and put.did.startswith("Captured"))

    def lines() -> Iterator[api.AuditLine]:
        for line in newest_first(reader.data.journal, before, needles):
            is_within = any(map(concerns, line.put)) or not (project or request.id)
            if is_within and any(one.startswith(request.origin) for one in (line.origin, _asker(line))):
                shown = _shown(reader, line)
                if request.marked:
                    yield from [shown] if any(put.excerpt for put in shown.records) else []
                elif not request.only:
                    yield shown
                elif wanted := list(filter(is_wanted, shown.records)):
                    yield replace(shown, records=wanted)

    def read() -> api.AuditLines:
        page, records, following = list[api.AuditLine](), 0, 0
        for line in lines():
            if len(page) == request.limit or 0 < request.records <= records:
                following = page[-1].seq
                break
            page.append(line)
            records += len(line.records)
        if request.only and not (request.id or request.marked):
            since, until = _time_of(reader, following), _time_of(reader, request.before)
            others = (
                line
                for line in _settings_changed(reader, whole if project else set())
                if since <= line.time < (until or "9") and line.origin.startswith(request.origin)
            )
            page = list(heapq.merge(page, sorted(others, key=_TIME, reverse=True), key=_TIME, reverse=True))
        return api.AuditLines(page, following)

    return await trio.to_thread.run_sync(read)


def _time_of(reader: Reader, seq: int) -> str:
    return (
        next((times.iso(line.time) for line in newest_first(reader.data.journal, seq + 1)), "") if seq else ""
    )


def _settings_changed(reader: Reader, projects: set[str]) -> Iterator[api.AuditLine]:
    """Newest first within each file. What holds everywhere concerns each project."""

    def line(time: datetime, by: str, did: str, project: str = "") -> api.AuditLine:
        put = api.Written("setting", "", did, did=did, project=project)
        return api.AuditLine(seq=0, time=times.iso(time), origin=by, writer="", records=[put], who=who(by))

    erasures = list(reader.store.tombstones.by_id.values())
    purged = {
        erasure.project for erasure in erasures if erasure.how == "purge"
    } - reader.store.projects.keys()
    for flip in reversed(reader.consent.switches.flips):
        if not (projects and flip.project) or flip.project.id in projects:
            name = flip.project.name if flip.project and flip.project.id not in purged else ""
            yield line(flip.time, flip.by, flipped(flip), name)
    for change in reversed(read_lines(reader.data.changed_settings, ChangedSetting)):
        yield line(change.time, change.by, change.what)


def _owner(record: Record) -> str:
    return record.id if isinstance(record, Project | Share) else getattr(record, "project", "")


def _asker(line: Line) -> str:
    return next((put.by for put in line.put if isinstance(put, Erasure) and put.by), line.origin)


def _shown(reader: Reader, line: Line) -> api.AuditLine:
    projects, earlier = reader.store.projects, _earlier(reader, line)

    def worded(record: Record) -> api.Written:
        if isinstance(record, Trail) and (
            owners := [p for p in list(projects.values()) if wrong_commands_id(p.id) == record.id]
        ):
            return replace(
                _written(record), did="Changed which commands are not told", project=owners[0].name
            )
        did, title = deed(record, earlier.get(record.id), line)
        owner = projects.get(heir(projects, _owner(record)))
        return replace(_written(record), did=did, title=title, project=owner.name if owner else "")

    return api.AuditLine(
        seq=line.seq,
        time=times.iso(line.time),
        origin=line.origin,
        writer=line.writer,
        records=list(map(worded, line.put)),
        who=who(_asker(line)),
    )


def _earlier(reader: Reader, line: Line) -> dict[str, Entry]:
    """How its entries stood before. A pin or a restoring changes one in place, so an older line has that."""
    entries = [put for put in line.put if isinstance(put, Entry)]
    found = {entry.id: entry for entry in entries if not entry.is_latest}
    if was_asked_for(line) and _IN_PLACE.search(line.origin):
        sought = {entry.id for entry in entries if not entry.archived} - found.keys()
        needles = [tuple(one.encode() for one in sought)] if len(sought) <= _MOST_NEEDLES else []
        for older in newest_first(reader.data.journal, line.seq, needles) if sought else ():
            held = {put.id: put for put in older.put if isinstance(put, Entry) and put.id in sought}
            found, sought = found | held, sought - held.keys()
            if not sought:
                break
    return found


def _written(record: Record) -> api.Written:
    if isinstance(record, Entry):  # its title mostly repeats its text
        text = record.text if _MARK.search(record.text) else record.title
    else:
        text = " ".join(value for value in astuple(record) if isinstance(value, str))
    reasons, first = _MARK.findall(text), _MARK.search(text)
    return api.Written(
        type=str(record.__struct_config__.tag),
        id=record.id,
        about=_about(record),
        redactions=reasons.count(""),
        flagged=sorted(set(reasons) - {""}),
        excerpt=" ".join(text[max(first.start() - _AROUND, 0) : first.end() + _AROUND].split())
        if first
        else "",
    )


def _about(record: Record) -> str:
    if isinstance(record, Entry):
        state = record.archived or ("closed" if record.valid_to else f"revision {record.revision}")
        source = " ".join(filter(None, [record.source, record.agent, record.author]))
        return f"[{record.kind}, {state}, from {source}] {record.title}"
    if isinstance(record, Link):
        return f"{record.subject} {record.predicate} {record.object} {record.archived}".rstrip()
    said = (
        getattr(record, name, "")
        for name in ("kind", "stage", "how", "trigger", "status", "state", "title", "name")
    )
    return prose.shorten(" ".join(filter(None, said)), 120)
