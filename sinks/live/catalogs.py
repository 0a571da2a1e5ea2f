"""The catalogs of the projects in use: filled from a snapshot and tantivy, then kept current line by line."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress

import numpy as np

from imprint import __version__
from imprint.core.datadir import write_atomically
from imprint.core.records import Entry, digest
from imprint.history.catalog import Catalog, Snapshot
from imprint.sinks.sealed_blocks import block, read_blocks
from imprint.sinks.tantivy.index import TextIndex

_STAMP = f"{__version__}/2"  # raise the number when a catalog is filled differently
_WORTH_A_SNAPSHOT = 200  # changes, which take 10 ms to read from tantivy


class Catalogs:
    def __init__(self, index: TextIndex, held: Callable[[], list[Entry]], linked: Counter[int]) -> None:
        """`held` gives the entries that the index has yet to commit."""
        self.loaded: dict[str, Catalog] = {}
        self._folder = index.folder / "catalogs"  # so that they go whenever the index does
        self._index = index
        self._held = held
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
        """Blocks for as long as it takes to read the project's entries that no snapshot has."""
        with self._filling.setdefault(project, threading.Lock()):
            if catalog := self.ready(project):
                return catalog
            catalog = Catalog(project, self._linked)
            with self._lock:
                self._arrived[project] = []
            try:
                self._fill(catalog)
                with self._lock:
                    for entry, before in self._arrived[project]:
                        _change(catalog, entry, before)
                    self.loaded[project] = catalog
            finally:
                with self._lock:
                    del self._arrived[project]
            return catalog

    def unsaved(self) -> list[Catalog]:
        loaded = list(self.loaded.values())
        return [catalog for catalog in loaded if catalog.is_in_use and catalog.unsaved >= _WORTH_A_SNAPSHOT]

    def save(self, line: int, is_last: Callable[[int], bool]) -> None:
        """The catalogs and the index have that line. Only what the index has too may go into a snapshot."""
        for catalog in self.unsaved():
            with catalog.lock:
                if not is_last(line):
                    return
                snapshot, catalog.unsaved = catalog.snapshot(), 0
            with suppress(OSError):  # the next load only takes longer
                self._folder.mkdir(mode=0o700, exist_ok=True)
                write_atomically(self._folder / digest(catalog.project), block((_STAMP, line, snapshot)))

    def drop_unused(self, seconds: float) -> bool:
        """Whether any went. One that waits for its snapshot stays."""
        with self._lock:
            staying, now = self.unsaved(), time.monotonic()
            unused = [
                project
                for project, catalog in self.loaded.items()
                if now - self._used[project] > seconds and catalog not in staying
            ]
            for project in unused:
                del self.loaded[project]
        return bool(unused)

    def _fill(self, catalog: Catalog) -> None:
        held = {entry.row: entry for entry in self._held()}
        indexed: Iterable[Entry] | None = self._restore(catalog, list(held))
        for entry in self._index.entries_of(catalog.project) if indexed is None else indexed:
            if not held or entry.row not in held:
                catalog.put(entry)
        for entry in held.values():
            (catalog.put if entry.project == catalog.project else catalog.remove)(entry)

    def _restore(self, catalog: Catalog, held: list[int]) -> list[Entry] | None:
        """Returns the indexed entries that are newer than the snapshot, or None if there is no good one."""
        for stamp, line, saved in read_blocks(
            self._folder / digest(catalog.project), tuple[str, int, Snapshot]
        ):
            count = self._index.count_entries_of(catalog.project)
            if stamp != _STAMP or self._index.count_entries_of(catalog.project, line) > count // 2:
                break
            newer = list(self._index.entries_of(catalog.project, line))
            rows = [entry.row for entry in newer]
            # With more, one has moved to another project.
            if len(saved.rows) + np.count_nonzero(~np.isin(rows, saved.rows)) == count:
                catalog.restore(saved, rows + held)
                return newer
        return None


def _change(catalog: Catalog, entry: Entry, before: Entry | None) -> None:
    if entry.project == catalog.project:
        catalog.put(entry, before)
    elif before:
        catalog.remove(before)
