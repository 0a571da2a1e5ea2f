"""The journal and its views, as one opening of the store has them."""

import shutil
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial

import structlog
import trio
from trio.lowlevel import ParkingLot

from imprint.core.datadir import DataDir
from imprint.core.errors import UnavailableError
from imprint.core.heap import release_free_memory
from imprint.core.left_out import without_lancedb
from imprint.core.meter import Meter
from imprint.core.ports import Tally
from imprint.core.records import Line
from imprint.sinks.journal import Journal, JournalReader
from imprint.sinks.journal.hold import Hold
from imprint.sinks.lance.apart import LOCAL, tables
from imprint.sinks.lance.rows import TableRow, counted, progress_of, rows_in
from imprint.sinks.live import Live
from imprint.sinks.tantivy.files import is_intact
from imprint.sinks.tantivy.index import TextIndex
from imprint.sinks.view import View

log = structlog.get_logger()

# Loading LanceDB takes seconds, so its view waits for a reader, for many lines, or for this long.
_LANCEDB_LINGER = 3600.0
_LANCEDB_LULL = 2.0  # so that it takes neither a core nor memory from an import
_CATALOG_KEPT_SECONDS = 480
_MOST_UNINDEXED_LINES = 6000
_MOST_UNINDEXED_CHARACTERS = 6 << 20


class Stores:
    def __init__(self, data: DataDir, *, rebuild: bool) -> None:
        """Blocks until tantivy has every line of the journal. LanceDB is opened later."""
        self._data = data
        if rebuild:
            shutil.rmtree(data.lancedb, ignore_errors=True)
        self.hold = Hold(data)
        self.journal = Journal(data.journal, data.claim())
        self._index = TextIndex(data.tantivy, self.journal.writer, self.journal.last, rebuild=rebuild)
        if self._index.had_lines > self.journal.last:
            log.warning("journal cut short", lines=self._index.had_lines - self.journal.last)
            shutil.rmtree(data.lancedb, ignore_errors=True)  # it may have the lost lines too
            self.journal.skip_to(self._index.had_lines)
        if self._index.was_reset and self.journal.last:
            log.warning("rebuilding view", view="tantivy", lines=self.journal.last)
        reader = JournalReader(self.journal, self._index.applied)
        while reader.position < self.journal.last:
            lines = reader.read()
            self._index.apply(lines, reader.position)
        self._damaged_at_start = reader.damaged
        self.live = Live(self._index)
        self.live_meter = Meter("live")
        self.tantivy = View(Meter("tantivy"), self.journal, linger=1.0, batch_lines=2000)
        self.lancedb = View(
            Meter("lancedb"),
            self.journal,
            linger=_LANCEDB_LINGER,
            batch_lines=5000,
            lull=_LANCEDB_LULL,
            absent=without_lancedb(),
        )
        self.tantivy.applied = self._index.applied
        self.lancedb.applied = min(progress_of(data.lancedb).applied, self.journal.last)  # until it is opened
        self.written = ParkingLot()
        self.listeners: list[Callable[[], object]] = [self.written.unpark_all]
        # Bulk work takes turns: more threads would only fight over the interpreter with the event loop.
        self.bulk_thread = trio.CapacityLimiter(1)
        self._index_thread = trio.CapacityLimiter(1)  # for its one writer
        self.must_reopen = False  # the index was damaged while it was open
        self.upkeep_failures: dict[str, str] = {}  # by table; empty where the last compaction worked
        self._tables_thread = trio.CapacityLimiter(1)

    @property
    def damaged_lines(self) -> int:
        return max(self._damaged_at_start, self.lancedb.damaged_lines)

    async def feed_tantivy(self) -> None:
        await self.tantivy.run(self._resume_index, lambda line: line, self._index_lines)

    async def feed_lancedb(self) -> None:
        if self.lancedb.absent:
            return
        await self.lancedb.wait_until_due()
        await self.lancedb.run(self._open_tables, rows_in, self._store_lines)

    async def room_in_memory(self) -> None:
        """Entries are held in memory until tantivy has them, so an import waits for it."""
        if self.live.held_characters > _MOST_UNINDEXED_CHARACTERS:
            await self.tantivy.catch_up()
        elif self.tantivy.lag > _MOST_UNINDEXED_LINES:
            await self.tantivy.catch_up(slack=_MOST_UNINDEXED_LINES)

    def notify(self) -> None:
        self.tantivy.notify()
        self.lancedb.notify()
        for listener in self.listeners:
            listener()

    async def tally(self, project: str) -> Tally:
        await self.lancedb.catch_up()
        return await trio.to_thread.run_sync(
            tables.tally, self._data.lancedb, project, limiter=self._tables_thread
        )

    async def come_to_rest(self) -> None:
        """For a hold: both views have all, and no merge or compaction is under way."""
        await self.tantivy.catch_up()
        with suppress(UnavailableError):  # one that does not work writes nothing
            await self.lancedb.catch_up()
        await self.rest_index()
        async with self.hold.storing_vectors:
            pass

    async def rest_index(self) -> None:
        with suppress(ValueError):  # a merge that failed is made again then
            await trio.to_thread.run_sync(self._index.rest, limiter=self._index_thread)

    async def put_catalogs_away(self) -> bool:
        """Whether any has left memory."""
        if self.live.catalogs.unsaved():
            async with self.hold.storing_vectors:
                await trio.to_thread.run_sync(self._save_catalogs, limiter=self.bulk_thread)
        return self.live.catalogs.drop_unused(_CATALOG_KEPT_SECONDS)

    def _save_catalogs(self) -> None:
        """It is left for later while lines come in, and during a hold."""
        if (line := self._index.applied) == self.live.applied and not self.hold.reason:
            self.live.catalogs.save(line, lambda line: line == self.journal.last)

    def close(self) -> None:
        self._save_catalogs()
        self.journal.close()
        with suppress(ValueError):  # a merge that failed is made again at the next start
            self._index.close()

    async def _resume_index(self) -> int:
        if self.tantivy.meter.problem and not await trio.to_thread.run_sync(is_intact, self._data.tantivy):
            self.must_reopen = True
        return self._index.applied

    async def _index_lines(self, lines: list[Line], through: int) -> None:
        """Its turn ends before the commit, which only waits for tantivy's own thread."""
        with ExitStack() as turn:
            await self.bulk_thread.acquire_on_behalf_of(turn)
            turn.callback(self.bulk_thread.release_on_behalf_of, turn)
            end_turn = partial(trio.from_thread.run_sync, turn.close)
            apply = partial(self._index.apply, lines, through, self.live.described, end_turn)
            await trio.to_thread.run_sync(apply, limiter=self._index_thread)
        await trio.to_thread.run_sync(self.live.release, through, limiter=self.bulk_thread)

    async def _wake_lancedb(self) -> None:
        if not LOCAL.is_awake:  # an import may just have ended, and its memory would add to the worker's
            await self.rest_index()
            await trio.to_thread.run_sync(release_free_memory)
            await trio.to_thread.run_sync(LOCAL.wake, abandon_on_cancel=True)

    async def _open_tables(self) -> int:
        await self._wake_lancedb()
        given = (self._data.lancedb, self.journal.writer, self.journal.last)
        applied = await trio.to_thread.run_sync(tables.prepare, *given, limiter=self._tables_thread)
        if not applied and self.journal.last:
            log.info("building view", view="lancedb", lines=self.journal.last)
        return applied

    async def _store_lines(self, lines: list[list[TableRow]], through: int) -> None:
        def store() -> dict[str, str]:
            return tables.apply(self._data.lancedb, self.journal.writer, counted(lines), through)

        await self._wake_lancedb()
        self.upkeep_failures |= await trio.to_thread.run_sync(store, limiter=self._tables_thread)
