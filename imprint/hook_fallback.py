"""The hook client's slow path, for when the service is down, starting or hung."""

import signal
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from imprint import times
from imprint.datadir import DataDir
from imprint.errors import ImprintError
from imprint.launch import start_service
from imprint.sources.hook_payload import parse_hook
from imprint.sources.spool import write_spool
from imprint.stages.scrub import scrub

# The whole hook has 3 s, or 10 s at a session's start. The fast path's timer covers the first case.
_EXTRA_FOR_SESSION_START = 6.8
_KEPT_FOR_SPOOLING = 0.6
Ask = Callable[[str, bytes, float], bool]


def deliver_late(agent: str, data_dir: str, payload: bytes, fired: int, ask: Ask) -> None:
    data = DataDir(data_dir)
    name, events = parse_hook(payload, agent, times.from_micros(fired))
    data.prepare()
    wants_context = name in ("SessionStart", "SubagentStart")
    if wants_context:
        left = signal.getitimer(signal.ITIMER_REAL)[0] + _EXTRA_FOR_SESSION_START * (name == "SessionStart")
        signal.setitimer(signal.ITIMER_REAL, left)
        with suppress(ImprintError, OSError):
            if _ask_once_started(data, partial(ask, agent, payload), left - _KEPT_FOR_SPOOLING):
                return
    try:
        write_spool(data.spool, [scrub(event) for event in events])
    finally:
        if not wants_context:
            start_service(data)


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
