"""The live view: every record of state in memory, and the entries that tantivy has yet to commit.

Reads go through it, so a hook sees an entry once it is in the journal and never waits for a commit.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import partial
from itertools import count
from typing import TypeVar

from imprint.core import filters
from imprint.core.filters import Filter, Order
from imprint.core.ports import Matches
from imprint.core.records import (
    Action,
    Activity,
    Call,
    Conflict,
    Cursor,
    Entry,
    Erasure,
    Injection,
    LedgerLine,
    Line,
    Link,
    Project,
    Record,
    Session,
    Share,
    Stamp,
    Task,
    Trail,
    Use,
    Watermark,
)
from imprint.core.right_of_way import HOOKS_FIRST
from imprint.core.tombstones import Tombstones
from imprint.history.tags import passes, required_tags
from imprint.sinks.live.catalogs import Catalogs
from imprint.sinks.live.links import LinkIndex
from imprint.sinks.tantivy.index import TextIndex
from imprint.sinks.tantivy.layout import Described, described, ledger_mark

T = TypeVar("T")
_MOST_ACTIONS = 2000


class Live:
    def __init__(self, index: TextIndex) -> None:
        self.projects: dict[str, Project] = {}
        self.sessions: dict[str, Session] = {}
        self.cursors: dict[str, Cursor] = {}
        self.tasks: dict[str, Task] = {}
        self.conflicts: dict[str, Conflict] = {}
        self.trails: dict[str, Trail] = {}
        self.watermarks: dict[str, Watermark] = {}
        self.shares: dict[str, Share] = {}
        self.stamps: dict[str, Stamp] = {}
        self.tombstones = Tombstones()
        self.actions: dict[str, Action] = {}  # the latest; tantivy has them all
        self.board_version = 0  # counts the changes to tasks, actions, conflicts and sessions' states
        self._links = LinkIndex()
        self.links = self._links.by_id
        self._index = index
        self._pending: dict[str, Described] = {}  # by version
        self._by_key: dict[str, dict[str, Described]] = {}  # by mark or project tag, then by version
        self._arrivals: deque[tuple[int, Described]] = deque()
        self._lock = threading.Lock()
        self.held_characters = 0
        self.applied = index.applied
        self._sides: set[str] = set()  # of any conflict
        self._archived: dict[str, bool] = {}  # by side
        self.catalogs = Catalogs(index, self._held_entries, self._links.incoming)
        self.changed_projects: set[str] = set()  # since the embed stage last asked
        self._keep_state([*index.state(), *index.actions(_MOST_ACTIONS)])

    def apply(self, lines: list[Line], *, edited: bool = False) -> None:
        """With `edited`, an entry may have lost tags or moved, so the catalogs are told what it was."""
        for line in lines:
            self._keep_state(line.put)
            arrived = [described(entry) for entry in line.put if isinstance(entry, Entry)]
            before = {one.row: self._stored(one.row) for one in arrived} if edited else {}
            with self._lock:  # all at once, or a reader could find an entry closed and its revision missing
                for one in arrived:
                    self._hold(line.seq, one)
            for one in arrived:
                self.catalogs.put(entry := one.entry, before.get(one.row))
                if edited:
                    before[one.row] = entry
                if entry.id in self._sides and entry.is_latest:
                    self._archived[entry.id] = bool(entry.archived)
                    self.board_version += 1
                with self._lock:
                    self.changed_projects.add(entry.project)
            self.applied = line.seq

    def take_changed_projects(self) -> set[str]:
        with self._lock:
            changed, self.changed_projects = self.changed_projects, set()
        return changed

    def projects_changed_after(self, line: int) -> set[str]:
        held = {entry.project for entry in self._held_entries()}
        return held | {
            project for project in list(self.projects) if self._index.count_entries_of(project, line)
        }

    def described(self, entry: Entry) -> Described:
        """For the index, which would otherwise work all of it out again."""
        held = self._pending.get(entry.version)
        return held if held and held.entry == entry else described(entry)

    def release(self, indexed: int) -> None:
        """Let go of the entries that the index now has."""
        for _ in HOOKS_FIRST.given(count()):
            with self._lock:
                if not self._arrivals or self._arrivals[0][0] > indexed:
                    return
                _, pending = self._arrivals.popleft()
                if self._pending.get(pending.entry.version) is pending:
                    self._drop(pending)

    def find(self, mark: str) -> list[Entry]:
        pending, indexed = self._held_and_indexed(mark, partial(self._index.find, mark))
        return [entry for entry in [*(held.entry for held in pending), *indexed] if entry.is_latest]

    def side_is_archived(self, side: str) -> bool:
        if side not in self._archived:  # a write that comes meanwhile knows better
            self._archived.setdefault(side, any(entry.archived for entry in self.find(side)))
        return self._archived[side]

    def select(self, wanted: Filter, order: Order, limit: int) -> list[Entry]:
        key = f"p:{wanted.project}" if wanted.project and not wanted.with_personal else None
        pending, found = self._held_and_indexed(key, partial(self._index.select, wanted, order, limit))
        required = required_tags(wanted)
        if wanted.session:  # an import holds thousands, and asks for one session's again and again
            pending = [held for held in pending if held.entry.session == wanted.session]
        found += [held.entry for held in pending if passes(held.entry, held.tags, wanted, required)]
        return sorted(found, key=partial(filters.sort_key, order))[:limit]

    def at_row(self, row: int) -> Entry:
        held = self._held(str(row))
        return held[0].entry if held else self._index.at_row(row)

    def match(self, text: str, wanted: Filter, limit: int, *, in_depth: bool = False) -> Matches:
        return self._index.match(text, wanted, limit, in_depth=in_depth) if text else Matches({}, 0, 0)

    def injections(self, session: str) -> list[Injection]:
        return self._lines(Injection, session)

    def actions_of(self, session: str) -> list[Action]:
        return self._index.actions(_MOST_ACTIONS, session)

    def activities(self, session: str) -> list[Activity]:
        return self._index.activities(session)

    def uses(self, session: str) -> list[Use]:
        return self._lines(Use, session)

    def calls(self, *, session: str = "", project: str = "", since: datetime | None = None) -> list[Call]:
        return self._lines(Call, session or project, since)

    def ledger(self, since: datetime | None) -> Iterator[LedgerLine]:
        return self._index.ledger("ledger", since)

    def count(self, wanted: Filter) -> int:
        return self._index.count(wanted)

    def versions(self, entry_id: str) -> list[Entry]:
        pending, indexed = self._held_and_indexed(entry_id, partial(self._index.versions, entry_id))
        found = [*(held.entry for held in pending), *indexed]
        return sorted((entry for entry in found if entry.id == entry_id), key=lambda entry: entry.revision)

    def links_at(self, end: str) -> list[Link]:
        return self._links.at(end)

    def entries_of(self, project: str) -> Iterator[Entry]:
        held = {entry.version: entry for entry in self._held_entries()}
        yield from (entry for entry in self._index.entries_of(project) if entry.version not in held)
        yield from (entry for entry in held.values() if entry.project == project)

    def _held_entries(self) -> list[Entry]:
        return [pending.entry for pending in self._held(None)]

    def _lines(self, line_type: type[T], owner: str, since: datetime | None = None) -> list[T]:
        lines = self._index.ledger(ledger_mark(line_type, owner), since)
        return [line for line in lines if isinstance(line, line_type)]

    def _stored(self, row: int) -> Entry | None:
        try:
            return self.at_row(row)
        except IndexError:
            return None

    def _held(self, key: str | None) -> list[Described]:
        with self._lock:
            return list(self._under(key).values())

    def _under(self, key: str | None) -> dict[str, Described]:
        return self._pending if key is None else self._by_key.get(key, {})

    def _held_and_indexed(
        self, key: str | None, ask_index: Callable[[], list[Entry]]
    ) -> tuple[list[Described], list[Entry]]:
        """Looks here before and after: meanwhile an entry may leave for the index, or come back changed."""
        with self._lock:
            held = dict(self._under(key))
        indexed = ask_index()
        with self._lock:
            held |= self._under(key)
            current = [one for one in indexed if one.version not in held and one.version not in self._pending]
        return list(held.values()), current

    def _hold(self, seq: int, pending: Described) -> None:
        version = pending.entry.version
        if older := self._pending.get(version):
            self._drop(older)
        self._pending[version] = pending
        self.held_characters += len(pending.entry.text)
        self._arrivals.append((seq, pending))
        for key in _keys(pending):
            self._by_key.setdefault(key, {})[version] = pending

    def _drop(self, pending: Described) -> None:
        version = pending.entry.version
        del self._pending[version]
        self.held_characters -= len(pending.entry.text)
        for key in _keys(pending):
            del self._by_key[key][version]
            if not self._by_key[key]:
                del self._by_key[key]

    def _keep_state(self, records: Iterable[Record]) -> None:
        for record in records:
            if isinstance(record, Session):
                if self.sessions.get(record.id, record).state != record.state:
                    self.board_version += 1
                self.sessions[record.id] = record
            elif isinstance(record, Cursor):
                self.cursors[record.id] = record
            elif isinstance(record, Project):
                self.projects[record.id] = record
            elif isinstance(record, Link):
                self._links.put(record)
            elif isinstance(record, Task):
                self.tasks[record.id] = record
                self.board_version += 1
            elif isinstance(record, Action):
                self.actions.pop(record.id, None)
                self.actions[record.id] = record
                self.board_version += 1
                if len(self.actions) > _MOST_ACTIONS:
                    del self.actions[next(iter(self.actions))]
            elif isinstance(record, Conflict):
                self._sides.update(record.sides)
                self.conflicts[record.id] = record
                self.board_version += 1
            elif isinstance(record, Trail):
                if record.waiting:
                    self.trails[record.id] = record
                else:
                    self.trails.pop(record.id, None)
            elif isinstance(record, Watermark):
                self.watermarks[record.id] = record
            elif isinstance(record, Stamp):
                self.stamps[record.id] = record
            elif isinstance(record, Share):
                self.shares[record.id] = record
            elif isinstance(record, Erasure):
                self.tombstones.put(record)


def _keys(pending: Described) -> list[str]:
    return [*pending.marks, str(pending.row), f"p:{pending.entry.project}"]
