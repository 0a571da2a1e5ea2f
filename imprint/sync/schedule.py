"""Sync: each shared project is exchanged at the start, at its sessions' boundaries and on an interval."""

import getpass
import os
from contextlib import suppress

import structlog
import trio
from msgspec.structs import replace

from imprint import api
from imprint.code.git import run_git
from imprint.core.errors import ImprintError, UnavailableError, describe
from imprint.core.records import Project, Record
from imprint.operations.lifecycle import Lifecycle
from imprint.operations.parts import Searcher, Writer
from imprint.sinks.share_ties import read_ties
from imprint.sync.convergence import Person
from imprint.sync.exchange import Exchange, StoreClosedError
from imprint.sync.ties import follow_ties, set_tie, tie_of

log = structlog.get_logger()

_TICK_SECONDS = 2


class Syncing:
    def __init__(self, writer: Writer, searcher: Searcher, lifecycle: Lifecycle) -> None:
        self._writer = writer
        self._searcher = searcher
        self._lifecycle = lifecycle
        self._turn = trio.Lock()
        self._troubles: dict[str, str] = {}
        self._last: dict[str, tuple[float, object]] = {}  # of each project: when, and at which boundaries

    def warnings(self) -> list[str]:
        return [
            trouble
            for project, trouble in self._troubles.items()
            if trouble and self._writer.store.shares[project].uri
        ]

    async def run(self) -> None:
        while True:
            await trio.sleep(_TICK_SECONDS)
            with suppress(ImprintError, OSError):  # until the shares follow their ties, none is exchanged
                async with self._turn:
                    await follow_ties(self._writer)
                await self._exchange_due()

    async def _exchange_due(self) -> None:
        for share in list(self._writer.store.shares.values()):
            if share.uri and not self._writer.held and self._is_due(share.id):
                with suppress(ImprintError):  # the status has it, and the work waits in the journal
                    await self.exchange(share.id)

    async def configure(self, project: Project, uri: str, request: api.Sync) -> None:
        store = self._writer.store

        def start_afresh(records: list[Record]) -> None:
            local = (erasure for erasure in store.tombstones.by_id.values() if not erasure.shared)
            lifted = (e for e in local if e.how == "reset" or (e.how == "purge" and e.project in ids))
            records += (replace(erasure, marks=()) for erasure in lifted)
            records.append(replace(store.shares[project.id], home=0))  # so it reads every table again

        async with self._turn:
            await set_tie(self._writer, project, uri, request.base, request.forks)
            if request.rejoin and (tie := tie_of(self._writer, project)):
                ids = tie.projects
                await self._writer.edit(start_afresh)

    async def exchange(self, project: str, *, push: bool = True) -> api.Synced | None:
        """None if the store had to close for an erasure; the next opening's exchange goes on from there."""
        async with self._turn:
            await follow_ties(self._writer)
            share, tie = self._writer.store.shares[project], read_ties(self._writer.data).of(project)
            if not (share.uri and tie and tie.uri):
                raise ImprintError("sync was turned off meanwhile")
            self._last[project] = (trio.current_time(), self._boundaries(project))
            author = await trio.to_thread.run_sync(self._author, project)
            person = Person(author, bool(self._writer.settings.author), tie.writers)
            exchange = Exchange(self._writer, self._searcher, self._lifecycle, share, person)
            try:
                await exchange.run(push=push, forks=tie.forks)
            except StoreClosedError:
                return None
            except Exception as error:
                trouble = f"sync with {share.uri} failed: {describe(error)}"
                if trouble != self._troubles.get(project):
                    log.warning("sync failed", uri=share.uri, cause=type(error).__name__)
                self._troubles[project] = trouble
                raise UnavailableError(f"{trouble}; nothing is lost, and it is tried again") from None
            self._troubles[project] = "".join(
                f"sync with {share.uri}: {text}" for text in exchange.warnings[:1]
            )
        return api.Synced(
            uri=share.uri,
            pushed=exchange.pushed,
            pulled=exchange.pulled,
            conflicts=exchange.conflicts,
            proposals=exchange.proposals,
            withheld=exchange.withheld,
            writers=len(exchange.tables),
            warnings=list(dict.fromkeys(exchange.warnings)),
        )

    def _is_due(self, project: str) -> bool:
        if project not in self._last:
            return True
        (when, boundaries), seconds = self._last[project], self._writer.settings.sync_interval_min * 60
        return 0 < seconds <= trio.current_time() - when or boundaries != self._boundaries(project)

    def _boundaries(self, project: str) -> object:
        """It changes when a session starts, and when one has been refined."""
        store = self._writer.store
        live = [
            session.id
            for session in list(store.sessions.values())
            if session.project == project and session.live_since
        ]
        marks = filter(None, map(store.watermarks.get, live))
        return len(live), hash(tuple((mark.settled, mark.enriched) for mark in marks))

    def _author(self, project: str) -> str:
        if name := self._writer.settings.author:
            return name
        known = self._writer.store.projects.get(project)
        for path in filter(os.path.isdir, known.paths if known else ()):
            if (said := run_git(path, "config", "user.name", seconds=5)) and said[1].strip():
                return said[1].strip()
        with suppress(KeyError, OSError):
            return getpass.getuser()
        return "unknown"
