"""Catching up with the agents: on request, and by itself every few seconds."""

from contextlib import suppress
from datetime import timedelta

import trio

from imprint.core import times
from imprint.core.errors import UnavailableError
from imprint.history.sessions import finished
from imprint.operations.lifecycle import Lifecycle
from imprint.operations.moving import follow_partings
from imprint.operations.parts import Intake, Reader, Writer
from imprint.upgrade.at_start import upgrade

_TICK_SECONDS = 2.0


async def settle(intake: Intake) -> None:
    """Wait until all that hooks and transcripts hold now can be searched."""
    intake.live_settings.reload()
    await intake.take_spool()
    await _lanes_empty(intake)
    if not intake.held:
        await intake.transcripts.read_all()
    await _lanes_empty(intake)
    await follow_partings(intake)
    await intake.searchable()


async def keep_up(intake: Intake, lifecycle: Lifecycle) -> None:
    with suppress(UnavailableError):  # the next start tries again
        await upgrade(intake)
    while True:
        if intake.stores.must_reopen and not lifecycle.closing.is_set():
            lifecycle.close(reopen=True)
        intake.live_settings.reload()
        with suppress(UnavailableError, OSError):  # the work stays on disk for the next tick
            try:
                await intake.take_spool()
            finally:
                intake.started.set()
            await follow_partings(intake)
            if _idle_sessions(intake):
                await intake.transcripts.read_named()  # a finished session's files are no longer followed
                await intake.edit(
                    lambda records: records.extend(
                        finished(intake.store.sessions[name]) for name in _idle_sessions(intake)
                    )
                )
        await trio.sleep(_TICK_SECONDS)


def _idle_sessions(reader: Reader) -> list[str]:
    now, idle = times.now(), timedelta(minutes=reader.settings.session_idle_min)
    followed = (
        one for one in list(reader.store.sessions.values()) if one.state == "active" or one.transcripts
    )
    # One that was last seen in the future, by a clock that has been put back, would stay open until then.
    return [session.id for session in followed if abs(now - session.last_seen) >= idle]


async def _lanes_empty(writer: Writer) -> None:
    for batch in writer.lanes.events_in_flight():
        await batch.done.wait()
