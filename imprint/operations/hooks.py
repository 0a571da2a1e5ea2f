"""Answering a hook: journal its events, then say what the agent should be told."""

from contextlib import suppress
from datetime import datetime

import trio

from imprint import prose
from imprint.errors import ImprintError, UnavailableError
from imprint.events import Observation, Place, Receipt
from imprint.language.remembered import REQUEST
from imprint.notices import capture_failing, failing, hook_output
from imprint.operations.alerts import earlier_fix, overlap
from imprint.operations.injecting import capped, start_up_context, told, window_of
from imprint.operations.lazy_injecting import Need, lazy_context
from imprint.operations.runtime import Runtime
from imprint.operations.telling_rules import question_on_a_repeat, scoped_rules
from imprint.origin import update_notice
from imprint.recall.framing import FRAME_LENGTH, followed_by, frame
from imprint.recall.standing import rule_items
from imprint.recall.startup import START_UP_TOKENS
from imprint.sources.hook_payload import parse_hook
from imprint.stages.consent import injects

_PARSED_INLINE = 64 << 10
_LAZY_SECONDS = 0.6
_TRANSCRIPT_SECONDS = 0.4
_SCOPED_TOKENS = 400
_TOUCH_FILES = ("PreToolUse", "PostToolUse", "PostToolUseFailure")


async def hook(runtime: Runtime, agent: str, payload: bytes, time: datetime, entrypoint: str) -> bytes:
    """What the hook should print."""
    try:
        if len(payload) <= _PARSED_INLINE:
            name, events = parse_hook(payload, agent, time, entrypoint)
        else:
            name, events = await trio.to_thread.run_sync(parse_hook, payload, agent, time, entrypoint)
    except ImprintError as error:
        runtime.count_hook(str(error))
        raise
    runtime.count_hook()
    starting, trouble = name == "SessionStart", ""
    if starting:
        with suppress(UnavailableError, OSError):
            await runtime.take_spool()  # the last session's final events may be there
    if name == "Stop" and "Remembered" in events[0].text:
        with trio.move_on_after(_TRANSCRIPT_SECONDS), suppress(UnavailableError):
            await runtime.read_transcripts(events[0].transcripts)  # it shows what the user typed in this turn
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
        return await _at_the_start(runtime, name, seen)
    is_prompt = name == "UserPromptSubmit" and event.kind == "prompt"
    if not is_prompt and not (name in _TOUCH_FILES and (files or (entry and entry.symptom))):
        return ""
    window, parts = window_of(runtime, event.session, event.namespace), list[str]()
    with trio.move_on_after(seconds), suppress(UnavailableError):  # late context is not worth a slow agent
        if rules := await scoped_rules(runtime, seen, window):
            items = rule_items(rules, _SCOPED_TOKENS * 4 - FRAME_LENGTH, "Rules for these files")
            framed = frame(items, [items[0].section], capped(runtime, _SCOPED_TOKENS))
            parts.append((await told(runtime, name, place, window, framed)).context)
        if name == "PreToolUse":
            parts.append(await overlap(runtime, seen, window))
        elif entry and (is_prompt or entry.symptom):
            parts.append(await earlier_fix(runtime, name, seen, entry, window))
        need = Need(place, text=event.text, named=files) if is_prompt else Need(place, touched=files)
        parts.append((await lazy_context(runtime, name, need, window, hurried=True)).context)
        is_typed = entry and entry.kind == "prompt" and _may_ask(runtime, seen)
        if entry and is_typed and (question := await question_on_a_repeat(runtime, entry, window)):
            parts.append(
                (await told(runtime, name, place, window, followed_by(frame([], [], 0), *question))).context
            )
    return "\n".join(filter(None, parts))


async def _at_the_start(runtime: Runtime, name: str, seen: Observation) -> str:
    event, place = seen.event, Place(seen.project, seen.root)
    runtime.warm_up(place)
    # A resumed or forked session still holds what it was told. Compaction drops it.
    is_fresh = event.text not in ("resume", "fork")
    window = window_of(runtime, event.session, event.namespace, fresh=is_fresh)
    window.started_in = event.cwd
    is_watched = name == "SessionStart" and not (event.automated or event.namespace)
    tokens, asking = capped(runtime, START_UP_TOKENS), prose.estimate_tokens(REQUEST) + 1
    asks = is_watched and is_fresh and _may_ask(runtime, seen) and tokens >= 3 * asking
    budget = tokens - asking if asks else tokens
    framed = await start_up_context(runtime, place, window, event.agent, budget, is_watched=is_watched)
    return (
        await told(runtime, name, place, window, followed_by(framed, REQUEST) if asks else framed)
    ).context


def _may_ask(runtime: Runtime, seen: Observation) -> bool:
    """Where nothing is captured, the agent's "Remembered" would not be true."""
    return runtime.settings.ask_agent and not (seen.withheld or seen.event.automated or seen.event.namespace)
