"""One opening of the store: all the flows in their nurseries, and the parts that operations take."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

import trio

from imprint.code.dependency_watch import DependencyWatch
from imprint.code.state_watch import CodeWatch
from imprint.code.update_check import check_for_updates
from imprint.core import times
from imprint.core.actor import run_as
from imprint.core.datadir import DataDir
from imprint.core.errors import UnavailableError
from imprint.core.live_settings import LiveSettings
from imprint.core.meter import Meter, joined
from imprint.core.settings import Settings
from imprint.core.slimming import keep_slim
from imprint.flows.capture import Capture
from imprint.flows.count import Count
from imprint.flows.refine import Refine
from imprint.flows.views import Views
from imprint.operations.calling import Parts
from imprint.operations.checkout_rules import RuleFiles
from imprint.operations.cluster_names import ClusterNames
from imprint.operations.decaying import keep_decaying
from imprint.operations.health import Health
from imprint.operations.keeper import Keeper
from imprint.operations.lifecycle import Lifecycle
from imprint.operations.parts import Intake, Reader, Searcher, Teller, Writer
from imprint.operations.retention import keep_retention
from imprint.operations.settling import keep_up
from imprint.operations.table import Operations
from imprint.operations.warming import WarmUp
from imprint.recall.window import Windows
from imprint.serve.tcp.port import TcpPort
from imprint.sinks.stores import Stores
from imprint.sources.files.document_import import Documents
from imprint.sources.hooks.sending import Hooks
from imprint.sources.transcripts.tail import Transcripts
from imprint.stages.count.history import Counting
from imprint.sync.schedule import Syncing

_LAST_ANSWERS_SECONDS = 5


class Flow:
    def __init__(
        self,
        data: DataDir,
        first_settings: Settings,
        stores: Stores,
        windows: Windows,
        port: TcpPort,
        current: Callable[[float], Awaitable[Parts]],
    ) -> None:
        self.settings = settings = LiveSettings(data, first_settings)
        self.lifecycle = Lifecycle(stores.hold, current)
        self._capture = capture = Capture(data, stores, settings)
        lanes, resolver, consent = capture.lanes, capture.resolver, capture.consent

        transcripts = Transcripts(lanes.bulk, stores.live, settings)
        documents = Documents(lanes.bulk, stores.live, settings, resolver.holds)
        hooks = Hooks(data, lanes.hooks, transcripts.poke)
        self._views = Views(data, stores, settings, transcripts.expects_hooks, lanes.bulk.is_loaded)
        embedding = self._views.embedding

        # The parts, as operations/parts.py sets them out.
        reader = Reader(
            data=data,
            live_settings=settings,
            stores=stores,
            resolver=resolver,
            consent=consent,
            started=trio.Event(),
        )
        searcher = Searcher(
            **vars(reader), embedding=embedding, code=CodeWatch(), dependencies=DependencyWatch()
        )
        writer = Writer(**vars(reader), lanes=lanes, edits=Meter("edits"))
        intake = Intake(
            **vars(writer), hooks=hooks, transcripts=transcripts, counting=Counting(writer, embedding)
        )

        self._refine = refine = Refine(intake)
        self._count = Count(intake, refine.model)
        syncing = Syncing(writer, searcher, self.lifecycle)

        self._warm_up = WarmUp(searcher)
        teller = Teller(
            **vars(intake) | vars(searcher),
            windows=windows,
            rule_files=RuleFiles(writer, lanes.hooks),
            model=refine.model,
            warm_up=self._warm_up.start,
        )
        keeper = Keeper(**vars(intake), lifecycle=self.lifecycle, syncing=syncing)
        sources = [hooks.meter, hooks.spool_meter, transcripts.meter, documents.meter, writer.edits]
        self.health = Health(
            meters=[
                *joined(sources, *capture.meters, self._views.fed),
                embedding.meter,
                *refine.meters,
                *self._count.meters,
            ],
            vital=[transcripts.meter, *capture.meters, stores.tantivy.meter],
            intake=intake,
            journal=capture.journal,
            embedding=embedding,
            backlog=refine.backlog,
            model=refine.model,
            syncing=syncing,
            port=port,
        )
        self.operations = Operations(
            *(reader, searcher, writer, intake, teller, keeper, self.lifecycle, self.health),
            *(documents, self._count.stage, refine.backlog, refine.model, ClusterNames(), stores),
        )
        # `keep_up` reads the settings every two seconds, so these are also the refining flow's clock.
        settings.listeners += [
            lambda: consent.note_opt_in(times.now()),
            embedding.notify,
            refine.model.configure,
            refine.backlog.notify,
            lambda: port.configure(settings()),
        ]
        refine.model.configure()

    async def run(self) -> None:
        """Once it is closed, the sources stop first, then the lanes drain, then tantivy catches up."""
        reader = self.operations[Reader]
        self.settings.reload()
        async with trio.open_nursery() as views:
            views.start_soon(self._views.run)
            async with trio.open_nursery() as lanes:
                lanes.start_soon(self._capture.run)
                async with trio.open_nursery() as sources:
                    self._start(sources)
                    await self.lifecycle.closing.wait()
                    await self._refine.model.close(_LAST_ANSWERS_SECONDS)
                    sources.cancel_scope.cancel()
                reader.started.set()
                reader.stores.notify()
                self._capture.close()
            with suppress(UnavailableError):
                await reader.searchable()
            views.cancel_scope.cancel()

    def _start(self, sources: trio.Nursery) -> None:
        keeper, searcher = self.operations[Keeper], self.operations[Searcher]
        sources.start_soon(keeper.transcripts.run)
        sources.start_soon(run_as, "model", self._refine.run)
        sources.start_soon(run_as, "boundary", self._count.run)
        sources.start_soon(run_as, "sync", keeper.syncing.run)
        # Upkeep
        sources.start_soon(searcher.dependencies.run)
        sources.start_soon(searcher.code.run)
        sources.start_soon(self._warm_up.run)
        sources.start_soon(keep_up, keeper, self.lifecycle)
        sources.start_soon(run_as, "boundary", partial(keep_decaying, keeper))
        sources.start_soon(keep_retention, keeper)
        sources.start_soon(keep_slim, keeper.stores.put_catalogs_away, keeper.stores.rest_index)
        sources.start_soon(check_for_updates, keeper.data, self.settings)
