"""The hold for an outside backup tool: while it lasts, nothing in the store changes."""

import json
from contextlib import suppress
from datetime import datetime

import trio

from imprint import times
from imprint.datadir import DataDir, write_atomically
from imprint.errors import ImprintError, UnavailableError


class Hold:
    """It outlasts a restart, and ends by itself."""

    def __init__(self, data: DataDir) -> None:
        self._data = data
        self._until: datetime | None = None
        self.storing_vectors = trio.Lock()
        with suppress(OSError, ValueError, KeyError, TypeError, ImprintError):
            noted = json.loads(data.hold.read_bytes())
            if noted["path"] == str(data.path):  # the tool's copy has this file too, and is not held
                self._until = times.parse_time(noted["until"])

    @property
    def reason(self) -> str:
        """Empty if there is no hold."""
        if self._until is None:
            return ""
        if times.real_now() >= self._until:
            self.set(None)
            return ""
        return f"a backup holds the store until {self._until:%H:%M} UTC, or `imprint backup release`"

    def refuse(self) -> None:
        if reason := self.reason:
            raise UnavailableError(reason)

    def set(self, until: datetime | None) -> None:
        if until:
            noted = {"path": str(self._data.path), "until": times.iso(until)}
            write_atomically(self._data.hold, json.dumps(noted).encode())
        else:
            self._data.hold.unlink(missing_ok=True)
        self._until = until

    async def wait(self) -> None:
        while self.reason:  # noqa: ASYNC110
            await trio.sleep(0.5)
