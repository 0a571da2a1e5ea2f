"""One exchange of a project with its shared store: pull, then push. Any step can be repeated."""

import secrets
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import msgspec
import trio
from msgspec.structs import replace

from imprint.core import times
from imprint.core.credentials import hidden_in
from imprint.core.errors import ImprintError, UnavailableError
from imprint.core.left_out import require_lancedb
from imprint.core.records import FORMAT_VERSION, Conflict, Entry, Erasure, Record, Share, Stamp
from imprint.core.soundness import check_record
from imprint.core.worker import WorkerError
from imprint.language import prose
from imprint.operations import offline
from imprint.operations.erasure_plan import Target
from imprint.operations.lifecycle import Lifecycle
from imprint.operations.parts import Searcher, Writer
from imprint.providers.vectors import content_key
from imprint.sinks.journal import JournalReader
from imprint.sinks.lance.apart import shared_store
from imprint.sinks.lance.rows import Page, Row
from imprint.sinks.share_ties import home_of
from imprint.stages.scrub import scrub_text
from imprint.sync.convergence import Person, Replica, Shared, Version, born
from imprint.sync.storage_options import storage_options
from imprint.sync.table_names import may_be_a_fork, renamed_writer, same_project
from imprint.upgrade.migrations import Migration

T = TypeVar("T")
_AT_ONCE = 100  # records in one journal line; hooks wait for it
_PUSHED_AT_ONCE = 2000
_READ_SIDE_BY_SIDE = 8
_WAIT_FOR_VECTORS = 20
_PASSED_OVER = "a repository with this history and another remote is left out; if it is a fork, add --forks"


class StoreClosedError(Exception):
    """An erasure was pulled, and the store has closed to carry it out."""


class Exchange:
    def __init__(
        self, writer: Writer, searcher: Searcher, lifecycle: Lifecycle, share: Share, person: Person
    ) -> None:
        self.pushed = self.pulled = self.conflicts = self.proposals = self.withheld = 0
        self.tables: list[str] = []
        self.warnings: list[str] = []
        self.share = share
        self._writer = writer
        self._searcher = searcher
        self._lifecycle = lifecycle
        self._journal = writer.stores.journal
        self._embedding = searcher.embedding
        self._person = person
        self._was_cut_off = False  # an earlier push of the same records
        self._remote: Callable[..., Any]

    async def run(self, *, push: bool, forks: bool) -> None:
        require_lancedb()
        options = storage_options(self.share.uri, self._writer.settings.sync_options)
        self._remote = partial(shared_store.call, secrets.token_hex(), self.share.uri, options)
        names = await self._far("tables")
        if is_broken := self.share.table in names and await self._far("drop_if_broken", self.share.table):
            names.remove(self.share.table)
        alike = [name for name in names if may_be_a_fork(self.share.table, name)]
        self.tables = [name for name in names if same_project(self.share.table, name)]
        if forks:
            self.tables += alike
        elif alike:
            self.warnings.append(_PASSED_OVER)
        home = home_of(self._writer.data)
        lost = is_broken or (self.share.pushed and self.share.table not in self.tables)
        if lost or home != self.share.home:  # it starts afresh, and offers all that it has again
            fresh = {"scanned": 0, "pushed": 0, "pulled": {}}
            await self._note(replace(self.share, table=renamed_writer(self.share.table), home=home, **fresh))
        if self.share.id in self._writer.store.projects:  # after a purge there is only its erasure to push
            await self._pull()
        if push:
            await self._push()

    @property
    def _replica(self) -> Replica:
        return Replica(self._writer.store, self.share, self._person, times.now())

    async def _pull(self) -> None:
        waiting, limiter = (
            [name for name in self.tables if name != self.share.table],
            trio.Semaphore(_READ_SIDE_BY_SIDE),
        )
        pages: dict[str, Page] = {}

        async def read(name: str) -> None:
            async with limiter:
                try:
                    pages[name] = await self._far("read", name, self.share.pulled.get(name, (0, 0)))
                except UnavailableError as error:  # one writer's damaged table must not stop the others
                    self.warnings.append(f"the table {name} was passed over: {error}")

        while waiting:
            pages.clear()
            async with trio.open_nursery() as nursery:
                for name in waiting[: 8 * _READ_SIDE_BY_SIDE]:
                    nursery.start_soon(read, name)
            taken = [name for name, page in sorted(pages.items()) if await self._take(name, page)]
            await self._note(
                replace(self.share, pulled=self.share.pulled | {name: pages[name].cursor for name in taken})
            )
            waiting = [
                *waiting[8 * _READ_SIDE_BY_SIDE :],
                *(name for name in taken if pages[name].rows and not pages[name].cursor[0]),
            ]

    async def _take(self, name: str, page: Page) -> bool:
        """False if its rows need a newer Imprint, so that they are read again later."""
        if not page.rows:
            return True
        found = await trio.to_thread.run_sync(self._versions, name, page.rows)
        if found is None:
            return False
        for version, _ in found:
            if (
                isinstance(version.records[0], Erasure)
                and version.id not in self._writer.store.tombstones.by_id
            ):
                await self._erase_here(*await self._write(name, [version], lambda local, _: local))
        found = [
            (version, vectors) for version, vectors in found if not isinstance(version.records[0], Erasure)
        ]
        if any(vectors for _, vectors in found):
            with trio.move_on_after(_WAIT_FOR_VECTORS):
                await self._embedding.loaded()
        for start in range(0, len(found), _AT_ONCE):
            versions, vectors = zip(*found[start : start + _AT_ONCE], strict=True)
            await self._write(name, versions, partial(self._merge, vectors))
        return True

    async def _write(
        self, table: str, versions: Sequence[Version], change: Callable[[list[Version], list[Record]], T]
    ) -> T:
        """`change` gets them scrubbed, and filed under this project."""

        def made_local(scrubbed: list[tuple[str, list[Shared]]], records: list[Record]) -> T:
            clean = (
                replace(version, sender=sender, records=shared)
                for version, (sender, shared) in zip(versions, scrubbed, strict=True)
            )
            return change([self._replica.made_local(version, table) for version in clean], records)

        words = [(version.sender, version.records) for version in versions]
        return await self._writer.edit_with(words, made_local, bulk=True)

    def _versions(self, name: str, rows: list[Row]) -> list[tuple[Version, bytes]] | None:
        found, migrated = [], Migration()
        for row in {row.id: row for row in rows}.values():
            try:
                raw = msgspec.json.decode(row.body, type=dict[str, Any])
                if raw.get("format", 0) > FORMAT_VERSION:
                    self.warnings.append(f"the table {name} is from a newer Imprint; upgrade to read it")
                    return None
                records = [migrated(dict(record), raw.get("format", 1)) for record in raw.get("records", ())]
                if records != raw.get("records"):  # its vectors would give away the words that are gone
                    raw, row = raw | {"records": records}, row._replace(vectors=b"")
                version = msgspec.convert(raw, Version)
                if len({(type(r), r.id) for r in version.records}) != 1 or version.time.tzinfo is None:
                    raise ImprintError("it is malformed")
                for record in version.records:
                    check_record(record)
                found.append((version, row.vectors))
            except (ValueError, TypeError, ImprintError):
                self.warnings.append(f"a malformed row of the table {name} was passed over")
        return found

    def _merge(self, their_vectors: Sequence[bytes], versions: list[Version], records: list[Record]) -> None:
        replica = self._replica
        for version, vectors in zip(versions, their_vectors, strict=True):
            taken, last = replica.take(version), version.records[-1]
            is_taken = any(not isinstance(record, Stamp) for record in taken)
            if is_taken and vectors and isinstance(last, Entry):
                self._embedding.offer(last, version.embedder, vectors)
            self.pulled += is_taken
            self.proposals += sum(
                isinstance(r, Entry) and r.kind == "proposal" and bool(r.author) and not r.archived
                for r in taken
            )
            self.withheld += replica.is_erased(version)
            self.conflicts += sum(
                isinstance(r, Conflict) and r.id not in self._writer.store.conflicts for r in taken
            )
            records += taken

    async def _erase_here(self, version: Version) -> None:
        writer, replica, erasure = self._writer, self._replica, version.records[0]
        assert isinstance(erasure, Erasure)
        named = (one for record_id in erasure.shared for one in (record_id, *replica.offers(record_id)))
        ids = frozenset(
            one[0].id
            for one in map(replica.held, named)
            if one and one[-1].project == self.share.id and born(one) <= erasure.time
        )
        await self._erase_there(erasure, [self.share.table])
        if ids:
            await self._lifecycle.maintain(
                partial(
                    offline.erase,
                    writer.data,
                    Target(how="erase", time=erasure.time, ids=ids, pulled=erasure),
                )
            )
            raise StoreClosedError
        await writer.edit(lambda records: records.extend([erasure, replica.received(version)]))
        self.pulled += 1

    async def _erase_there(self, erasure: Erasure, tables: Sequence[str]) -> None:
        for name in (name for name in tables if name in self.tables):
            how = {"own_table": self.share.table, "again": self._was_cut_off}
            await self._far("erase", name, erasure.shared, times.micros(erasure.time), **how)

    async def _push(self) -> None:
        through = self._journal.last
        changed = await trio.to_thread.run_sync(self._changed_ids, through)
        for start in range(0, len(changed), _PUSHED_AT_ONCE):
            ids, outgoing = changed[start : start + _PUSHED_AT_ONCE], list[tuple[Stamp, Version]]()
            for at in range(0, len(ids), _AT_ONCE):
                outgoing += await self._writer.edit(partial(self._stamp, ids[at : at + _AT_ONCE]))
            if outgoing:
                await self._send(outgoing)
        if changed or through - self.share.scanned > _PUSHED_AT_ONCE:  # an idle exchange writes nothing
            await self._note(replace(self.share, scanned=through))

    def _changed_ids(self, through: int) -> list[str]:
        reader, ids = JournalReader(self._journal, min(self.share.scanned, through)), dict[str, None]()
        while reader.position < through:
            for record in (record for line in reader.read() for record in line.put):
                stays = isinstance(record, Entry) and record.layer == "base" and not self.share.base
                if isinstance(record, Shared) and record.project == self.share.id and not stays:
                    ids[record.id] = None
        return list(ids)

    def _stamp(self, ids: list[str], records: list[Record]) -> list[tuple[Stamp, Version]]:
        replica, stored = self._replica, self._writer.store.stamps
        stamps = list(filter(None, map(replica.stamp, ids)))
        self._was_cut_off |= any(not stamp.table for stamp in map(stored.get, ids) if stamp)
        records += (stamp for stamp in stamps if stamp != stored.get(stamp.id))
        return [(stamp, version) for stamp in stamps if (version := replica.outgoing(stamp))]

    async def _send(self, outgoing: list[tuple[Stamp, Version]]) -> None:
        table = self.share.table
        with trio.move_on_after(_WAIT_FOR_VECTORS):
            await self._embedding.drain()
        [catalog] = await self._searcher.catalogs([self.share.id], with_vectors=True)
        rows, embedder = [], self._embedding.embedder.identity if self._embedding.embedder else ""
        for _, version in outgoing:
            vectors, last = b"", version.records[-1]
            if isinstance(last, Erasure):
                await self._erase_there(last, self.tables)
            elif isinstance(last, Entry) and catalog.vectors and embedder:
                with catalog.lock:
                    vectors = catalog.vectors.rows_of(content_key(last)).tobytes()
            body = msgspec.json.encode(replace(version, embedder=embedder if vectors else "")).decode()
            rows.append(Row(version.id, times.micros(version.born), body, vectors))
        pushed = await self._far("append", table, rows, self.share.pushed, again=self._was_cut_off)
        if table not in self.tables:
            self.tables.append(table)
        self.pushed += len(rows)
        await self._note(
            replace(self.share, pushed=pushed), [replace(stamp, table=table) for stamp, _ in outgoing]
        )

    async def _note(self, share: Share, stamps: Sequence[Stamp] = ()) -> None:
        if share != self.share:
            await self._writer.edit(lambda records: records.extend([share, *stamps]))
            self.share = share

    async def _far(self, method: str, *arguments: Any, **named: Any) -> Any:
        """Calls the `SharedStore`."""
        try:
            call = partial(self._remote, method, *arguments, **named)
            return await trio.to_thread.run_sync(call, abandon_on_cancel=True)
        except WorkerError as error:
            said = hidden_in(error.said.partition(", /")[0], self._writer.settings.sync_options)
            raise UnavailableError(prose.shorten(scrub_text(said), 300)) from None
