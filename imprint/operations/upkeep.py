"""Looking after the service and the store."""

import math
from contextlib import suppress

import trio

from imprint import api
from imprint.core import times
from imprint.core.errors import TimedOutError, UnavailableError
from imprint.core.filters import Filter
from imprint.core.records import MESSAGES
from imprint.operations.access import caught_up
from imprint.operations.archiving import stale_entries
from imprint.operations.runtime import Runtime
from imprint.sinks.side_log import read_lines

STALE_DAYS = 90
_CAPTURED = (*MESSAGES, "command", "edit", "read", "search", "tool")


async def status(runtime: Runtime, _: api.Nothing) -> api.Status:
    """The service's health, and each stage's queue and counts."""
    return runtime.status()


async def drain(runtime: Runtime, request: api.Drain) -> api.Status:
    """Wait until all accepted work is searchable and embedded, and the model's is done or paused."""
    with trio.move_on_after(math.inf if request.timeout is None else request.timeout):
        await runtime.drain(request.embed)
        return (await runtime.successor()).status()
    raise TimedOutError(f"work is still pending after {request.timeout:g} s; see `imprint flow status`")


async def stop(runtime: Runtime, _: api.Nothing) -> api.Status:
    """Finish the accepted work and stop."""
    runtime.close()
    return runtime.status()


async def rebuild(runtime: Runtime, _: api.Nothing) -> api.Status:
    """Build both views anew from the journal."""
    runtime.close(rebuild=True)
    return runtime.status()


async def checkup(runtime: Runtime, _: api.Nothing) -> api.Checkup:
    """What `imprint doctor` needs to know from inside the store."""
    store, stored = runtime.store, None
    await caught_up(runtime)
    with suppress(UnavailableError):
        stored = (await runtime.tally("")).kinds.total()
    captured = store.select(Filter(layer="base", kinds=_CAPTURED), "newest", 1)
    summaries = store.select(Filter(kinds=("summary",), flags=("saved",)), "newest", 50)
    compaction = next((entry for entry in summaries if entry.sources), None)
    tidied = [mark.settled for mark in list(store.watermarks.values()) if mark.settled]
    tidied += [compaction.valid_from] if compaction else []
    withheld = runtime.consent.last_withheld()
    return api.Checkup(
        indexed=store.count(Filter()),
        stored=stored,
        damaged_lines=runtime.damaged_lines,
        set_aside=len(await trio.to_thread.run_sync(read_lines, runtime.data.set_aside, dict)),
        last_capture=times.iso(captured[0].valid_from) if captured else None,
        last_consolidation=times.iso(max(tidied)) if tidied else None,
        last_compaction=times.iso(compaction.valid_from) if compaction else None,
        withheld_until=times.iso(withheld) if withheld else None,
        capture_trouble=runtime.capture_trouble(),
        stale=len(await trio.to_thread.run_sync(stale_entries, store, "", STALE_DAYS)),
    )
