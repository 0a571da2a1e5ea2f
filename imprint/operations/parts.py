"""What an operation can take. It names the least that it needs, as the type of a parameter.

Reader ─┬─> Writer ─> Intake ─┐
        └─> Searcher ─────────┴─> Teller

A source, a stage or a sink can be asked for in the same way, by its own class.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import trio
from msgspec.structs import replace

from imprint import api
from imprint.code.dependency_watch import DependencyWatch
from imprint.code.state_watch import CodeWatch
from imprint.core.batch import Batch
from imprint.core.datadir import DataDir
from imprint.core.errors import UnavailableError
from imprint.core.events import Event, Place, Receipt
from imprint.core.lane import Lanes
from imprint.core.live_settings import LiveSettings
from imprint.core.meter import Meter
from imprint.core.ports import Store
from imprint.core.records import Injection, Record
from imprint.core.settings import Settings
from imprint.history.catalog import Catalog
from imprint.operations.checkout_rules import RuleFiles
from imprint.recall.window import Windows
from imprint.sinks.stores import Stores
from imprint.sources.hooks.sending import Hooks
from imprint.sources.transcripts.tail import Transcripts
from imprint.stages.budget.calls import ModelCalls
from imprint.stages.consent import Consent
from imprint.stages.count.history import Counting
from imprint.stages.embed import Embedding
from imprint.stages.resolve import Resolver

T = TypeVar("T")
_SAVED_AT_ONCE = 128
_VECTORS_SECONDS = 15


@dataclass(frozen=True, kw_only=True)
class Reader:
    data: DataDir
    live_settings: LiveSettings
    stores: Stores
    resolver: Resolver
    consent: Consent
    # Set once the spool has been tried. The event that started the service waits there.
    started: trio.Event

    @property
    def store(self) -> Store:
        return self.stores.live

    @property
    def settings(self) -> Settings:
        return self.live_settings()

    @property
    def last_line(self) -> int:
        return self.stores.journal.last

    async def place(self, scope: api.Scope) -> Place:
        """The project that a read means. Nothing is registered."""
        if known := self.resolver.known(scope.project, scope.cwd):
            return known
        return await trio.to_thread.run_sync(self.resolver.named, scope.project, scope.cwd)

    async def searchable(self) -> None:
        """Wait until all that is in the journal now can be searched."""
        await self._after_the_start()
        await self.stores.tantivy.catch_up()

    async def _after_the_start(self) -> None:
        if not self.started.is_set():  # even a needless wait lets every other task go first
            await self.started.wait()


@dataclass(frozen=True, kw_only=True)
class Searcher(Reader):
    embedding: Embedding
    code: CodeWatch
    dependencies: DependencyWatch

    async def catalogs(self, projects: list[str], *, with_vectors: bool) -> list[Catalog]:
        """With `with_vectors`, also waits for stored vectors that are still on their way from disk."""
        kept = self.stores.live.catalogs
        found = [
            kept.ready(project) or await trio.to_thread.run_sync(kept.load, project, abandon_on_cancel=True)
            for project in projects
        ]
        for catalog in found:
            catalog.is_in_use = True
        if with_vectors:
            with trio.move_on_after(_VECTORS_SECONDS):
                await self.embedding.for_searching([catalog for catalog in found if catalog.size])
        return found

    async def can_use_meaning(self, catalogs: list[Catalog], until: float) -> bool:
        """Waits for the model and the vectors, but not beyond that time on trio's clock."""
        with trio.move_on_at(until):
            await self.embedding.wake()
            await self.embedding.for_searching(catalogs)
        return not self.embedding.is_asleep


@dataclass(frozen=True, kw_only=True)
class Writer(Reader):
    """Each method sends a batch down a lane of the capture flow."""

    lanes: Lanes
    edits: Meter

    @property
    def held(self) -> str:
        """Why nothing is written now, if so."""
        return self.stores.hold.reason

    async def save(self, events: list[Event]) -> list[Receipt]:
        self.edits.done += len(events)
        parts = (events[at : at + _SAVED_AT_ONCE] for at in range(0, len(events), _SAVED_AT_ONCE))
        batches = [await self.lanes.bulk.send(Batch(part)) for part in parts]
        return [receipt for batch in batches for receipt in await batch.receipts()]

    async def edit(self, change: Callable[[list[Record]], T]) -> T:
        """Nothing else is written while `change` reads the store, and its records make one journal line."""
        return await self.edit_with([], lambda _, records: change(records))

    async def edit_with(
        self,
        items: Sequence[Any],
        change: Callable[[list[Any], list[Record]], T],
        *,
        bulk: bool = False,
        dry_run: bool = False,
    ) -> T:
        """An edit that brings new words. `change` gets the items as the stages have left them."""
        # Until the change has had its say, an event must leave no trace.
        given = [replace(item, trial=True) if isinstance(item, Event) else item for item in items]
        lane = self.lanes.bulk if bulk else self.lanes.edits
        batch = await lane.send(Batch(given, change=change, dry_run=dry_run))
        try:
            await batch.receipts()
        except trio.Cancelled:
            batch.error = UnavailableError("nobody waits for it")  # unless it has begun, it is not made
            raise
        self.edits.done += 1
        result: T = batch.result
        return result

    async def try_out(self, event: Event) -> list[Receipt]:
        """What the stages make of it, with nothing stored."""
        batch = Batch([replace(event, trial=True)], dry_run=True)
        return await (await self.lanes.hooks.send(batch, at_once=True)).receipts()

    async def log(self, injection: Injection) -> None:
        """Without waiting for the flush."""
        with suppress(UnavailableError):
            await self.lanes.hooks.send(Batch([], (injection,)))


@dataclass(frozen=True, kw_only=True)
class Intake(Writer):
    """For what must first bring in all that the agents have done so far."""

    hooks: Hooks
    transcripts: Transcripts
    counting: Counting

    async def capture(self, events: list[Event]) -> list[Receipt]:
        await self._after_the_start()
        self.live_settings.reload_if_changed()  # what was just switched off must not wait for a tick
        return await self.hooks.send(events)

    async def take_spool(self) -> None:
        await self.hooks.take_spool(lambda: self.held)


@dataclass(frozen=True, kw_only=True)
class Teller(Intake, Searcher):
    """For what tells an agent something, and notes that it did."""

    windows: Windows
    rule_files: RuleFiles
    model: ModelCalls
    warm_up: Callable[[Place], None]
