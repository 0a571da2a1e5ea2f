"""Background threads stand still while a hook is answered.

A hook lets go of the interpreter at every system call and every pattern, dozens of times. Beside a busy
thread, each of those costs it a whole switch interval.
"""

import os
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

T = TypeVar("T")
_LONGEST_WAIT = 0.05  # the hook may itself be waiting for that thread


class RightOfWay:
    def __init__(self) -> None:
        self._hooks = 0
        self._clear = threading.Event()
        self._clear.set()
        self._patience = threading.local()

    @contextmanager
    def taken(self) -> Iterator[None]:
        """On the event loop."""
        self._hooks += 1
        self._clear.clear()
        try:
            yield
        finally:
            self._hooks -= 1
            if not self._hooks:
                self._clear.set()

    @property
    def is_taken(self) -> bool:
        return bool(self._hooks)

    def given(self, items: Iterable[T]) -> Iterator[T]:
        for item in items:
            if self._hooks and threading.current_thread() is not threading.main_thread():
                self.wait()
            yield item

    def wait(self) -> None:
        """A thread earns its waits by working as long, so that endless hooks can only halve its pace."""
        began = time.monotonic()
        left, since = getattr(self._patience, "kept", (_LONGEST_WAIT, began))
        self._clear.wait(left := min(left + began - since, _LONGEST_WAIT))
        ended = time.monotonic()
        self._patience.kept = left - (ended - began), ended


HOOKS_FIRST = RightOfWay()


def lower_priority() -> None:
    """Of this thread, in a worker."""
    if sys.platform == "linux":  # elsewhere this would slow its other threads too
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 10)
