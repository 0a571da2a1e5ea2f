"""A session of the story, as the hooks that its agent would have fired."""

from typing import Any

from imprint.cli.demo.story import Session
from imprint.client.service import Client
from imprint.core import times
from imprint.core.errors import ImprintError
from imprint.core.records import digest

_Payload = dict[str, Any]


def play(client: Client, session: Session, folder: str) -> None:
    """Straight to the socket, since a process for each hook is slow and cannot backdate it."""
    payloads = [_event("SessionStart", source="startup")]
    payloads += [payload for step in session.steps for payload in _payloads(step, session.agent == "codex")]
    payloads += [_event("SessionEnd", reason="other")] if session.state == "completed" else []
    turn = 0
    for number, (payload, time) in enumerate(zip(payloads, session.moments(len(payloads)), strict=True)):
        turn += "prompt" in payload
        ids = {"prompt_id": f"turn-{turn}", "tool_use_id": digest(session.id, str(number))}
        answer = client.connection.post(
            f"/imprint/hook/{session.agent}",
            params={"at": times.micros(time)},
            json={"session_id": session.id, "cwd": folder, **ids, **payload},
            timeout=60,
        )
        if not answer.is_success:
            raise ImprintError(f"the demo's service did not take a hook: {answer.text}")


def _payloads(step: list[str], codex: bool) -> list[_Payload]:
    match step:
        case ["prompt", text]:
            return [_event("UserPromptSubmit", prompt=text)]
        case ["reply", *sentences]:
            return [_event("Stop", last_assistant_message=" ".join(sentences))]
        case ["read", path]:
            return [_tool("Bash", command=f"cat {path}") if codex else _tool("Read", file_path=path)]
        case ["edit", path, old, new] if codex:
            patch = f"*** Begin Patch\n*** Update File: {path}\n-{old}\n+{new}\n*** End Patch"
            return [_tool("apply_patch", command=patch)]
        case ["edit", path, old, new]:
            return [_tool("Edit", file_path=path, old_string=old, new_string=new)]
        case ["run", command, *lines]:
            return [_tool("Bash", "\n".join(lines), command=command)]
        case ["fail", command, *lines]:
            error = "\n".join(["Exit code 1", *lines])
            return [_tool("Bash", command=command) | _event("PostToolUseFailure", error=error)]
        case ["fetch", url, *lines]:
            return [_tool("WebFetch", "\n".join(lines), url=url)]
        case ["permission", command]:
            return [_tool("Bash", command=command) | _event("PermissionRequest")]
        case ["todos", *items]:
            todos = [dict(zip(("status", "content"), item.split(": ", 1), strict=True)) for item in items]
            return [_tool("update_plan", plan=todos) if codex else _tool("TodoWrite", todos=todos)]
        case ["subagent", kind, *sentences]:
            who, report = {"agent_id": digest(*step), "agent_type": kind}, " ".join(sentences)
            stop = _event("SubagentStop", last_assistant_message=report, **who)
            return [_event("SubagentStart", **who), stop]
        case ["compact", *sentences]:
            summary = " ".join(sentences)
            return [_event("PreCompact", trigger="auto"), _event("PostCompact", compact_summary=summary)]
    raise ValueError(f"the story has an unknown step: {step}")


def _event(name: str, **fields: str) -> _Payload:
    return {"hook_event_name": name, **fields}


def _tool(name: str, output: str = "", **given: object) -> _Payload:
    return _event("PostToolUse", tool_name=name, tool_response=output) | {"tool_input": given}
