"""Looking after the service and the store."""

import math
from contextlib import suppress

import trio

from imprint import api
from imprint.core import times
from imprint.core.environment import LoginShell, needed_names
from imprint.core.errors import TimedOutError, UnavailableError
from imprint.core.filters import Filter
from imprint.history.boundaries import at_a_boundary
from imprint.operations.access import caught_up
from imprint.operations.archiving import stale_entries
from imprint.operations.checking import check_ahead
from imprint.operations.health import CAPTURED, Health
from imprint.operations.lifecycle import Lifecycle
from imprint.operations.parts import Intake, Reader, Searcher
from imprint.operations.settling import settle
from imprint.sinks.side_log import read_lines
from imprint.sinks.stores import Stores
from imprint.sources.backlog import Backlog
from imprint.stages.count.stage import CountStage

STALE_DAYS = 90


async def status(health: Health, _: api.Nothing) -> api.Status:
    """The service's health, and each stage's queue and counts."""
    return health.status()


async def drain(lifecycle: Lifecycle, request: api.Drain) -> api.Status:
    """Wait until all accepted work is searchable and embedded, and the model's is done or paused."""
    with trio.move_on_after(math.inf if request.timeout is None else request.timeout):
        while True:  # a rebuild or an erasure may open the store anew meanwhile
            parts = await lifecycle.successor()
            await settle(parts[Intake])
            if request.embed:
                await parts.call(_finish_later_stages)
            if not parts[Lifecycle].closing.is_set():
                break
        if request.embed:
            with suppress(
                UnavailableError
            ):  # all is searchable without it, and the status tells what is wrong
                await parts[Stores].lancedb.catch_up()
        return (await lifecycle.successor())[Health].status()
    raise TimedOutError(f"work is still pending after {request.timeout:g} s; see `imprint flow status`")


async def _finish_later_stages(
    intake: Intake, searcher: Searcher, count: CountStage, backlog: Backlog, health: Health
) -> None:
    intake.stores.hold.refuse()
    await intake.counting.count(list(intake.store.projects))
    await count.sum_up(at_a_boundary(intake.store, intake.settings))
    backlog.ask_for_a_drain()
    await backlog.done_or_paused(health.capture_trouble)
    await intake.searchable()
    await searcher.embedding.drain()
    await searcher.dependencies.refresh_all()
    await check_ahead(searcher)


async def stop(lifecycle: Lifecycle, health: Health, _: api.Nothing) -> api.Status:
    """Finish the accepted work and stop."""
    lifecycle.close()
    return health.status()


async def rebuild(lifecycle: Lifecycle, health: Health, _: api.Nothing) -> api.Status:
    """Build both views anew from the journal."""
    lifecycle.close(rebuild=True)
    return health.status()


async def checkup(reader: Reader, health: Health, _: api.Nothing) -> api.Checkup:
    """What `imprint doctor` needs to know from inside the store."""
    store, stored = reader.store, None
    await caught_up(reader)
    with suppress(UnavailableError):
        stored = (await reader.stores.tally("")).kinds.total()
    captured = store.select(Filter(layer="base", kinds=CAPTURED), "newest", 1)
    summaries = store.select(Filter(kinds=("summary",), flags=("saved",)), "newest", 50)
    compaction = next((entry for entry in summaries if entry.sources), None)
    tidied = [mark.settled for mark in list(store.watermarks.values()) if mark.settled]
    tidied += [compaction.valid_from] if compaction else []
    withheld = reader.consent.last_withheld()
    return api.Checkup(
        indexed=store.count(Filter()),
        stored=stored,
        damaged_lines=reader.stores.damaged_lines,
        set_aside=len(await trio.to_thread.run_sync(read_lines, reader.data.set_aside, dict)),
        last_capture=times.iso(captured[0].valid_from) if captured else None,
        last_consolidation=times.iso(max(tidied)) if tidied else None,
        last_compaction=times.iso(compaction.valid_from) if compaction else None,
        withheld_until=times.iso(withheld) if withheld else None,
        variables=needed_names(),
        shell_problem=LoginShell.problem,
        capture_trouble=health.capture_trouble(),
        stale=len(await trio.to_thread.run_sync(stale_entries, store, "", STALE_DAYS)),
    )
