"""Answering a hook: journal its events, then say what the agent should be told."""

from contextlib import suppress
from datetime import datetime
from os.path import basename

import trio
from msgspec.structs import replace

from imprint.code.origin import update_notice
from imprint.core.agents import agent_named
from imprint.core.errors import ImprintError, UnavailableError
from imprint.core.events import Event, Place, Receipt, Seen
from imprint.core.notices import capture_failing, failing, hook_output
from imprint.core.records import Entry
from imprint.language import prose
from imprint.language.remembered import REQUEST
from imprint.language.slash_commands import without_name
from imprint.language.voices import voices
from imprint.operations.alerts import earlier_fix, overlap
from imprint.operations.health import Health
from imprint.operations.injecting import capped, start_up_context, told, window_of
from imprint.operations.lazy_injecting import Need, lazy_context
from imprint.operations.parts import Intake, Reader, Teller
from imprint.operations.telling_rules import question_on_a_repeat, scoped_rules
from imprint.operations.telling_the_user import rule_news, start_line
from imprint.recall.framing import FRAME_LENGTH, followed_by, frame
from imprint.recall.standing import rule_items
from imprint.recall.startup import START_UP_TOKENS
from imprint.recall.window import Window
from imprint.sources.hooks.payload import AROUND_A_TURN, parse_hook

_PARSED_INLINE = 64 << 10
_LAZY_SECONDS = 0.6
_AFTER_A_BREAK_SECONDS = 0.3  # more, while the embedder loads again; the hook client waits for a second
_TRANSCRIPT_SECONDS = 0.4
_SCOPED_TOKENS = 400
_TOUCH_FILES = ("PreToolUse", "PostToolUse", "PostToolUseFailure")


async def hook(
    teller: Teller, health: Health, agent: str, payload: bytes, time: datetime, entrypoint: str
) -> bytes:
    """What the hook should print."""
    try:
        if len(payload) <= _PARSED_INLINE:
            name, events, at_terminal = parse_hook(payload, agent, time, entrypoint)
        else:
            name, events, at_terminal = await trio.to_thread.run_sync(
                parse_hook, payload, agent, time, entrypoint
            )
    except ImprintError as error:
        health.note_refused_hook(str(error))
        raise
    teller.hooks.meter.done += 1
    starting, trouble = name == "SessionStart", ""
    if starting:
        with suppress(UnavailableError, OSError):
            await teller.take_spool()  # the last session's final events may be there
    # The transcript shows what the user typed in this turn, or that a fork has copied withheld turns.
    if name == "PostCompact" or (name == "Stop" and "Remembered" in events[0].text):
        with trio.move_on_after(_TRANSCRIPT_SECONDS), suppress(UnavailableError):
            await teller.transcripts.read(events[0].transcripts)
    try:
        receipts = await teller.capture(events)
    except UnavailableError as error:
        if not starting:
            raise  # the hook then spools the event
        # A start is no memory, so it can be lost. Its context, and word of the trouble, matter more.
        receipts, trouble = (
            await teller.try_out(events[0]),
            "" if teller.held else str(error),
        )
    if not receipts:
        return b""
    seen = receipts[0].seen
    if not may_inject(teller, seen):
        is_heard = name in AROUND_A_TURN and not seen.withheld  # with capture on, rules are still made
        news = await rule_news(teller, seen, at_terminal) if is_heard else []
        return hook_output(name, for_user="\n".join(news))
    start = seen if starting else None
    if agent_named(seen.event.agent).starts_at_prompt and not trouble:
        if starting:
            await _put_off_the_start(teller, seen)
            return b""
        start = _start_that_is_owed(teller, name, seen)
    if start is None:
        context = await context_for(teller, name, receipts[0])
        news = await rule_news(teller, seen, at_terminal) if name in AROUND_A_TURN else []
        return hook_output(name, context, for_user="\n".join(news))
    # First at a start, which has time, so that its context need not name a lost rule too.
    news = await rule_news(teller, seen, at_terminal)
    trouble = trouble or health.capture_trouble()
    parts = [trouble and capture_failing(trouble), update_notice(teller.data, teller.settings)]
    parts += [failing("model", cause)] if (cause := teller.model.trouble()) else []
    parts.append(await context_for(teller, "SessionStart", Receipt(start, None, new=False)))
    counts = window_of(teller, seen.event.session, "").at_the_start
    news = [await start_line(teller, seen, at_terminal, counts), *news]
    parts += [] if starting else [await context_for(teller, name, receipts[0])]
    return hook_output(name, *parts, for_user="\n".join(filter(None, news)))


async def _put_off_the_start(teller: Teller, seen: Seen) -> None:
    """A prompt's hook has less time, so what the context needs is counted and checked now."""
    event, place = seen.event, Place(seen.project, seen.root)
    window_of(teller, event.session, "").started = None
    teller.warm_up(place)
    await start_up_context(teller, place, Window(started_in=event.cwd), event.agent, is_watched=False)


def _start_that_is_owed(teller: Teller, name: str, seen: Seen) -> Seen | None:
    """A hook that ran out of time comes again with the same time, and has printed nothing."""
    event, is_prompt = seen.event, name == "UserPromptSubmit"
    if event.namespace or not (is_prompt or name in _TOUCH_FILES):
        return None
    window = window_of(teller, event.session, "")
    if window.started is None:
        source = "resume" if window.injected else "startup"
    elif window.started == event.time or (window.since and window.since > window.started):
        source = "compact"
    else:
        return None
    return replace(seen, event=replace(event, text=source, automated=event.automated or not is_prompt))


async def capture(intake: Intake, events: list[Event]) -> list[Receipt]:
    """For a client that reports its sessions over HTTP."""
    return await intake.capture(events)


def may_inject(reader: Reader, seen: Seen) -> bool:
    consent, place = reader.consent, Place(seen.project, seen.root)
    return not consent.switches.is_on("pause") and consent.injects(place, seen.event.cwd, seen.event.session)


async def context_for(teller: Teller, name: str, receipt: Receipt, seconds: float = _LAZY_SECONDS) -> str:
    seen, entry, settings = receipt.seen, receipt.entry, teller.settings
    event, parts = seen.event, list[str]()
    if event.namespace and not settings.inject_on_subagent:
        return ""
    if name in ("SessionStart", "SubagentStart"):
        return await _at_the_start(teller, name, seen)
    is_prompt = name == "UserPromptSubmit" and event.kind == "prompt"
    if not is_prompt and not (name in _TOUCH_FILES and (seen.facts.files or (entry and entry.symptom))):
        return ""
    window = window_of(teller, event.session, event.namespace)
    is_on = settings.inject_on_prompt if is_prompt else settings.inject_on_file
    call = (event.position, seen.facts.files)
    is_on = is_on and window.asked_in_vain != call
    if is_prompt and is_on and teller.embedding.is_asleep:
        teller.warm_up(Place(seen.project, seen.root))
        seconds += _AFTER_A_BREAK_SECONDS
    with trio.move_on_after(seconds), suppress(UnavailableError):  # late context is not worth a slow agent
        if is_on:
            parts.append(await _rules_for_files(teller, name, seen, window))
        if event.namespace:  # a subagent gets the rules and the commands alone
            return "".join(parts)
        if entry and (is_prompt or entry.symptom) and settings.inject_on_error:
            parts.append(await earlier_fix(teller, name, seen, entry, window))
        if is_on and name == "PreToolUse":
            parts.append(await overlap(teller, seen, window))
        if is_on:
            parts.append(
                (await lazy_context(teller, name, _need(seen, is_prompt), window, hurried=True)).context
            )
        if is_on and entry and entry.kind == "prompt" and _may_ask(teller, seen):
            parts.append(await _question(teller, name, seen, entry, window))
        if name == "PreToolUse" and not any(parts):
            window.asked_in_vain = call
    return "\n".join(filter(None, parts))


async def _at_the_start(teller: Teller, name: str, seen: Seen) -> str:
    event, place = seen.event, Place(seen.project, seen.root)
    teller.warm_up(place)
    # A resumed or forked session still holds what it was told. Compaction drops it.
    is_fresh = event.text not in ("resume", "fork")
    window = window_of(teller, event.session, event.namespace, fresh=is_fresh)
    window.started, window.started_in, window.at_the_start = event.time, event.cwd, {}
    if name == "SessionStart" and not teller.settings.inject_on_start:
        return ""
    is_watched = name == "SessionStart" and not (event.automated or event.namespace)
    tokens, asking = capped(teller, START_UP_TOKENS), prose.estimate_tokens(REQUEST) + 1
    asks = is_watched and is_fresh and _may_ask(teller, seen) and tokens >= 3 * asking
    budget = tokens - asking if asks else tokens
    framed = await start_up_context(
        teller, place, window, event.agent, budget, is_watched=is_watched, branch=event.branch
    )
    window.at_the_start = framed.counts
    framed = followed_by(framed, REQUEST) if asks else framed
    return (await told(teller, name, place, window, framed)).context


def _need(seen: Seen, is_prompt: bool) -> Need:
    place, event = Place(seen.project, seen.root), seen.event
    if not is_prompt:
        return Need(place, touched=seen.facts.files)
    typed, pasted, _ = voices(event.text)  # an app's wrapper says nothing of the task
    text = "\n".join(filter(None, [without_name(typed), pasted]))
    named = tuple(path for path in seen.facts.files if basename(path) in text)
    return Need(place, text=text, named=named, branch=seen.branch, asked=event.time)


async def _rules_for_files(teller: Teller, name: str, seen: Seen, window: Window) -> str:
    if not (rules := await scoped_rules(teller, seen, window)):
        return ""
    items = rule_items(rules, _SCOPED_TOKENS * 4 - FRAME_LENGTH, "Rules for these files")
    framed = frame(items, [items[0].section], capped(teller, _SCOPED_TOKENS))
    return (await told(teller, name, Place(seen.project, seen.root), window, framed)).context


async def _question(teller: Teller, name: str, seen: Seen, prompt: Entry, window: Window) -> str:
    if not (question := await question_on_a_repeat(teller, prompt, window)):
        return ""
    framed = followed_by(frame([], [], 0), *question)
    return (await told(teller, name, Place(seen.project, seen.root), window, framed)).context


def _may_ask(reader: Reader, seen: Seen) -> bool:
    """Where nothing is captured, the agent's "Remembered" would not be true."""
    return reader.settings.ask_agent and not (seen.withheld or seen.event.automated or seen.event.namespace)
