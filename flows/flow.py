"""One opening of the store: sources, capture and views in their nurseries, and the operations' way in."""

import os
from contextlib import suppress

import structlog
import trio

from imprint import __version__, api, times
from imprint.datadir import DataDir
from imprint.errors import ImprintError, UnavailableError
from imprint.events import Event, Place, Receipt
from imprint.flows.capture import Capture
from imprint.flows.lane import Batch
from imprint.flows.meter import Meter, health
from imprint.flows.stores import Stores
from imprint.flows.transcripts import Transcripts
from imprint.operations.runtime import Report
from imprint.ports import Store, Tally
from imprint.recall.window import Windows
from imprint.settings import Settings, load_settings
from imprint.sources.spool import read_spool, spooled

log = structlog.get_logger()

_TICK_SECONDS = 2.0
_BATCH_EVENTS = 128


class Flow:
    def __init__(self, data: DataDir, settings: Settings, stores: Stores, windows: Windows) -> None:
        self.data = data
        self.settings = settings
        self.windows = windows
        self.closing = trio.Event()
        self.reopen_next = self.rebuild_next = False
        self._stores = stores
        self._opened = times.now()
        self._settings_problem = ""
        self._capture = Capture(data, stores, lambda: self.settings)
        self._transcripts = Transcripts(self._capture.bulk, stores.live, self._watched_folders)
        self._hook_meter = Meter("hook_socket")
        self._spool_meter = Meter("spool")
        self._taking_spool = trio.Lock()

    async def run(self) -> None:
        """After `close`, sources stop first, then the lanes drain, then tantivy catches up."""
        async with trio.open_nursery() as views:
            views.start_soon(self._stores.run)
            async with trio.open_nursery() as lanes:
                lanes.start_soon(self._capture.run)
                async with trio.open_nursery() as sources:
                    sources.start_soon(self._transcripts.run)
                    sources.start_soon(self._tick)
                    await self.closing.wait()
                    sources.cancel_scope.cancel()
                self._capture.hooks.close()
                self._capture.bulk.close()
            with suppress(UnavailableError):
                await self.searchable()
            views.cancel_scope.cancel()

    def close(self, *, rebuild: bool = False) -> None:
        self.reopen_next = self.rebuild_next = rebuild
        self.closing.set()

    @property
    def store(self) -> Store:
        return self._stores.live

    async def place(self, scope: api.Scope) -> Place:
        return await trio.to_thread.run_sync(self._capture.resolver.named, scope.project, scope.cwd)

    async def capture(self, events: list[Event]) -> list[Receipt]:
        receipts = await self._capture.hooks.submit(events)
        self._transcripts.poke(
            path for event in events if event.kind != "touch" for path in event.transcripts
        )
        return receipts

    async def write(self, events: list[Event]) -> list[Receipt]:
        parts = (events[at : at + _BATCH_EVENTS] for at in range(0, len(events), _BATCH_EVENTS))
        batches = [await self._capture.bulk.send(Batch(part)) for part in parts]
        return [receipt for batch in batches for receipt in await batch.receipts()]

    async def ingest(self, paths: list[str], project: str, dry_run: bool, report: Report) -> api.Ingested:
        return await self._transcripts.ingest(paths, project, dry_run, report)

    async def take_spool(self) -> None:
        async with self._taking_spool:
            while paths := spooled(self.data.spool)[:_BATCH_EVENTS]:
                read = await trio.to_thread.run_sync(lambda: [read_spool(path) for path in paths])
                await self.capture([event for events in read for event in events or ()])
                self._spool_meter.failed += read.count(None)
                self._spool_meter.done += len(read) - read.count(None)
                for path in paths:
                    path.unlink(missing_ok=True)

    async def searchable(self) -> None:
        await self._stores.tantivy.catch_up()

    async def drain(self) -> None:
        self._reload_settings()
        await self.take_spool()
        await self._lanes_empty()
        await self._transcripts.read_all()
        await self._lanes_empty()
        await self.searchable()
        with suppress(UnavailableError):  # all is searchable without it, and the status tells what is wrong
            await self._stores.lancedb.catch_up()

    async def tally(self, project: str) -> Tally:
        return await self._stores.tally(project)

    def count_hook(self, problem: str = "") -> None:
        self._hook_meter.done += not problem
        if problem:
            self._hook_meter.failed += 1
            log.warning("hook refused", cause=problem)

    def status(self) -> api.Status:
        self._reload_settings()
        stores, capture = self._stores, self._capture
        sources = [self._hook_meter, self._spool_meter, self._transcripts.meter]
        meters = [*sources, *capture.meters, stores.tantivy.meter, stores.lancedb.meter]
        problems = [trouble for meter in meters if (trouble := meter.trouble())]
        events = sum(batch.count for batch in self._in_flight()) + len(spooled(self.data.spool))
        damaged = (
            f"{stores.damaged_lines} damaged journal lines were passed over" if stores.damaged_lines else ""
        )
        return api.Status(
            running=True,
            ready=True,
            pid=os.getpid(),
            socket=str(self.data.socket()),
            health=health(
                problems, events + stores.tantivy.lag, capture.last_capture or self._opened, times.now()
            ),
            version=__version__,
            data_dir=str(self.data.path),
            stages=[meter.reading() for meter in meters],
            pending=api.Pending(events=events, tantivy=stores.tantivy.lag, lancedb=stores.lancedb.lag),
            problems=problems,
            warnings=list(filter(None, [self._settings_problem, damaged, *self._transcripts.warnings])),
            watch=self._watched_folders(),
            last_capture=times.iso(capture.last_capture) if capture.last_capture else None,
        )

    async def _tick(self) -> None:
        while True:
            if self._stores.must_reopen:
                self.reopen_next = True
                self.closing.set()
            self._reload_settings()
            with suppress(UnavailableError, OSError):  # the work stays on disk for the next tick
                await self.take_spool()
                if self._capture.idle_sessions():
                    await self._transcripts.read_named()  # a finished session's files are no longer followed
                    await self._capture.finish_idle_sessions()
            await trio.sleep(_TICK_SECONDS)

    def _reload_settings(self) -> None:
        try:
            self.settings, self._settings_problem = load_settings(self.data), ""
        except ImprintError as error:
            self._settings_problem = str(error)

    def _watched_folders(self) -> list[str]:
        return [os.path.expanduser(folder) for folder in self.settings.watch]

    def _in_flight(self) -> list[Batch]:
        return self._capture.hooks.in_flight() + self._capture.bulk.in_flight()

    async def _lanes_empty(self) -> None:
        for batch in self._in_flight():
            await batch.done.wait()
