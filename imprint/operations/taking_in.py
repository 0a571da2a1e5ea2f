"""What an export adds to a store that may already hold some of it."""

from collections.abc import Sequence

from msgspec.structs import replace

from imprint.core import times
from imprint.core.filters import PERSONAL
from imprint.core.ports import Store
from imprint.core.records import (
    Action,
    Activity,
    Conflict,
    Entry,
    LedgerLine,
    Link,
    Project,
    Record,
    Task,
    heir,
    record_key,
)
from imprint.core.tombstones import begun
from imprint.history.revisions import archived
from imprint.stages.importance.identity import is_held_otherwise

_OTHER_SOURCE = {"hook": "transcript", "transcript": "hook"}


class TakingIn:
    def __init__(self, store: Store, known: set[str], target: Project | None) -> None:
        """`known` has the keys of all stored records but entries. `target` takes all projects' records."""
        self.new = self.updated = self.written = self.erased = self.homeless = 0
        self._store = store
        self._known = known
        self._target = target
        self._projects: dict[str, str] = {}  # from the export's ids to this store's

    def take(self, item: Sequence[Record]) -> list[Record]:
        """For one record, or the revisions of one entry."""
        records = self._taken(item)
        self._known.update(record_key(record) for record in records if not isinstance(record, Entry))
        self.written += len(records)
        return records

    def _taken(self, item: Sequence[Record]) -> list[Record]:
        if isinstance(last := item[-1], Project):
            return self._project(last)
        given = getattr(last, "project", "")
        project = self._projects.get(given) or (
            heir(self._store.projects, given) if given in self._store.projects else ""
        )
        if not project and not isinstance(last, LedgerLine):  # the ledger outlives a project
            self.homeless += 1
            return []
        moved = [replace(record, project=project or given) for record in item]
        if isinstance(last, Entry):
            return self._entry(
                sorted((e for e in moved if isinstance(e, Entry)), key=lambda entry: entry.revision)
            )
        born = begun(last) if isinstance(last, Link | Task | Conflict | Action | Activity) else None
        if born and self._store.tombstones.cover(born, [last.id], importing=True):
            self.erased += 1
            return []
        stored = self._store.tasks.get(last.id)
        is_later = isinstance(last, Task) and stored and stored.updated < last.updated
        return [moved[-1]] if is_later or record_key(last) not in self._known else []

    def _project(self, given: Project) -> list[Record]:
        stored = self._store.projects
        project = given if given.id == PERSONAL else self._target or self._same_project(given) or given
        self._projects[given.id] = heir(stored, project.id)
        if record_key(project) in self._known:
            return []
        taken = any(
            other.name.casefold() == project.name.casefold() and not other.merged_into
            for other in stored.values()
        )
        return [
            replace(project, name=f"{project.name}-{project.id[:6]}")
            if taken and not project.merged_into
            else project
        ]

    def _same_project(self, given: Project) -> Project | None:
        def is_same(other: Project) -> bool:
            if other.id == given.id or set(other.remotes) & set(given.remotes):
                return True
            if other.root_commits and given.root_commits:
                return bool(set(other.root_commits) & set(given.root_commits)) and not (
                    other.remotes and given.remotes
                )
            return other.name.casefold() == given.name.casefold() and not (other.remotes and given.remotes)

        stored = self._store.projects
        # Projects that the export keeps apart stay apart.
        free = (other for other in list(stored.values()) if other.id not in self._projects.values())
        return stored.get(given.id) or next(filter(is_same, free), None)

    def _entry(self, revisions: list[Entry]) -> list[Record]:
        store, last = self._store, revisions[-1]
        if store.tombstones.covers(revisions[0], importing=True):
            self.erased += 1
            return []
        if stored := store.versions(last.id):
            if stored[-1].revision >= last.revision:
                return []
            self.updated += 1
            return [replace(entry, project=stored[-1].project) for entry in revisions]
        twin = (
            last.twin_mark(_OTHER_SOURCE[last.source])
            if last.source in _OTHER_SOURCE and not last.tool
            else ""
        )
        rivals = [other for other in store.find(last.identity) if not other.archived] if last.identity else []
        if any(store.find(mark) for mark in (last.id, last.alias, twin) if mark) or any(
            other.text == last.text for other in rivals if not last.archived
        ):
            return []
        if is_held_otherwise(store, last):
            return []
        self.new += 1
        if last.archived or not rivals:
            return list(revisions)
        loser, winner = sorted([last, rivals[0]], key=lambda entry: entry.valid_from)  # one key, one entry
        return [*revisions, archived(loser, "superseded", f"by {winner.id}", times.now())]
