"""The backlog: sessions that have work for a model.

The work waits on disk, and is found again from the watermarks and the ledger. So this source can stop for as
long as the budget gate takes nothing, and no queue has to survive a crash.
"""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal, Protocol

import structlog
import trio
from msgspec.structs import replace
from trio.lowlevel import ParkingLot

from imprint.core import times
from imprint.core.errors import UnavailableError, describe
from imprint.core.filters import Filter
from imprint.core.meter import Meter
from imprint.core.ports import Editor
from imprint.core.records import Record, Session
from imprint.core.refining import Due, Occasion, Portion, Subject, Work
from imprint.history.sessions import boundary_is_due, boundary_mark
from imprint.history.stays import projects_of
from imprint.history.watermarks import moved_mark, open_since, watermark

log = structlog.get_logger()

_SENT_AT_A_LOOK = 8  # then it looks again, since a live session may have come
_INTERVALS_BETWEEN_REVIEWS = 96
# In idle times. A session that has come back once is likely to do so again, and each pass costs calls.
_A_BREAK, _GONE_FOR_GOOD = 8, 96
_WAITED_FOR = 10  # seconds; a drain takes a longer delay for a pause
_AFTER_A_FAULT = timedelta(seconds=60)


class ModelState(Protocol):
    fresh_chance: datetime

    @property
    def is_on(self) -> bool: ...

    def is_spent(self, session: str) -> bool: ...

    def seconds_until_open(self) -> float: ...

    def trouble(self) -> str: ...


@dataclass
class _Progress:
    """Of one session or project, since the service started."""

    state: Literal["resting", "queued", "admitted"] = "resting"
    looked: datetime = field(default_factory=times.now)
    reviewed: datetime = field(default_factory=times.now)
    asked: Occasion | None = None
    retry_at: datetime | None = None
    waiting: int = 0
    rested: datetime | None = None  # the session's `last_seen` when it was last summed up for idleness
    seen: Session | None = None  # as it was when the last pass began
    counted_until: datetime | None = None


class Backlog:
    def __init__(
        self, editor: Editor, model: ModelState, read_transcripts: Callable[[Iterable[str]], Awaitable[None]]
    ) -> None:
        self.meter = Meter("backlog")
        self._editor = editor
        self._store = editor.store
        self._model = model
        self._read_transcripts = read_transcripts
        self._progress: defaultdict[str, _Progress] = defaultdict(_Progress)
        self._projects_asked: set[str] = set()
        self._look = ParkingLot()
        self._finished = ParkingLot()

    def notify(self) -> None:
        """Look for work. The service's tick calls this every two seconds, as it reads the settings."""
        self._look.unpark_all()

    async def run(self, outbox: trio.MemorySendChannel[Due]) -> None:
        try:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._keep_live_sessions_open)
                nursery.start_soon(self._send_due, outbox)
        finally:
            self._progress.clear()  # so that no drain waits for work that was cut off

    async def _send_due(self, outbox: trio.MemorySendChannel[Due]) -> None:
        while True:
            for due in (found := self._due(0)[:_SENT_AT_A_LOOK]):
                self._of(due).state = "queued"
                await outbox.send(due)
                self.meter.done += 1
            if not found:
                await self._look.park()

    async def take_up(self, due: Due) -> Work | None:
        """None if it has no work any more."""
        progress, session = self._of(due), self._store.sessions.get(due.session)
        occasion = self._occasion(session) if session else "full"
        if occasion is None or (due.session and not (session and self._has_model_work(session))):
            progress.state = "resting"
            return None
        progress.state, progress.seen, work = "admitted", session, Work(due, occasion, times.now())
        try:
            await self._open_live_sessions()
            await self._read_transcripts(session.transcripts if session else ())
            await self._editor.searchable()
            for project in projects_of(self._store, session) if session else [due.project]:
                work.portions.append(
                    Portion(self._subject(session, project), self._reviews(project, occasion))
                )
        except Exception as error:
            log.warning("refining failed", cause=describe(error))
            work.has_failed = True
        return work

    async def finish(self, work: Work) -> None:
        """For what has passed every stage."""
        progress = self._of(work.due)
        try:
            if not work.has_failed:
                await self._note_what_is_left(work, progress)
        except Exception as error:
            log.warning("refining failed", cause=describe(error))
            work.has_failed = True
        if work.has_failed:
            progress.retry_at = times.now() + _AFTER_A_FAULT
        progress.state, progress.looked = "resting", times.now()
        self._finished.unpark_all()
        self.notify()

    def ask_for_a_drain(self) -> None:
        for session in self._with_model_work():
            self._progress[session.id].asked = self._progress[session.id].asked or "drain"

    def ask_for_full_passes(self, sessions: Iterable[Session]) -> None:
        for session in filter(self._has_model_work, sessions):
            self._progress[session.id].asked = "full"

    def ask_for_reviews(self, projects: Iterable[str]) -> None:
        self._projects_asked.update(projects if self._model.is_on else ())

    async def done_or_paused(self, is_stalled: Callable[[], object]) -> None:
        while self._is_moving() and not is_stalled():
            self.notify()
            with trio.move_on_after(0.2):
                await self._finished.park()

    def pending(self, wanted_of: Callable[[Subject], Filter]) -> int:
        """Entries that wait for a model."""
        total = 0
        for session in self._with_model_work():
            progress, wanted = self._progress[session.id], wanted_of(self._subject(session, ""))
            counted = progress.counted_until
            if not counted or session.last_seen >= counted - timedelta(seconds=1):
                total += self._store.count(replace(wanted, after=counted or wanted.after))
            total += progress.waiting
            if self._model.trouble():  # in an outage the entries are not at fault, and are tried again
                total += watermark(self._store, session.id).set_aside
        return total

    def _of(self, due: Due) -> _Progress:
        return self._progress[due.session or due.project]

    def _is_moving(self) -> bool:
        states = {progress.state for progress in self._progress.values()}
        opens_soon = self._model.seconds_until_open() <= _WAITED_FOR
        return "admitted" in states or (opens_soon and ("queued" in states or bool(self._due(_WAITED_FOR))))

    def _has_model_work(self, session: Session) -> bool:
        if not (self._model.is_on and open_since(self._store, session, times.now())):
            return False
        return session.state == "active" or boundary_is_due(
            session, watermark(self._store, session.id).enriched
        )

    def _with_model_work(self) -> list[Session]:
        """The latest first, so that history never keeps live work waiting for long."""
        sessions = list(self._store.sessions.values()) if self._model.is_on else []
        return sorted(filter(self._has_model_work, sessions), key=lambda one: one.last_seen, reverse=True)

    def _due(self, within_seconds: float) -> list[Due]:
        soon = times.now() + timedelta(seconds=within_seconds)
        found = [Due(project) for project in self._projects_asked]
        found += (
            Due(session.project, session.id) for session in self._with_model_work() if self._occasion(session)
        )
        return [due for due in found if self._may_start(due, soon)]

    def _may_start(self, due: Due, soon: datetime) -> bool:
        progress = self._of(due)
        # A session at its own ceiling is passed over, since it would hold up all behind it.
        if progress.state != "resting" or (due.session and self._model.is_spent(due.session)):
            return False
        waits = progress.retry_at and progress.retry_at > soon and progress.looked > self._model.fresh_chance
        # What was set aside must not hold up what has come since.
        has_news = not progress.waiting and self._store.sessions.get(due.session) != progress.seen
        return not waits or has_news or times.is_ahead(progress.looked)

    def _occasion(self, session: Session) -> Occasion | None:
        """None if it is not its turn. docs/refining.md has these cases as a table."""
        progress, settings = self._progress[session.id], self._editor.settings
        quiet = (times.now() - session.last_seen) / timedelta(minutes=settings.session_idle_min)
        may_return = (
            session.state != "active" and session.live_since and not session.ended and quiet < _GONE_FOR_GOOD
        )
        if may_return and progress.rested != session.last_seen and (not progress.rested or quiet >= _A_BREAK):
            return progress.asked or "idleness"
        if may_return:
            return progress.asked
        if boundary_is_due(session, watermark(self._store, session.id).enriched):
            return "full"
        minutes = settings.pipeline_interval_min
        elapsed = minutes and abs(times.now() - progress.looked) >= timedelta(minutes=minutes)
        return progress.asked or ("interval" if elapsed else None)

    def _reviews(self, project: str, occasion: Occasion) -> bool:
        progress = self._progress[project]
        rest = timedelta(minutes=self._editor.settings.pipeline_interval_min * _INTERVALS_BETWEEN_REVIEWS)
        has_rested = occasion == "interval" and abs(times.now() - progress.reviewed) >= rest
        if reviews := occasion == "full" or has_rested:
            progress.reviewed = times.now()
        return reviews

    def _subject(self, session: Session | None, project: str) -> Subject:
        """With no project, all of the session."""
        if session is None:
            return Subject(self._store, self._editor.settings, project)
        since = open_since(self._store, session, times.now())
        return Subject(self._store, self._editor.settings, project, session.id, since)

    async def _keep_live_sessions_open(self) -> None:
        while True:
            with suppress(UnavailableError):
                await self._open_live_sessions()
            await self._look.park()

    async def _open_live_sessions(self) -> None:
        """Written down, so that work which waits for days is not taken for history."""

        def change(records: list[Record]) -> None:
            for session in fresh:
                records += moved_mark(store, session.id, since=open_since(store, session, now))

        store, now = self._store, times.now()
        if fresh := [
            session for session in self._with_model_work() if not watermark(store, session.id).since
        ]:
            await self._editor.edit(change)

    async def _note_what_is_left(self, work: Work, progress: _Progress) -> None:
        session, passes = progress.seen, [portion.left for portion in work.portions]
        left = [one for stages in passes for one in stages]
        progress.counted_until, progress.waiting = work.started, sum(one.waiting for one in left)
        can_go_on = any(stages[-1].ready for stages in passes)
        retries = [] if can_go_on else [one.retry_at for one in left if one.retry_at]
        progress.retry_at = min(retries, default=None) if work.occasion != "interval" else None
        if not progress.waiting:
            if work.occasion in ("full", progress.asked):
                progress.asked = None
            if session is None:
                self._projects_asked.discard(work.due.project)
            elif work.occasion == "idleness":
                progress.rested = session.last_seen
        if session is None:
            return
        mark: dict[str, object] = {"set_aside": sum(one.set_aside for one in left)}
        # What was set aside has a few more tries, which a finished session must stay open for.
        if work.occasion == "full" and not progress.waiting and (session.state == "active" or not retries):
            mark["enriched"] = boundary_mark(session)
        await self._editor.edit(lambda records: records.extend(moved_mark(self._store, session.id, **mark)))
