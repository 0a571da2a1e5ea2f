"""Decay: weak, old and unused entries are archived, every few hours and at a consolidation."""

from contextlib import suppress
from datetime import datetime, timedelta

import structlog
import trio

from imprint.core import times
from imprint.core.errors import UnavailableError, describe
from imprint.core.records import Record
from imprint.history.revisions import archived
from imprint.operations.parts import Writer
from imprint.sinks.journal.clock_jump import ClockJump
from imprint.stages.count.decay import fading, lapsed_follow_ups

log = structlog.get_logger()

_LOOK_EVERY = 2
_DECAY_EVERY = timedelta(hours=6)


async def keep_decaying(writer: Writer) -> None:
    jump, decayed = ClockJump(writer.data.journal), None
    while True:
        await trio.sleep(_LOOK_EVERY)
        now = times.real_now()  # read first, so that a jump after the look ages nothing
        try:
            if (not decayed or abs(now - decayed) >= _DECAY_EVERY) and not await jump.is_recent(
                writer.last_line
            ):
                decayed = now
                with suppress(UnavailableError):  # the stage at fault shows in the status
                    await decay(writer, now)
        except Exception as error:
            log.warning("decay failed", cause=describe(error))
            await trio.sleep(60)


async def decay(writer: Writer, now: datetime) -> int:
    """Returns how many entries it archived."""
    store = writer.store
    found = await trio.to_thread.run_sync(fading, store, writer.settings, now)

    def change(records: list[Record]) -> int:
        unchanged = [entry for entry in found if store.find(entry.id) == [entry]]
        records += (archived(entry, "decayed", "weak, old and unused", now) for entry in unchanged)
        records += lapsed_follow_ups(store, now)
        return len(unchanged)

    return await writer.edit(change)
