"""Server-sent events that say when the board or the journal has changed. A client then asks for the list."""

import math
from collections.abc import Awaitable, Callable
from contextlib import suppress

import trio

from imprint.core.errors import UnavailableError
from imprint.operations.lifecycle import Lifecycle
from imprint.operations.table import Operations
from imprint.sinks.stores import Stores
from imprint.sources.hooks.listener import Response

Version = Callable[[Stores], int]
STREAMS: dict[str, Version] = {
    "/imprint/actions/stream": lambda stores: stores.live.board_version,
    "/imprint/journal/stream": lambda stores: stores.journal.last,
}
_KEEP_ALIVE_SECONDS = 25
_QUIET_SECONDS = 0.1  # an import would otherwise send an event for each of its batches


def event_stream(current: Callable[[float], Awaitable[Operations]], version_of: Version) -> Response:
    async def after(seen: int) -> int:
        parts = await current(math.inf)
        while version_of(parts[Stores]) == seen and not parts[Lifecycle].closing.is_set():
            await parts[Stores].written.park()
        return version_of(parts[Stores])

    async def stream(send: Callable[[bytes], Awaitable[None]]) -> None:
        with suppress(UnavailableError):  # the service is stopping
            seen = await after(-1)
            await send(b"event: hello\ndata: {}\n\n")
            while True:
                version = seen
                with trio.move_on_after(_KEEP_ALIVE_SECONDS):
                    version = await after(seen)
                await send(b": keep-alive\n\n" if version == seen else b"event: change\ndata: {}\n\n")
                seen = version
                await trio.sleep(_QUIET_SECONDS)

    return Response(200, b"", (("content-type", "text/event-stream"),), stream)
