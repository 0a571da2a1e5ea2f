"""The merge stage: where the lanes meet. It reads the store, so it works on one commit at a time."""

from collections.abc import Callable
from functools import partial
from itertools import compress

import trio
from msgspec.structs import replace

from imprint.core import times
from imprint.core.actor import acting
from imprint.core.batch import Batch, Change, Commit
from imprint.core.errors import UnavailableError, describe
from imprint.core.events import Receipt, Seen
from imprint.core.filters import PERSONAL
from imprint.core.lane import SetAside
from imprint.core.meter import Meter
from imprint.core.ports import Store
from imprint.core.records import Project, Record
from imprint.core.settings import Settings
from imprint.history.derived import following
from imprint.stages.merge import Merge
from imprint.stages.merge.anchors import Anchoring
from imprint.stages.resolve import Resolver


class MergeStage:
    def __init__(
        self, store: Store, resolver: Resolver, settings: Callable[[], Settings], set_aside: SetAside
    ) -> None:
        self.meter = Meter("merge")
        self._store = store
        self._resolver = resolver
        self._settings = settings
        self._set_aside = set_aside
        self._is_busy = False

    async def run(
        self, inbox: trio.MemoryReceiveChannel[list[Batch]], outbox: trio.MemorySendChannel[Commit]
    ) -> None:
        async with inbox, outbox:
            async for batches in inbox:
                self._is_busy = True
                with self.meter:
                    if all(map(_is_slight, batches)):
                        commit = self.merged(batches)
                    else:
                        commit = await trio.to_thread.run_sync(self.merged, batches)
                await outbox.send(commit)
                await batches[-1].done.wait()
                self._is_busy = False

    def can_take_at_once(self, batch: Batch) -> bool:
        return not self._is_busy and _is_slight(batch)

    def merged(self, batches: list[Batch]) -> Commit:
        first, nothing = batches[0], Commit(batches, [], relabels=False)
        if first.error:  # its sender has given up
            return nothing
        try:
            commit = self._edit(first, first.change) if first.change else self._capture(batches)
        except BaseException as error:  # a panic in a native library is no Exception
            if not first.change:
                self.meter.report(f"cannot read the store: {describe(error)}")
            for batch in batches:
                batch.error = error if first.change else UnavailableError(self.meter.problem)
            return nothing
        if first.dry_run:
            return nothing
        self.meter.done += 1 if first.change else sum(len(batch.items) for batch in batches)
        return commit

    def _capture(self, batches: list[Batch]) -> Commit:
        merge = Merge(self._store, self._resolver.latest, times.now(), self._settings())
        for batch in batches:
            added = [self._added(merge, seen) for seen in batch.items]
            batch.items, batch.places = list(filter(None, added)), list(compress(batch.places, added))
        lines = [*merge.changes(), *(batch.records for batch in batches if batch.records)]
        self.meter.report("")
        return Commit(batches, lines, merge.has_relabelled)

    def _added(self, merge: Merge, seen: Seen) -> Receipt | None:
        try:
            return merge.add(seen)
        except Exception as error:
            self._set_aside(self.meter, seen, error)
            return None

    def _edit(self, batch: Batch, change: Change) -> Commit:
        """All its records make one line, so it is atomic."""
        records: list[Record] = []
        with acting(batch.origin):
            batch.result = change(list(map(_anchored, batch.items)), records)
        records += following(self._store, records, times.now())
        return Commit([batch], [tuple(records)] if records else [], True, partial(self._adopt, records))

    def _adopt(self, records: list[Record]) -> None:
        for project in records:
            if isinstance(project, Project) and project.id != PERSONAL:
                self._resolver.adopt(project)


def _is_slight(batch: Batch) -> bool:
    """An edit, a message or a save may need files read and rules weighed."""
    return batch.light and not batch.change and all(not seen.entry or seen.entry.tool for seen in batch.items)


def _anchored(item: object) -> object:
    if isinstance(item, Seen) and item.entry and item.entry.source == "save":
        return replace(item, entry=Anchoring().anchored(item.entry, item.root))
    return item
