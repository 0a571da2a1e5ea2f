"""The budget gate. While no call can be made it takes nothing, so its channel fills and its source stops."""

from collections.abc import Awaitable, Callable

import trio

from imprint.core.refining import Due, Work
from imprint.stages.budget.calls import ModelCalls

SESSIONS_AT_ONCE = 4


class BudgetGate:
    def __init__(self, model: ModelCalls, take_up: Callable[[Due], Awaitable[Work | None]]) -> None:
        """`take_up` reads from the store what a session needs by the time that it is admitted."""
        self.meter = model.meter
        self._model = model
        self._take_up = take_up
        self._places = trio.Semaphore(SESSIONS_AT_ONCE)

    async def run(self, inbox: trio.MemoryReceiveChannel[Due], outbox: trio.MemorySendChannel[Work]) -> None:
        self.meter.inboxes = [inbox]
        async for due in inbox:
            await self._places.acquire()
            await self._model.wait_until_open()
            if work := await self._take_up(due):
                await outbox.send(work)
            else:
                self.free_a_place()

    def free_a_place(self) -> None:
        self._places.release()
