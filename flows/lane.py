"""A lane: stages joined by bounded channels. Closing its inlet drains it, stage by stage."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import trio

from imprint.core.actor import ACTOR
from imprint.core.errors import UnavailableError
from imprint.core.events import Event, Receipt
from imprint.core.meter import Meter
from imprint.core.records import Record

_INLINE_CHARACTERS = 32_000
_INLINE_EVENTS = 4


@dataclass
class Batch:
    """Events that travel together, and the way back to their source."""

    items: list[Any]  # each stage replaces them with its results
    records: tuple[Record, ...] = ()  # journalled after them, such as the cursor that they lead to
    after: "Batch | None" = None  # fails if that one did, so that no cursor passes a lost event
    dry_run: bool = False
    error: UnavailableError | None = None
    origin: str = field(default_factory=ACTOR.get)
    done: trio.Event = field(default_factory=trio.Event)

    def __post_init__(self) -> None:
        self.count = len(self.items)
        self.light = (
            self.count <= _INLINE_EVENTS and sum(event.size for event in self.items) < _INLINE_CHARACTERS
        )

    async def receipts(self) -> list[Receipt]:
        if not self.done.is_set():  # even a needless wait lets every other task go first
            await self.done.wait()
        if self.error:
            raise self.error
        return self.items


class Stage(NamedTuple):
    meter: Meter
    step: Callable[[Any], Any]
    is_quick: Callable[[Any], bool] = lambda _: True


Inbox = trio.MemoryReceiveChannel[Batch]
SetAside = Callable[[Meter, Any, Exception], None]


class Lane:
    def __init__(
        self,
        stages: Sequence[Stage],
        last: Meter,
        capacity: int,
        set_aside: SetAside,
        thread: trio.CapacityLimiter,
    ) -> None:
        self._stages = stages
        self._set_aside = set_aside
        self._channels = [trio.open_memory_channel[Batch](capacity) for _ in range(len(stages) + 1)]
        for meter, (_, inbox) in zip([*(stage.meter for stage in stages), last], self._channels, strict=True):
            meter.inboxes.append(inbox)
        self.thread = thread
        self._accepted: list[Batch] = []
        self._closed = False

    async def run(self, sink: Callable[[Inbox], Awaitable[None]]) -> None:
        async with trio.open_nursery() as nursery:
            for stage, (_, inbox), (outbox, _) in zip(
                self._stages, self._channels, self._channels[1:], strict=False
            ):
                nursery.start_soon(self._pump, stage, inbox, outbox)
            nursery.start_soon(sink, self._channels[-1][1])

    async def send(self, batch: Batch, finish: Callable[[Batch], bool] = lambda _: False) -> Batch:
        """`finish` may do the sink's work at once, for a batch that has run ahead through every stage."""
        stage = self._run_ahead(batch)
        if stage == len(self._stages) and finish(batch):
            return batch
        try:
            await _hand_on(self._channels[stage][0], batch)
        except trio.ClosedResourceError:
            raise UnavailableError("the service is stopping; try again") from None
        self._accepted = [*self.in_flight(), batch]
        return batch

    async def submit(self, events: list[Event]) -> list[Receipt]:
        return await (await self.send(Batch(events))).receipts()

    def in_flight(self) -> list[Batch]:
        return [batch for batch in self._accepted if not batch.done.is_set()]

    def close(self) -> None:
        self._closed = True
        self._channels[0][0].close()

    def _run_ahead(self, batch: Batch) -> int:
        """A light batch in an empty lane overtakes nothing, so it skips the hops. Returns its next stage."""
        if not batch.light or self._closed or self.in_flight():
            return 0
        for number, stage in enumerate(self._stages):
            if not all(map(stage.is_quick, batch.items)):
                return number
            self._apply(stage, batch)
        return len(self._stages)

    async def _pump(self, stage: Stage, inbox: Inbox, outbox: trio.MemorySendChannel[Batch]) -> None:
        async with inbox, outbox:
            async for batch in inbox:
                with stage.meter:
                    if batch.light and all(map(stage.is_quick, batch.items)):
                        self._apply(stage, batch)  # a thread would cost more than the work
                    else:
                        await trio.to_thread.run_sync(self._apply, stage, batch, limiter=self.thread)
                await _hand_on(outbox, batch)

    def _apply(self, stage: Stage, batch: Batch) -> None:
        results = []
        for item in batch.items:
            try:
                results.append(stage.step(item))
            except Exception as error:
                self._set_aside(stage.meter, item, error)
        batch.items = results
        stage.meter.done += len(results)


async def _hand_on(outbox: trio.MemorySendChannel[Batch], batch: Batch) -> None:
    try:
        outbox.send_nowait(batch)  # which spares a turn of the event loop
    except trio.WouldBlock:
        await outbox.send(batch)
