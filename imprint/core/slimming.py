"""The memory that work took goes back to the system."""

import gc
import time
from collections.abc import Awaitable, Callable

import structlog
import trio

from imprint.core.errors import describe
from imprint.core.heap import release_free_memory

log = structlog.get_logger()

_LOOK_SECONDS = 5
_WORTH_IT = 1.0  # CPU seconds since the last time
_QUIET = 0.05  # of a core


async def keep_slim(
    put_away: Callable[[], Awaitable[bool]], rest_index: Callable[[], Awaitable[None]]
) -> None:
    """`put_away` says whether it has let go of anything."""
    slimmed = looked = 0.0
    while True:
        await trio.sleep(_LOOK_SECONDS)
        now = time.process_time()
        if now - looked >= _QUIET * _LOOK_SECONDS:  # under steady load the gaps in the heap would only grow
            await trio.to_thread.run_sync(release_free_memory)
        elif await put_away() or now - slimmed > _WORTH_IT:
            try:
                await rest_index()
            except BaseException as error:  # a panic in a native library is no Exception
                await trio.lowlevel.checkpoint_if_cancelled()
                log.warning("cannot close the index's writer", cause=describe(error))
            gc.collect()
            await trio.to_thread.run_sync(release_free_memory)
            slimmed = time.process_time()
        looked = time.process_time()
