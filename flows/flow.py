"""One opening of the store: sources, capture and views in their nurseries, and the operations' way in."""

import math
import os
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from datetime import datetime
from typing import Any, TypeVar

import structlog
import trio
from trio.lowlevel import ParkingLot

from imprint import api
from imprint.code.blast_radius import Neighbours
from imprint.code.dependency_watch import DependencyWatch
from imprint.code.state_watch import CodeWatch
from imprint.code.update_check import check_for_updates
from imprint.core import times
from imprint.core.actor import acting, run_as
from imprint.core.datadir import DataDir
from imprint.core.errors import ImprintError, UnavailableError, describe
from imprint.core.events import Event, Observation, Place, Receipt
from imprint.core.ports import Store, Tally
from imprint.core.records import Injection, Project, Record
from imprint.core.settings import Settings, load_settings, unknown_settings
from imprint.flows.capture import Capture
from imprint.flows.lane import Batch
from imprint.flows.refining import Refining
from imprint.flows.slimming import keep_slim
from imprint.flows.stores import Stores
from imprint.history.catalog import Catalog
from imprint.operations.checking import check_ahead
from imprint.operations.maintenance import Maintenance
from imprint.operations.regrouping import follow_partings
from imprint.operations.retention import keep_retention
from imprint.operations.runtime import ClusterNames, Report
from imprint.operations.status import Gauges
from imprint.providers.embedder import Embedder
from imprint.recall.window import Windows
from imprint.serve.tcp_port import Web
from imprint.sources.commit_import import import_commits
from imprint.sources.file_import import import_files
from imprint.sources.files.document_import import Documents
from imprint.sources.files.rule_watch import Checkouts
from imprint.sources.hooks.echoes import Echoes
from imprint.sources.hooks.spool import next_spooled, read_spool
from imprint.sources.imported import Imported
from imprint.sources.transcripts.tail import Transcripts
from imprint.stages.consent import config_time
from imprint.stages.count.history import Counting
from imprint.stages.embed import Embedding
from imprint.sync.schedule import Syncing
from imprint.upgrade.at_start import upgrade

log = structlog.get_logger()

_TICK_SECONDS = 2.0
_BATCH_EVENTS = 128
_VECTORS_SECONDS = 15
_CATALOG_KEPT_SECONDS = 3600
T = TypeVar("T")


class Flow:
    def __init__(
        self,
        data: DataDir,
        settings: Settings,
        stores: Stores,
        windows: Windows,
        web: Web,
        current: Callable[[float], Awaitable["Flow"]],
    ) -> None:
        self.data = data
        self.settings = settings
        self.windows = windows
        self.cluster_names = ClusterNames({}, trio.Lock())
        self.closing = trio.Event()
        self.reopen_next = self.rebuild_next = False
        self.maintenance: Maintenance[Any] | None = None
        self._current = current
        self._stores = stores
        self._web = web
        self._echoes = Echoes()
        self._settings_problem = ""
        self._settings_read = ParkingLot()
        self._config_time: datetime | None = None
        self._capture = Capture(data, stores, lambda: self.settings)
        self.consent = self._capture.consent
        self._transcripts = Transcripts(self._capture.bulk, stores.live, self._watched_folders)
        self._documents = Documents(
            self._capture.bulk, stores.live, lambda: self.settings, self._capture.resolver.holds
        )
        self._embedding = Embedding(data, stores, lambda: self.settings)
        self._dependencies = DependencyWatch()
        self.checkouts = Checkouts(self._capture, stores.live)
        self.counting = Counting(self, self._embedding.loaded)
        self.code = CodeWatch()
        self._written = ParkingLot()
        stores.listeners.append(self._written.unpark_all)
        self._sources: trio.Nursery | None = None
        self._taking_spool = trio.Lock()
        self._spool_tried = trio.Event()
        self.refining = Refining(self)
        self._gauges = Gauges(stores, self._capture, self._transcripts, self._embedding, self.refining)
        self.syncing = Syncing(self, stores.journal, self._embedding)

    async def run(self) -> None:
        """After `close`, sources stop first, then the lanes drain, then tantivy catches up."""
        self.reload_settings()
        async with trio.open_nursery() as views:
            views.start_soon(self._stores.run)
            async with trio.open_nursery() as lanes:
                lanes.start_soon(self._capture.run)
                async with trio.open_nursery() as sources:
                    self._sources = sources
                    sources.start_soon(run_as, "transcript", self._transcripts.run)
                    sources.start_soon(self._embedding.run)
                    sources.start_soon(self._dependencies.run)
                    sources.start_soon(self.code.run)
                    sources.start_soon(self.refining.run)
                    sources.start_soon(run_as, "boundary", self.counting.run)
                    sources.start_soon(run_as, "sync", self.syncing.run)
                    sources.start_soon(keep_retention, self)
                    sources.start_soon(keep_slim, self._stores.close_writer)
                    sources.start_soon(self._tick)
                    sources.start_soon(check_for_updates, self, self._settings_read)
                    await self.closing.wait()
                    await self.refining.close()
                    sources.cancel_scope.cancel()
                self._spool_tried.set()
                self._written.unpark_all()
                self._capture.hooks.close()
                self._capture.bulk.close()
            with suppress(UnavailableError):
                await self.searchable()
            views.cancel_scope.cancel()

    def close(self, *, rebuild: bool = False) -> None:
        self.reopen_next = self.rebuild_next = rebuild
        self.closing.set()

    async def maintain(self, job: Callable[[], T]) -> T:
        self._stores.hold.refuse()
        if self.closing.is_set():
            raise UnavailableError("the store is closing for other work; try again")
        self.maintenance = maintenance = Maintenance(job)
        self.reopen_next = True
        self.closing.set()
        return await maintenance.result()

    async def successor(self) -> "Flow":
        return await self._current(math.inf)

    async def hold(self, until: datetime | None) -> None:
        if until and not self.held:
            await self.settle()
        await self.edit(lambda _: self._stores.hold.set(until))
        if until:
            await self._stores.come_to_rest()

    @property
    def held(self) -> str:
        return self._stores.hold.reason

    @property
    def last_line(self) -> int:
        return self._stores.journal.last

    @property
    def store(self) -> Store:
        return self._stores.live

    async def place(self, scope: api.Scope) -> Place:
        if known := self._capture.resolver.known(scope.project, scope.cwd):
            return known
        return await trio.to_thread.run_sync(self._capture.resolver.named, scope.project, scope.cwd)

    async def capture(self, events: list[Event]) -> list[Receipt]:
        await self._spool_first()
        if config_time(self.data) != self._config_time:  # what was just switched off must not wait for a tick
            self.reload_settings()
        return await self._journal_hooks(events)

    async def _journal_hooks(self, events: list[Event]) -> list[Receipt]:
        events = [event for event in events if not self._echoes.is_echo(event)]
        receipts = await self._capture.acknowledge(events) if events else []
        # Before a tool runs, the transcript has nothing to add.
        done = (event for event in events if not (event.call and event.call.outcome == "unfinished"))
        self._transcripts.poke(path for event in done for path in event.transcripts)
        return receipts

    async def write(self, events: list[Event]) -> list[Receipt]:
        parts = (events[at : at + _BATCH_EVENTS] for at in range(0, len(events), _BATCH_EVENTS))
        batches = [await self._capture.bulk.send(Batch(part)) for part in parts]
        return [receipt for batch in batches for receipt in await batch.receipts()]

    async def ingest(self, paths: list[str], project: str, dry_run: bool, report: Report) -> api.Ingested:
        result = await import_files(self._transcripts, self._documents, paths, project, dry_run, report)
        if result.new and not dry_run:
            await self.counting.count_commands(list(self.store.projects))
            self.counting.count_soon(list(self.store.projects))
        return result

    async def read_transcripts(self, paths: Iterable[str]) -> None:
        with acting("transcript"):
            await self._transcripts.read(list(paths))

    async def board_changed(self, seen: int) -> int:
        while self._stores.live.board_version == seen and not self.closing.is_set():
            await self._written.park()
        return self._stores.live.board_version

    async def journal_grew(self, seen: int) -> int:
        while self.last_line == seen and not self.closing.is_set():
            await self._written.park()
        return self.last_line

    def sign_in_link(self) -> str:
        return self._web.sign_in_link()

    async def embedded(self) -> None:
        await self._embedding.drain()

    async def reimport(self) -> api.Ingested:
        paths, tally = self._documents.imported(), Imported()
        for path in paths:
            await self._documents.ingest(path, "", False, tally)
        return tally.result(len(paths))

    async def draft(self, event: Event) -> Observation:
        return await self._capture.draft(event)

    async def edit(self, change: Callable[[list[Record]], T]) -> T:
        return await self._capture.edit(change)

    async def identify(self, folder: str) -> Project:
        return await trio.to_thread.run_sync(self._capture.resolver.identify, folder)

    async def ingest_commits(
        self, paths: list[str], project: str, dry_run: bool, report: Report
    ) -> api.Ingested:
        return await import_commits(
            self._capture.bulk, self._stores.live.cursors, paths, project, dry_run, report
        )

    @property
    def embedder(self) -> Embedder | None:
        return self._embedding.embedder

    async def catalogs(self, projects: list[str], *, with_vectors: bool) -> list[Catalog]:
        kept = self._stores.live.catalogs
        found = [
            kept.ready(project) or await trio.to_thread.run_sync(kept.load, project, abandon_on_cancel=True)
            for project in projects
        ]
        if with_vectors:
            with trio.move_on_after(_VECTORS_SECONDS):
                await self._embedding.for_searching([catalog for catalog in found if catalog.size])
        return found

    async def neighbours(self, root: str, patience: float) -> Neighbours:
        return await self._dependencies.of(root, patience)

    def warm_up(self, place: Place) -> None:
        if self._sources and not self.closing.is_set():
            self._sources.start_soon(self._warm_up, place)

    async def record(self, injection: Injection) -> None:
        with suppress(UnavailableError):
            await self._capture.hooks.send(Batch([], (injection,)))

    async def take_spool(self) -> None:
        async with self._taking_spool:
            while not self.held and (paths := next_spooled(self.data.spool, _BATCH_EVENTS)):
                read = await trio.to_thread.run_sync(lambda: [read_spool(path) for path in paths])
                with acting("spool"):
                    await self._journal_hooks([event for events in read for event in events or ()])
                self._gauges.spool.failed += read.count(None)
                self._gauges.spool.done += len(read) - read.count(None)
                for path in paths:
                    path.unlink(missing_ok=True)

    async def searchable(self) -> None:
        await self._spool_first()
        await self._stores.tantivy.catch_up()

    async def _spool_first(self) -> None:
        """The event that started the service waits there, and what follows must not overtake it."""
        if not self._spool_tried.is_set():
            await self._spool_tried.wait()

    async def settle(self) -> None:
        self.reload_settings()
        await self.take_spool()
        await self._lanes_empty()
        if not self.held:
            with acting("transcript"):
                await self._transcripts.read_all()
        await self._lanes_empty()
        await follow_partings(self)
        await self.searchable()

    async def drain(self, embed: bool) -> None:
        await self.settle()
        if embed:
            self._stores.hold.refuse()
            await self.counting.count(list(self.store.projects))
            await self.refining.drain()
            await self.searchable()
            await self._embedding.drain()
            await self._dependencies.refresh_all()
            await check_ahead(self)
            if self.closing.is_set():  # for a rebuild or an erasure; at a stop, there is no successor
                await (await self.successor()).drain(embed)
        with suppress(UnavailableError):  # all is searchable without it, and the status tells what is wrong
            await self._stores.lancedb.catch_up()

    async def tally(self, project: str) -> Tally:
        return await self._stores.tally(project)

    @property
    def damaged_lines(self) -> int:
        return self._stores.damaged_lines

    def capture_trouble(self) -> str:
        return self._gauges.capture_trouble()

    def count_hook(self, problem: str = "") -> None:
        self._gauges.count_hook(problem)

    def status(self) -> api.Status:
        self.reload_settings()
        warnings = [self._settings_problem, self._web.warning, *self.syncing.warnings()]
        return self._gauges.status(self, self._web.url, self._watched_folders(), warnings)

    async def _warm_up(self, place: Place) -> None:
        try:
            await self._dependencies.of(place.root, 0)
            await self.catalogs([place.project.id], with_vectors=False)
        except Exception as error:
            log.warning("project not loaded", cause=describe(error))
        self._embedding.notify()

    async def upgrade(self) -> None:
        await upgrade(self._capture, self._stores.live, self.data, self.settings.author)

    async def _tick(self) -> None:
        with suppress(UnavailableError):  # the next start tries again
            await self.upgrade()
        while True:
            if self._stores.must_reopen:
                self.reopen_next = True
                self.closing.set()
            self.reload_settings()
            self._stores.live.catalogs.drop_unused(_CATALOG_KEPT_SECONDS)
            with suppress(UnavailableError, OSError):  # the work stays on disk for the next tick
                try:
                    await self.take_spool()
                finally:
                    self._spool_tried.set()
                await follow_partings(self)
                if self._capture.idle_sessions():
                    with acting("transcript"):  # a finished session's files are no longer followed
                        await self._transcripts.read_named()
                    await self._capture.finish_idle_sessions()
            await trio.sleep(_TICK_SECONDS)

    def reload_settings(self) -> None:
        self._config_time = config_time(self.data)
        try:
            self.settings, self._settings_problem = load_settings(self.data), unknown_settings(self.data)
        except ImprintError as error:
            self._settings_problem = str(error)
        self.consent.note_opt_in(times.now())
        self._embedding.notify()
        self.refining.notify()
        self._web.configure(self.settings)
        self._settings_read.unpark_all()

    def _watched_folders(self) -> list[str]:
        return [os.path.expanduser(folder) for folder in self.settings.watch]

    async def _lanes_empty(self) -> None:
        for batch in self._capture.in_flight():
            await batch.done.wait()
