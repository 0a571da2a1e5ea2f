"""Answering a hook: journal its events, then say what the agent should be told."""

from contextlib import suppress
from datetime import datetime

import trio

from imprint.errors import ImprintError, UnavailableError
from imprint.events import Place, Receipt
from imprint.notices import capture_failing, failing, hook_output
from imprint.operations.alerts import earlier_fix, overlap
from imprint.operations.injecting import start_up_context, told, window_of
from imprint.operations.lazy_injecting import Need, lazy_context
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
        receipts = await runtime.capture(events)
    except UnavailableError as error:
        if not starting:
            raise  # the hook then spools the event
        # A start is no memory, so it can be lost. Its context, and word of the trouble, matter more.
        receipts, trouble = (
            [Receipt(await runtime.draft(events[0]), None, False)],
            "" if runtime.held else str(error),
        )
    if not receipts or not injects(receipts[0].observation.project, runtime.store, runtime.settings):
        return b""
    notices = []
    if starting:
        trouble = trouble or runtime.capture_trouble()
        notices = [trouble and capture_failing(trouble), update_notice(runtime.data, runtime.settings)]
        notices += [failing("model", cause)] if (cause := runtime.refining.gate.trouble()) else []
    return hook_output(name, *notices, await context_for(runtime, name, receipts[0]))


async def context_for(runtime: Runtime, name: str, receipt: Receipt, seconds: float = _LAZY_SECONDS) -> str:
    seen, entry = receipt.observation, receipt.entry
    event, place, files = seen.event, Place(seen.project, seen.root), seen.facts.files
    if name in ("SessionStart", "SubagentStart"):
        runtime.warm_up(place)
        # A resumed or forked session still holds what it was told. Compaction drops it.
        window = window_of(
            runtime, event.session, event.namespace, fresh=event.text not in ("resume", "fork")
        )
        framed = await start_up_context(runtime, place, window, event.agent)
        return (await told(runtime, name, place, window, framed)).context
    is_prompt = name == "UserPromptSubmit" and event.kind == "prompt"
    if not is_prompt and not (name in _TOUCH_FILES and (files or (entry and entry.symptom))):
        return ""
    window, alert, lazy = window_of(runtime, event.session, event.namespace), "", ""
    with trio.move_on_after(seconds):  # late context is not worth a slow agent
        if name == "PreToolUse":
            alert = await overlap(runtime, seen, window)
        elif entry and (is_prompt or entry.symptom):
            alert = await earlier_fix(runtime, name, seen, entry, window)
        need = Need(place, text=event.text, named=files) if is_prompt else Need(place, touched=files)
        lazy = (await lazy_context(runtime, name, need, window, hurried=True)).context
    return "\n".join(filter(None, [alert, lazy]))
