"""Playing past transcripts through an empty store, with the code that answers the hooks."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal

import trio
from msgspec.structs import replace

from imprint import api, prose, runs, times
from imprint.errors import ImprintError, NotFoundError
from imprint.events import Event, Receipt
from imprint.filters import Filter
from imprint.operations.alerts import OVERLAP
from imprint.operations.hooks import context_for
from imprint.operations.injecting import window_of
from imprint.operations.runtime import Report, Runtime
from imprint.records import Entry
from imprint.sources.history import History
from imprint.sources.transcript import transcripts_in
from imprint.stages.fingerprints import error_keys

_READ_AHEAD = 64


@dataclass
class _Told:
    injection: api.WouldInject
    about: dict[str, str]  # files and error keys, each with its name for people
    met: dict[str, str] = field(default_factory=dict)


async def replay(runtime: Runtime, request: api.Replay, report: Report) -> api.Played:
    """Report what past sessions would have been told. It moves the clock, so it needs an empty store."""
    if runtime.store.projects:
        raise ImprintError("a replay needs an empty store; `imprint replay` makes one of its own")
    paths = await trio.to_thread.run_sync(_transcripts, request.paths)
    history, told = History(paths), dict[str, list[_Told]]()
    events = history.events()
    try:
        while part := await trio.to_thread.run_sync(_next_events, events):
            await report(api.Progress(history.files_begun, len(paths)))
            for event in part:
                await _play(runtime, event, told)
    finally:
        times.set_clock(None)
    await runtime.searchable()
    injections = [
        replace(one.injection, met=list(one.met.values())) for found in told.values() for one in found
    ]
    by_trigger: dict[str, list[api.WouldInject]] = {}
    for injection in injections:
        by_trigger.setdefault(injection.trigger, []).append(injection)
    return api.Played(
        sessions=len(history.found.sessions),
        prompts=history.found.prompts,
        tool_calls=history.found.tool_calls,
        rules=runtime.store.count(Filter(kinds=("rule",))),
        fixes=runtime.store.count(Filter(kinds=("fix",))),
        injected_tokens=sum(injection.tokens for injection in injections),
        relevant_share=round(
            sum(bool(injection.met) for injection in injections) / max(len(injections), 1), 3
        ),
        by_trigger={
            name: api.TriggerTotals(
                len(found), sum(one.tokens for one in found), sum(bool(one.met) for one in found)
            )
            for name, found in by_trigger.items()
        },
        injections=sorted(injections, key=lambda injection: times.parse_time(injection.time)),
        skipped=history.skipped,
    )


async def _play(runtime: Runtime, event: Event, told: dict[str, list[_Told]]) -> None:
    times.set_clock(event.time)
    if event.session not in told:
        told[event.session] = []
        start = replace(event, kind="touch", text="", files=(), call=None, namespace="")
        await _ask(runtime, "SessionStart", Receipt(await runtime.draft(start), None, False), told)
    if event.call and event.call.action == "edit":
        await _ask(
            runtime,
            "PreToolUse",
            Receipt(await runtime.draft(replace(event, kind="touch")), None, False),
            told,
        )
    for receipt in await runtime.capture([replace(event, imported=True)]):
        if not (receipt.entry and receipt.new):
            continue
        if event.call:
            met = {
                *receipt.entry.files,
                *(error_keys(receipt.entry) if runs.has_failed(receipt.entry) else ()),
            }
            for one in told[event.session]:
                one.met |= {name: one.about[name] for name in met & one.about.keys()}
            await _ask(runtime, "PostToolUse", receipt, told)
        elif event.kind == "prompt":
            await runtime.searchable()
            await runtime.embedded()
            await _ask(runtime, "UserPromptSubmit", receipt, told)


async def _ask(runtime: Runtime, hook: str, receipt: Receipt, told: dict[str, list[_Told]]) -> None:
    seen = receipt.observation
    event, window = seen.event, window_of(runtime, seen.event.session, seen.event.namespace)
    before = set(window.injected)
    if not (context := await context_for(runtime, hook, receipt, math.inf)):
        return
    injected = window_of(runtime, event.session, event.namespace).injected - before
    entries = [entry for entry_id in injected for entry in runtime.store.find(entry_id)]
    # The file that brought it on was met already, so it proves nothing.
    about = {
        name: label for entry in entries for name, label in _subjects(entry) if name not in seen.facts.files
    }
    injection = api.WouldInject(
        time=times.iso(event.time),
        session=event.session,
        project=seen.project.name,
        trigger="overlap" if OVERLAP.label in context else _trigger(hook, entries),
        tokens=prose.estimate_tokens(context),
        context=context,
        met=[],
    )
    told[event.session].append(_Told(injection, about))


def _trigger(hook: str, entries: list[Entry]) -> Literal["start", "prompt", "file", "error"]:
    if hook == "SessionStart":
        return "start"
    if any(entry.kind == "fix" for entry in entries):
        return "error"
    if hook == "UserPromptSubmit":
        return "prompt"
    return "file"


def _subjects(entry: Entry) -> Iterator[tuple[str, str]]:
    yield from ((path, path) for path in entry.files)
    for key in [entry.key] if entry.kind == "fix" else error_keys(entry):
        yield key, entry.symptom or entry.errors[0]


def _next_events(events: Iterator[Event]) -> list[Event]:
    return list(islice(events, _READ_AHEAD))


def _transcripts(paths: list[str]) -> list[str]:
    for path in paths:
        if not os.path.exists(path):
            raise NotFoundError(f"{path} does not exist; check the path", "paths")
    found = (file for path in paths for file in (transcripts_in(path) if os.path.isdir(path) else [path]))
    return list(dict.fromkeys(found))
