"""The catalogs of the projects in use: filled from tantivy, then kept current line by line."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable

from imprint.core.records import Entry
from imprint.history.catalog import Catalog

_ALWAYS_KEPT = 25_000  # entries, of about 1.7 KB


class Catalogs:
    def __init__(self, entries_of: Callable[[str], Iterable[Entry]], linked: Counter[int]) -> None:
        self.loaded: dict[str, Catalog] = {}
        self._entries_of = entries_of
        self._linked = linked
        self._arrived: dict[str, list[tuple[Entry, Entry | None]]] = {}  # for catalogs that are being filled
        self._used: dict[str, float] = {}
        self._lock = threading.Lock()
        self._filling: dict[str, threading.Lock] = {}

    def put(self, entry: Entry, before: Entry | None = None) -> None:
        for project in {entry.project, (before or entry).project}:
            with self._lock:
                catalog = self.loaded.get(project)
                if project in self._arrived:
                    self._arrived[project].append((entry, before))
            if catalog:
                with catalog.lock:
                    _change(catalog, entry, before)

    def ready(self, project: str) -> Catalog | None:
        self._used[project] = time.monotonic()
        return self.loaded.get(project)

    def load(self, project: str) -> Catalog:
        """Blocks for as long as it takes to read all the project's entries."""
        with self._filling.setdefault(project, threading.Lock()):
            if catalog := self.ready(project):
                return catalog
            catalog = Catalog(project, self._linked)
            with self._lock:
                self._arrived[project] = []
            try:
                for entry in self._entries_of(project):
                    catalog.put(entry)
                with self._lock:
                    for entry, before in self._arrived[project]:
                        _change(catalog, entry, before)
                    self.loaded[project] = catalog
            finally:
                with self._lock:
                    del self._arrived[project]
            return catalog

    def drop_unused(self, seconds: float) -> None:
        """The latest stay while they are small, since their vectors would come back too late for a prompt."""
        with self._lock:
            entries = 0
            for project in sorted(self.loaded, key=self._used.__getitem__, reverse=True):
                entries += self.loaded[project].size
                if entries > _ALWAYS_KEPT and time.monotonic() - self._used[project] > seconds:
                    del self.loaded[project]


def _change(catalog: Catalog, entry: Entry, before: Entry | None) -> None:
    if entry.project == catalog.project:
        catalog.put(entry, before)
    elif before:
        catalog.remove(before)
