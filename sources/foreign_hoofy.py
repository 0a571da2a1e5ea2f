"""Hoofy and Engram, which share the shape of their export."""

import os
from collections.abc import Iterator

from msgspec.structs import replace

from imprint.sources.file_text import Problems
from imprint.sources.foreign_items import (
    Foreign,
    converted,
    flag,
    label,
    number,
    row_id,
    time_in,
    words,
)
from imprint.sources.json_items import Item, JsonItems
from imprint.sources.lenient_json import Json, moment

_TOOL = "hoofy"
_TOOL_CALLS = ("file_change", "command", "file_read", "search", "tool_use")
_SUMMARIES = ("session_summary", "compaction_summary")


def read_hoofy(text: str, problems: Problems) -> list[Foreign]:
    items = list(JsonItems(text, ("sessions", "observations", "prompts"), problems))
    sessions = {label(item.fields.get("id")): item.fields for item in items if item.group == "sessions"}
    folders = _folders(items)

    def convert(group: str, fields: Json) -> Iterator[Foreign]:
        session_id = label(fields.get("id" if group == "sessions" else "session_id"))
        session = sessions.get(session_id, {})
        project = label(fields.get("project")) or label(session.get("project"))
        for found in _READERS[group](fields):
            yield replace(
                found,
                project=folders.get(project) or project or label(session.get("directory")),
                session=session_id,
                session_times=(moment(session.get("started_at")), moment(session.get("ended_at"))),
            )

    return converted(items, convert, problems)


def _folders(items: list[Item]) -> dict[str, str]:
    """A project's folder leads to the project that hooks use, whatever its name. It must still be there."""
    pairs = {(label(item.fields.get("project")), label(item.fields.get("directory"))) for item in items}
    names, folders = {name for name, _ in pairs}, dict[str, str]()
    for name, folder in sorted(pairs):
        if not (name and os.path.isabs(folder) and os.path.isdir(folder)):
            continue
        if os.path.basename(folder) == name:
            folders[name] = folder
        # An agent can save under one project's name while it works in another's folder.
        elif os.path.basename(folder) not in names and os.path.exists(f"{folder}/.git"):
            folders.setdefault(name, folder)
    return folders


def _session(fields: Json) -> Iterator[Foreign]:
    if summary := words(fields.get("summary")):
        started = time_in(fields, "started_at")
        yield Foreign(
            id=row_id(_TOOL, "sessions", fields.get("id"), started),
            agent=_TOOL,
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
    found = Foreign(
        id=row_id(_TOOL, "observations", fields.get("id"), created),
        agent=_TOOL,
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
    yield Foreign(
        id=row_id(_TOOL, "prompts", fields.get("id"), created),
        agent=_TOOL,
        kind="prompt",
        layer="base",
        text=words(fields.get("content")),
        created=created,
    )


_READERS = {"sessions": _session, "observations": _observation, "prompts": _prompt}
