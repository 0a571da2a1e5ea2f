"""The capture flow. Hooks have a lane of their own, so an import never queues ahead of them.

hooks, spool ─────────> scrub ─> resolve ─> consent ─> extract ─> gate ─┐
transcripts, saves ───> scrub ─> resolve ─> consent ─> extract ─> gate ─┼─> journal ─> live
edits ──────────────────────────────────────────────────────────────────┘
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from itertools import groupby
from typing import Any, TypeVar

import structlog
import trio
from msgspec.structs import replace

from imprint.core import times
from imprint.core.actor import ACTOR
from imprint.core.datadir import DataDir
from imprint.core.errors import UnavailableError, describe
from imprint.core.events import Event, Observation, Receipt
from imprint.core.filters import PERSONAL
from imprint.core.meter import Meter
from imprint.core.records import Project, Record
from imprint.core.settings import Settings
from imprint.flows.lane import Batch, Inbox, Lane, Stage
from imprint.flows.stores import Stores
from imprint.history.derived import following
from imprint.sinks.side_log import append_line
from imprint.stages.consent import Consent
from imprint.stages.extract import extract
from imprint.stages.importance import importance
from imprint.stages.merge import Merge
from imprint.stages.merge.anchors import Anchoring
from imprint.stages.merge.finishing import finishing
from imprint.stages.resolve import Resolver
from imprint.stages.scrub import scrub

log = structlog.get_logger()

T = TypeVar("T")
_QUICK_FLUSH_SECONDS = 0.01
_FEW_LINES = 16
_MOST_UNINDEXED_LINES = 6000
_MOST_UNINDEXED_CHARACTERS = 16 << 20


class Capture:
    def __init__(self, data: DataDir, stores: Stores, settings: Callable[[], Settings]) -> None:
        self._data = data
        self._stores = stores
        self._settings = settings
        self._writing = trio.StrictFIFOLock()
        self.last_capture: datetime | None = None
        self.failures_in_a_row = 0  # events set aside since the last one that was stored
        self._closed = False
        self._flush_seconds = _QUICK_FLUSH_SECONDS  # the slowest lately; a disk has to prove itself quick
        self.resolver = Resolver(stores.live.projects, stores.live.sessions)
        self.consent = Consent(data, settings, self.resolver.sites, stores.live.projects)
        stages = [
            Stage(Meter("scrub"), scrub),
            Stage(Meter("resolve"), self.resolver.resolve, self.resolver.is_quick),
            Stage(Meter("consent"), self.consent.judge),
            Stage(Meter("extract"), extract),
            Stage(Meter("importance"), importance),
        ]
        self._journal_meter = Meter("journal")
        self.meters = [*(stage.meter for stage in stages), self._journal_meter]
        self.hooks = Lane(stages, self._journal_meter, 64, self._set_aside, trio.CapacityLimiter(1))
        self.bulk = Lane(stages, self._journal_meter, 1, self._set_aside, stores.bulk_thread)

    async def run(self) -> None:
        """Returns once both lanes are closed and empty."""
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self.hooks.run, self._commit_hooks)
            nursery.start_soon(self.bulk.run, self._commit_bulk)
        async with self._writing:
            self._closed = True

    async def acknowledge(self, events: list[Event]) -> list[Receipt]:
        """A waiting hook's events, by the shortest way that the hook lane has."""
        return await (await self.hooks.send(Batch(events), self._commit_now)).receipts()

    async def draft(self, event: Event) -> Observation:
        """What the stages make of a save, with nothing stored."""

        def stages() -> Observation:
            seen = importance(extract(self.resolver.resolve(scrub(replace(event, trial=True)))))
            return replace(seen, entry=seen.entry and Anchoring().anchored(seen.entry, seen.root))

        return await trio.to_thread.run_sync(stages)

    async def edit(self, change: Callable[[list[Record]], T]) -> T:
        """Nothing else is written while `change` reads the store, and its records make one journal line."""

        def write() -> T:
            result = change(records := list[Record]())
            records += following(self._stores.live, records, times.now())
            if records:
                self._stores.hold.refuse()
            try:
                self._append([tuple(records)] if records else [], ACTOR.get(), edited=True)
            except OSError as error:
                raise UnavailableError(f"cannot write to {self._data.journal}: {describe(error)}") from None
            for project in records:
                if isinstance(project, Project) and project.id != PERSONAL:
                    self.resolver.adopt(project)
            return result

        async with self._writing:
            if self._closed:
                raise UnavailableError("the service is stopping; try again")
            result = await trio.to_thread.run_sync(write)
        self._stores.notify()
        return result

    def in_flight(self) -> list[Batch]:
        return self.hooks.in_flight() + self.bulk.in_flight()

    def idle_sessions(self) -> list[str]:
        now, idle = times.now(), timedelta(minutes=self._settings().session_idle_min)
        sessions = list(self._stores.live.sessions.values())
        # One that was last seen in the future, by a clock that has been put back, would stay open until then.
        return [
            s.id
            for s in sessions
            if (s.state == "active" or s.transcripts) and abs(now - s.last_seen) >= idle
        ]

    async def finish_idle_sessions(self) -> None:
        await self.edit(lambda records: records.extend(finishing(self._stores.live, self.idle_sessions())))

    async def _commit_hooks(self, inbox: Inbox) -> None:
        async for first in inbox:
            group = [first]  # whatever else is waiting shares its flush
            with suppress(trio.WouldBlock, trio.EndOfChannel):
                while True:
                    group.append(inbox.receive_nowait())
            for _, part in groupby(group, lambda batch: batch.origin):
                await self._commit(list(part))

    async def _commit_bulk(self, inbox: Inbox) -> None:
        async for batch in inbox:
            batch.error, batch.after = batch.after.error if batch.after else None, None
            try:
                await self._room_in_memory()
            except UnavailableError as error:
                batch.error = error
            if batch.error:
                batch.done.set()
            elif batch.light:  # such as a save, which must not wait for tantivy
                await self._commit([batch])
            else:
                async with self._stores.bulk_thread:  # beside a stage, it would keep hooks out twice as long
                    await self._commit([batch])

    async def _room_in_memory(self) -> None:
        """Entries are held in memory until tantivy has them, so an import waits for it."""
        if self._stores.live.held_characters > _MOST_UNINDEXED_CHARACTERS:
            await self._stores.tantivy.catch_up()
        elif self._stores.tantivy.lag > _MOST_UNINDEXED_LINES:
            await self._stores.tantivy.catch_up(slack=_MOST_UNINDEXED_LINES)

    async def _commit(self, group: list[Batch]) -> None:
        async with self._writing:
            with self._committing(group):
                if self._is_quick(group):
                    self._write(group)
                else:
                    await trio.to_thread.run_sync(self._write, group)

    def _commit_now(self, batch: Batch) -> bool:
        if self._writing.locked() or not self._is_quick([batch]):
            return False
        with self._committing([batch]):
            self._write([batch])
        return True

    def _is_quick(self, group: list[Batch]) -> bool:
        """Whether the way to a thread and back would take as long as the write."""
        return self._flush_seconds < _QUICK_FLUSH_SECONDS and all(map(_is_slight, group))

    @contextmanager
    def _committing(self, group: list[Batch]) -> Iterator[None]:
        meter = self._journal_meter
        try:
            with meter:
                yield
        except UnavailableError as error:
            for batch in group:
                batch.error = error
        except Exception as error:
            meter.report(f"cannot write to {self._data.journal}: {describe(error)}")
            for batch in group:
                batch.error = UnavailableError(meter.problem)
        self._stores.notify()
        for batch in group:
            batch.done.set()

    def _write(self, group: list[Batch]) -> None:
        self._stores.hold.refuse()
        merge = Merge(self._stores.live, self.resolver.latest, times.now(), self._settings())
        for batch in group:
            batch.items = [receipt for seen in batch.items if (receipt := self._merged(merge, seen))]
        if not group[0].dry_run:
            lines = [*merge.changes(), *(batch.records for batch in group if batch.records)]
            self._append(lines, group[0].origin, edited=merge.has_relabelled)
            self._journal_meter.done += sum(len(batch.items) for batch in group)
            if any(receipt.new for batch in group for receipt in batch.items):
                self.last_capture, self.failures_in_a_row = times.now(), 0

    def _append(self, changes: Sequence[tuple[Record, ...]], origin: str, *, edited: bool = False) -> None:
        if changes:
            started = time.monotonic()
            lines = self._stores.journal.append(changes, times.now(), origin)
            if len(changes) <= _FEW_LINES:
                self._flush_seconds = max(time.monotonic() - started, self._flush_seconds * 0.8)
            self._stores.live.apply(lines, edited=edited)
            self._journal_meter.report("")

    def _merged(self, merge: Merge, seen: Observation) -> Receipt | None:
        try:
            return merge.add(seen)
        except Exception as error:
            self._set_aside(self._journal_meter, seen, error)
            return None

    def _set_aside(self, meter: Meter, item: Any, error: Exception) -> None:
        meter.failed += 1
        self.failures_in_a_row += 1
        log.warning("event set aside", stage=meter.name, cause=describe(error))
        event = item.event if isinstance(item, Observation) else item
        scrubbed = None
        with suppress(Exception):  # without a verdict, the event is not kept
            is_judged = meter.name not in ("resolve", "consent")
            if meter.name != "scrub" and not (item.withheld if is_judged else self.consent.withholds(event)):
                scrubbed = event
        append_line(
            self._data.set_aside,
            {"time": times.now(), "stage": meter.name, "cause": describe(error), "event": scrubbed},
        )


def _is_slight(batch: Batch) -> bool:
    """A message or a save may need files read and rules weighed."""
    return batch.light and all(seen.entry is None or seen.entry.tool for seen in batch.items)
