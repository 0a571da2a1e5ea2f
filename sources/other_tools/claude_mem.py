"""claude-mem's database and export. Columns have come and been renamed over time, so each is optional."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from msgspec.structs import replace

from imprint.sources.files.file_text import Problems
from imprint.sources.json_input.head import JsonHead
from imprint.sources.json_input.items import Item
from imprint.sources.json_input.lenient import Json, moment
from imprint.sources.other_tools.items import (
    Export,
    Foreign,
    Tool,
    bullets,
    converted,
    label,
    labels,
    paragraphs,
    report_unread,
    row_id,
    time_in,
    words,
)
from imprint.sources.other_tools.sqlite import rows_of

_AGENT = "claude-mem"
_SESSIONS = "sdk_sessions"
_RENAMED = {"claude_session_id": "content_session_id", "sdk_session_id": "memory_session_id"}
_EXPORTED = {
    "sessions": _SESSIONS,
    "prompts": "user_prompts",
    "observations": "observations",
    "summaries": "session_summaries",
}
_SUMMARY_PARTS = ("request", "investigated", "learned", "completed", "next_steps", "notes")
_STRENGTHS = {"decision": 7, "bugfix": 7}


def _recognises(head: JsonHead) -> bool:
    return head.members >= {"exportedAt", "totalObservations", "totalSessions"}


def _read_database(path: str, problems: Problems) -> Iterator[Foreign]:
    return _read(rows_of(path, _READERS, problems), problems)


def _read_export(path: str, problems: Problems) -> Iterator[Foreign]:
    yield from _read(export := Export(path, _EXPORTED, problems), problems)
    report_unread(export, problems)


def _read(items: Iterable[Item], problems: Problems) -> Iterator[Foreign]:
    def rows() -> Iterator[Item]:
        for group, line, fields in items:
            yield Item(_EXPORTED.get(group, group), line, {_RENAMED.get(k, k): v for k, v in fields.items()})

    sessions, prompted = dict[tuple[str, str], Json](), set[str]()
    for table, _, row in rows():
        if table == _SESSIONS:
            sessions |= {
                (name, label(row[name])): row for name in ("id", *_RENAMED.values()) if row.get(name)
            }
        elif table == "user_prompts":
            prompted.add(label(row.get("content_session_id")))

    def convert(table: str, row: Json) -> Iterator[Foreign]:
        keys = [("id", row.get("session_db_id")), *((name, row.get(name)) for name in _RENAMED.values())]
        session = next(filter(None, (sessions.get((name, label(value))) for name, value in keys)), row)
        # The agent's own id comes first, so that the entries join the session that hooks report.
        session_id = label(session.get("content_session_id") or session.get("memory_session_id"))
        project = label(row.get("merged_into_project") or row.get("project") or session.get("project"))
        for found in () if table == _SESSIONS and session_id in prompted else _READERS[table](row):
            yield replace(
                found,
                project=project.partition("/")[0] or project,  # a worktree is named `repository/worktree`
                session=session_id,
                session_times=(moment(session.get("started_at")), moment(session.get("completed_at"))),
            )

    return converted(rows(), convert, problems)


def _time(row: Json, name: str) -> datetime | None:
    return moment(row.get(f"{name}_epoch")) or time_in(row, name)


def _first_prompt(row: Json) -> Iterator[Foreign]:
    """Before prompts had a table, a session kept its first."""
    if text := words(row.get("user_prompt")):
        started = _time(row, "started_at")
        entry_id = row_id(_AGENT, _SESSIONS, row.get("id"), started)
        yield Foreign(id=entry_id, agent=_AGENT, kind="prompt", layer="base", text=text, created=started)


def _prompt(row: Json) -> Iterator[Foreign]:
    created, text = _time(row, "created_at"), words(row.get("prompt_text"))
    entry_id = row_id(_AGENT, "user_prompts", row.get("id"), created)
    yield Foreign(id=entry_id, agent=_AGENT, kind="prompt", layer="base", text=text, created=created)


def _observation(row: Json) -> Iterator[Foreign]:
    created, category = _time(row, "created_at"), label(row.get("type"))
    parts = (words(row.get(name)) for name in ("subtitle", "narrative", "text"))
    yield Foreign(
        id=row_id(_AGENT, "observations", row.get("id"), created),
        agent=_AGENT,
        kind="observation",
        layer="base",
        category=category,
        title=words(row.get("title")),
        text=paragraphs(*parts, bullets(row.get("facts"))) or words(row.get("title")),
        namespace=label(row.get("agent_id")),
        files=labels(row.get("files_modified")) + labels(row.get("files_read")),
        concepts=labels(row.get("concepts")),
        strength=_STRENGTHS.get(category, 5),
        created=created,
    )


def _summary(row: Json) -> Iterator[Foreign]:
    created = _time(row, "created_at")
    parts = {name.replace("_", " ").capitalize(): words(row.get(name)) for name in _SUMMARY_PARTS}
    yield Foreign(
        id=row_id(_AGENT, "session_summaries", row.get("id"), created),
        agent=_AGENT,
        kind="summary",
        title=words(row.get("request")),
        text="\n".join(f"{name}: {text}" for name, text in parts.items() if text),
        files=labels(row.get("files_edited")) + labels(row.get("files_read")),
        strength=5,
        created=created,
    )


_READERS = {
    _SESSIONS: _first_prompt,
    "user_prompts": _prompt,
    "observations": _observation,
    "session_summaries": _summary,
}
TOOL = Tool(_recognises, _read_export, frozenset({_SESSIONS}), _read_database)
