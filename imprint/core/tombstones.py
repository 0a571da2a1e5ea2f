"""What was erased, by marks that hold none of its words."""

from collections.abc import Iterable
from datetime import datetime

from imprint.core import times
from imprint.core.records import (
    MESSAGES,
    Action,
    Activity,
    Conflict,
    Entry,
    Erasure,
    Link,
    Task,
    digest,
    text_digest,
)

EXPIRED = "expired"
_COPIES_OF_FILES = ("note", "instructions", "commit")


class Tombstones:
    def __init__(self) -> None:
        self.by_id: dict[str, Erasure] = {}
        self._until: dict[str, datetime] = {}
        self._singled_out: dict[str, datetime] = {}  # by `erase`, which not even an import undoes

    def put(self, erasure: Erasure) -> None:
        replaced, self.by_id[erasure.id] = erasure.id in self.by_id, erasure
        if replaced:
            self._until, self._singled_out = {}, {}
        for one in self.by_id.values() if replaced else [erasure]:
            self._note(one)

    def _note(self, erasure: Erasure) -> None:
        for known in (self._until, self._singled_out)[: 1 + (erasure.how == "erase")]:
            for mark in (*erasure.marks, *erasure.shared):
                known[mark] = max(known.get(mark, erasure.time), erasure.time)

    def cover(self, time: datetime, marks: Iterable[str], *, importing: bool = False) -> bool:
        known = self._singled_out if importing else self._until
        return any(mark in known and time <= known[mark] for mark in marks)

    def covers(self, entry: Entry, *, importing: bool = False) -> bool:
        if not self.by_id:
            return False
        if entry.source == "file" and file_mark(entry) in self._until:  # a file's time changes at a touch
            return True
        # Retention that ran under a clock that was ahead must not keep all new entries out.
        expires = EXPIRED in self._until and can_expire(entry) and not times.is_ahead(self._until[EXPIRED])
        marks = [*own_marks(entry), session_mark(entry.session), *([EXPIRED] if expires else [])]
        return self.cover(entry.valid_from, marks, importing=importing)


def own_marks(entry: Entry) -> list[str]:
    """A hook and a transcript may give it two ids, so what it says in its session is a mark too."""
    twin = entry.session and entry.kind in MESSAGES and digest(entry.session, text_digest(entry.text))
    return [mark for mark in (entry.id, entry.alias, twin, *entry.call_marks()) if mark]


def file_mark(entry: Entry) -> str:
    return digest("erased file text", entry.id, text_digest(entry.text))


def begun(record: Entry | Link | Task | Conflict | Action | Activity | Erasure) -> datetime:
    if isinstance(record, Entry | Link):
        return record.valid_from
    return record.time if isinstance(record, Activity | Erasure) else record.created


def session_mark(session: str) -> str:
    return digest("erased session", session)


def can_expire(entry: Entry) -> bool:
    return entry.layer == "base" and entry.kind not in _COPIES_OF_FILES and not entry.pinned
