"""Go Imprint: its export, and its reply to `GET /imprint/memories`."""

from collections.abc import Iterator

from msgspec.structs import replace

from imprint.core import times
from imprint.core.errors import ImprintError
from imprint.sources.files.file_text import Problems
from imprint.sources.json_input.head import JsonHead
from imprint.sources.json_input.lenient import Json
from imprint.sources.other_tools.items import (
    Export,
    Foreign,
    Tool,
    bullets,
    converted,
    flag,
    foreign_id,
    label,
    labels,
    number,
    paragraphs,
    report_unread,
    strength,
    time_in,
    words,
)

_AGENT = "go-imprint"
_BORN_WITH = 6.0


def _recognises(head: JsonHead) -> bool:
    has_memories = "memories" in head.members and head.keys & {"isLatest", "schemaVersion", "total"}
    return bool(has_memories or head.members & {"intuitions", "compressed"})


def _read_export(path: str, problems: Problems) -> Iterator[Foreign]:
    export = Export(path, _READERS, problems)
    named, compressed, heirs = "", dict[str, str](), dict[str, Foreign]()

    def convert(group: str, fields: Json) -> Iterator[Foreign]:
        return _READERS[group](fields)

    for item in export:
        named = named or label(item.fields.get("project") or item.fields.get("Project"))
        # Evidence may name a raw observation, of which the export has only the compressed form.
        if (raw := label(item.fields.get("SourceObservationID"))) and label(item.fields.get("ID")):
            compressed[_id("compressed", raw)] = _id("compressed", item.fields["ID"])
        for one in converted([item], convert, Problems(path, [])):
            heirs |= dict.fromkeys(one.replaces, replace(one, text=""))
    if (number(export.fields.get("schemaVersion")) or 1) > 1:
        raise ImprintError("it is a Go Imprint export of a `schemaVersion` above 1, which is not supported")
    report_unread(export, problems)
    for one in converted(export, convert, problems):
        yield replace(
            _superseded(one, heirs[one.id]) if one.archived and one.id in heirs else one,
            project=label(export.fields.get("project")) or named,  # a cut file may have lost its own
            sources=tuple(compressed.get(source, source) for source in one.sources),
        )


def _id(group: str, own_id: object) -> str:
    return foreign_id(_AGENT, group, own_id)


def _superseded(old: Foreign, heir: Foreign) -> Foreign:
    return replace(old, archived="superseded", reason=f"by {heir.id}", ended=heir.created)


def _memory(fields: Json) -> Iterator[Foreign]:
    expiry, is_pinned = time_in(fields, "forgetAfter"), flag(fields.get("pinned"))
    has_expired = bool(expiry and expiry < times.now() and not is_pinned)
    decayed = "decayed" if has_expired else ""
    text = words(fields.get("content")) or words(fields.get("title"))
    yield Foreign(
        id=_id("memories", fields.get("id")),
        agent=_AGENT,
        kind=label(fields.get("type")),
        title=words(fields.get("title")),
        text=text and paragraphs(text, f"Obsolete after: {expiry:%Y-%m-%d}" if expiry else ""),
        session=next(iter(labels(fields.get("sessionIds"))), ""),
        files=labels(fields.get("files")),
        concepts=labels(fields.get("concepts")),
        strength=strength(fields.get("strength")),
        pinned=is_pinned,
        created=time_in(fields, "createdAt"),
        updated=time_in(fields, "updatedAt"),
        archived=decayed if flag(fields.get("isLatest", 1)) else "forgotten",
        ended=expiry if has_expired else None,
        sources=tuple(_id("compressed", one) for one in labels(fields.get("sourceObservationIds"))),
        replaces=tuple(
            _id("memories", one) for one in labels(fields.get("parentId")) + labels(fields.get("supersedes"))
        ),
    )


def _intuition(fields: Json) -> Iterator[Foreign]:
    given = number(fields.get("strength"))
    force = min(max(_BORN_WITH if given is None else given, 0), 10)
    is_active = label(fields.get("status")).lower() in ("active", "")
    yield Foreign(
        id=_id("intuitions", fields.get("id")),
        agent=_AGENT,
        kind="intuition",
        layer="rooted",
        text=words(fields.get("statement")),
        session=label(fields.get("bornSessionId")),
        files=labels(fields.get("files")),
        concepts=labels(fields.get("concepts")),
        strength=max(int(force), 1),
        force=force,
        created=time_in(fields, "createdAt"),
        updated=time_in(fields, "updatedAt"),
        archived="" if is_active else "demoted",
        ended=None if is_active else time_in(fields, "lastContradictedAt"),
        sources=tuple(_id("memories", one) for one in labels(fields.get("evidenceIds"))),
    )


def _summary(fields: Json) -> Iterator[Foreign]:
    text = paragraphs(words(fields.get("Narrative")), bullets(fields.get("KeyDecisions"), "Decisions:"))
    yield Foreign(
        id=_id("summaries", fields.get("SessionID")),
        agent=_AGENT,
        kind="summary",
        title=words(fields.get("Title")),
        text=text or words(fields.get("Title")),
        session=label(fields.get("SessionID")),
        files=labels(fields.get("FilesModified")),
        concepts=labels(fields.get("Concepts")),
        strength=5,
        created=time_in(fields, "CreatedAt"),
    )


def _compressed(fields: Json) -> Iterator[Foreign]:
    parts = words(fields.get("Subtitle")), words(fields.get("Narrative")), bullets(fields.get("Facts"))
    yield Foreign(
        id=_id("compressed", fields.get("ID")),
        agent=_AGENT,
        kind="observation",
        layer="base",
        category=label(fields.get("Type")),
        title=words(fields.get("Title")),
        text=paragraphs(*parts) or words(fields.get("Title")),
        session=label(fields.get("SessionID")),
        files=labels(fields.get("Files")),
        concepts=labels(fields.get("Concepts")),
        strength=strength(fields.get("Importance")) or 5,
        created=time_in(fields, "Timestamp"),
    )


_READERS = {"memories": _memory, "intuitions": _intuition, "summaries": _summary, "compressed": _compressed}
TOOL = Tool(_recognises, _read_export)
