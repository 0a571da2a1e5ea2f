"""A lane: a task for each stage, joined by bounded channels. Closing it drains it, stage by stage."""

import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import nullcontext, suppress
from itertools import groupby, takewhile
from typing import Any, NamedTuple

import trio

from imprint.core.batch import Batch
from imprint.core.errors import UnavailableError
from imprint.core.events import Seen
from imprint.core.lane_worker import LaneWorker
from imprint.core.meter import Meter
from imprint.core.right_of_way import HOOKS_FIRST

SetAside = Callable[[Meter, Any, Exception], None]
_BETWEEN_BATCHES = 0.5  # seconds


class Stage(NamedTuple):
    meter: Meter
    step: Callable[[Any], Any]
    takes: type = Seen  # other items pass as they are
    is_quick: Callable[[Any], bool] = lambda _: True  # or else it runs in the lane's thread
    is_pure: bool = False  # it needs nothing of the service, so a worker may run it


def stage(name: str, step: Callable[[Any], Any], **options: Any) -> Stage:
    return Stage(Meter(name), step, **options)


class Lane:
    def __init__(
        self,
        stages: Sequence[Stage],
        capacity: int,
        set_aside: SetAside,
        *,
        thread: trio.CapacityLimiter | None = None,
        pace: Callable[[], Awaitable[None]] | None = None,
        finish_at_once: Callable[[Batch], bool] = lambda _: False,
    ) -> None:
        """A batch waits for `pace` before it leaves. `finish_at_once` may do the work that follows a lane."""
        self.thread = thread or trio.CapacityLimiter(1)
        self._is_bulk = thread is not None  # which it shares with other background work
        self._stages = stages
        self._worker = LaneWorker([one.step for one in stages if one.is_pure])
        self._set_aside = set_aside
        self._pace = pace
        self._finish_at_once = finish_at_once
        self._channels = [trio.open_memory_channel[Batch](capacity) for _ in range(len(stages) + 1)]
        for one, (_, inbox) in zip(stages, self._channels, strict=False):
            one.meter.inboxes.append(inbox)
        self.finished = self._channels[-1][1]  # batches that have passed every stage
        self._accepted: list[Batch] = []
        self._loaded_until = 0.0
        self._closed = False

    async def run(self, outbox: trio.MemorySendChannel[list[Batch]]) -> None:
        async with outbox, trio.open_nursery() as nursery:
            for number in range(len(self._stages)):
                nursery.start_soon(self._pump, number)
            async for first in self.finished:
                for group in self._with_those_waiting(first):
                    await self._hand_over(group, outbox)

    async def send(self, batch: Batch, *, at_once: bool = False) -> Batch:
        """Returns once the lane has taken it. With `at_once`, it may be in the journal by then."""
        passed = self._run_ahead(batch)
        if at_once and passed == len(self._stages) and self._finish_at_once(batch):
            return batch
        try:
            await _hand_on(self._channels[passed][0], batch)
        except trio.ClosedResourceError:
            raise UnavailableError("the service is stopping; try again") from None
        self._accepted = [*self.in_flight(), batch]
        return batch

    def in_flight(self) -> list[Batch]:
        return [batch for batch in self._accepted if not batch.done.is_set()]

    def is_loaded(self) -> bool:
        """Whether heavy batches are passing, as in an import."""
        return time.monotonic() < self._loaded_until or not all(batch.light for batch in self.in_flight())

    def close(self) -> None:
        self._closed = True
        self._channels[0][0].close()

    def _run_ahead(self, batch: Batch) -> int:
        """A light batch in an empty lane overtakes nothing, so its sender runs the stages that are quick."""
        if self._closed or self.in_flight():
            return 0
        for number, one in enumerate(self._stages):
            if not _is_quick(one, batch):
                return number
            self._apply(one, batch)
        return len(self._stages)

    async def _pump(self, number: int) -> None:
        stage, inbox, outbox = self._stages[number], self._channels[number][1], self._channels[number + 1][0]
        async with inbox, outbox:
            async for batch in inbox:
                with stage.meter:
                    if stage.is_pure and self._is_bulk and not batch.light and batch.done_apart <= number:
                        await self._try_apart(number, batch)
                    if batch.done_apart > number:
                        stage.meter.done += len(batch.items)
                    elif _is_quick(stage, batch):
                        self._apply(stage, batch)
                    else:
                        await trio.to_thread.run_sync(self._apply, stage, batch, limiter=self.thread)
                await _hand_on(outbox, batch)

    async def _try_apart(self, number: int, batch: Batch) -> None:
        """Pure stages that follow each other share one trip to the worker."""
        steps = [one.step for one in takewhile(lambda one: one.is_pure, self._stages[number:])]
        if done := await trio.to_thread.run_sync(self._worker, steps, batch.items):
            batch.items, batch.done_apart = done, number + len(steps)

    def _apply(self, stage: Stage, batch: Batch) -> None:
        results = []
        for item in HOOKS_FIRST.given(batch.items) if self._is_bulk else batch.items:
            try:
                is_taken = isinstance(item, stage.takes)
                results.append(stage.step(item) if is_taken else item)
                stage.meter.done += is_taken
            except Exception as error:
                if batch.change:  # an edit is all or nothing, and its author waits to hear why
                    batch.items, batch.error = [], error
                    return
                self._set_aside(stage.meter, item, error)
                del batch.places[len(results)]
        batch.items = results

    def _with_those_waiting(self, first: Batch) -> Iterator[list[Batch]]:
        """Small batches from one origin share a flush."""
        waiting = [first]
        with suppress(trio.WouldBlock, trio.EndOfChannel):
            while _can_share(waiting[-1]):
                waiting.append(self.finished.receive_nowait())
        for _, group in groupby(waiting, lambda batch: batch.origin if _can_share(batch) else id(batch)):
            yield list(group)

    async def _hand_over(self, group: list[Batch], outbox: trio.MemorySendChannel[list[Batch]]) -> None:
        first = group[0]
        if first.after:
            first.error, first.after = first.after.error, None
        error = first.error
        try:
            if self._pace:
                await self._pace()
        except UnavailableError as refusal:
            error = refusal
        if error:
            for batch in group:
                batch.error = error
                batch.done.set()
            return
        # Beside a stage of its own lane, a heavy batch would keep hooks out twice as long.
        async with nullcontext() if first.light else self.thread:
            if self._is_bulk and not first.light and HOOKS_FIRST.is_taken:  # it may have more to write
                await trio.to_thread.run_sync(HOOKS_FIRST.wait)
            await _hand_on(outbox, group)
            await group[-1].done.wait()
        if not first.light:
            self._loaded_until = time.monotonic() + _BETWEEN_BATCHES


class Lanes(NamedTuple):
    """All run the same stages. They are apart so that no hook or edit queues behind an import."""

    hooks: Lane
    bulk: Lane
    edits: Lane

    def events_in_flight(self) -> list[Batch]:
        return self.hooks.in_flight() + self.bulk.in_flight()


def _is_quick(stage: Stage, batch: Batch) -> bool:
    return batch.light and all(map(stage.is_quick, batch.items))


def _can_share(batch: Batch) -> bool:
    return batch.light and not (batch.change or batch.dry_run or batch.after)


async def _hand_on(outbox: trio.MemorySendChannel[Any], item: object) -> None:
    try:
        outbox.send_nowait(item)  # which spares a turn of the event loop
    except trio.WouldBlock:
        await outbox.send(item)
