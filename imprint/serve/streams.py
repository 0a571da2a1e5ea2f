"""Server-sent events that say when the board or the journal has changed. A client then asks for the list."""

from collections.abc import AsyncGenerator, Callable
from contextlib import suppress

import trio

from imprint.core.errors import UnavailableError
from imprint.core.http import Response
from imprint.operations.lifecycle import Lifecycle
from imprint.serve.host import Host
from imprint.sinks.stores import Stores

Version = Callable[[Stores], int]
STREAMS: dict[str, Version] = {
    "/imprint/actions/stream": lambda stores: stores.live.board_version,
    "/imprint/journal/stream": lambda stores: stores.journal.last,
}
_KEEP_ALIVE_SECONDS = 25
_QUIET_SECONDS = 0.1  # an import would otherwise send an event for each of its batches


def event_stream(host: Host, version_of: Version) -> Response:
    async def after(seen: int) -> int:
        parts = await host.operations()
        while version_of(parts[Stores]) == seen and not parts[Lifecycle].closing.is_set():
            await parts[Stores].written.park()
        return version_of(parts[Stores])

    async def events() -> AsyncGenerator[bytes, None]:
        with suppress(UnavailableError):  # the service is stopping
            seen = await after(-1)
            yield b"event: hello\ndata: {}\n\n"
            while True:
                version = seen
                with trio.move_on_after(_KEEP_ALIVE_SECONDS):
                    version = await after(seen)
                yield b": keep-alive\n\n" if version == seen else b"event: change\ndata: {}\n\n"
                seen = version
                await trio.sleep(_QUIET_SECONDS)

    return Response(200, events(), {"content-type": "text/event-stream"})
