"""Many transcripts as one stream of events, in the order of time."""

import heapq
from collections.abc import Generator, Iterator
from contextlib import closing

from imprint.api import Skipped
from imprint.core.events import Event
from imprint.sources.transcripts.opencode_database import reader_for
from imprint.sources.transcripts.parser import Found


class History:
    """A file is open only from its first event to its last, so any number of them can be played."""

    def __init__(self, paths: list[str]) -> None:
        self.found = Found()
        self.skipped: list[Skipped] = []
        self.files_begun = 0
        self._paths = paths

    def events(self) -> Iterator[Event]:
        heap: list[tuple[float, int, Event | None, Iterator[Event]]] = []
        for number, path in enumerate(self._paths):
            with closing(self._read(path, Found(), [])) as peek:
                first = next(peek, None)
            heap.append(
                (
                    first.time.timestamp() if first else 0,
                    number,
                    None,
                    self._read(path, self.found, self.skipped),
                )
            )
        heapq.heapify(heap)
        while heap:
            _, number, event, rest = heapq.heappop(heap)
            self.files_begun += event is None
            yield from filter(None, [event])
            if following := next(rest, None):
                heapq.heappush(heap, (following.time.timestamp(), number, following, rest))

    def _read(self, path: str, found: Found, skipped: list[Skipped]) -> Generator[Event, None, None]:
        reader = reader_for(path)(path, None, found, settle=True)
        with closing(reader.portions()) as portions:
            for portion in portions:
                yield from portion.events
        skipped += reader.skipped
