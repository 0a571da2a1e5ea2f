"""An event that a stage cannot handle goes to a file, with the cause, and the stage goes on."""

from contextlib import suppress
from typing import Any

import structlog

from imprint.core import times
from imprint.core.datadir import DataDir
from imprint.core.errors import describe
from imprint.core.events import Event, Seen
from imprint.core.meter import Meter
from imprint.sinks.journal.writer import JournalWriter
from imprint.sinks.side_log import append_line
from imprint.stages.consent import Consent

log = structlog.get_logger()


def set_aside(
    data: DataDir, consent: Consent, journal: JournalWriter, meter: Meter, item: Any, error: Exception
) -> None:
    meter.failed += 1
    journal.failures_in_a_row += 1
    log.warning("event set aside", stage=meter.name, cause=describe(error))
    kept = None
    with suppress(Exception):  # without a verdict, the event is not kept
        kept = _if_allowed(consent, meter.name, item)
    append_line(
        data.set_aside, {"time": times.now(), "stage": meter.name, "cause": describe(error), "event": kept}
    )


def _if_allowed(consent: Consent, stage: str, item: Event | Seen) -> Event | None:
    if stage == "scrub":
        return None
    if isinstance(item, Event):
        return None if consent.withholds(item) else item
    is_withheld = consent.withholds(item.event) if stage == "consent" else item.withheld
    return None if is_withheld else item.event
