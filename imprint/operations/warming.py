"""Loading in the background what a session's prompts will need, from its start."""

from contextlib import suppress

import structlog
import trio

from imprint.core.errors import describe
from imprint.core.events import Place
from imprint.operations.parts import Searcher

log = structlog.get_logger()


class WarmUp:
    def __init__(self, searcher: Searcher) -> None:
        self._searcher = searcher
        self._outbox, self._inbox = trio.open_memory_channel[Place](16)

    def start(self, place: Place) -> None:
        with suppress(trio.WouldBlock):  # the first prompt then loads it
            self._outbox.send_nowait(place)

    async def run(self) -> None:
        async with trio.open_nursery() as nursery:
            async for place in self._inbox:
                nursery.start_soon(self._searcher.embedding.wake)
                nursery.start_soon(self._load, place)

    async def _load(self, place: Place) -> None:
        try:
            await self._searcher.dependencies.of(place.root, 0)
            await self._searcher.catalogs([place.project.id], with_vectors=False)
        except Exception as error:
            log.warning("project not loaded", cause=describe(error))
        self._searcher.embedding.notify()
