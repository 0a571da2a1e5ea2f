"""The model stages. Work waits on disk, and is found again from the watermarks and the ledger.

due sessions ─> channel ─> compress ─> graph ─> reflect ─> review ─> intuit ─> reword

Each passes the budget gate. At the day's ceiling, or with no provider to ask, the source stops. A spent
session is passed over.
"""

from collections import defaultdict
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

import structlog
import trio
from msgspec.structs import replace
from trio.lowlevel import ParkingLot

from imprint import api
from imprint.core import times
from imprint.core.errors import UnavailableError, describe
from imprint.core.meter import Meter
from imprint.core.records import Record, Session
from imprint.flows.stage_run import StageRun
from imprint.history.sessions import boundary_is_due, boundary_mark
from imprint.history.stays import projects_of
from imprint.history.watermarks import moved_mark, open_since, watermark
from imprint.operations.runtime import Runtime
from imprint.sources.backlog import Backlog
from imprint.stages.asking.jobs import ModelStage, Subject
from imprint.stages.budget.calls import ModelGate
from imprint.stages.compress import COMPRESS, worth_a_call
from imprint.stages.graph import GRAPH
from imprint.stages.intuit import INTUIT
from imprint.stages.reflect import REFLECT
from imprint.stages.review import REVIEW
from imprint.stages.reword import REWORD

log = structlog.get_logger()

_STAGES = (COMPRESS, GRAPH, REFLECT, REVIEW, INTUIT, REWORD)
_WORKERS = 4
_INTERVALS_BETWEEN_REVIEWS = 96
# In idle times. A session that has come back once is likely to do so again, and each pass costs calls.
_A_BREAK, _GONE_FOR_GOOD = 8, 96
_WAITED_FOR = 10  # seconds; a drain takes a longer delay for a pause
_AFTER_A_FAULT = timedelta(seconds=60)
_Occasion = Literal["interval", "idleness", "drain", "boundary"]


class _Work(NamedTuple):
    project: str
    session: str  # empty for the project's stages alone
    occasion: _Occasion


@dataclass
class _Progress:
    """Of one session or project, since the service started."""

    looked: datetime = field(default_factory=times.now)
    reviewed: datetime = field(default_factory=times.now)
    asked: _Occasion | None = None
    busy: bool = False
    retry_at: datetime | None = None
    waiting: int = 0
    rested: datetime | None = None  # the session's `last_seen` when it was last summed up for idleness
    seen: Session | None = None  # as it was when the last pass began
    counted_until: datetime | None = None


class Refinery:
    def __init__(self, runtime: Runtime, gate: ModelGate) -> None:
        self.meters = {stage.name: Meter(stage.name) for stage in _STAGES}
        self._runtime = runtime
        self._gate = gate
        self._progress: defaultdict[str, _Progress] = defaultdict(_Progress)
        self._projects_asked: set[str] = set()
        self._project_locks: defaultdict[str, trio.Lock] = defaultdict(trio.Lock)
        self._look = ParkingLot()
        self._finished = ParkingLot()

    def notify(self) -> None:
        self._look.unpark_all()

    async def run(self) -> None:
        outbox, inbox = trio.open_memory_channel[_Work](_WORKERS)
        self._gate.meter.inboxes = [inbox]
        async with trio.open_nursery() as nursery:
            for _ in range(_WORKERS):
                nursery.start_soon(self._take, inbox)
            while True:
                with suppress(UnavailableError):
                    await self._open_live_sessions()
                for work in self._due(0):
                    self._progress[work.session or work.project].busy = True
                    await outbox.send(work)
                await self._look.park()

    async def drain(self) -> None:
        for session in self._unfinished():
            self._progress[session.id].asked = self._progress[session.id].asked or "drain"
        await self._done_or_paused()

    async def consolidate(self, sessions: list[Session], projects: list[str]) -> None:
        self._gate.try_again()
        named = {session.id for session in sessions}
        for session in self._unfinished():
            if session.id in named:
                self._progress[session.id].asked = "boundary"
        await self._done_or_paused()
        self._projects_asked.update(projects if self._gate.is_on else ())
        await self._done_or_paused()

    def pending(self) -> int:
        """Entries that wait for a model."""
        total = 0
        for session in self._unfinished():
            progress, wanted = self._progress[session.id], worth_a_call(self._subject(session, ""))
            if not progress.counted_until or session.last_seen >= progress.counted_until - timedelta(
                seconds=1
            ):
                total += self._runtime.store.count(
                    replace(wanted, after=progress.counted_until or wanted.after)
                )
            total += progress.waiting
            if self._gate.trouble():  # in an outage the entries are not at fault, and are tried again
                total += watermark(self._runtime.store, session.id).set_aside
        return total

    def status(self) -> api.Model:
        return self._gate.status(
            sum(mark.set_aside for mark in list(self._runtime.store.watermarks.values()))
        )

    def _unfinished(self) -> list[Session]:
        """The latest first, so that history never keeps live work waiting for long."""
        store, now = self._runtime.store, times.now()
        found = (
            session
            for session in (list(store.sessions.values()) if self._gate.is_on else ())
            if open_since(store, session, now)
            and (session.state == "active" or boundary_is_due(session, watermark(store, session.id).enriched))
        )
        return sorted(found, key=lambda session: session.last_seen, reverse=True)

    def _due(self, within: float) -> list[_Work]:
        if self._gate.seconds_until_open() > within:
            return []
        soon = times.now() + timedelta(seconds=within)
        found = [_Work(project, "", "boundary") for project in self._projects_asked]
        found += (
            _Work(s.project, s.id, occasion) for s in self._unfinished() if (occasion := self._occasion(s))
        )

        def may_start(work: _Work) -> bool:
            progress = self._progress[work.session or work.project]
            waits = (
                progress.retry_at and progress.retry_at > soon and progress.looked > self._gate.fresh_chance
            )
            waits = waits and not times.is_ahead(progress.looked)
            # What was set aside must not hold up what has come since.
            has_news = (
                not progress.waiting and self._runtime.store.sessions.get(work.session) != progress.seen
            )
            return not (progress.busy or (waits and not has_news) or self._gate.is_paused(work.session))

        return list(filter(may_start, found))[: 2 * _WORKERS]

    def _occasion(self, session: Session) -> _Occasion | None:
        progress, minutes = self._progress[session.id], self._runtime.settings.pipeline_interval_min
        quiet = (times.now() - session.last_seen) / timedelta(minutes=self._runtime.settings.session_idle_min)
        may_return = (
            session.state != "active" and session.live_since and not session.ended and quiet < _GONE_FOR_GOOD
        )
        if may_return and progress.rested != session.last_seen and (not progress.rested or quiet >= _A_BREAK):
            return progress.asked or "idleness"
        if may_return:
            return progress.asked
        if boundary_is_due(session, watermark(self._runtime.store, session.id).enriched):
            return "boundary"
        elapsed = minutes and abs(times.now() - progress.looked) >= timedelta(minutes=minutes)
        return progress.asked or ("interval" if elapsed else None)

    async def _done_or_paused(self) -> None:
        while any(p.busy for p in self._progress.values()) or self._due(_WAITED_FOR):
            if self._runtime.capture_trouble():
                return
            self._look.unpark_all()
            with trio.move_on_after(0.2):
                await self._finished.park()

    async def _open_live_sessions(self) -> None:
        """Written down, so that work which waits for days is not taken for history."""
        store, now = self._runtime.store, times.now()
        if fresh := [session for session in self._unfinished() if not watermark(store, session.id).since]:

            def change(records: list[Record]) -> None:
                for session in fresh:
                    records += moved_mark(store, session.id, since=open_since(store, session, now))

            await self._runtime.edit(change)

    def _subject(self, session: Session, project: str) -> Subject:
        """With no project, all of the session."""
        store = self._runtime.store
        since = open_since(store, session, times.now())
        return Subject(store, self._runtime.settings, project, session.id, since)

    async def _take(self, inbox: trio.MemoryReceiveChannel[_Work]) -> None:
        async for work in inbox:
            progress = self._progress[work.session or work.project]
            try:
                await self._refine(work, progress)
            except Exception as error:
                log.warning("refining failed", cause=describe(error))
                progress.retry_at = times.now() + _AFTER_A_FAULT
            progress.busy, progress.looked = False, times.now()
            self._finished.unpark_all()
            self._look.unpark_all()

    def _stages_for(self, work: _Work) -> list[ModelStage]:
        project = self._progress[work.project]
        rest = timedelta(minutes=self._runtime.settings.pipeline_interval_min * _INTERVALS_BETWEEN_REVIEWS)
        if work.occasion == "drain":
            return [COMPRESS, GRAPH]
        if work.occasion == "idleness":
            return [COMPRESS, REFLECT]
        if work.occasion == "interval" and abs(times.now() - project.reviewed) < rest:
            return [COMPRESS, GRAPH, REFLECT]
        project.reviewed = times.now()
        return [stage for stage in _STAGES if work.session or stage.of_project]

    async def _pass(self, work: _Work, subject: Subject) -> list[Backlog]:
        """What each stage has left. No call is shown two projects."""
        left: list[Backlog] = []
        for stage in self._stages_for(work):
            run = StageRun(self._runtime, self._gate, self.meters[stage.name], stage, subject)
            async with self._project_locks[work.project] if stage.of_project else nullcontext():
                left.append(await run.work(patiently=work.occasion == "interval"))
            if left[-1].waiting and work.occasion != "interval":
                break
        return left

    async def _refine(self, work: _Work, progress: _Progress) -> None:
        runtime, store = self._runtime, self._runtime.store
        session, started = store.sessions.get(work.session), times.now()
        progress.seen = session
        await runtime.read_transcripts(session.transcripts if session else ())
        await runtime.searchable()
        subjects = (
            [self._subject(session, project) for project in projects_of(store, session)]
            if session
            else [Subject(store, runtime.settings, work.project)]
        )
        passes = [await self._pass(work._replace(project=one.project), one) for one in subjects]
        left = [backlog for one in passes for backlog in one]
        progress.counted_until, progress.waiting = started, sum(one.waiting for one in left)
        retries = (
            [] if any(one[-1].ready for one in passes) else [one.retry_at for one in left if one.retry_at]
        )
        progress.retry_at = min(retries, default=None) if work.occasion != "interval" else None
        if not progress.waiting:
            progress.asked = None if work.occasion in ("boundary", progress.asked) else progress.asked
            progress.rested = (
                session.last_seen if session and work.occasion == "idleness" else progress.rested
            )
            self._projects_asked -= set() if session else {work.project}
        if session:
            mark: dict[str, object] = {"set_aside": sum(b.set_aside for one in passes for b in one[:3])}
            # What was set aside has a few more tries, which a finished session must stay open for.
            if (
                work.occasion == "boundary"
                and not progress.waiting
                and (session.state == "active" or not retries)
            ):
                mark["enriched"] = boundary_mark(session)
            await runtime.edit(lambda records: records.extend(moved_mark(store, work.session, **mark)))
