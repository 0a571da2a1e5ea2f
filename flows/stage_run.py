"""One model stage, for one session or project, until it has nothing that it can do now."""

from datetime import timedelta

import trio

from imprint.core import times
from imprint.core.meter import Meter
from imprint.core.records import REQUESTS, Entry, heir
from imprint.history.watermarks import watermark
from imprint.operations.runtime import Runtime
from imprint.sources.backlog import Backlog, backlog
from imprint.stages.asking.jobs import Job, ModelStage, Subject
from imprint.stages.budget.calls import ModelGate

_MOST_CALLS = 8  # then other sessions have their turn
_MOST_CALLS_AT_THE_INTERVAL = 3
_INTERVALS_OF_PATIENCE = 36


class StageRun:
    def __init__(
        self, runtime: Runtime, gate: ModelGate, meter: Meter, stage: ModelStage, subject: Subject
    ) -> None:
        self._runtime = runtime
        self._gate = gate
        self._meter = meter
        self._stage = stage
        self._subject = subject
        self._known: set[str] | None = None

    async def work(self, *, patiently: bool) -> Backlog:
        """Returns what is left. `patiently`, a few fresh entries wait until they fill a call."""
        calls_left = _MOST_CALLS_AT_THE_INTERVAL if patiently else _MOST_CALLS
        while True:
            await self._runtime.searchable()
            left = await trio.to_thread.run_sync(self._backlog)
            ready = self._ripe(left.ready) if patiently else left.ready
            if not ready or not calls_left:
                return left
            if (job := await self._fitting_job(ready)) is None:
                return Backlog([], 0, left.set_aside, None)
            asked = await self._gate.ask(self._stage.name, self._subject.project, self._subject.session, job)
            if not asked.sent:
                return left
            calls_left -= 1
            self._meter.done += len(job.covered) * (asked.answer is not None)
            self._meter.failed += asked.answer is None

    def _backlog(self) -> Backlog:
        stage, subject, store = self._stage, self._subject, self._subject.store
        entries = stage.candidates(subject)
        # What arrives meanwhile waits, or a busy session would get a call for each event.
        self._known = {entry.id for entry in entries} if self._known is None else self._known
        if stage.of_project:
            projects = [
                known for known in list(store.projects) if heir(store.projects, known) == subject.project
            ]
            calls = sorted(
                (c for known in projects for c in store.calls(project=known)), key=lambda c: c.time
            )
        else:
            calls = store.calls(session=subject.session)
        retried = watermark(store, subject.session).retried
        counted = (
            c
            for c in calls
            if c.stage == stage.name and (c.outcome == "ok" or not retried or c.time > retried)
        )
        return backlog(
            [e for e in entries if e.id in self._known], counted, times.now(), self._gate.fresh_chance
        )

    def _ripe(self, ready: list[Entry]) -> list[Entry]:
        patience = timedelta(minutes=self._subject.settings.pipeline_interval_min * _INTERVALS_OF_PATIENCE)
        overdue = not self._stage.can_wait and any(
            times.now() - entry.valid_from >= patience for entry in ready
        )
        if len(ready) < self._stage.enough and not overdue and self._gate.has_answered:
            return []
        session = self._subject.store.sessions.get(self._subject.session)
        last_prompt = max((at for at, entry in enumerate(ready) if entry.kind in REQUESTS), default=0)
        return ready[:last_prompt] if last_prompt and session and session.working else ready

    async def _fitting_job(self, ready: list[Entry]) -> Job | None:
        """Near a ceiling a batch shrinks, so that the last of the budget is of use too."""
        job = await trio.to_thread.run_sync(self._stage.job, self._subject, ready)
        while job and len(job.covered) > 1 and not self._gate.fits(job.ask, self._subject.session):
            half = job.covered[: len(job.covered) // 2]
            if (smaller := await trio.to_thread.run_sync(self._stage.job, self._subject, half)) is None:
                break
            job = smaller
        return job
