"""Server-sent events that say when the board or the journal has changed. A client then asks for the list."""

import math
from collections.abc import Awaitable, Callable
from contextlib import suppress

import trio

from imprint.core.errors import UnavailableError
from imprint.operations.runtime import Runtime
from imprint.sources.hooks.listener import Response

Wait = Callable[[Runtime, int], Awaitable[int]]
STREAMS: dict[str, Wait] = {
    "/imprint/actions/stream": lambda runtime, seen: runtime.board_changed(seen),
    "/imprint/journal/stream": lambda runtime, seen: runtime.journal_grew(seen),
}
_KEEP_ALIVE_SECONDS = 25
_QUIET_SECONDS = 0.1  # an import would otherwise send an event for each of its batches


def event_stream(runtime: Callable[[float], Awaitable[Runtime]], changed: Wait) -> Response:
    async def stream(send: Callable[[bytes], Awaitable[None]]) -> None:
        with suppress(UnavailableError):  # the service is stopping
            seen = await changed(await runtime(math.inf), -1)
            await send(b"event: hello\ndata: {}\n\n")
            while True:
                version = seen
                with trio.move_on_after(_KEEP_ALIVE_SECONDS):
                    version = await changed(await runtime(math.inf), seen)
                await send(b": keep-alive\n\n" if version == seen else b"event: change\ndata: {}\n\n")
                seen = version
                await trio.sleep(_QUIET_SECONDS)

    return Response(200, b"", (("content-type", "text/event-stream"),), stream)
