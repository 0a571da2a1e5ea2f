"""The embed stage. It works from the catalogs, far from the acknowledgement path, at low priority.

catalogs (entries without vectors) ─> embed ─> catalogs, and LanceDB
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import TypeVar

import numpy as np
import trio
from msgspec.structs import replace
from trio.lowlevel import ParkingLot

from imprint.core.datadir import DataDir
from imprint.core.errors import describe
from imprint.core.left_out import left_out
from imprint.core.meter import Meter
from imprint.core.records import Entry
from imprint.core.settings import Settings
from imprint.core.worker import WorkerError
from imprint.history.catalog import Catalog
from imprint.providers.embedder import Embedder, load_embedder
from imprint.providers.vectors import Quantised, Vectors, content_key, passages, quantised
from imprint.sinks.lance import apart, vector_files
from imprint.sinks.lance.vector_files import Progress
from imprint.sinks.stores import Stores

T = TypeVar("T")
_BATCH, _BATCH_IN_A_HURRY = 24, 48  # one core is idle between two batches
_STORED_EVERY = 2000  # entries; a crash costs no more embedding than this
_START_DELAY = 2.0  # the hook that started the service needs the processor first
_LINGER = 300.0  # storing them loads LanceDB, so it waits for a real pause
_WORTH_A_LAST_STORE = 200  # entries; fewer are embedded again sooner than LanceDB loads
_AFTER_A_WRITE = 0.05  # its hook is answered first
_BESIDE_AN_IMPORT = 0.5  # a rest between batches, so that it is searchable by keyword sooner
_FIRST_RETRY, _LAST_RETRY = 15, 3600
_IMPORTANT = 6


class Embedding:
    def __init__(
        self,
        data: DataDir,
        stores: Stores,
        settings: Callable[[], Settings],
        expects_hooks: Callable[[], bool],
        is_importing: Callable[[], bool],
    ) -> None:
        self.meter = Meter("embed")
        self.embedder: Embedder | None = None
        self._settings = settings
        self.name = self._chosen()
        self.state = "off" if self.name == "off" else "waiting"  # loading, downloading, ready, failed
        self.cause = ""
        self._data = data
        self._expects_hooks = expects_hooks
        self._is_importing = is_importing
        self._live = stores.live
        self._journal = stores.journal
        self._hold = stores.hold
        self._upkeep_failures = stores.upkeep_failures
        self._offered: dict[int, Quantised] = {}
        self._attempt = trio.CancelScope()
        self._work = ParkingLot()
        self._progress = ParkingLot()
        self._waking = trio.CapacityLimiter(1)
        self._consulting = trio.CapacityLimiter(16)
        self._wanted = False
        self._is_held_up = False  # it needs a new table, and a backup's hold forbids that
        self._rounds_asked = self._rounds_done = 0
        self._unstored: list[tuple[str, int, Quantised]] = []
        self._unfinished: set[str] = set()
        self._stored = Progress()  # what LanceDB has
        self._is_checked = False  # its table has been read through
        self._copied: set[str] = set()  # the projects whose vectors can be read without it
        stores.listeners.append(self.notify)

    def notify(self) -> None:
        if self._chosen() != self.name:
            self.name, self.state, self.embedder = self._chosen(), "waiting", None
            self.cause = ""
            self._attempt.cancel()
        self._work.unpark_all()

    def offer(self, entry: Entry, embedder: str, vectors: bytes) -> None:
        """Another machine's vectors for an entry that is about to be stored, to be used if they fit."""
        if self.embedder and self.embedder.identity == embedder:
            shape = (len(passages(entry)), self.embedder.dimensions)
            if len(vectors) == shape[0] * shape[1]:
                self._offered[content_key(entry)] = np.frombuffer(vectors, np.int8).reshape(shape)

    async def consulting(self, work: Callable[[], T]) -> T:
        """For work that embeds. A worker that hangs keeps its threads, which must not be capture's too."""
        return await trio.to_thread.run_sync(work, abandon_on_cancel=True, limiter=self._consulting)

    @property
    def is_asleep(self) -> bool:
        """Whether a search by meaning would first have to wait for the model."""
        return not self.embedder.is_awake if self.embedder else self._is_on_its_way

    @property
    def _is_on_its_way(self) -> bool:
        is_stuck = self.name == "off" or self.state in ("failed", "downloading") or self._is_held_up
        return not is_stuck and self._data.vectors.exists()

    @property
    def pending(self) -> int:
        catalogs = [] if self.name == "off" else list(self._live.catalogs.loaded.values())
        return sum(len(_locked(catalog, catalog.unembedded)) for catalog in catalogs)

    async def for_searching(self, catalogs: list[Catalog]) -> None:
        """Wait for stored vectors that are on their way from disk, but not for a download or a backlog."""
        self._wanted = True
        if self._uncopied():
            self._work.unpark_all()
        while not all(catalog.vectors and self.embedder for catalog in catalogs) and self._is_on_its_way:
            self._work.unpark_all()
            await self._progress.park()

    async def wake(self) -> None:
        """Load the model again, if its worker has ended."""
        if self.embedder and self.is_asleep:
            with suppress(WorkerError):
                await trio.to_thread.run_sync(
                    self.embedder.embed, "", abandon_on_cancel=True, limiter=self._waking
                )

    async def loaded(self) -> None:
        """Wait for the embedder, unless it is off or has failed."""
        self._wanted = True
        while self.name != "off" and self.state not in ("ready", "failed"):
            self._work.unpark_all()
            await self._progress.park()

    async def drain(self) -> None:
        """Wait until every entry has its vectors in LanceDB, unless the embedder is off or cannot load."""
        if not self._live.projects:
            return
        self._rounds_asked = wanted = self._rounds_asked + 1
        while self._rounds_done < wanted and self.name != "off" and self.state != "failed":
            self._wanted = True
            self._work.unpark_all()
            await self._progress.park()

    async def run(self) -> None:
        pause = _FIRST_RETRY
        try:
            while True:
                with trio.CancelScope() as self._attempt:
                    try:
                        await self._embed_all()
                    except BaseException as error:  # a panic in a native library is no Exception
                        await trio.lowlevel.checkpoint_if_cancelled()
                        self._fail(describe(error))
                    await trio.sleep(pause)
                    pause = min(pause * 4, _LAST_RETRY)
        finally:
            self._fail("the service is stopping")

    async def _embed_all(self) -> None:
        self._unstored.clear()
        self._offered.clear()
        self._copied.clear()
        for catalog in list(self._live.catalogs.loaded.values()):
            _locked(catalog, partial(catalog.use_vectors, None))
        if self.name == "off":
            self._enter("off")
            await trio.sleep_forever()
        while not self._live.projects:  # the first use
            await self._work.park()
        while self._is_importing() and not (self._wanted or self._in_use()):
            with trio.move_on_after(_BESIDE_AN_IMPORT):
                await self._work.park()
        embedder = await self._load()
        with trio.move_on_after(_START_DELAY):
            while not self._wanted:
                await self._work.park()
        await self._load_vectors(embedder)
        since = self._stored.embedded if self._stored.embedded <= self._journal.last else 0
        self._unfinished |= await trio.to_thread.run_sync(self._live.projects_changed_after, since)
        try:
            while True:
                await self._rest(embedder, *await self._round(embedder))
        finally:
            if len(self._unstored) >= _WORTH_A_LAST_STORE:
                with trio.CancelScope(shield=True), suppress(Exception):
                    await self._store(embedder)

    async def _load(self) -> Embedder:
        self._enter("loading")
        token = trio.lowlevel.current_trio_token()
        downloading = partial(token.run_sync_soon, self._enter, "downloading")
        embedder = await trio.to_thread.run_sync(
            load_embedder, self.name, downloading, abandon_on_cancel=True
        )
        self._stored, self._is_checked = vector_files.progress_of(self._data.vectors), False
        if self._stored.embedder != embedder.identity or self._stored.projects is None:
            await self._check_table(embedder)
        self.embedder, self.cause = embedder, ""
        self._enter("ready")
        return embedder

    async def _check_table(self, embedder: Embedder) -> None:
        """Before its first use, which may be long after the start."""
        if self._is_checked:
            return
        await trio.to_thread.run_sync(apart.LOCAL.wake, abandon_on_cancel=True)
        prepare = partial(apart.vectors.prepare, self._data.vectors, embedder.identity, embedder.dimensions)
        while True:
            async with self._hold.storing_vectors:
                found = await trio.to_thread.run_sync(partial(prepare, may_create=not self._hold.reason))
            if found is not None:
                break
            self._is_held_up = True
            self._progress.unpark_all()
            try:
                await self._hold.wait()
            finally:
                self._is_held_up = False
        has_lost_rows = self.embedder is embedder and found.rows < self._stored.rows
        self._stored, self._is_checked = found, True
        if has_lost_rows:  # all starts again, since the catalogs take them for stored
            self._attempt.cancel()
            await trio.lowlevel.checkpoint()

    async def _round(self, embedder: Embedder) -> tuple[int, int]:
        """Until nothing lacks a vector. The choice is made anew for each batch, so new entries go first.

        Returns the last drain request and the last journal line that it has dealt with.
        """
        while True:
            asked, line = self._rounds_asked, self._live.applied
            self._unfinished |= self._live.take_changed_projects()
            gives_way = self._is_importing() and asked == self._rounds_done
            due = self._unfinished & self._in_use() if gives_way else set(self._unfinished)
            catalogs = [await self._catalog(project) for project in due]
            await self._load_vectors(embedder)
            with self.meter:
                if not await trio.to_thread.run_sync(self._embed_next, embedder, catalogs) and not gives_way:
                    break
            if len(self._unstored) >= _STORED_EVERY:
                await self._store(embedder)
            with trio.move_on_after(_BESIDE_AN_IMPORT):
                while gives_way and self._rounds_asked == asked:
                    await self._work.park()
        self._unfinished.clear()
        return asked, line

    def _in_use(self) -> set[str]:
        return {one.project for one in list(self._live.catalogs.loaded.values()) if one.is_in_use}

    async def _rest(self, embedder: Embedder, asked: int, line: int) -> None:
        """Vectors are stored once a drain asks or work has paused, since the cost is per commit."""
        with trio.move_on_after(_LINGER if asked == self._rounds_done else 0):
            await self._more_work(asked)
            return
        if asked != self._rounds_done:
            await self._check_table(embedder)
        if self._unstored or not self._stored.embedded:
            await self._hold.wait()
            await self._store(embedder, line)
            await self._copy_vectors(embedder)
        self._rounds_done = asked
        self._progress.unpark_all()
        await self._more_work(asked)

    async def _more_work(self, asked: int) -> None:
        await trio.lowlevel.checkpoint()
        while not self._live.changed_projects and self._rounds_asked == asked:
            if self._uncopied() or not all(one.vectors for one in list(self._live.catalogs.loaded.values())):
                return
            await self._work.park()
        if self._rounds_asked == asked:
            await trio.sleep(_AFTER_A_WRITE)

    async def _catalog(self, project: str) -> Catalog:
        catalogs = self._live.catalogs
        return catalogs.ready(project) or await trio.to_thread.run_sync(catalogs.load, project)

    async def _load_vectors(self, embedder: Embedder) -> None:
        for catalog in list(self._live.catalogs.loaded.values()):
            if catalog.vectors is None:
                vectors = await self._stored_vectors(embedder, catalog.project)
                for project, key, rows in self._unstored:  # from before the catalog was last dropped
                    if project == catalog.project:
                        vectors.add([key], [len(rows)], rows)
                await trio.to_thread.run_sync(_locked, catalog, partial(catalog.use_vectors, vectors))
                self._progress.unpark_all()
        await self._copy_vectors(embedder)

    async def _stored_vectors(self, embedder: Embedder, project: str) -> Vectors:
        folder, rows = self._data.vectors, self._stored_rows(project)
        read = partial(vector_files.read_copy, folder, project, rows, embedder.dimensions)
        if vectors := await trio.to_thread.run_sync(read):
            self._copied.update([project] if rows else [])
            return vectors
        self._copied.discard(project)
        await self._check_table(embedder)
        return await trio.to_thread.run_sync(apart.vectors.load, folder, project, abandon_on_cancel=True)

    def _stored_rows(self, project: str) -> int:
        return (self._stored.projects or {}).get(project, 0)

    def _uncopied(self) -> list[str]:
        loaded = list(self._live.catalogs.loaded.values())
        in_use = (catalog.project for catalog in loaded if catalog.is_in_use and catalog.vectors)
        due = [project for project in in_use if project not in self._copied and self._stored_rows(project)]
        return [] if due and self._hold.reason else due

    async def _copy_vectors(self, embedder: Embedder) -> None:
        for project in self._uncopied():
            await self._check_table(embedder)
            async with self._hold.storing_vectors:
                if not self._hold.reason:
                    self._copied.add(project)
                    with suppress(WorkerError):  # the next load only takes longer
                        await trio.to_thread.run_sync(apart.vectors.copy, self._data.vectors, project)

    def _embed_next(self, embedder: Embedder, catalogs: list[Catalog]) -> int:
        most = _BATCH if self._expects_hooks() else _BATCH_IN_A_HURRY
        chosen = sorted(
            (item for catalog in catalogs for item in _most_urgent(catalog, most)), key=lambda item: -item[0]
        )
        wanted: dict[Catalog, dict[int, Entry]] = {}
        for _, catalog, row in chosen[:most]:
            entry = self._live.at_row(row)
            wanted.setdefault(catalog, {})[content_key(entry)] = entry
        for catalog, entries in wanted.items():
            vectors = self._vectors_of(embedder, entries)
            counts, rows = [len(found) for found in vectors.values()], np.concatenate(list(vectors.values()))
            _locked(catalog, partial(catalog.add_vectors, list(vectors), counts, rows))
            self._unstored += [(catalog.project, key, found) for key, found in vectors.items()]
        return len(chosen)

    def _vectors_of(self, embedder: Embedder, entries: dict[int, Entry]) -> dict[int, Quantised]:
        offered = {key: self._offered.pop(key) for key in entries if key in self._offered}
        if not (texts := {key: passages(entry) for key, entry in entries.items() if key not in offered}):
            return offered
        rows = embedder.embed_at_leisure(list(chain(*texts.values())), may_hurry=not self._expects_hooks())
        self.meter.done += len(texts)
        ends = np.cumsum(list(map(len, texts.values())))
        return offered | dict(zip(texts, np.split(quantised(rows), ends[:-1]), strict=True))

    async def _store(self, embedder: Embedder, embedded_line: int | None = None) -> None:
        if not self._hold.reason:
            await self._check_table(embedder)
        async with self._hold.storing_vectors:
            if self._hold.reason:
                return
            folder = self._data.vectors
            if made := self._unstored:
                self._unstored = []
                self._upkeep_failures["vectors"] = await trio.to_thread.run_sync(
                    apart.vectors.add, folder, made
                )
                self._stored = vector_files.progress_of(folder)
            if embedded_line is not None:
                self._stored = replace(self._stored, embedded=embedded_line)
                await trio.to_thread.run_sync(vector_files.note_progress, folder, self._stored)

    def _chosen(self) -> str:
        return "off" if left_out() else self._settings().embedder

    def _enter(self, state: str) -> None:
        self.state = state
        self._progress.unpark_all()

    def _fail(self, cause: str) -> None:
        self.embedder, self.cause = None, cause
        self.meter.failed += 1
        self._enter("failed")


def _most_urgent(catalog: Catalog, most: int) -> list[tuple[int, Catalog, int]]:
    """Important entries before the rest, and within each the newest first."""
    with catalog.lock:
        slots = catalog.unembedded()
        urgency = (
            catalog["since"][slots] + (catalog["strength"][slots] >= _IMPORTANT).astype(np.int64) * 2**60
        )
        best = np.argpartition(-urgency, most)[:most] if len(slots) > most else np.arange(len(slots))
        return [(int(urgency[at]), catalog, int(catalog["row"][slots[at]])) for at in best]


def _locked(catalog: Catalog, action: Callable[[], T]) -> T:
    with catalog.lock:
        return action()
