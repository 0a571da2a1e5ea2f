"""Feeding a view from the journal. It follows at its own pace, so a slow view never holds capture up."""

import math
from collections.abc import Awaitable, Callable

import trio
from trio.lowlevel import ParkingLot

from imprint.core.errors import UnavailableError, describe
from imprint.core.meter import Meter
from imprint.core.records import Line
from imprint.sinks.journal import Journal, JournalReader

Apply = Callable[[list[Line], int], Awaitable[None]]
_Batch = tuple[list[Line], int]
_LONGEST_PAUSE = 60


class View:
    def __init__(
        self,
        meter: Meter,
        journal: Journal,
        linger: float,
        batch_lines: int,
        lull: float = 0,
        absent: str = "",
    ) -> None:
        """Lines wait up to `linger` seconds for company, since a view's cost is per commit.

        A full batch still waits until nothing has been written for `lull` seconds.
        `absent` says why this platform has no such view.
        """
        self.absent = absent
        self.meter = meter
        self.applied = 0
        self.damaged_lines = 0
        self._journal = journal
        self._linger = linger
        self._batch_lines = batch_lines
        self._lull = lull
        self._wanted = -1
        self._open = False
        self._work = ParkingLot()
        self._progress = ParkingLot()

    @property
    def lag(self) -> int:
        return 0 if self.absent else self._journal.last - self.applied

    def notify(self) -> None:
        self._work.unpark_all()

    async def wait_until_due(self) -> None:
        """For a view that is costly to open: until a reader asks, a batch is full or lines have lingered."""
        while self._wanted < 0 and not self.lag:
            await self._work.park()
        await self._gather(self.applied, lambda: self._wanted >= 0)

    async def catch_up(self, slack: int = 0) -> None:
        """Wait until the view has all that the journal has now, but for the last `slack` lines."""
        target = self._journal.last - slack
        while self.applied < target or not self._open:
            if self.absent or self.meter.problem:
                raise UnavailableError(self.absent or self.meter.trouble())
            self._wanted = max(self._wanted, target, 0)
            self._work.unpark_all()
            await self._progress.park()

    async def run(self, open_view: Callable[[], Awaitable[int]], apply: Apply) -> None:
        """`open_view` returns the last line that the view has. After a failure it is called again."""
        pause = 1
        try:
            while True:
                try:
                    self.applied, self._open = await open_view(), True
                    if not self.lag:
                        self.meter.report("")
                    self._progress.unpark_all()
                    await self._feed(apply)
                except BaseException as error:  # a panic in a native library is no Exception
                    await trio.lowlevel.checkpoint_if_cancelled()
                    self._open = False
                    self.meter.failed += 1
                    pause = min(pause * 2, _LONGEST_PAUSE) if self.meter.problem else 1
                    self.meter.report(f"{describe(error)}; capture goes on, and this is retried")
                    self._progress.unpark_all()
                await trio.sleep(pause)
        finally:
            self.meter.problem = "the service is stopping"
            self._progress.unpark_all()

    async def _gather(self, after: int, is_wanted: Callable[[], bool]) -> None:
        with trio.move_on_after(self._linger):
            while not is_wanted():
                is_full = self._journal.last - after >= self._batch_lines
                with trio.move_on_after(self._lull if is_full else math.inf) as lull:
                    await self._work.park()
                if lull.cancelled_caught:
                    return

    async def _feed(self, apply: Apply) -> None:
        outbox, inbox = trio.open_memory_channel[_Batch](1)
        self.meter.inboxes = [inbox]
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._follow, outbox)
            async for lines, through in inbox:
                with self.meter:
                    await apply(lines, through)
                self.applied = through
                self.meter.done += len(lines)
                self.meter.report("")
                self._progress.unpark_all()

    async def _follow(self, outbox: trio.MemorySendChannel[_Batch]) -> None:
        journal = self._journal
        reader = JournalReader(journal, self.applied)
        while True:
            while reader.position >= journal.last:
                await self._work.park()
            await self._gather(reader.position, lambda: self._wanted > reader.position)
            lines = await trio.to_thread.run_sync(reader.read)
            self.damaged_lines = reader.damaged
            await outbox.send((lines, reader.position))
