"""Noticing a clock that has jumped ahead, so that nothing is erased or archived for an age that it lacks."""

import time
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path

import trio

from imprint.core import times
from imprint.sinks.journal.tail import newest_first

_JUMP = timedelta(days=7)
_DISTRUSTED_SECONDS = (
    3600  # a wrong clock is mostly put right by then, and a long absence loses nothing by it
)
_LOOK_AGAIN = timedelta(days=1)
_MOST_LINES = 5000


class ClockJump:
    def __init__(self, journal: Path) -> None:
        self._journal = journal
        self._looked: datetime | None = None
        self._distrusted_until = 0.0

    async def is_recent(self, last_line: int) -> bool:
        now = times.real_now()
        if not self._looked or abs(now - self._looked) > _LOOK_AGAIN:
            jumped = await trio.to_thread.run_sync(self._has_gap, now, last_line)
            self._looked, self._distrusted_until = (
                now,
                time.monotonic() + _DISTRUSTED_SECONDS if jumped else 0,
            )
        return time.monotonic() < self._distrusted_until

    def _has_gap(self, now: datetime, last_line: int) -> bool:
        """The journal is asked, since the clock may have moved while the service was down."""
        ages = (now - line.time for line in islice(newest_first(self._journal, last_line + 1), _MOST_LINES))
        return next((age > _JUMP for age in ages if age.total_seconds() > _DISTRUSTED_SECONDS), False)
