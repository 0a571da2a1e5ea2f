"""The capture flow: the one way into the journal.

hook_socket, spool ─┐
transcripts, files ─┼─> scrub ─> resolve ─> consent ─> extract ─> importance ─> merge ─> journal
edits ──────────────┘

Each row of sources has a lane of its own, with the same stages. The lanes meet at the merge. Saves count as
edits, but take the lane of the transcripts and files, since they can be as large.
"""

from functools import partial

import trio

from imprint.core.batch import Batch, Commit
from imprint.core.datadir import DataDir
from imprint.core.events import Event
from imprint.core.lane import Lane, Lanes, stage
from imprint.core.live_settings import LiveSettings
from imprint.operations.setting_aside import set_aside
from imprint.sinks.journal.writer import JournalWriter
from imprint.sinks.stores import Stores
from imprint.stages.consent import Consent
from imprint.stages.extract import extract
from imprint.stages.importance import importance
from imprint.stages.merge.stage import MergeStage
from imprint.stages.resolve import Resolver
from imprint.stages.scrub import scrub


class Capture:
    def __init__(self, data: DataDir, stores: Stores, settings: LiveSettings) -> None:
        self.resolver = Resolver(stores.live.projects, stores.live.sessions)
        self.consent = Consent(data, settings, self.resolver.sites, stores.live.projects)
        stages = [
            stage("scrub", scrub, takes=object, is_pure=True),
            stage("resolve", self.resolver.resolve, takes=Event, is_quick=self.resolver.is_quick),
            stage("consent", self.consent.judge),
            stage("extract", extract, is_pure=True),
            stage("importance", importance, is_pure=True),
        ]
        self.journal = JournalWriter(stores)
        aside = partial(set_aside, data, self.consent, self.journal)
        self._merge = MergeStage(stores.live, self.resolver, settings, aside)
        self.lanes = Lanes(
            hooks=Lane(stages, 64, aside, finish_at_once=self._merge_and_write),
            bulk=Lane(stages, 1, aside, thread=stores.bulk_thread, pace=stores.room_in_memory),
            edits=Lane(stages, 16, aside),
        )
        self._merge.meter.inboxes = [lane.finished for lane in self.lanes]
        self.meters = [*(one.meter for one in stages), self._merge.meter, self.journal.meter]

    async def run(self) -> None:
        """Returns once the lanes are closed, and all that they took is in the journal."""
        to_merge, for_merge = trio.open_memory_channel[list[Batch]](0)
        to_journal, for_journal = trio.open_memory_channel[Commit](0)
        async with trio.open_nursery() as nursery:
            with to_merge:
                for lane in self.lanes:
                    nursery.start_soon(lane.run, to_merge.clone())
            nursery.start_soon(self._merge.run, for_merge, to_journal)
            nursery.start_soon(self.journal.run, for_journal)

    def close(self) -> None:
        for lane in self.lanes:
            lane.close()

    def _merge_and_write(self, batch: Batch) -> bool:
        """The last two stages with no task switch, for a tool call's hook when nothing else is written.

        The batch must be small (`Batch.light`), need no rules weighed (the merge's test), and find the disk
        quick (the journal's).
        """
        if is_free := self._merge.can_take_at_once(batch) and self.journal.is_quick(batch):
            self.journal.write_at_once(self._merge.merged([batch]))
        return is_free
