"""Answering a hook: journal its events, then say what the agent should be told."""

from contextlib import suppress
from datetime import datetime

import trio

from imprint.errors import ImprintError, UnavailableError
from imprint.events import Observation, Place
from imprint.notices import capture_failing, hook_output
from imprint.operations.injecting import Need, lazy_context, start_up_context, told, window_of
from imprint.operations.runtime import Runtime
from imprint.origin import update_notice
from imprint.sources.hook_payload import parse_hook
from imprint.stages.consent import injects

_PARSED_INLINE = 64 << 10
_LAZY_SECONDS = 0.6
_TOUCH_FILES = ("PreToolUse", "PostToolUse", "PostToolUseFailure")


async def hook(runtime: Runtime, agent: str, payload: bytes, time: datetime) -> bytes:
    """What the hook should print."""
    try:
        if len(payload) <= _PARSED_INLINE:
            name, events = parse_hook(payload, agent, time)
        else:
            name, events = await trio.to_thread.run_sync(parse_hook, payload, agent, time)
    except ImprintError as error:
        runtime.count_hook(str(error))
        raise
    runtime.count_hook()
    starting, trouble = name == "SessionStart", ""
    if starting:
        with suppress(UnavailableError, OSError):
            await runtime.take_spool()  # the last session's final events may be there
    try:
        observed = [receipt.observation for receipt in await runtime.capture(events)]
    except UnavailableError as error:
        if not starting:
            raise  # the hook then spools the event
        # A start is no memory, so it can be lost. Its context, and word of the trouble, matter more.
        observed, trouble = [await runtime.draft(events[0])], str(error)
    if not observed or not injects(observed[0].project, runtime.store, runtime.settings):
        return b""
    notices = []
    if starting:
        trouble = trouble or runtime.capture_trouble()
        notices = [trouble and capture_failing(trouble), update_notice(runtime.data, runtime.settings)]
    return hook_output(name, *notices, await _context(runtime, name, observed[0]))


async def _context(runtime: Runtime, name: str, seen: Observation) -> str:
    event, place, files = seen.event, Place(seen.project, seen.root), seen.facts.files
    if name in ("SessionStart", "SubagentStart"):
        runtime.warm_up(place)
        # A resumed or forked session still holds what it was told. Compaction drops it.
        window = window_of(
            runtime, event.session, event.namespace, fresh=event.text not in ("resume", "fork")
        )
        return (await told(runtime, name, place, window, start_up_context(runtime, place, window))).context
    if name == "UserPromptSubmit" and event.kind == "prompt":
        need = Need(place, text=event.text, named=files)
    elif name in _TOUCH_FILES and files:
        need = Need(place, touched=files)
    else:
        return ""
    window = window_of(runtime, event.session, event.namespace)
    with trio.move_on_after(_LAZY_SECONDS):  # late context is not worth a slow agent
        return (await lazy_context(runtime, name, need, window, hurried=True)).context
    return ""
