"""The batches that a reader has sent down a lane, and that are not in the journal yet."""

from bisect import bisect_left
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from imprint.core.batch import Batch
from imprint.core.events import Receipt
from imprint.core.lane import Lane

Count = Callable[[list[Receipt]], None]
# The lane bounds its batches by number, which says little when a line has many megabytes.
_MOST_CHARACTERS = 3 << 20
_FULL_CHARACTERS = _MOST_CHARACTERS // 8  # of one batch


class _Part(NamedTuple):
    events: int
    characters: int
    tell: Count


class InFlight:
    """It may span files, so that the lane does not run empty after each, and small ones share a batch."""

    def __init__(self, lane: Lane, least_events: Callable[[], int]) -> None:
        self._lane = lane
        self._least_events = least_events
        self._gathered: list[tuple[Batch, _Part]] = []
        self._sent: deque[tuple[Batch, list[_Part]]] = deque()

    async def send(self, batch: Batch, count: Count) -> None:
        sent, gathered = self._sent, self._gathered
        gathered.append((batch, _Part(batch.count, sum(event.size for event in batch.items), count)))
        is_full = sum(part.characters for _, part in gathered) > _FULL_CHARACTERS
        if is_full or sum(part.events or 1 for _, part in gathered) >= self._least_events():
            await self._send_gathered()
        while sent and (
            sent[0][0].done.is_set()
            or sum(part.characters for _, parts in sent for part in parts) > _MOST_CHARACTERS
        ):
            await self._land_first()

    async def land(self) -> None:
        await self._send_gathered()
        while self._sent:
            await self._land_first()

    async def _send_gathered(self) -> None:
        if gathered := self._gathered:
            events = [event for one, _ in gathered for event in one.items]
            cursors = tuple(cursor for one, _ in gathered for cursor in one.records)
            after = self._sent[-1][0] if self._sent else None
            batch = Batch(events, cursors, after=after, dry_run=gathered[0][0].dry_run)
            self._sent.append((batch, [part for _, part in gathered]))
            gathered.clear()
            await self._lane.send(batch)

    async def _land_first(self) -> None:
        batch, parts = self._sent.popleft()
        receipts, start = await batch.receipts(), 0
        for part in parts:
            end = start + part.events
            part.tell(receipts[bisect_left(batch.places, start) : bisect_left(batch.places, end)])
            start = end
        batch.items = []  # each stage holds its last batch until the next one comes
