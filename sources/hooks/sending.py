"""Hooks' events into the hook lane: straight from the socket, or from the spool."""

from collections.abc import Callable, Iterable

import trio

from imprint.core.actor import acting
from imprint.core.batch import Batch
from imprint.core.datadir import DataDir
from imprint.core.events import Event, Receipt
from imprint.core.lane import Lane
from imprint.core.meter import Meter
from imprint.sources.hooks.echoes import Echoes
from imprint.sources.hooks.spool import next_spooled, read_spool

_SPOOLED_AT_ONCE = 128


class Hooks:
    def __init__(self, data: DataDir, lane: Lane, poke_transcripts: Callable[[Iterable[str]], None]) -> None:
        self.meter = Meter("hook_socket")
        self.spool_meter = Meter("spool")
        self._data = data
        self._lane = lane
        self._poke_transcripts = poke_transcripts
        self._echoes = Echoes()
        self._taking_spool = trio.Lock()

    async def send(self, events: list[Event]) -> list[Receipt]:
        """Returns once they are in the journal."""
        if not (events := [event for event in events if not self._echoes.is_echo(event)]):
            return []
        receipts = await (await self._lane.send(Batch(events), at_once=True)).receipts()
        # Before a tool runs, the transcript has nothing to add.
        done = (event for event in events if not (event.call and event.call.outcome == "unfinished"))
        self._poke_transcripts(path for event in done for path in event.transcripts)
        return receipts

    async def take_spool(self, is_held: Callable[[], object]) -> None:
        async with self._taking_spool:
            while not is_held() and (paths := next_spooled(self._data.spool, _SPOOLED_AT_ONCE)):
                read = await trio.to_thread.run_sync(lambda: [read_spool(path) for path in paths])
                with acting("spool"):
                    await self.send([event for events in read for event in events or ()])
                self.spool_meter.failed += read.count(None)
                self.spool_meter.done += len(read) - read.count(None)
                for path in paths:
                    path.unlink(missing_ok=True)
