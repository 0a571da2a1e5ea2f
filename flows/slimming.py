"""After a burst of work, the memory that it took goes back to the system."""

import gc
import time
from collections.abc import Awaitable, Callable

import trio

from imprint.sources.heap import release_free_memory

_LOOK_SECONDS = 5
_WORTH_IT = 1.0  # CPU seconds since the last time
_QUIET = 0.05  # of a core


async def keep_slim(close_writer: Callable[[], Awaitable[None]]) -> None:
    slimmed = looked = 0.0
    while True:
        await trio.sleep(_LOOK_SECONDS)
        now = time.process_time()
        if now - slimmed > _WORTH_IT and now - looked < _QUIET * _LOOK_SECONDS:
            await close_writer()
            gc.collect()
            await trio.to_thread.run_sync(release_free_memory)
            slimmed = time.process_time()
        looked = time.process_time()
