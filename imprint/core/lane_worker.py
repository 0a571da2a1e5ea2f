"""A large import's pure stages run in a worker, so that they take another core than the rest."""

import gc
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from msgspec import msgpack
from msgspec.structs import force_setattr, replace

from imprint.core.events import Event, Seen, Unscrubbed
from imprint.core.records import Project
from imprint.core.right_of_way import lower_priority
from imprint.core.worker import Worker, WorkerError

Steps = Sequence[Callable[[Any], Any]]
Packed = tuple[str, bytes]  # the name of the items' type, and the items
_Words = tuple[str, str, tuple[str, ...]] | None
_DECODERS: dict[str, msgpack.Decoder[Any]] = {
    "Event": msgpack.Decoder(tuple[list[Event], list[_Words]]),
    "Seen": msgpack.Decoder(tuple[list[Seen], list[_Words]]),
}
_WORTH_A_WORKER = 1000  # events, each counted at every offer; fewer are done sooner than it starts
_MOST_CHARACTERS = 4 << 20  # of a batch, since both processes hold it twice
_NO_EVENT = Event(kind="", source="", time=datetime.fromtimestamp(0, UTC))
_NO_PROJECT = Project(id="", name="")
_ONE_AT_A_TIME = threading.Lock()  # two threads would only fight over the interpreter


class LaneWorker:
    def __init__(self, steps: Steps) -> None:
        self._worker = Worker(*(step.__module__ for step in steps), __name__, idle_seconds=5)
        self._left_here = 0

    def __call__(self, steps: Steps, items: list[Any]) -> list[Any] | None:
        """None leaves the batch to the service, which also knows what to do with an event that fails."""
        events = list(map(_event_of, items))
        if not all(map(_is_from_an_import, events)) or sum(one.size for one in events) > _MOST_CHARACTERS:
            return None
        if items and self._worker.is_awake:
            with suppress(Exception):
                done = _unpacked(self._worker.call(__name__, run_steps.__name__, steps, _packed(items)))
                return list(map(_made_whole, done, items))
        self._left_here += len(items)
        if self._left_here >= _WORTH_A_WORKER:
            self._left_here = 0
            threading.Thread(target=self._wake, daemon=True).start()
        return None

    def _wake(self) -> None:
        with suppress(WorkerError):
            self._worker.wake()


def run_steps(steps: Steps, packed: Packed) -> Packed:
    """In the worker."""
    gc.set_threshold(50_000)
    lower_priority()
    with _ONE_AT_A_TIME:
        items = given = _unpacked(packed)
        for step in steps:
            items = list(map(step, items))
        return _packed(list(map(_without_the_given, items, given)))


def _without_the_given(done: Any, given: Any) -> Any:
    """Most of a `Seen` is what the service still has."""
    is_same = isinstance(done, Seen) and done.event is given.event and done.project is given.project
    return replace(done, event=_NO_EVENT, project=_NO_PROJECT) if is_same else done


def _made_whole(done: Any, given: Any) -> Any:
    return done if _event_of(done).kind else replace(done, event=given.event, project=given.project)


def _packed(items: list[Any]) -> Packed:
    """Pickling takes five times as long. No encoder takes an event's raw words, so they go beside it."""
    raw = [(one := _event_of(item).unscrubbed) and (one.text, one.subject, one.files) for item in items]
    return type(items[0]).__name__, msgpack.encode((items, raw))


def _unpacked(packed: Packed) -> list[Any]:
    items, raw = _DECODERS[packed[0]].decode(packed[1])
    for item, words in zip(items, raw, strict=True):
        if words:
            force_setattr(_event_of(item), "unscrubbed", Unscrubbed(*words))
    return list(items)


def _event_of(item: Any) -> Any:
    return item.event if isinstance(item, Seen) else item


def _is_from_an_import(item: object) -> bool:
    return isinstance(item, Event) and item.imported and item.source == "transcript"
