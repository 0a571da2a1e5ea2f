"""Transcripts into the bulk lane: on request, and by following the files that grow."""

import math
import os
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import closing
from functools import partial

import structlog
import trio
from msgspec.structs import replace
from trio.lowlevel import ParkingLot

from imprint.core.actor import acting
from imprint.core.batch import Batch
from imprint.core.errors import UnavailableError, describe
from imprint.core.lane import Lane
from imprint.core.meter import Meter
from imprint.core.ports import Store
from imprint.core.records import Cursor, storable
from imprint.core.settings import Settings
from imprint.sources.imported import Imported
from imprint.sources.transcripts.in_flight import Count, InFlight
from imprint.sources.transcripts.opencode_database import DatabaseReader, reader_for
from imprint.sources.transcripts.parser import Found
from imprint.sources.transcripts.reader import (
    PORTION_EVENTS,
    Portion,
    TranscriptReader,
    stamp_of,
    status_of,
    transcripts_in,
)

log = structlog.get_logger()

_QUIET_SECONDS = 30  # a file that has not grown for this long is taken as finished for now
_AFTER_HOOK_SECONDS = 0.15  # the client writes its transcript around the time of the hook
_POLL_SECONDS = 2.0
_BESIDE_HOOKS = 40  # events in a portion
_SHARING_A_BATCH = 2 * PORTION_EVENTS
_AT_WORK_SECONDS = 300  # after a hook, more are expected
_MOST_WARNINGS = 10
_NO_MESSAGES = "it holds no prompt, reply or tool call"
# Only a read of all of a file shows every rewrite, so a large one that grows gets that at a bounded pace.
_ALWAYS_CHECKED = 1 << 20
_CHECKED_A_SECOND = 256 << 10
_SCAN_SHARE = 1 / 400  # of one core, however many files are watched


class Transcripts:
    def __init__(self, lane: Lane, store: Store, settings: Callable[[], Settings]) -> None:
        self.meter = Meter("transcripts")
        self.warnings: dict[str, str] = {}  # by path, the latest few
        self._lane = lane
        self._store = store
        self._settings = settings
        self._poked: set[str] = set()
        self._last_hook = -math.inf
        self._work = ParkingLot()
        self._reading: dict[str, trio.Event] = {}
        self._unreadable: dict[str, tuple[int, ...]] = {}  # a path, and its stamp when it could not be read
        self._trusted_until: dict[str, float] = {}  # by path; only large files are here
        self._barren: set[str] = set()  # files that have given no event since their first line

    def watched_folders(self) -> list[str]:
        return [os.path.expanduser(folder) for folder in self._settings().watch]

    def poke(self, paths: Iterable[str]) -> None:
        self._last_hook = time.monotonic()
        self._poked.update(paths)
        self._work.unpark_all()

    def expects_hooks(self) -> bool:
        return time.monotonic() - self._last_hook < _AT_WORK_SECONDS

    async def run(self) -> None:
        # Apart, so that a large folder does not keep the live sessions' files waiting.
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._follow_hooks)
            nursery.start_soon(self._poll, self._named)
            nursery.start_soon(self._poll, self._watched)

    async def read_named(self) -> None:
        await self._read_changed(self._named)

    async def read(self, paths: Iterable[str]) -> None:
        """Journal their new lines now."""
        await self._read_changed(list(paths).copy)

    async def read_all(self) -> None:
        await self.read_named()
        await self._read_changed(self._watched)

    async def ingest(
        self,
        path: str,
        project: str,
        dry_run: bool,
        tally: Imported,
        on_read: Callable[[int], Awaitable[None]],
        in_flight: InFlight,
    ) -> None:
        """The tally is whole once all in flight has landed."""

        async def prepare(portion: Portion) -> Batch:
            await on_read(portion.bytes_read)
            events = [replace(e, project=project, trial=dry_run, imported=True) for e in portion.events]
            return Batch(events, self._moved(portion.cursor), dry_run=dry_run)

        cursor = self._store.cursors.get(storable(path))
        reader = reader_for(path)(path, cursor, tally.found, settle=True, whole=True)
        await self._feed(reader, prepare, in_flight, partial(tally.count, path))
        tally.skipped += reader.skipped

    def in_flight(self) -> InFlight:
        return InFlight(self._lane, lambda: 0 if self.expects_hooks() else _SHARING_A_BATCH)

    async def _feed(
        self,
        reader: TranscriptReader,
        prepare: Callable[[Portion], Awaitable[Batch]],
        in_flight: InFlight,
        count: Count,
    ) -> None:
        with closing(reader.portions(self._portion_events)) as portions:
            while portion := await trio.to_thread.run_sync(next, portions, None, limiter=self._lane.thread):
                await in_flight.send(batch := await prepare(portion), count)
                self.meter.done += batch.count
        self.meter.failed += reader.bad_lines

    def _portion_events(self) -> int:
        """A hook may have to wait for one portion's write, but small ones make an import a tenth slower."""
        return _BESIDE_HOOKS if self.expects_hooks() else PORTION_EVENTS

    def _moved(self, cursor: Cursor) -> tuple[Cursor, ...]:
        """The cursor, if it says more than the stored one. A second import then writes nothing."""
        stored = self._store.cursors.get(cursor.id)
        behind = stored and not cursor.size and cursor.end <= stored.end
        return () if cursor == stored or behind else (cursor,)

    async def _follow_hooks(self) -> None:
        while True:
            while not self._poked:
                await self._work.park()
            await trio.sleep(_AFTER_HOOK_SECONDS)
            paths, self._poked = self._poked, set()
            await self._try_reading(paths.copy)

    async def _poll(self, paths: Callable[[], Iterable[str]]) -> None:
        while True:
            cost = await self._try_reading(paths)
            await trio.sleep(max(_POLL_SECONDS, cost / _SCAN_SHARE))

    async def _try_reading(self, paths: Callable[[], Iterable[str]]) -> float:
        try:
            cost = await self._read_changed(paths)
        except UnavailableError:
            return 0  # the stage at fault shows in the status, and the cursors have not moved
        except Exception as error:
            self.meter.report(describe(error))
            return 0
        self.meter.report("")
        return cost

    async def _read_changed(self, paths: Callable[[], Iterable[str]]) -> float:
        """Returns the CPU seconds that it took to look."""
        changed, cost = await trio.to_thread.run_sync(self._changed, paths)
        for path in changed:
            while path in self._reading:
                await self._reading[path].wait()
            self._reading[path] = trio.Event()
            try:
                with acting("transcript"):
                    await self._read_new_lines(path)
            finally:
                self._reading.pop(path).set()
        return cost

    async def _read_new_lines(self, path: str) -> None:
        if (state := self._unread(path)) is None:
            return
        stat, quiet = state
        name = storable(path)
        cursor = self._store.cursors.get(name)
        reader = reader_for(path)(path, cursor, Found(), settle=quiet, trusting=self._is_trusted(path))
        is_database = isinstance(reader, DatabaseReader)  # which starts empty, and is busy at times
        if name not in self._store.cursors and not is_database:
            self._barren.add(name)

        async def prepare(portion: Portion) -> Batch:
            if portion.events and name in self._barren:
                self._barren.remove(name)
                self.warnings.pop(name, None)
            return Batch(portion.events, self._moved(portion.cursor))

        await self._feed(reader, prepare, in_flight := self.in_flight(), lambda _: None)
        await in_flight.land()
        if not reader.reached_end:
            self._unreadable[path] = stamp_of(stat)
        if stat.st_size > _ALWAYS_CHECKED and not reader.was_trusted:
            self._trusted_until[path] = time.monotonic() + stat.st_size / _CHECKED_A_SECOND
        if reader.was_rewritten or is_database:
            self.warnings.pop(name, None)
        # A file that is followed is first read before it is quiet, when it is too early to tell.
        barren = quiet and name in self._barren and name not in self.warnings
        if reader.skipped or barren:
            reason = reader.skipped[0].reason if reader.skipped else _NO_MESSAGES
            log.warning("transcript not read in full", path=name, reason=reason)
            self.warnings = dict([*self.warnings.items(), (name, reason)][-_MOST_WARNINGS:])

    def _changed(self, paths: Callable[[], Iterable[str]]) -> tuple[list[str], float]:
        started = time.thread_time()
        return [path for path in paths() if self._unread(path)], time.thread_time() - started

    def _is_trusted(self, path: str) -> bool:
        return time.monotonic() < self._trusted_until.get(path, 0)

    def _unread(self, path: str) -> tuple[os.stat_result, bool] | None:
        """The file's status and whether it is quiet, if there is anything to read or to check in it."""
        try:
            stat = status_of(path)
        except OSError:
            return None  # a session's first hooks name a file that does not exist yet
        cursor, stamp = self._store.cursors.get(storable(path)), stamp_of(stat)
        quiet = abs(time.time() - stat.st_mtime) > _QUIET_SECONDS
        unread = (
            cursor is None
            or (cursor.size, cursor.stamp) != (stat.st_size, stamp)
            or (quiet and not cursor.settled)
            or (cursor.unchecked and not self._is_trusted(path))
        )
        return (stat, quiet) if unread and stat.st_size and self._unreadable.get(path) != stamp else None

    def _named(self) -> list[str]:
        return [path for session in list(self._store.sessions.values()) for path in session.transcripts]

    def _watched(self) -> Iterable[str]:
        return (path for folder in self.watched_folders() for path in transcripts_in(folder))
