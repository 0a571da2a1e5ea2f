"""The retention period: captured entries past it are erased."""

from datetime import timedelta
from functools import partial

import structlog
import trio

from imprint.core import times
from imprint.core.errors import ImprintError, describe
from imprint.core.filters import Filter
from imprint.core.tombstones import EXPIRED
from imprint.operations import offline
from imprint.operations.erasure_plan import Target
from imprint.operations.keeper import Keeper
from imprint.sinks.journal.clock_jump import ClockJump

log = structlog.get_logger()

_LOOK_EVERY = 2
_AT_MOST_EVERY = timedelta(days=1)
_LATEST = timedelta(days=3)  # then it no longer waits for the agents to be idle


async def keep_retention(keeper: Keeper) -> None:
    jump = ClockJump(keeper.data.journal)
    while True:
        await trio.sleep(_LOOK_EVERY)
        try:
            await apply_retention(keeper, jump)
        except ImprintError as error:
            log.warning("retention not applied", cause=describe(error))
            await trio.sleep(60)


async def apply_retention(keeper: Keeper, jump: ClockJump) -> None:
    """Erasing closes the store for a while, so it runs daily, and best when no session is live."""
    store, days = keeper.store, keeper.settings.retention_days
    if not days:
        return
    limit, last = times.now() - timedelta(days=days), store.tombstones.by_id.get(EXPIRED)
    last = None if last and times.is_ahead(last.time) else last
    is_quiet = all(session.state != "active" for session in list(store.sessions.values()))
    if last and limit - last.time < (min(_AT_MOST_EVERY, timedelta(days=days)) if is_quiet else _LATEST):
        return
    expired = Filter(before=limit, flags=("expires",), every_revision=True)
    if store.count(expired) and not await jump.is_recent(keeper.last_line):
        await keeper.lifecycle.maintain(
            partial(offline.erase, keeper.data, Target(how="retention", time=limit))
        )
