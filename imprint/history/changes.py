"""One batch's changes, and the store as it will be once they are written."""

from collections.abc import Iterable

from msgspec.structs import replace

from imprint.core.filters import Filter
from imprint.core.ports import Store
from imprint.core.records import Action, Conflict, Entry, Link, Record, Trail, Use
from imprint.history.revisions import revised
from imprint.history.tags import passes, required_tags, tags_of


class Changes:
    """Each record is kept in its last state only."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.count = 0  # of puts
        self.has_relabelled = False
        self._entries: dict[str, Entry] = {}
        self._closed: dict[str, list[Entry]] = {}
        self._marked: dict[str, list[str]] = {}
        self._others: dict[str, Action | Conflict | Link | Trail | Use] = {}
        self._selected: dict[Filter, list[Entry]] = {}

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

    def select(self, wanted: Filter, most: int) -> list[Entry]:
        """The newest entries of some kinds, oldest first."""
        if wanted not in self._selected:
            self._selected[wanted] = self.store.select(wanted, "newest", most)
        required = required_tags(wanted)
        found = [entry for entry in self._selected[wanted] if entry.id not in self._entries]
        for entry in self._entries.values():
            may_pass = entry.kind in wanted.kinds and wanted.session in ("", entry.session)
            if may_pass and passes(entry, frozenset(tags_of(entry)), wanted, required):
                found.append(entry)
        return sorted(found, key=lambda entry: entry.valid_from)[-most:]

    def waiting(self, trail_id: str) -> tuple[str, ...]:
        trail = self._others.get(trail_id) or self.store.trails.get(trail_id)
        return trail.waiting if isinstance(trail, Trail) else ()

    def set_waiting(self, trail_id: str, ids: Iterable[str]) -> None:
        if (waiting := tuple(dict.fromkeys(ids))) != self.waiting(trail_id):
            self.keep(Trail(id=trail_id, waiting=waiting))

    def action(self, action_id: str) -> Action | None:
        action = self._others.get(action_id) or self.store.actions.get(action_id)
        return action if isinstance(action, Action) else None

    def actions(self) -> list[Action]:
        return [record for record in self._others.values() if isinstance(record, Action)]

    def keep(self, record: Action | Conflict | Link | Trail | Use) -> None:
        self._others[record.id] = record

    def put(self, entry: Entry) -> Entry:
        self._entries[entry.id] = entry
        self.count += 1
        for mark in entry.marks():
            self._marked.setdefault(mark, []).append(entry.id)
        return entry

    def relabel(self, entry: Entry) -> Entry:
        """For a stored entry that loses a tag, which the views must be told to look for."""
        self.has_relabelled = True
        return self.put(entry)

    def revise(self, known: Entry, entry: Entry) -> Entry:
        closed, following = revised(known, replace(entry, pinned=entry.pinned or known.pinned))
        self._closed.setdefault(known.id, []).append(closed)
        return self.put(following)

    def lines(self) -> Iterable[tuple[Record, ...]]:
        """A revision shares its journal line with the one that it closes."""
        for entry in self._entries.values():
            # What is made anew from sources that remain, such as a file's rule, stays erased too.
            if not (entry.sources and self.store.tombstones.covers(entry) and not self.store.find(entry.id)):
                yield (*self._closed.get(entry.id, ()), entry)
        if self._others:
            yield tuple(self._others.values())

    def records(self) -> list[Record]:
        """For a change that must be one journal line."""
        return [record for line in self.lines() for record in line]


def keeping(entry: Entry, known: Entry, *fields: str) -> Entry:
    return replace(entry, **{name: getattr(known, name) for name in fields})
