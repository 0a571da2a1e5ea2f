"""A job that runs between one opening of the store and the next."""

from collections.abc import Callable
from typing import Generic, TypeVar

import trio

from imprint.core.errors import UnavailableError, describe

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
