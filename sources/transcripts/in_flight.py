"""The batches that a reader has sent down a lane, and that are not in the journal yet."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from imprint.core.batch import Batch
from imprint.core.events import Receipt
from imprint.core.lane import Lane

Count = Callable[[list[Receipt]], None]
# The lane bounds its batches by number, which says little when a line has many megabytes.
_MOST_CHARACTERS = 3 << 20


class _Sent(NamedTuple):
    batch: Batch
    characters: int
    tell: Count


class InFlight:
    """It may span files, so that the lane does not run empty after each."""

    def __init__(self, lane: Lane) -> None:
        self._lane = lane
        self._sent: deque[_Sent] = deque()

    async def send(self, batch: Batch, count: Count) -> None:
        sent = self._sent
        batch.after = sent[-1].batch if sent else None
        sent.append(_Sent(batch, sum(event.size for event in batch.items), count))
        await self._lane.send(batch)
        while sent and (
            sent[0].batch.done.is_set() or sum(one.characters for one in sent) > _MOST_CHARACTERS
        ):
            await self._land_first()

    async def land(self) -> None:
        while self._sent:
            await self._land_first()

    async def _land_first(self) -> None:
        first = self._sent.popleft()
        first.tell(await first.batch.receipts())
        first.batch.items = []  # each stage holds its last batch until the next one comes
