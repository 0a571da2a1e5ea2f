"""How one opening of the store ends: at a stop, for a rebuild, or for a job that needs it closed."""

import math
from collections.abc import Awaitable, Callable
from typing import Any, Generic, TypeVar

import trio

from imprint.core.errors import UnavailableError, describe
from imprint.operations.calling import Parts
from imprint.sinks.journal.hold import Hold

T = TypeVar("T")


class Maintenance(Generic[T]):
    def __init__(self, job: Callable[[], T]) -> None:
        self._job = job
        self._done = trio.Event()
        self._result: T
        self._error: Exception | None = None

    async def run(self) -> None:
        try:
            self._result = await trio.to_thread.run_sync(self._job)
        except OSError as error:
            self._error = UnavailableError(
                f"{describe(error)}; mend that, and what was begun goes on at the next start"
            )
        except Exception as error:
            self._error = error
        self._done.set()

    async def result(self) -> T:
        await self._done.wait()
        if self._error:
            raise self._error
        return self._result


class Lifecycle:
    def __init__(self, hold: Hold, current: Callable[[float], Awaitable[Parts]]) -> None:
        self.closing = trio.Event()
        self.reopen_next = self.rebuild_next = False
        self.maintenance: Maintenance[Any] | None = None
        self._hold = hold
        self._current = current

    def close(self, *, reopen: bool = False, rebuild: bool = False) -> None:
        """What was accepted is finished first. With `rebuild`, both views are then built anew."""
        self.reopen_next, self.rebuild_next = reopen or rebuild, rebuild
        self.closing.set()

    async def maintain(self, job: Callable[[], T]) -> T:
        """Close the store and run the job. The parts of this opening are then done with."""
        self._hold.refuse()
        if self.closing.is_set():
            raise UnavailableError("the store is closing for other work; try again")
        self.maintenance = maintenance = Maintenance(job)
        self.close(reopen=True)
        return await maintenance.result()

    async def successor(self) -> Parts:
        """Those of this opening while it lasts, and else the next one's."""
        return await self._current(math.inf)
