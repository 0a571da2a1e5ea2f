"""Scrubbing a large import in a worker, so that it takes another core than the later stages."""

import threading
from contextlib import suppress
from typing import Any

from imprint.core.events import Event
from imprint.core.worker import Worker, WorkerError
from imprint.stages.scrub import scrub

_WORTH_A_WORKER = 500  # events; fewer are scrubbed sooner than it starts
_MOST_CHARACTERS = 4 << 20  # of a batch, since both processes hold it twice


class ScrubbingApart:
    def __init__(self) -> None:
        self._worker = Worker(__name__, idle_seconds=5)
        self._scrubbed_here = 0

    def __call__(self, items: list[Any]) -> list[Any] | None:
        """None leaves the batch to the service, which also knows what to do with an event that fails."""
        if not all(map(_is_from_an_import, items)) or sum(event.size for event in items) > _MOST_CHARACTERS:
            return None
        if self._worker.is_awake:
            with suppress(WorkerError):
                return list(self._worker.call(__name__, scrub_all.__name__, items))
        self._scrubbed_here += len(items)
        if self._scrubbed_here >= _WORTH_A_WORKER:
            self._scrubbed_here = 0
            threading.Thread(target=self._wake, daemon=True).start()
        return None

    def _wake(self) -> None:
        with suppress(WorkerError):
            self._worker.wake()


def scrub_all(events: list[Event]) -> list[Event]:
    return list(map(scrub, events))


def _is_from_an_import(item: object) -> bool:
    return isinstance(item, Event) and item.imported and item.source == "transcript"
