"""What travels through the capture flow together, and the way back to its source."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import trio

from imprint.core.actor import ACTOR
from imprint.core.events import Event, Receipt
from imprint.core.records import Record

_LIGHT_CHARACTERS = 32_000
_LIGHT_EVENTS = 4
Change = Callable[[list[Any], list[Record]], Any]


@dataclass
class Batch:
    """An edit is a batch with a `change`, which the merge stage runs in place of its own rules."""

    items: list[Any]  # events, or in an edit any words from outside; each stage puts its results here
    records: tuple[Record, ...] = ()  # journalled after them, such as the cursor that they lead to
    change: Change | None = None  # is given the items, and a list to add its records to
    after: "Batch | None" = None  # fails if that one did, so that no cursor passes a lost event
    dry_run: bool = False
    done_apart: int = 0  # the stages before this one are behind it, as a worker has run the last of them
    result: Any = None  # of the change
    error: BaseException | None = None
    origin: str = field(default_factory=ACTOR.get)
    done: trio.Event = field(default_factory=trio.Event)

    def __post_init__(self) -> None:
        self.count = len(self.items)
        self.places = list(range(self.count))  # where each item stood before any was set aside
        # The stages' work on a light batch costs less than the way to a thread and back.
        self.light = (
            self.count <= _LIGHT_EVENTS
            and all(isinstance(item, Event) for item in self.items)
            and sum(event.size for event in self.items) < _LIGHT_CHARACTERS
        )

    async def receipts(self) -> list[Receipt]:
        """Wait until it is in the journal. An event that was set aside has no receipt."""
        if not self.done.is_set():  # even a needless wait lets every other task go first
            await self.done.wait()
        if self.error:
            raise self.error
        return self.items


@dataclass
class Commit:
    """What the merge stage has made of some batches: the lines of one flush of the journal."""

    batches: list[Batch]
    lines: list[tuple[Record, ...]]
    relabels: bool  # an entry may have lost tags or moved, which the views must look for
    on_written: Callable[[], None] = lambda: None

    @property
    def is_edit(self) -> bool:
        return self.batches[0].change is not None
