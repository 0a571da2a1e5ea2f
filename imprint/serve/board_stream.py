"""Server-sent events that say when a task or an action has changed. A client then asks for the list."""

import math
from collections.abc import Awaitable, Callable
from contextlib import suppress

import trio

from imprint.errors import UnavailableError
from imprint.operations.runtime import Runtime
from imprint.sources.hook_socket import Response

STREAM = "/imprint/actions/stream"
_KEEP_ALIVE_SECONDS = 25


def board_stream(runtime: Callable[[float], Awaitable[Runtime]]) -> Response:
    async def stream(send: Callable[[bytes], Awaitable[None]]) -> None:
        with suppress(UnavailableError):  # the service is stopping
            seen = await (await runtime(math.inf)).board_changed(-1)
            await send(b"event: hello\ndata: {}\n\n")
            while True:
                version = seen
                with trio.move_on_after(_KEEP_ALIVE_SECONDS):
                    version = await (await runtime(math.inf)).board_changed(seen)
                await send(b": keep-alive\n\n" if version == seen else b"event: change\ndata: {}\n\n")
                seen = version

    return Response(200, b"", (("content-type", "text/event-stream"),), stream)
