import trio


class Bell:
    """Wakes every task that waits for some condition to change. Check the condition, then wait, in a loop."""

    def __init__(self) -> None:
        self._rung = trio.Event()

    def ring(self) -> None:
        rung, self._rung = self._rung, trio.Event()
        rung.set()

    async def wait(self) -> None:
        await self._rung.wait()
