"""The hold for an outside backup tool: while it lasts, nothing in the store changes."""

import json
import time
from contextlib import suppress
from datetime import datetime, timedelta

import trio

from imprint.core import times
from imprint.core.datadir import DataDir, write_atomically
from imprint.core.errors import ImprintError, UnavailableError


class Hold:
    """It outlasts a restart, and ends by itself after its length, wherever the clock is put meanwhile."""

    def __init__(self, data: DataDir) -> None:
        self._data = data
        self._end: float | None = None  # on the monotonic clock
        self.storing_vectors = trio.Lock()
        with suppress(OSError, ValueError, KeyError, TypeError, ImprintError):
            noted = json.loads(data.hold.read_bytes())
            if noted["path"] == str(data.path):  # the tool's copy has this file too, and is not held
                left = (times.parse_time(noted["until"]) - times.real_now()).total_seconds()
                self._end = time.monotonic() + min(left, noted.get("seconds", left))

    @property
    def reason(self) -> str:
        """Empty if there is no hold."""
        if self._end is None:
            return ""
        if (left := self._end - time.monotonic()) <= 0:
            self.set(None)
            return ""
        until = times.real_now() + timedelta(seconds=left)
        return f"a backup holds the store until {until:%H:%M} UTC, or `imprint backup release`"

    def refuse(self) -> None:
        if reason := self.reason:
            raise UnavailableError(reason)

    def set(self, until: datetime | None) -> None:
        seconds = (until - times.real_now()).total_seconds() if until else 0
        if until:
            noted = {"path": str(self._data.path), "until": times.iso(until), "seconds": seconds}
            write_atomically(self._data.hold, json.dumps(noted).encode())
        else:
            self._data.hold.unlink(missing_ok=True)
        self._end = time.monotonic() + seconds if until else None

    async def wait(self) -> None:
        while self.reason:  # noqa: ASYNC110
            await trio.sleep(0.5)
