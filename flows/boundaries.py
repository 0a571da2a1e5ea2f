"""The work at a boundary that needs no model, and decay.

end, idleness, compaction, interval ─> credit for injections ─> summary, lessons, memories ─> journal
"""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial

import structlog
import trio

from imprint.core import times
from imprint.core.errors import UnavailableError, describe
from imprint.core.records import Entry, Record, Session
from imprint.history.changes import Changes
from imprint.history.derived import keep_derived
from imprint.history.revisions import archived
from imprint.history.sessions import boundary_is_due, boundary_mark
from imprint.history.stays import projects_of
from imprint.history.watermarks import moved_mark, watermark
from imprint.operations.runtime import Runtime
from imprint.sinks.journal.clock_jump import ClockJump
from imprint.stages.count import summaries
from imprint.stages.count.credit import keep_use, new_uses
from imprint.stages.count.decay import fading, lapsed_follow_ups

log = structlog.get_logger()

_TICK_SECONDS = 2
_AFTER_A_FAULT = 60
_DECAY_EVERY = timedelta(hours=6)
_AT_ONCE = 50  # sessions in one journal line; hooks wait for it


class Boundaries:
    def __init__(self, runtime: Runtime, has_model: Callable[[], bool]) -> None:
        self._runtime = runtime
        self._has_model = has_model
        self._decayed: datetime | None = None
        self._jump = ClockJump(runtime.data.journal)
        self._passing = trio.Lock()
        self._crediting = trio.Lock()

    async def run(self) -> None:
        while True:
            await trio.sleep(_TICK_SECONDS)
            try:
                with suppress(UnavailableError):  # the stage at fault shows in the status
                    await self.pass_due()
                    now = times.real_now()  # read first, so that a jump after the look ages nothing
                    is_due = not self._decayed or abs(now - self._decayed) >= _DECAY_EVERY
                    if is_due and not await self._jump.is_recent(self._runtime.last_line):
                        await self.decay(now)
            except Exception as error:
                log.warning("boundary failed", cause=describe(error))
                await trio.sleep(_AFTER_A_FAULT)

    async def pass_due(self) -> None:
        await self.pass_now([s for s in list(self._runtime.store.sessions.values()) if self._is_due(s)])

    async def pass_now(self, sessions: list[Session]) -> None:
        runtime = self._runtime
        worked_in: set[str] = set()
        async with self._passing:
            for start in range(0, len(sessions), _AT_ONCE):
                part = sessions[start : start + _AT_ONCE]
                await runtime.read_transcripts(path for session in part for path in session.transcripts)
                await self.credit([session.id for session in part])
                stays = await trio.to_thread.run_sync(self._stays, part)
                worked_in.update(project for _, project in stays)
                projects = worked_in if part[-1] is sessions[-1] else set()
                made = await trio.to_thread.run_sync(self._by_rule, stays, projects)
                await runtime.edit(partial(self._keep, made, part))
                runtime.counting.count_soon(projects)

    async def credit(self, sessions: list[str]) -> None:
        """Write down which of these sessions' injections their later work has met."""
        runtime, store = self._runtime, self._runtime.store

        def change(records: list[Record]) -> None:
            changes = Changes(store)
            for use in uses:
                keep_use(changes, use)
            records += changes.records()

        async with self._crediting:
            await runtime.searchable()
            uses = await trio.to_thread.run_sync(
                lambda: [use for s in sessions for use in new_uses(store, s)]
            )
            await runtime.edit(change)

    async def decay(self, now: datetime | None = None) -> int:
        """Returns how many entries it archived."""
        runtime, store, now = self._runtime, self._runtime.store, now or times.real_now()
        found = await trio.to_thread.run_sync(fading, store, runtime.settings, now)

        def change(records: list[Record]) -> int:
            unchanged = [entry for entry in found if store.find(entry.id) == [entry]]
            records += (archived(entry, "decayed", "weak, old and unused", now) for entry in unchanged)
            records += lapsed_follow_ups(store, now)
            return len(unchanged)

        self._decayed = now
        return await runtime.edit(change)

    def _is_due(self, session: Session) -> bool:
        if not session.live_since:
            return False
        settled = watermark(self._runtime.store, session.id).settled
        minutes, last = self._runtime.settings.pipeline_interval_min, settled or session.live_since
        unseen = minutes and session.last_seen > last and times.now() - last >= timedelta(minutes=minutes)
        return bool(unseen) or boundary_is_due(session, settled)

    def _stays(self, sessions: list[Session]) -> list[tuple[str, str]]:
        return [(s.id, project) for s in sessions for project in projects_of(self._runtime.store, s)]

    def _by_rule(self, stays: list[tuple[str, str]], projects: set[str]) -> list[Entry]:
        store = self._runtime.store
        made = [entry for session, project in stays for entry in summaries.summary(store, session, project)]
        for project in projects:
            made += summaries.lessons(store, project)
            made += [] if self._has_model() else summaries.memories(store, project)
        return made

    def _keep(self, made: list[Entry], sessions: list[Session], records: list[Record]) -> None:
        changes = Changes(store := self._runtime.store)
        for entry in made:
            keep_derived(changes, entry)
        records += changes.records()
        records += (mark for s in sessions for mark in moved_mark(store, s.id, settled=boundary_mark(s)))
