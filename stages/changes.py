"""One batch's changes, and the store as it will be once they are written."""

from collections.abc import Iterable

from msgspec.structs import replace

from imprint.ports import Store
from imprint.records import Entry, Record
from imprint.stages.revisions import revised


class Changes:
    """Each record is kept in its last state only."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._entries: dict[str, Entry] = {}
        self._closed: dict[str, list[Entry]] = {}
        self._marked: dict[str, list[str]] = {}

    def find(self, mark: str) -> list[Entry]:
        ids = dict.fromkeys(self._marked.get(mark, ())[-8:])
        stored = [entry for entry in self.store.find(mark) if entry.id not in self._entries]
        return [entry for entry in map(self._entries.__getitem__, ids) if mark in entry.marks()] + stored

    def known(self, entry: Entry) -> Entry | None:
        """The stored entry that this one is another report or revision of."""
        found = (self.find(identity) if (identity := entry.identity) else []) or self.find(entry.id)
        return max(found, key=lambda known: (not known.archived, known.valid_from), default=None)

    def versions(self, entry_id: str) -> list[Entry]:
        return [*self.store.versions(entry_id), *self._closed.get(entry_id, ()), *self.find(entry_id)]

    def put(self, entry: Entry) -> Entry:
        self._entries[entry.id] = entry
        for mark in entry.marks():
            self._marked.setdefault(mark, []).append(entry.id)
        return entry

    def revise(self, known: Entry, entry: Entry) -> Entry:
        closed, following = revised(known, replace(entry, pinned=entry.pinned or known.pinned))
        self._closed.setdefault(known.id, []).append(closed)
        return self.put(following)

    def lines(self) -> Iterable[tuple[Record, ...]]:
        """A revision shares its journal line with the one that it closes."""
        return ((*self._closed.get(entry.id, ()), entry) for entry in self._entries.values())


def keeping(entry: Entry, known: Entry, *fields: str) -> Entry:
    return replace(entry, **{name: getattr(known, name) for name in fields})
