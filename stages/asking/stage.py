"""A model stage: it asks about each session that reaches it, until it has nothing that it can do now."""

from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import nullcontext
from datetime import timedelta

import structlog
import trio

from imprint.core import times
from imprint.core.errors import describe
from imprint.core.meter import Meter
from imprint.core.ports import Editor
from imprint.core.records import REQUESTS, Entry
from imprint.core.refining import Left, Occasion, Portion, Subject, Work
from imprint.history.backlog import left_to_read
from imprint.history.watermarks import watermark
from imprint.providers.asking import COUNTED_AGAINST_A_BATCH
from imprint.stages.asking.jobs import Job, ModelTask, calls_about, undone
from imprint.stages.budget.calls import ModelCalls

log = structlog.get_logger()

_MOST_CALLS = 8  # then other sessions have their turn
_MOST_CALLS_AT_THE_INTERVAL = 3
_CALLS_REMEMBERED = 20
_INTERVALS_OF_PATIENCE = 36


class ModelStage:
    def __init__(
        self,
        editor: Editor,
        model: ModelCalls,
        task: ModelTask,
        occasions: Collection[str],
        shared: Collection[str],
    ) -> None:
        """On `shared` occasions it asks its wider job; with none, it leaves its work to another stage."""
        self.meter = Meter(task.name)
        self._editor = editor
        self._model = model
        self._task = task
        self._occasions = occasions
        self._shared = shared
        self._project_locks: defaultdict[str, trio.Lock] = defaultdict(trio.Lock)

    async def run(self, inbox: trio.MemoryReceiveChannel[Work], outbox: trio.MemorySendChannel[Work]) -> None:
        """Sessions are worked on side by side. The budget gate bounds how many."""
        self.meter.inboxes = [inbox]
        async with trio.open_nursery() as nursery:
            async for work in inbox:
                nursery.start_soon(self._pass_on, work, outbox)

    async def _pass_on(self, work: Work, outbox: trio.MemorySendChannel[Work]) -> None:
        try:
            for portion in work.portions:
                if self._has_its_turn(work, portion):
                    project = portion.subject.project
                    async with self._project_locks[project] if self._task.of_project else nullcontext():
                        portion.left.append(await self._work(portion.subject, work.occasion))
        except Exception as error:
            log.warning("refining failed", cause=describe(error))
            work.has_failed = True
        await outbox.send(work)

    def _has_its_turn(self, work: Work, portion: Portion) -> bool:
        is_held_up = portion.left and portion.left[-1].waiting and work.occasion != "interval"
        if work.has_failed or is_held_up or work.occasion not in self._occasions:
            return False
        return portion.with_review if self._task.of_project else bool(work.due.session)

    def _shares_calls(self, subject: Subject) -> bool:
        """Short questions suit a local model, whose calls are free, and one that has failed on a long one."""
        calls = calls_about(subject, self._task.of_project)[-_CALLS_REMEMBERED:]
        has_failed = any(call.entries and call.outcome in COUNTED_AGAINST_A_BATCH for call in calls)
        return not (self._model.may_be_local or has_failed)

    async def _work(self, subject: Subject, occasion: Occasion) -> Left:
        patiently = occasion == "interval"  # a few fresh entries wait until they fill a call
        make, task = self._task.job, self._task
        if occasion in self._shared and await trio.to_thread.run_sync(self._shares_calls, subject):
            if task.wider_job is None:
                return Left([], 0, 0, None)
            make = task.wider_job
        calls_left = _MOST_CALLS_AT_THE_INTERVAL if patiently else _MOST_CALLS
        known: set[str] | None = None
        while True:
            await self._editor.searchable()  # the ledger is read from tantivy, and must hold the last call
            known, left = await trio.to_thread.run_sync(self._left, subject, known)
            ready = self._ripe(subject, left.ready) if patiently else left.ready
            if not ready or not calls_left:
                return left
            if (job := await self._fitting_job(make, subject, ready)) is None:
                return Left([], 0, left.set_aside, None)
            asked = await self._model.ask(self._task.name, subject.project, subject.session, job)
            if not asked.sent:
                return left
            calls_left -= 1
            if asked.answer is None:
                self.meter.failed += 1
            else:
                self.meter.done += len(job.covered)

    def _left(self, subject: Subject, known: set[str] | None) -> tuple[set[str], Left]:
        entries = undone(self._task, subject, calls := calls_about(subject, self._task.of_project))
        # What arrives meanwhile waits, or a busy session would get a call for each event.
        known = {entry.id for entry in entries} if known is None else known
        entries = [entry for entry in entries if entry.id in known]
        # The user may have asked to retry earlier failures.
        retried = watermark(subject.store, subject.session).retried
        own = [
            call for call in calls if call.stage == self._task.name and (not retried or call.time > retried)
        ]
        left = left_to_read(entries, own, times.now(), self._model.fresh_chance)
        # What is set aside is reported by session, and a project's entries belong to none.
        return known, left._replace(set_aside=0) if self._task.of_project else left

    def _ripe(self, subject: Subject, ready: list[Entry]) -> list[Entry]:
        patience = timedelta(minutes=subject.settings.pipeline_interval_min * _INTERVALS_OF_PATIENCE)
        overdue = not self._task.can_wait and any(
            times.now() - entry.valid_from >= patience for entry in ready
        )
        if len(ready) < self._task.enough and not overdue and self._model.has_answered:
            return []
        session = subject.store.sessions.get(subject.session)
        last_prompt = max((at for at, entry in enumerate(ready) if entry.kind in REQUESTS), default=0)
        return ready[:last_prompt] if last_prompt and session and session.working else ready

    async def _fitting_job(
        self, make: Callable[[Subject, list[Entry]], Job | None], subject: Subject, ready: list[Entry]
    ) -> Job | None:
        """Near a ceiling a batch shrinks, so that the last of the budget is of use too."""
        job = await trio.to_thread.run_sync(make, subject, ready)
        while job and len(job.covered) > 1 and not self._model.fits(job.ask, subject.session):
            half = job.covered[: len(job.covered) // 2]
            if (smaller := await trio.to_thread.run_sync(make, subject, half)) is None:
                break
            job = smaller
        return job
