"""The flow's status: every stage's meter, what waits, and what is wrong."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Protocol

import structlog

from imprint import __version__, api
from imprint.core import times
from imprint.core.filters import Filter
from imprint.core.left_out import left_out
from imprint.core.meter import Meter, health
from imprint.core.records import MESSAGES
from imprint.core.settings import overridden, withheld_keys
from imprint.operations.parts import Intake
from imprint.sinks.journal.writer import JournalWriter
from imprint.sources.backlog import Backlog
from imprint.sources.hooks.spool import spooled
from imprint.stages.budget.calls import ModelCalls
from imprint.stages.compress import worth_a_call
from imprint.stages.embed import Embedding
from imprint.sync.schedule import Syncing

log = structlog.get_logger()

_FAILURES_TO_TELL = 3
CAPTURED = (*MESSAGES, "command", "edit", "read", "search", "tool")


class Port(Protocol):
    url: str | None
    warning: str

    def sign_in_link(self) -> str: ...


@dataclass(kw_only=True)
class Health:
    meters: list[Meter]
    vital: list[Meter]  # of the stages without which nothing new can be found
    intake: Intake
    journal: JournalWriter
    embedding: Embedding
    backlog: Backlog
    model: ModelCalls
    syncing: Syncing
    port: Port
    _opened: datetime = field(default_factory=times.now)

    def capture_trouble(self) -> str:
        """Why capture is failing, if it is."""
        failures = self.journal.failures_in_a_row
        refused = f"the last {failures} events could not be stored" if failures >= _FAILURES_TO_TELL else ""
        return next(filter(None, (meter.trouble() for meter in self.vital)), refused)

    def note_refused_hook(self, problem: str) -> None:
        self.journal.failures_in_a_row += 1
        self.intake.hooks.meter.failed += 1
        log.warning("hook refused", cause=problem)

    def status(self) -> api.Status:
        intake, stores, switches = self.intake, self.intake.stores, self.intake.consent.switches
        intake.live_settings.reload()
        model, is_paused = self.model.status(), switches.is_on("pause")
        problems = list(filter(None, [*(meter.trouble() for meter in self.meters), switches.problem]))
        is_stalled = bool(problems) or model.state == "failing"
        events = sum(batch.count for batch in intake.lanes.events_in_flight()) + len(
            spooled(intake.data.spool)
        )
        captured = self.journal.last_capture
        return api.Status(
            running=True,
            ready=True,
            pid=os.getpid(),
            socket=str(intake.data.socket()),
            url=self.port.url,
            paused=is_paused,
            overridden=overridden(intake.settings),
            health=health(is_stalled, events + stores.tantivy.lag, captured or self._opened, times.now()),
            version=__version__,
            data_dir=str(intake.data.path),
            stages=[meter.reading() for meter in self.meters],
            pending=api.Pending(
                events=events,
                tantivy=stores.tantivy.lag,
                lancedb=stores.lancedb.lag,
                embed=self.embedding.pending,
                enrich=self.backlog.pending(worth_a_call),
            ),
            embedder=api.Embedder(self.embedding.name, self.embedding.state, self.embedding.cause),
            model=model,
            problems=problems,
            left_out=left_out(),
            warnings=list(filter(None, self._warnings(model))),
            watch=intake.transcripts.watched_folders(),
            last_capture=times.iso(last) if (last := captured or self._captured_before) else None,
        )

    @cached_property
    def _captured_before(self) -> datetime | None:
        """A restart must not hide for how long capture has been silent."""
        newest = self.intake.store.select(Filter(layer="base", kinds=CAPTURED), "newest", 1)
        return newest[0].valid_from if newest else None

    def _warnings(self, model: api.Model) -> Iterator[str]:
        stores = self.intake.stores
        yield self.intake.live_settings.problem
        yield self.port.warning
        yield from self.syncing.warnings()
        yield from withheld_keys(self.intake.data)
        if stores.damaged_lines:
            yield f"{stores.damaged_lines} damaged journal lines were passed over"
        if self.embedding.cause:
            yield f"search is by keyword alone, as the embedder failed: {self.embedding.cause}"
        if model.state == "failing":
            yield f"the model is not in use: {model.cause}"
        if model.set_aside and model.providers:
            yield f"the model failed on {model.set_aside:,} entries; `imprint enrich --retry` takes them up"
        for name, why in stores.upkeep_failures.items():
            if why:
                fix = (
                    "stop the service and delete `vectors/`" if name == "vectors" else "run `imprint rebuild`"
                )
                yield f"compacting the table {name} failed ({why}), so it grows; free disk space, or {fix}"
        yield stores.hold.reason
        yield from (f"{path}: {reason}" for path, reason in self.intake.transcripts.warnings.items())
