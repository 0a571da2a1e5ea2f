"""Hoofy and Engram, which share the shape of their export and database, and Engram's sync chunks."""

import os
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime

from msgspec.structs import replace

from imprint.core.errors import ImprintError
from imprint.core.records import digest
from imprint.sources.files.file_text import Problems
from imprint.sources.json_input.head import JsonHead
from imprint.sources.json_input.items import Item
from imprint.sources.json_input.lenient import Json, embedded, mapping, moment
from imprint.sources.other_tools.items import (
    DELETED,
    Export,
    Foreign,
    Tie,
    Tool,
    converted,
    flag,
    foreign_id,
    label,
    number,
    report_unread,
    row_id,
    time_in,
    words,
)
from imprint.sources.other_tools.sqlite import rows_of

_AGENT = "hoofy"
_TOOL_CALLS = ("file_change", "command", "file_read", "search", "tool_use")
_TABLES = {"user_prompts": "prompts", "memory_relations": "relations"}
_LISTS = {"sessions", "observations", "prompts", "mutations", "relations"}
_CHUNKS = "/.engram/chunks/"
_SUMMARIES = ("session_summary", "compaction_summary")
# By list and key: the row to start from if the file has none, and the changed fields.
_Changes = dict[tuple[str, str], tuple[Item, Json]]


def is_manifest(head: JsonHead) -> bool:
    return head.members == {"version", "chunks"} and "created_by" in head.keys


def is_chunk(path: str) -> bool:
    return _CHUNKS in os.path.realpath(path)


def _recognises(head: JsonHead) -> bool:
    if not head.members & _LISTS:
        return False
    is_rows = head.members <= _LISTS and head.keys & {"directory", "session_id", "sync_id", "entity_key"}
    return "exported_at" in head.members or bool(is_rows)


def _read_export(path: str, problems: Problems) -> Iterator[Foreign | Tie]:
    repository = os.path.realpath(path).rpartition(_CHUNKS)[0]
    yield from _read(export := Export(path, _LISTS, problems), problems, repository)
    report_unread(export, problems)


def _read_database(path: str, problems: Problems) -> Iterator[Foreign | Tie]:
    rows = rows_of(path, (*_READERS, *_TABLES), problems)
    return _read([row._replace(group=_TABLES.get(row.group, row.group)) for row in rows], problems, "")


def _read(items: Iterable[Item], problems: Problems, repository: str) -> Iterator[Foreign | Tie]:
    changes = _changes(items)
    sessions, rows, places = dict[str, Json](), dict[str, str](), set[tuple[str, str]]()
    for group, _, fields in _changed(items, changes):
        places.add((label(fields.get("project")), label(fields.get("directory"))))
        if group == "sessions":
            sessions[label(fields.get("id"))] = fields
        elif group == "observations" and (own_id := label(fields.get("id"))):
            rows[own_id] = row_id(_AGENT, group, own_id, moment(fields.get("created_at")))
    folders = _folders(places, repository)

    def convert(group: str, fields: Json) -> Iterator[Foreign | Tie]:
        if group not in _READERS:
            raise ImprintError("is about a kind of record that is not known")
        session_id = label(fields.get("id" if group == "sessions" else "session_id"))
        session = sessions.get(session_id, {})
        project = label(fields.get("project")) or label(session.get("project"))
        for found in _deletion(group, fields) if fields.get("deleted") else _READERS[group](fields):
            if isinstance(found, Tie):
                source, target = (rows.get(end, end) for end in (found.source, found.target))
                yield replace(found, source=source, target=target)
                continue
            yield replace(
                found,
                project=folders.get(project) or project or label(session.get("directory")) or repository,
                session=session_id,
                session_times=(moment(session.get("started_at")), moment(session.get("ended_at"))),
            )

    return converted(_changed(items, changes), convert, problems)


def _changes(items: Iterable[Item]) -> _Changes:
    """A chunk may carry a row as a change to it, with no row number, beside the row itself or alone."""
    changes: _Changes = {}
    for item in (item for item in items if item.group == "mutations"):
        change, group = item.fields, f"{label(item.fields.get('entity'))}s"
        fields = {_key(group): change.get("entity_key"), "deleted": change.get("op") == "delete"}
        fields |= mapping(embedded(change.get("payload")))
        about = {"project": change.get("project"), "updated_at": change.get("occurred_at")}
        alone = Item(group if group in _READERS else item.group, item.line, about)
        changes.setdefault((group, label(fields[_key(group)])), (alone, {}))[1].update(fields)
    return changes


def _changed(items: Iterable[Item], changes: _Changes) -> Iterator[Item]:
    left = dict(changes)
    for row in (item for item in items if item.group != "mutations"):
        _, fields = left.pop((row.group, label(row.fields.get(_key(row.group)))), (row, {}))
        yield row._replace(fields=row.fields | fields)
    yield from (alone._replace(fields=alone.fields | fields) for alone, fields in left.values())


def _key(group: str) -> str:
    return "id" if group == "sessions" else "sync_id"


def _folders(pairs: set[tuple[str, str]], repository: str) -> dict[str, str]:
    """A project's folder leads to the project that hooks use, whatever its name. It must still be there."""
    names, folders = {name for name, _ in pairs}, dict[str, str]()
    for name, folder in sorted(pairs):
        if not (name and os.path.isabs(folder) and os.path.isdir(folder)):
            continue
        if os.path.basename(folder) == name:
            folders[name] = folder
        # An agent can save under one project's name while it works in another's folder.
        elif os.path.basename(folder) not in names and os.path.exists(f"{folder}/.git"):
            folders.setdefault(name, folder)
    own = os.path.basename(repository).lower()
    return folders | {name: repository for name in names if own and name.lower() == own}


def _alias(group: str, sync_id: object) -> str:
    return foreign_id(_AGENT, f"synced {group}", sync_id) if label(sync_id) else ""


def _ids(group: str, fields: Json, created: datetime | None) -> tuple[str, str]:
    """The entry's id and alias. Each machine gives a synced row a number of its own."""
    alias = _alias(group, fields.get("sync_id"))
    return alias if alias and not fields.get("id") else row_id(
        _AGENT, group, fields.get("id"), created
    ), alias


def _deletion(group: str, fields: Json) -> Iterator[Tie]:
    time = time_in(fields, "deleted_at") or time_in(fields, "updated_at")
    if alias := _alias(group, fields.get("sync_id")):
        predicate = "" if group == "relations" else DELETED
        yield Tie(id=alias, agent=_AGENT, source=alias, predicate=predicate, time=time)


def _relation(fields: Json) -> Iterator[Tie]:
    """Engram names the ends by their sync ids, and Hoofy by their row numbers."""
    source = _alias("observations", fields.get("source_id")) or label(fields.get("from_id"))
    target = _alias("observations", fields.get("target_id")) or label(fields.get("to_id"))
    verb = label(fields.get("relation") or fields.get("type")).lower()
    is_judged = label(fields.get("judgment_status")).lower() in ("judged", "") and verb != "pending"
    if not verb:
        raise ImprintError("does not say which relation it is")
    yield Tie(
        id=_alias("relations", fields.get("sync_id")) or digest(source, verb, target),
        agent=_AGENT,
        source=source,
        predicate=verb if is_judged and not fields.get("superseded_at") else "",
        target=target,
        note=words(fields.get("reason") or fields.get("note")),
        time=time_in(fields, "updated_at") or time_in(fields, "created_at"),
    )


def _session(fields: Json) -> Iterator[Foreign]:
    if summary := words(fields.get("summary")):
        started = time_in(fields, "started_at")
        yield Foreign(
            id=row_id(_AGENT, "sessions", fields.get("id"), started),
            agent=_AGENT,
            kind="summary",
            text=summary,
            strength=5,
            created=time_in(fields, "ended_at") or started,
        )


def _observation(fields: Json) -> Iterator[Foreign]:
    kind, created, deleted = (
        label(fields.get("type")),
        time_in(fields, "created_at"),
        fields.get("deleted_at"),
    )
    later = filter(None, (time_in(fields, "updated_at"), time_in(fields, "last_seen_at")))
    entry_id, alias = _ids("observations", fields, created)
    found = Foreign(
        id=entry_id,
        alias=alias,
        agent=_AGENT,
        kind="summary" if kind in _SUMMARIES else kind,
        title=words(fields.get("title")),
        text=words(fields.get("content")) or words(fields.get("title")),
        personal=label(fields.get("scope")).lower() == "personal",
        namespace=label(fields.get("namespace")),
        key=label(fields.get("topic_key")),
        tool=label(fields.get("tool_name")),
        pinned=flag(fields.get("pinned")),
        seen=int(min(max(number(fields.get("duplicate_count")) or 1, 1), 1e6)),
        created=created,
        updated=max(later, default=None),
        archived="forgotten" if deleted else "",
        ended=moment(deleted),
    )
    is_raw = kind in _TOOL_CALLS
    yield replace(found, kind="observation", layer="base", category=kind, strength=4) if is_raw else found


def _prompt(fields: Json) -> Iterator[Foreign]:
    created = time_in(fields, "created_at")
    entry_id, alias = _ids("prompts", fields, created)
    yield Foreign(
        id=entry_id,
        alias=alias,
        agent=_AGENT,
        kind="prompt",
        layer="base",
        text=words(fields.get("content")),
        created=created,
    )


_READERS: dict[str, Callable[[Json], Iterable[Foreign | Tie]]] = {
    "sessions": _session,
    "observations": _observation,
    "prompts": _prompt,
    "relations": _relation,
}
TOOL = Tool(
    _recognises, _read_export, frozenset({"sessions", "observations", "user_prompts"}), _read_database
)
