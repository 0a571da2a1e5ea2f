"""The count stage: what a session's boundary yields with no model.

That is the credit for its injections, its summary, and its projects' lessons, memories, commands and repeats.
"""

from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import partial

import structlog
import trio

from imprint.core.errors import UnavailableError, describe
from imprint.core.filters import Filter
from imprint.core.meter import Meter
from imprint.core.ports import Editor
from imprint.core.records import Entry, Record, Session
from imprint.history.boundaries import at_a_boundary
from imprint.history.changes import Changes
from imprint.history.derived import keep_derived
from imprint.history.sessions import boundary_mark
from imprint.history.stays import projects_of
from imprint.history.watermarks import moved_mark
from imprint.stages.count import summaries
from imprint.stages.count.credit import keep_use, new_uses
from imprint.stages.count.history import Counting

log = structlog.get_logger()

_AFTER_A_FAULT = 60
_AT_ONCE = 50  # sessions in one journal line; hooks wait for it


class CountStage:
    def __init__(
        self,
        editor: Editor,
        counting: Counting,
        read_transcripts: Callable[[Iterable[str]], Awaitable[None]],
        has_model: Callable[[], bool],
    ) -> None:
        self.meter = Meter("count")
        self._editor = editor
        self._store = editor.store
        self._counting = counting
        self._read_transcripts = read_transcripts
        self._has_model = has_model
        self._summing_up = trio.Lock()
        self._crediting = trio.Lock()
        self._credited: dict[str, tuple[int, int]] = {}  # open sessions' entries and injections, counted

    async def run(self, inbox: trio.MemoryReceiveChannel[set[str]]) -> None:
        self.meter.inboxes = [inbox]
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._counting.run)
            async for named in inbox:
                due = at_a_boundary(self._store, self._editor.settings)  # some may be done by now
                try:
                    with suppress(UnavailableError):  # the stage at fault shows in the status
                        await self.sum_up([session for session in due if session.id in named])
                except Exception as error:
                    self.meter.failed += 1
                    log.warning("boundary failed", cause=describe(error))
                    await trio.sleep(_AFTER_A_FAULT)

    async def sum_up(self, sessions: list[Session]) -> None:
        worked_in: set[str] = set()
        async with self._summing_up:
            for start in range(0, len(sessions), _AT_ONCE):
                part = sessions[start : start + _AT_ONCE]
                await self._read_transcripts(path for session in part for path in session.transcripts)
                await self.credit([session.id for session in part])
                stays = await trio.to_thread.run_sync(self._stays, part)
                worked_in.update(project for _, project in stays)
                projects = worked_in if part[-1] is sessions[-1] else set()
                made = await trio.to_thread.run_sync(self._by_rule, stays, projects)
                await self._editor.edit(partial(self._keep, made, part))
                self._counting.count_soon(projects)
                self.meter.done += len(part)

    async def credit(self, sessions: list[str]) -> None:
        """Write down which of these sessions' injections their later work has met."""

        def change(records: list[Record]) -> None:
            changes = Changes(self._store)
            for use in uses:
                keep_use(changes, use)
            records += changes.records()

        async with self._crediting:
            await self._editor.searchable()
            uses = await trio.to_thread.run_sync(
                lambda: [use for session in sessions for use in new_uses(self._store, session)]
            )
            await self._editor.edit(change)

    async def credit_so_far(self, sessions: list[str]) -> None:
        """For open sessions, which a page asks about again and again. Their boundary credits them in full."""

        def counts() -> dict[str, tuple[int, int]]:
            store = self._store
            return {one: (store.count(Filter(session=one)), len(store.injections(one))) for one in sessions}

        await self._editor.searchable()
        now = await trio.to_thread.run_sync(counts)
        await self.credit([one for one in sessions if now[one] != self._credited.get(one)])
        self._credited = now

    def _stays(self, sessions: list[Session]) -> list[tuple[str, str]]:
        return [(one.id, project) for one in sessions for project in projects_of(self._store, one)]

    def _by_rule(self, stays: list[tuple[str, str]], projects: set[str]) -> list[Entry]:
        store = self._store
        made = [entry for session, project in stays for entry in summaries.summary(store, session, project)]
        for project in projects:
            made += summaries.lessons(store, project)
            made += [] if self._has_model() else summaries.memories(store, project)
        return made

    def _keep(self, made: list[Entry], sessions: list[Session], records: list[Record]) -> None:
        changes = Changes(store := self._store)
        for entry in made:
            keep_derived(changes, entry)
        records += changes.records()
        records += (mark for s in sessions for mark in moved_mark(store, s.id, settled=boundary_mark(s)))
