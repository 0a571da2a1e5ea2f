"""Every write, with where it came from and what the scrubber did to it."""

import re

import trio
from msgspec.structs import astuple

from imprint import api
from imprint.core import times
from imprint.core.records import Entry, Line, Link, Project, Record, heir
from imprint.language import prose
from imprint.operations.access import place_or_all
from imprint.operations.parts import Reader
from imprint.sinks.journal.tail import newest_first

_MARK = re.compile(r"\[REDACTED\]|\[FLAGGED:([a-z-]{1,30})\]")
_MARK_BYTES = (b"[REDACTED]", b"[FLAGGED:")
_AROUND = 70  # characters


async def audit(reader: Reader, request: api.Audit) -> api.AuditLines:
    """The writes, newest first, each with where it came from."""
    place, before = await place_or_all(reader, request), request.before or reader.last_line + 1
    projects, project = reader.store.projects, place.project.id if place else ""
    whole = {project, *(known for known in list(projects) if heir(projects, known) == project)}
    needles = [
        tuple(name.encode() for name in names)
        for names in (whole, [request.id], [request.origin])
        if all(map(str.isalnum, names))
    ]

    def concerns(record: Record) -> bool:
        owner = record.id if isinstance(record, Project) else getattr(record, "project", "")
        return record.id.startswith(request.id) and (not project or owner in whole)

    def read() -> api.AuditLines:
        lines = (
            _shown(line)
            for line in newest_first(
                reader.data.journal, before, [*needles, _MARK_BYTES] if request.marked else needles
            )
            if line.origin.startswith(request.origin)
            and (any(map(concerns, line.put)) or not (project or request.id))
        )
        page, records = list[api.AuditLine](), 0
        for line in (
            line for line in lines if not request.marked or any(put.excerpt for put in line.records)
        ):
            if len(page) == request.limit or 0 < request.records <= records:
                return api.AuditLines(page, page[-1].seq)
            page.append(line)
            records += len(line.records)
        return api.AuditLines(page)

    return await trio.to_thread.run_sync(read)


def _shown(line: Line) -> api.AuditLine:
    records = list(map(_written, line.put))
    return api.AuditLine(
        seq=line.seq, time=times.iso(line.time), origin=line.origin, writer=line.writer, records=records
    )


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
