"""Feeding a view from the journal. It follows at its own pace, so a slow view never holds capture up."""

import math
from collections.abc import Awaitable, Callable
from typing import TypeVar

import trio
from trio.lowlevel import ParkingLot

from imprint.core.errors import UnavailableError, describe
from imprint.core.meter import Meter
from imprint.core.records import Line
from imprint.sinks.journal import Journal, JournalReader

T = TypeVar("T")
Apply = Callable[[list[T], int], Awaitable[None]]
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
        self._last_in_a_lull = 0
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

    async def run(
        self, open_view: Callable[[], Awaitable[int]], take: Callable[[Line], T], apply: Apply[T]
    ) -> None:
        """`open_view` returns the last line that the view has. After a failure it is called again.

        Only what `take` makes of a line waits in memory for `apply`.
        """
        pause = 1
        try:
            while True:
                try:
                    self.applied, self._open = await open_view(), True
                    if not self.lag:
                        self.meter.report("")
                    self._progress.unpark_all()
                    await self._feed(take, apply)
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
                is_full = (last := self._journal.last) - after >= self._batch_lines
                if is_full and last == self._last_in_a_lull:
                    return
                with trio.move_on_after(self._lull if is_full else math.inf) as lull:
                    await self._work.park()
                if lull.cancelled_caught:
                    self._last_in_a_lull = last
                    return

    async def _feed(self, take: Callable[[Line], T], apply: Apply[T]) -> None:
        outbox, inbox = trio.open_memory_channel[tuple[list[T], int]](1)
        self.meter.inboxes = [inbox]
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._follow, take, outbox)
            async for lines, through in inbox:
                with self.meter:
                    await apply(lines, through)
                self.applied = through
                self.meter.done += len(lines)
                self.meter.report("")
                self._progress.unpark_all()

    async def _follow(
        self, take: Callable[[Line], T], outbox: trio.MemorySendChannel[tuple[list[T], int]]
    ) -> None:
        journal = self._journal
        reader = JournalReader(journal, self.applied)
        while True:
            while reader.position >= journal.last:
                await self._work.park()
            await self._gather(reader.position, lambda: self._wanted > reader.position)
            lines = await trio.to_thread.run_sync(list, map(take, reader.lines()))
            self.damaged_lines = reader.damaged
            await outbox.send((lines, reader.position))
