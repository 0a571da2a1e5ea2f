"""The hook client's slow path, for when the service is down, starting or hung."""

import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from imprint.client.launch import start_service
from imprint.core import times
from imprint.core.agents import agent_named
from imprint.core.datadir import DataDir
from imprint.core.errors import ImprintError, describe
from imprint.core.events import Event
from imprint.core.notices import capture_failing, hook_output
from imprint.core.settings import Settings, load_settings
from imprint.core.switches import Switches
from imprint.sources.hooks.payload import parse_hook
from imprint.sources.hooks.spool import write_spool
from imprint.stages.consent import Consent
from imprint.stages.scrub import scrub

# The whole hook has 3 s, or 10 s at a session's start. The fast path's timer covers the first case.
_EXTRA_FOR_SESSION_START = 6.8
_KEPT_FOR_SPOOLING = 0.6
Ask = Callable[[str, bytes, float], bool]


def deliver_late(agent: str, data_dir: str, payload: bytes, fired: int, entrypoint: str, ask: Ask) -> None:
    data = DataDir(data_dir)
    name, events, _ = parse_hook(payload, agent, times.from_micros(fired), entrypoint)
    may_start = name == "UserPromptSubmit" and agent_named(events[0].agent).starts_at_prompt
    wants_context = may_start or name in ("SessionStart", "SubagentStart")
    if wants_context:
        left = signal.getitimer(signal.ITIMER_REAL)[0]
        if name == "SessionStart":
            left += _EXTRA_FOR_SESSION_START
        signal.setitimer(signal.ITIMER_REAL, left)
        try:
            if _ask_once_started(data, partial(ask, agent, payload), left - _KEPT_FOR_SPOOLING):
                return
            cause = "the service does not answer"
        except (ImprintError, OSError) as error:
            cause = describe(error)
        if name == "SessionStart":
            os.write(1, hook_output(name, capture_failing(cause)))
    data.prepare()
    try:
        if events := _consented(data, events):
            write_spool(data.spool, list(map(scrub, events)))
    finally:
        if not wants_context:
            start_service(data)


def _consented(data: DataDir, events: list[Event]) -> list[Event]:
    """The service would withhold the others too, but they must not wait on disk for it."""
    settings = Settings(opt_in=Switches(data).is_on("opt_in"))
    with suppress(ImprintError):
        settings = load_settings(data)
    consent = Consent(data, lambda: settings)
    if settings.opt_in:  # the service alone ends it, as its environment may differ from this one
        consent.note_opt_in(events[0].time)
    return [event for event in events if not consent.withholds(event)]


def _ask_once_started(data: DataDir, ask: Callable[[float], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    started = False
    while (left := deadline - time.monotonic()) > 0:
        if start_service(data):
            if started:
                return False  # the first one died, so waiting would only hold the agent up
            started = True
        if ask(left):
            return True
        time.sleep(0.03)
    return False
