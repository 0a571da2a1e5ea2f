"""The journal's sink: all that a running service writes is flushed here, and only then acknowledged."""

import time
from datetime import datetime

import trio

from imprint.core import times
from imprint.core.batch import Batch, Commit
from imprint.core.errors import UnavailableError, describe
from imprint.core.meter import Meter
from imprint.sinks.stores import Stores

_QUICK_FLUSH_SECONDS = 0.01
_FEW_LINES = 16


class JournalWriter:
    def __init__(self, stores: Stores) -> None:
        self.meter = Meter("journal")
        self.last_capture: datetime | None = None
        self.failures_in_a_row = 0  # events refused or set aside since the last one that was stored
        self._stores = stores
        self._flush_seconds = _QUICK_FLUSH_SECONDS  # the slowest lately; a disk has to prove itself quick

    async def run(self, inbox: trio.MemoryReceiveChannel[Commit]) -> None:
        async for commit in inbox:
            with self.meter:
                if not commit.lines or (not commit.is_edit and all(map(self.is_quick, commit.batches))):
                    error = self._flush(commit)
                else:
                    error = await trio.to_thread.run_sync(self._flush, commit)
            self._acknowledge(commit, error)

    def is_quick(self, batch: Batch) -> bool:
        """Whether the way to a thread and back would take as long as the write."""
        return batch.light and self._flush_seconds < _QUICK_FLUSH_SECONDS

    def write_at_once(self, commit: Commit) -> None:
        self._acknowledge(commit, self._flush(commit))

    def _flush(self, commit: Commit) -> Exception | None:
        stores, started = self._stores, time.monotonic()
        if not commit.lines:
            return None
        try:
            stores.hold.refuse()
            lines = stores.journal.append(commit.lines, times.now(), commit.batches[0].origin)
            if len(lines) <= _FEW_LINES:
                self._flush_seconds = max(time.monotonic() - started, self._flush_seconds * 0.8)
            stores.live.apply(lines, edited=commit.relabels)
            stores.live_meter.done += len(lines)
            commit.on_written()
        except Exception as error:
            return self._refusal(commit, error)
        self.meter.report("")
        self.meter.done += 1 if commit.is_edit else sum(len(batch.items) for batch in commit.batches)
        if not commit.is_edit and any(receipt.new for batch in commit.batches for receipt in batch.items):
            self.last_capture, self.failures_in_a_row = times.now(), 0
        return None

    def _refusal(self, commit: Commit, error: Exception) -> Exception:
        """UnavailableError tells the sender to try again later."""
        if isinstance(error, UnavailableError) or (commit.is_edit and not isinstance(error, OSError)):
            return error
        problem = f"cannot write to {self._stores.journal.folder}: {describe(error)}"
        if not commit.is_edit:  # few edits are tried again, so the stall would outlast its cause
            self.meter.report(problem)
        return UnavailableError(problem)

    def _acknowledge(self, commit: Commit, error: Exception | None) -> None:
        self._stores.notify()
        for batch in commit.batches:
            batch.error = batch.error or error
            batch.done.set()
