"""What was erased, by marks that hold none of its words."""

from collections.abc import Iterable
from datetime import datetime

from imprint.records import Entry, Erasure, digest, text_digest

EXPIRED = "expired"
_COPIES_OF_FILES = ("note", "instructions", "commit")


class Tombstones:
    def __init__(self) -> None:
        self.by_id: dict[str, Erasure] = {}
        self._until: dict[str, datetime] = {}
        self._singled_out: dict[str, datetime] = {}  # by `erase`, which not even an import undoes

    def put(self, erasure: Erasure) -> None:
        self.by_id[erasure.id] = erasure
        for known in (self._until, self._singled_out)[: 1 + (erasure.how == "erase")]:
            for mark in (*erasure.marks, *erasure.shared):
                known[mark] = max(known.get(mark, erasure.time), erasure.time)

    def cover(self, time: datetime, marks: Iterable[str], *, importing: bool = False) -> bool:
        known = self._singled_out if importing else self._until
        return any(mark in known and time <= known[mark] for mark in marks)

    def covers(self, entry: Entry, *, importing: bool = False) -> bool:
        if not self.by_id:
            return False
        marks = [*own_marks(entry), session_mark(entry.session), *[EXPIRED] * can_expire(entry)]
        return self.cover(entry.valid_from, marks, importing=importing)


def own_marks(entry: Entry) -> list[str]:
    """A hook and a transcript give one message two ids, so its words in its session are a mark too."""
    twin = (
        entry.session and entry.kind in ("prompt", "reply") and digest(entry.session, text_digest(entry.text))
    )
    return [mark for mark in (entry.id, entry.alias, twin) if mark]


def session_mark(session: str) -> str:
    return digest("erased session", session)


def can_expire(entry: Entry) -> bool:
    return entry.layer == "base" and entry.kind not in _COPIES_OF_FILES and not entry.pinned
