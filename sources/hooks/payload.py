"""A hook's JSON payload, from any agent, as events."""

import os
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from imprint.core.agents import agent_named
from imprint.core.errors import ImprintError
from imprint.core.events import Event, Todo
from imprint.core.records import digest, turn_mark
from imprint.sources.agents import tool_calls
from imprint.sources.agents.boilerplate import (
    between,
    prompt_text,
    steers_client,
    without_wrapped,
)
from imprint.sources.json_input.lenient import Json, decode, fault, mapping, string
from imprint.sources.json_input.long_strings import LONGEST_STRING, without_long_middles
from imprint.sources.transcripts.parser import LEFT_TO_TRANSCRIPT, Parser
from imprint.sources.transcripts.parsers import parser_for

LARGEST_PAYLOAD = 64 << 20
_LARGEST_RESPONSE = 2 * LONGEST_STRING
AROUND_A_TURN = ("SessionStart", "UserPromptSubmit", "Stop")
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


class Hook(NamedTuple):
    name: str
    events: list[Event]  # never empty
    at_terminal: bool = False  # a `systemMessage` is known to reach a person


class _Response(msgspec.Struct):
    tool_response: msgspec.Raw


def parse_hook(raw: bytes, agent: str, time: datetime, entrypoint: str = "") -> Hook:
    """`agent` ends in `+plugin` if the plugin's hook sent the payload. `entrypoint` is Claude Code's."""
    if len(raw) > LARGEST_PAYLOAD:  # with the service down, nothing else would keep it out of the spool
        raise ImprintError(f"the hook payload is over {LARGEST_PAYLOAD >> 20} MB")
    try:
        payload = mapping(decode(_without_huge_response(without_long_middles(raw))))
    except ValueError as error:
        raise ImprintError(f"the hook payload {fault(error)}") from None
    agent, _, route = agent.partition("+")
    name = string(payload.get("hook_event_name"))
    name = agent_named(agent).events.get(name, name)
    reader = parser_for({}, agent) or Parser
    payload = reader.hook_payload(payload | {"hook_event_name": name}, time)
    name, events, _ = hook_events(payload, agent, time)
    # Not of the whole payload: the spool keeps this, and a digest of a short secret gives it away.
    ids = (string(payload.get(field)) for field in _TELLS_APART)
    mark = digest(name, *ids)
    audience = reader.audience(payload, entrypoint) if name in AROUND_A_TURN else ""
    automated = name != "Stop" and audience == "headless"
    marked = [replace(e, route=route or "setup", payload=mark, automated=automated) for e in events]
    return Hook(name, marked, audience == "terminal")


def _without_huge_response(raw: bytes) -> bytes:
    """One that is large by its many parts, such as the patch of a huge file. The call itself is kept."""
    if len(raw) > _LARGEST_RESPONSE:
        with suppress(ValueError, RecursionError):  # `decode` names the fault
            paired = raw.replace(b"\\ud", b"\\u0")  # as long, and with no half of a pair to be refused
            response = memoryview(msgspec.json.decode(paired, type=_Response).tool_response)
            if (size := len(response)) > _LARGEST_RESPONSE:
                start, note = paired.find(response), b'"[an output of %d MB is left out]"' % (size >> 20)
                return raw[:start] + note + raw[start + size :]
    return raw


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
    if payload.get(LEFT_TO_TRANSCRIPT):
        events = [replace(event, kind="touch") for event in events]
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
        case "Rewind" if base.turn:
            return [replace(base, kind="rewind", turns=(turn_mark(base.turn),))]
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
    outcome = (
        "unknown" if agent_named(base.agent).hooks_lack_exit_codes and begun.call.action != "edit" else "ok"
    )
    if mapping(response).get("interrupted") or mapping(response).get("backgroundTaskId"):
        outcome = "unknown"
    ended = tool_calls.end_call(begun, tool_calls.response_text(response), outcome)
    return [ended, *tool_calls.subagent_report(base, tool, response)]
