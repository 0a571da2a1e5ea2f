"""The flow's status: every stage's meter, what waits, and what is wrong."""

import os
from datetime import datetime
from functools import cached_property

import structlog

from imprint import __version__, api
from imprint.core import times
from imprint.core.filters import Filter
from imprint.core.meter import Meter, health
from imprint.core.records import MESSAGES
from imprint.core.settings import overridden, withheld_keys
from imprint.flows.capture import Capture
from imprint.flows.refining import Refining
from imprint.flows.stores import Stores
from imprint.operations.runtime import Runtime
from imprint.sources.hooks.spool import spooled
from imprint.sources.transcripts.tail import Transcripts
from imprint.stages.embed import Embedding

log = structlog.get_logger()

_FAILURES_TO_TELL = 3
_CAPTURED = (*MESSAGES, "command", "edit", "read", "search", "tool")


class Gauges:
    def __init__(
        self,
        stores: Stores,
        capture: Capture,
        transcripts: Transcripts,
        embedding: Embedding,
        refining: Refining,
    ) -> None:
        self.spool = Meter("spool")
        self._hooks = Meter("hook_socket")
        self._opened = times.now()
        self._stores = stores
        self._capture = capture
        self._transcripts = transcripts
        self._embedding = embedding
        self._refining = refining

    def capture_trouble(self) -> str:
        failures = self._capture.failures_in_a_row
        meters = [self._transcripts.meter, *self._capture.meters, self._stores.tantivy.meter]
        refused = f"the last {failures} events could not be stored" if failures >= _FAILURES_TO_TELL else ""
        return next(filter(None, (meter.trouble() for meter in meters)), refused)

    def count_hook(self, problem: str = "") -> None:
        self._hooks.done += not problem
        if problem:
            self._capture.failures_in_a_row += 1
            self._hooks.failed += 1
            log.warning("hook refused", cause=problem)

    def status(self, runtime: Runtime, url: str | None, watch: list[str], warnings: list[str]) -> api.Status:
        stores, capture, embedding, data = self._stores, self._capture, self._embedding, runtime.data
        meters = [self._hooks, self.spool, self._transcripts.meter, *capture.meters]
        meters += [stores.tantivy.meter, stores.lancedb.meter, embedding.meter, *self._refining.meters]
        model, warnings = self._refining.status(), [*warnings, *withheld_keys(data)]
        problems = [trouble for meter in meters if (trouble := meter.trouble())]
        is_paused = capture.consent.switches.is_on("pause")
        problems += filter(None, [capture.consent.switches.problem])
        stalls = problems or [model.cause] * (model.state == "failing")
        events = sum(batch.count for batch in capture.in_flight()) + len(spooled(data.spool))
        return api.Status(
            running=True,
            ready=True,
            pid=os.getpid(),
            socket=str(data.socket()),
            url=url,
            paused=is_paused,
            overridden=overridden(runtime.settings),
            health=health(
                stalls, events + stores.tantivy.lag, capture.last_capture or self._opened, times.now()
            ),
            version=__version__,
            data_dir=str(data.path),
            stages=[meter.reading() for meter in meters],
            pending=api.Pending(
                events=events,
                tantivy=stores.tantivy.lag,
                lancedb=stores.lancedb.lag,
                embed=embedding.pending,
                enrich=self._refining.pending(),
            ),
            embedder=api.Embedder(runtime.settings.embedder, embedding.state, embedding.cause),
            model=model,
            problems=problems,
            warnings=list(filter(None, [*warnings, *self._warnings(model)])),
            watch=watch,
            last_capture=times.iso(last) if (last := capture.last_capture or self._captured_before) else None,
        )

    @cached_property
    def _captured_before(self) -> datetime | None:
        """A restart must not hide for how long capture has been silent."""
        newest = self._stores.live.select(Filter(layer="base", kinds=_CAPTURED), "newest", 1)
        return newest[0].valid_from if newest else None

    def _warnings(self, model: api.Model) -> list[str]:
        damaged, cause = self._stores.damaged_lines, self._embedding.cause
        aside = f"the model failed on {model.set_aside:,} entries; `imprint enrich --retry` takes them up"
        return [
            f"{damaged} damaged journal lines were passed over" * bool(damaged),
            f"search is by keyword alone, as the embedder failed: {cause}" * bool(cause),
            f"the model is not in use: {model.cause}" * (model.state == "failing"),
            aside * bool(model.set_aside and model.providers),
            *(
                f"compacting the table {name} failed ({why}), so it grows; free some disk space, or run "
                "`imprint rebuild`"
                for name, why in self._stores.upkeep_failures.items()
                if why
            ),
            self._stores.hold.reason,
            *(f"{path}: {reason}" for path, reason in self._transcripts.warnings.items()),
        ]
