"""A hook's JSON payload, from either agent, as events."""

import os
import re
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from imprint.core.errors import ImprintError
from imprint.core.events import Event, Todo
from imprint.core.records import digest
from imprint.sources.agents import tool_calls
from imprint.sources.agents.boilerplate import (
    HEADLESS_ENTRYPOINTS,
    between,
    prompt_text,
    steers_client,
    without_wrapped,
)
from imprint.sources.json_input.lenient import Json, decode, fault, mapping, string
from imprint.sources.transcripts.codex_files import runs_headless

LARGEST_PAYLOAD = 64 << 20
# The hook's name: the activity that it stands for, and the field with its detail.
_ACTIVITIES = {
    "SessionStart": ("session_start", "source"),
    "SessionEnd": ("session_end", "reason"),
    "PreCompact": ("compaction", "trigger"),
    "Notification": ("notification", "message"),
    "SubagentStart": ("subagent_start", "agent_type"),
    "SubagentStop": ("subagent_stop", "agent_type"),
    "Interrupt": ("interrupt", "reason"),
}
_TELLS_APART = ("session_id", "agent_id", "prompt_id", "turn_id", "tool_use_id", "task_id", "source")
_BARE_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class Hook(NamedTuple):
    name: str
    events: list[Event]  # never empty


def parse_hook(raw: bytes, agent: str, time: datetime, entrypoint: str = "") -> Hook:
    """`agent` ends in `+plugin` if the plugin's hook sent the payload. `entrypoint` is Claude Code's."""
    if len(raw) > LARGEST_PAYLOAD:  # with the service down, nothing else would keep it out of the spool
        raise ImprintError(f"the hook payload is over {LARGEST_PAYLOAD >> 20} MB")
    try:
        payload = mapping(decode(raw))
    except ValueError as error:
        raise ImprintError(f"the hook payload {fault(error)}") from None
    agent, _, route = agent.partition("+")
    name, events = hook_events(payload, agent, time)
    # Not of the whole payload: the spool keeps this, and a digest of a short secret gives it away.
    ids = (string(payload.get(field)) for field in _TELLS_APART)
    mark = digest(name, *ids)
    automated = name in ("SessionStart", "UserPromptSubmit") and _is_headless(events[0], entrypoint)
    return Hook(name, [replace(e, route=route or "setup", payload=mark, automated=automated) for e in events])


def _is_headless(event: Event, entrypoint: str) -> bool:
    """No payload says. Codex would inherit the entrypoint of a Claude Code that started it."""
    if event.agent == "codex":
        return any(runs_headless(Path(path)) for path in event.transcripts[:1])
    return entrypoint in HEADLESS_ENTRYPOINTS


def is_at_a_terminal(event: Event, entrypoint: str) -> bool:
    """Where a `systemMessage` is known to reach a person. A run that keeps no transcript may be headless."""
    if event.agent == "codex":
        return bool(event.transcripts) and not _is_headless(event, entrypoint)
    return entrypoint == "cli"


def session_and_folder(raw: bytes) -> tuple[str, str]:
    """From what Claude Code gives a status line's command."""
    try:
        payload = mapping(decode(raw))
    except ValueError as error:
        raise ImprintError(f"the status line's input {fault(error)}") from None
    return string(payload.get("session_id")), string(payload.get("cwd"))


def hook_events(payload: Json, agent: str, time: datetime) -> Hook:
    name, session = string(payload.get("hook_event_name")), string(payload.get("session_id"))
    if not name or not session:
        raise ImprintError("the hook payload lacks hook_event_name or session_id")
    named = (string(payload.get(field)) for field in ("transcript_path", "agent_transcript_path"))
    base = Event(
        kind="touch",
        source="hook",
        time=time,
        agent=agent,
        session=session,
        namespace=string(payload.get("agent_id")),
        turn=string(payload.get("prompt_id") or payload.get("turn_id")),
        cwd=string(payload.get("cwd")),
        transcripts=tuple(path for path in named if os.path.isabs(path) and "\0" not in path),
    )
    events = _content(name, payload, base)
    if name in _ACTIVITIES:
        kind, field = _ACTIVITIES[name]
        events.append(replace(base, kind=kind, text=string(payload.get(field))))
    return Hook(name, events or [base])


def _content(name: str, payload: Json, base: Event) -> list[Event]:
    match name:
        case "UserPromptSubmit":
            text = prompt_text(string(payload.get("prompt")))
            if not base.namespace and not steers_client(text):
                return _message(base, "prompt", text)
        case "Stop":
            closing = replace(base, final=True)
            return _message(closing, "reply", string(payload.get("last_assistant_message"))) or [closing]
        case "SubagentStop" if payload.get("agent_type") != "":  # an empty type is the client's summariser
            report = replace(base, final=True, namespace=base.namespace or "subagent")
            return _message(report, "reply", string(payload.get("last_assistant_message")))
        case "PostCompact":
            summary = string(payload.get("compact_summary"))
            return _message(base, "summary", between(summary, "summary") or summary)
        case "TaskCreated" | "TaskCompleted":
            subject, detail = string(payload.get("task_subject")), string(payload.get("task_description"))
            todo = Todo(string(payload.get("task_id")), subject, "" if name == "TaskCreated" else "completed")
            event = tool_calls.task_event(base, name.removeprefix("Task").lower(), subject, detail)
            return [replace(event, todos=(todo,))]
        case "PostToolUse" if payload.get("tool_name") == "TaskUpdate":
            given = mapping(payload.get("tool_input"))
            return [
                replace(
                    base, todos=(Todo(*(string(given.get(key)) for key in ("taskId", "subject", "status"))),)
                )
            ]
        case "PreToolUse" | "PermissionRequest" | "PostToolUse" | "PostToolUseFailure":
            return _tool(name, payload, base)
    return []


def _message(base: Event, kind: str, raw: str) -> list[Event]:
    text = without_wrapped(raw).strip()
    position = base.session if base.namespace else f"{base.session}/{base.turn or base.time.isoformat()}"
    return [replace(base, kind=kind, position=position, text=text)] if text else []


def _tool(name: str, payload: Json, base: Event) -> list[Event]:
    tool, response = string(payload.get("tool_name")), payload.get("tool_response")
    call_id = string(payload.get("tool_use_id")) or f"{base.session}/{base.time.isoformat()}"
    begun = tool_calls.begin_call(base, call_id, tool, payload.get("tool_input"))
    if begun is None or begun.call is None:
        return [begun] if begun and name == "PostToolUse" else []
    if name == "PreToolUse":
        # The result makes the entry. This event only says which files are at hand.
        return [replace(begun, kind="touch", call=replace(begun.call, detail=""))]
    if name == "PermissionRequest":
        return [replace(base, kind="permission", text=begun.call.in_brief(begun.files))]
    if name == "PostToolUseFailure":
        outcome = "refused" if payload.get("is_interrupt") else "failed"
        return [tool_calls.end_call(begun, string(payload.get("error")), outcome)]
    # Codex reports a command's exit code only in its transcript.
    outcome = "unknown" if base.agent == "codex" and begun.call.action != "edit" else "ok"
    if mapping(response).get("interrupted") or mapping(response).get("backgroundTaskId"):
        outcome = "unknown"
    ended = tool_calls.end_call(begun, tool_calls.response_text(response), outcome)
    if tool == "apply_patch" and base.transcripts and _BARE_UUID.fullmatch(call_id):
        # A patch sent through Codex's shell gets an id that its transcript lacks, so only that copy is kept.
        return [replace(ended, kind="touch")]
    return [ended, *tool_calls.subagent_report(base, tool, response)]
