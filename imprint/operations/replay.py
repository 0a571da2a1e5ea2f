"""Playing past transcripts through an empty store, with the code that answers the hooks."""

import math
import os
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

import trio
from msgspec.structs import replace

from imprint import api
from imprint.core import times
from imprint.core.errors import ImprintError, NotFoundError
from imprint.core.events import Event
from imprint.core.filters import Filter
from imprint.core.ports import Report, Store
from imprint.core.records import Use
from imprint.operations.briefing import trigger_of
from imprint.operations.hooks import context_for
from imprint.operations.parts import Teller
from imprint.operations.settling import settle
from imprint.sources.transcripts.in_order import History
from imprint.sources.transcripts.reader import transcripts_in
from imprint.stages.count.credit import uses_in

_READ_AHEAD = 64


async def replay(teller: Teller, request: api.Replay, report: Report) -> api.Played:
    """Report what past sessions would have been told. It moves the clock, so it needs an empty store."""
    if teller.store.projects:
        raise ImprintError("a replay needs an empty store; `imprint replay` makes one of its own")
    paths = await trio.to_thread.run_sync(_transcripts, request.paths)
    history, started = History(paths), set[tuple[str, str]]()
    events = history.events()
    try:
        while part := await trio.to_thread.run_sync(_next_events, events):
            await report(api.Progress(history.files_begun, len(paths)))
            for event in part:
                await _play(teller, event, started)
    finally:
        times.set_clock(None)
    await settle(teller)
    told = await trio.to_thread.run_sync(_told, teller.store, {session for session, _ in started})
    by_trigger = defaultdict[str, list[tuple[api.WouldInject, list[Use]]]](list)
    for one in told:
        by_trigger[one[0].trigger].append(one)
    whole = _totals(told)
    return api.Played(
        sessions=len(history.found.sessions),
        prompts=history.found.prompts,
        tool_calls=history.found.tool_calls,
        rules=teller.store.count(Filter(kinds=("rule",))),
        fixes=teller.store.count(Filter(kinds=("fix",))),
        injected_tokens=whole.tokens,
        relevant_share=round(whole.relevant / max(whole.lines, 1), 3),
        by_trigger={name: _totals(found) for name, found in by_trigger.items()},
        injections=[injection for injection, _ in told],
        skipped=history.skipped,
    )


async def _play(teller: Teller, event: Event, started: set[tuple[str, str]]) -> None:
    async def ask_before(hook: str, blank: Event) -> None:
        for receipt in await teller.try_out(blank):
            await context_for(teller, hook, receipt, math.inf)

    times.set_clock(event.time)
    for namespace in dict.fromkeys(["", event.namespace]):
        if (event.session, namespace) not in started:
            started.add((event.session, namespace))
            await teller.counting.count_commands(list(teller.store.projects))
            start = replace(event, kind="touch", text="", files=(), call=None, namespace=namespace)
            await ask_before("SubagentStart" if namespace else "SessionStart", start)
    if event.call and event.call.action == "edit":
        await ask_before("PreToolUse", replace(event, kind="touch"))
    for receipt in await teller.capture([replace(event, imported=True)]):
        if receipt.new and event.call:
            await context_for(teller, "PostToolUse", receipt, math.inf)
        elif receipt.new and event.kind == "prompt":
            await teller.searchable()
            await teller.embedding.drain()
            await context_for(teller, "UserPromptSubmit", receipt, math.inf)


def _told(store: Store, sessions: set[str]) -> list[tuple[api.WouldInject, list[Use]]]:
    uses = defaultdict[str, list[Use]](list)
    for use in (use for session in sessions for use in uses_in(store, session)):
        uses[use.injection].append(use)
    injections = sorted((one for s in sessions for one in store.injections(s)), key=lambda one: one.time)
    return [
        (
            api.WouldInject(
                time=times.iso(one.time),
                session=one.session,
                project=store.projects[one.project].name,
                trigger=trigger_of(one),
                tokens=one.tokens,
                context=one.text,
                met=[path for use in uses[one.id] for path in use.met],
            ),
            uses[one.id],
        )
        for one in injections
    ]


def _totals(told: list[tuple[api.WouldInject, list[Use]]]) -> api.TriggerTotals:
    uses = [use for _, found in told for use in found]
    return api.TriggerTotals(
        injections=len(told),
        tokens=sum(injection.tokens for injection, _ in told),
        relevant=max(round(sum(use.beyond_chance for use in uses)), 0),
        lines=len(uses),
        met=sum(not use.missed for use in uses),
    )


def _next_events(events: Iterator[Event]) -> list[Event]:
    return list(islice(events, _READ_AHEAD))


def _transcripts(paths: list[str]) -> list[str]:
    for path in paths:
        if not os.path.exists(path):
            raise NotFoundError(f"{path} does not exist; check the path", "paths")
    found = (file for path in paths for file in (transcripts_in(path) if os.path.isdir(path) else [path]))
    return list(dict.fromkeys(found))
