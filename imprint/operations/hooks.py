"""Answering a hook: journal its events, then say what the agent should be told."""

from contextlib import suppress
from datetime import datetime

import msgspec
import trio

from imprint.errors import ImprintError, UnavailableError
from imprint.events import Observation
from imprint.operations.injecting import lazy_context, start_up_context, window_of
from imprint.operations.runtime import Runtime
from imprint.ports import Filter
from imprint.sources.hook_payload import parse_hook

_PARSED_INLINE = 64 << 10
_TOUCH_FILES = ("PreToolUse", "PostToolUse", "PostToolUseFailure")


async def hook(runtime: Runtime, agent: str, payload: bytes, time: datetime) -> bytes:
    """What the hook should print: the clients' injection JSON with no other key, or nothing."""
    try:
        if len(payload) <= _PARSED_INLINE:
            name, events = parse_hook(payload, agent, time)
        else:
            name, events = await trio.to_thread.run_sync(parse_hook, payload, agent, time)
    except ImprintError as error:
        runtime.count_hook(str(error))
        raise
    runtime.count_hook()
    if name == "SessionStart":
        with suppress(UnavailableError, OSError):
            await runtime.take_spool()  # the last session's final events may be there
    receipts = await runtime.capture(events)
    text = _context(runtime, name, receipts[0].observation) if receipts else ""
    answer = {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}
    return msgspec.json.encode(answer) if text else b""


def _context(runtime: Runtime, name: str, seen: Observation) -> str:
    event, project, files = seen.event, seen.project.id, seen.facts.files
    if name in ("SessionStart", "SubagentStart"):
        # A resumed or forked session still holds what it was told. Compaction drops it.
        window = window_of(
            runtime, event.session, event.namespace, fresh=event.text not in ("resume", "fork")
        )
        return start_up_context(runtime, project, window).context
    if files and (name == "UserPromptSubmit" or name in _TOUCH_FILES):
        # People name a file by the end of its path, and tools by all of it.
        about = (
            Filter(project=project, files=files)
            if event.call
            else Filter(project=project, file_endings=files)
        )
        return lazy_context(runtime, about, window_of(runtime, event.session, event.namespace)).context
    return ""
