"""The shelves of the projects in use: filled from tantivy, then kept current line by line."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable

from imprint.core.records import Entry
from imprint.history.columns import Shelf


class Shelves:
    def __init__(self, entries_of: Callable[[str], Iterable[Entry]], linked: Counter[int]) -> None:
        self.loaded: dict[str, Shelf] = {}
        self._entries_of = entries_of
        self._linked = linked
        self._arrived: dict[str, list[tuple[Entry, Entry | None]]] = {}  # for shelves that are being filled
        self._used: dict[str, float] = {}
        self._lock = threading.Lock()
        self._filling: dict[str, threading.Lock] = {}

    def put(self, entry: Entry, before: Entry | None = None) -> None:
        for project in {entry.project, (before or entry).project}:
            with self._lock:
                shelf = self.loaded.get(project)
                if project in self._arrived:
                    self._arrived[project].append((entry, before))
            if shelf:
                with shelf.lock:
                    _change(shelf, entry, before)

    def ready(self, project: str) -> Shelf | None:
        self._used[project] = time.monotonic()
        return self.loaded.get(project)

    def load(self, project: str) -> Shelf:
        """Blocks for as long as it takes to read all the project's entries."""
        with self._filling.setdefault(project, threading.Lock()):
            if shelf := self.ready(project):
                return shelf
            shelf = Shelf(project, self._linked)
            with self._lock:
                self._arrived[project] = []
            try:
                for entry in self._entries_of(project):
                    shelf.put(entry)
                with self._lock:
                    for entry, before in self._arrived[project]:
                        _change(shelf, entry, before)
                    self.loaded[project] = shelf
            finally:
                with self._lock:
                    del self._arrived[project]
            return shelf

    def drop_unused(self, seconds: float) -> None:
        with self._lock:
            for project in [p for p in self.loaded if time.monotonic() - self._used[p] > seconds]:
                del self.loaded[project]


def _change(shelf: Shelf, entry: Entry, before: Entry | None) -> None:
    if entry.project == shelf.project:
        shelf.put(entry, before)
    elif before:
        shelf.remove(before)
