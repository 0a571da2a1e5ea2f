"""Boundaries: the live sessions that are due to be summed up."""

import trio

from imprint.core.meter import Meter
from imprint.core.ports import Editor
from imprint.history.boundaries import at_a_boundary

_TICK_SECONDS = 2


async def send_boundaries(editor: Editor, meter: Meter, outbox: trio.MemorySendChannel[set[str]]) -> None:
    while True:
        await trio.sleep(_TICK_SECONDS)
        if due := {session.id for session in at_a_boundary(editor.store, editor.settings)}:
            await outbox.send(due)
            meter.done += len(due)
