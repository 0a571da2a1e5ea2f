"""How machines agree on a project's records, whatever the order in which they hear of each other's writes.

Each record is one register. The version of higher rank wins, and a version outranks all that its writer
had seen. Clocks show when neither had seen the other; the loser's words are then kept, beside a conflict.
Rules and pins are each person's own: machines agree on them only if they are the same person's.
"""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from imprint.core.filters import Filter
from imprint.core.ports import Store
from imprint.core.records import (
    FORMAT_VERSION,
    Conflict,
    Entry,
    Erasure,
    Link,
    Record,
    Share,
    Stamp,
    Task,
    copy_id_of,
    digest,
    is_id,
)
from imprint.core.tombstones import begun
from imprint.history.changes import Changes
from imprint.history.revisions import archived
from imprint.language import prose
from imprint.language.prompt_injection import flag_injections
from imprint.rules.offers import is_order, keep_offer, offers_of, was_offered
from imprint.rules.weighing import at_odds, conflict_between

Shared = Entry | Link | Task | Conflict | Erasure
_OF_THIS_MACHINE = ("project", "author", "strength", "last_used", "seen", "last_seen", "claimed_by")
_TASK_LISTS = ("notes", "acceptance", "questions", "risks")
_TASK_FIELDS = ("title", "status", "priority", "description", "goal", "next_step")
_ON_PURPOSE = ("forgotten", "retracted", "superseded", "compacted")
_MOST_COMPARED = 500
_LONGEST_NAME = 200
_EVER = datetime.min.replace(tzinfo=UTC)
_UNNAMED = "a teammate"


class Person(NamedTuple):
    """The user of this machine."""

    name: str
    is_chosen: bool = False  # strangers can share a login name, or a name in git
    writers: tuple[str, ...] = ()  # under which this machine has written


class Version(Struct, frozen=True, kw_only=True):
    """One row of a shared table."""

    format: int = FORMAT_VERSION
    writer: str
    count: int
    time: datetime
    clock: dict[str, int]
    records: list[Shared]  # one, or the revisions of an entry
    embedder: str = ""
    sender: str = ""  # by name; once it is made local, empty unless that is a teammate

    @property
    def id(self) -> str:
        return self.records[-1].id

    @property
    def born(self) -> datetime:
        return born(self.records)


class Replica:
    """One project on this machine. Its methods read the store, and return the records to write."""

    def __init__(self, store: Store, share: Share, person: Person, now: datetime) -> None:
        self._store = store
        self._share = share
        self._person = person
        self._now = now

    def held(self, record_id: str) -> Sequence[Shared]:
        store = self._store
        for kept in (store.links, store.tasks, store.conflicts, store.tombstones.by_id):
            if record_id in kept:
                return [kept[record_id]]
        return store.versions(record_id)

    def offers(self, rule_id: str) -> list[str]:
        return [offer.id for offer in offers_of(Changes(self._store), self._share.id, rule_id)]

    def stamp(self, record_id: str) -> Stamp | None:
        """With any change that was made here since it was last stamped."""
        held, stamp = self.held(record_id), self._store.stamps.get(record_id)
        if not self._may_leave(held):
            return stamp
        if stamp and stamp.content == content_of(held):
            return replace(stamp, project=self._share.id)  # it may have been moved here
        clock, writer = stamp.clock if stamp else {}, self._share.writer
        count = max(clock.values(), default=0) + 1
        about = {"id": record_id, "project": self._share.id, "content": content_of(held)}
        return Stamp(writer=writer, count=count, time=self._now, clock=clock | {writer: count}, **about)

    def outgoing(self, stamp: Stamp) -> Version | None:
        held = self.held(stamp.id)
        if stamp.table == self._share.table or not self._may_leave(held):
            return None
        if not isinstance(held[0], Erasure) and self._store.tombstones.cover(born(held), [stamp.id]):
            return None
        records = list(map(self._for_others, held))
        written = {name: getattr(stamp, name) for name in ("writer", "count", "time", "clock")}
        return Version(records=records, sender=self._person.name, **written)

    def received(self, version: Version) -> Stamp:
        about = {"id": version.id, "project": self._share.id, "content": content_of(version.records)}
        return Stamp(
            writer=version.writer,
            count=version.count,
            time=version.time,
            clock=version.clock,
            table=self._share.table,
            **about,
        )

    def made_local(self, version: Version, table: str) -> Version:
        """Filed under this project. Only what is a teammate's keeps an author."""
        records = [replace(record, project=self._share.id) for record in version.records]
        flagged = [replace(r, text=flag_injections(r.text)) if isinstance(r, Entry) else r for r in records]
        if isinstance(erasure := flagged[0], Erasure):  # it may name records, and no marks of wider effect
            flagged = [replace(erasure, marks=(), shared=tuple(filter(is_id, erasure.shared)))]
        # A row of release 0.1 names no sender, but a first write is its author's.
        sender = version.sender or (getattr(flagged[-1], "author", "") if version.count == 1 else "")
        person, sender = self._person, prose.shorten(sender, _LONGEST_NAME) or _UNNAMED
        if table.rpartition("-")[2] in person.writers or (person.is_chosen and sender == person.name):
            own = [_unsigned(record, (sender, person.name)) for record in flagged]
            return replace(version, records=own, sender="")
        theirs = [
            replace(r, pinned=False, author=r.author or sender) if isinstance(r, Entry) else r
            for r in flagged
        ]
        return replace(version, records=theirs, sender=sender)

    def is_erased(self, version: Version) -> bool:
        first, tombstones = version.records[0], self._store.tombstones
        # What was made from an erased entry goes with it, also if it arrives later.
        named = (
            first.sources if isinstance(first, Entry) else first.sides if isinstance(first, Conflict) else ()
        )
        if any(tombstones.cover(_EVER, [one], importing=True) and not self.held(one) for one in named):
            return True
        return (
            tombstones.covers(first)
            if isinstance(first, Entry)
            else tombstones.cover(version.born, [first.id])
        )

    def take(self, version: Version) -> list[Record]:
        if self.is_erased(version):
            return []
        changes, last = Changes(self._store), version.records[-1]
        is_offer = isinstance(last, Entry) and bool(last.author) and any(map(is_order, version.records))
        if isinstance(last, Entry) and is_offer:
            keep_offer(changes, last, version.time)
        is_apart = (is_offer and is_order(last)) or (version.sender and self._touches_a_rule(last))
        return [*changes.records(), *([] if is_apart else self._merged(version))]

    def _touches_a_rule(self, record: Shared) -> bool:
        match record:
            case Conflict():
                named = record.sides
            case Link():
                named = (record.subject, record.object) if record.kind == "relation" else ()
            case _:
                return any(map(is_order, self.held(record.id)[-1:]))
        return record.kind == "rule" or any(
            self.offers(one) or any(map(is_order, self.held(one))) for one in named
        )

    def _merged(self, version: Version) -> list[Record]:
        ours, theirs = self.held(version.id), version.records
        first = theirs[0]
        stamp = self.stamp(version.id)
        if ours and (not stamp or ours[-1].project != self._share.id or type(ours[0]) is not type(first)):
            return []
        if not stamp or not ours:
            return [*theirs, self.received(version), *self._rivalries(theirs[-1])]
        if stamp.clock.get(version.writer, 0) >= version.count:
            return []
        clock = {
            name: max(stamp.clock.get(name, 0), version.clock.get(name, 0))
            for name in stamp.clock | version.clock
        }
        they_win = _rank(theirs, version) > _rank(ours, stamp)
        records: list[Record] = [replace(stamp, clock=clock)]
        if they_win:
            last = _keeping_our_own(theirs[-1], ours[-1])
            taken = [*theirs[:-1], _keeping_our_pin(last, ours[-1]) if version.sender else last]
            records = [self.received(replace(version, records=taken, clock=clock)), *taken]
            records += self._rivalries(theirs[-1])
        if version.clock.get(stamp.writer, 0) < stamp.count:
            winner, loser = (theirs, ours) if they_win else (ours, theirs)
            records += self._what_is_kept_of(loser[-1], winner, ours[-1])
            records += self._of_a_forgetting(loser[-1], (taken if they_win else ours)[-1])
        return records

    def _may_leave(self, held: Sequence[Shared]) -> bool:
        if not held or held[-1].project != self._share.id or was_offered(held):
            return False
        match record := held[-1]:
            case Entry() if record.source in ("derived", "file") and record.kind != "note":
                return False  # each machine makes these from its own sessions and files
            case Entry(kind="proposal"):
                return record.id in self._store.stamps  # it left as a rule, and must end as one there too
            case Entry():
                return record.layer != "base" or self._share.base
            case Link() if record.kind == "relation":
                return self._all_may_leave(record.subject, record.object)
            case Conflict():
                return record.kind != "ownership" and self._all_may_leave(*record.sides)
            case Erasure():
                return bool(record.shared)
        return True

    def _all_may_leave(self, *ids: str) -> bool:
        return all(map(self._may_leave, map(self.held, ids)))

    def _signed(self, record: Shared) -> Shared:
        return (
            replace(record, author=record.author or self._person.name)
            if isinstance(record, Entry | Link | Task)
            else record
        )

    def _for_others(self, record: Shared) -> Shared:
        own: dict[str, Any] = {"marks": ()} if isinstance(record, Erasure) else {}
        own |= {"claimed_by": ""} if isinstance(record, Task) else {}  # its session is unknown elsewhere
        return replace(self._signed(record), project="", **own)

    def _what_is_kept_of(self, loser: Shared, winner: Sequence[Shared], ours: Shared) -> list[Record]:
        if isinstance(loser, Task) and isinstance(won := winner[-1], Task):
            return self._of_a_task(loser, won, ours)
        if not isinstance(loser, Entry) or loser.archived or loser.source == "model":
            return []
        history = [entry for entry in winner if isinstance(entry, Entry)]
        if any((entry.title, entry.text) == (loser.title, loser.text) for entry in history):
            return []
        copy_id = copy_id_of(loser.id, loser.title, loser.text)
        if self._store.find(copy_id) or self._store.tombstones.cover(loser.valid_from, [copy_id]):
            return []
        copy = replace(
            loser, id=copy_id, revision=1, key="", origin="", alias="", source="save", sources=(loser.id,)
        )
        conflict = conflict_between(copy, history[-1])
        return [copy, replace(conflict, summary=f"Edited on two machines at once: {conflict.summary}")]

    def _of_a_forgetting(self, loser: Shared, won: Shared) -> list[Record]:
        """It holds for the words that were forgotten. New ones stand, and a conflict says so."""
        if not (isinstance(loser, Entry) and isinstance(won, Entry) and loser.valid_to):
            return []
        if won.archived or loser.archived not in _ON_PURPOSE:
            return []
        if loser.text == won.text:
            return [archived(won, loser.archived, loser.reason, loser.valid_to, loser.archived_by)]
        if (conflict_id := digest("conflict", won.id, loser.archived, won.text)) in self._store.conflicts:
            return []
        summary = (
            f'"{prose.shorten(won.title, 60)}" was {loser.archived} on one machine and edited on another'
        )
        about: dict[str, Any] = {"project": won.project, "sides": (won.id,), "created": won.valid_from}
        return [Conflict(id=conflict_id, kind="state", summary=summary, **about)]

    def _of_a_task(self, loser: Task, winner: Task, ours: Shared) -> list[Record]:
        lists = {
            name: tuple(dict.fromkeys(getattr(winner, name) + getattr(loser, name))) for name in _TASK_LISTS
        }
        records: list[Record] = (
            [_keeping_our_own(joined, ours)] if (joined := replace(winner, **lists)) != winner else []
        )
        lost = ", ".join(
            f"{name} {getattr(loser, name)}"
            for name in _TASK_FIELDS
            if getattr(loser, name) not in ("", getattr(winner, name))
        )
        if lost and (conflict_id := digest("conflict", loser.id, lost)) not in self._store.conflicts:
            title = prose.shorten(winner.title, 60)
            summary = f'The task "{title}" was changed on two machines at once. Lost: {lost}'
            records.append(
                Conflict(
                    id=conflict_id,
                    project=winner.project,
                    kind="state",
                    sides=(loser.id,),
                    summary=summary,
                    created=loser.updated,
                )
            )
        return records

    def _rivalries(self, new: Shared) -> list[Conflict]:
        """Two machines saved under one key, or gave opposite rules. Both stand until someone chooses."""
        if not isinstance(new, Entry) or new.archived:
            return []
        same_key = self._store.find(new.identity) if new.key and new.source == "save" else []
        rivals = [other for other in same_key if other.text != new.text and not other.archived]
        if new.kind in ("rule", "decision"):
            others = self._store.select(
                Filter(project=new.project, kinds=(new.kind,)), "newest", _MOST_COMPARED
            )
            # One teammate's own machine has weighed theirs.
            rivals += (o for o in others if not (o.author and o.author == new.author) and at_odds(o, new))
        pairs = (
            sorted([other, new], key=lambda entry: entry.valid_from) for other in rivals if other.id != new.id
        )
        found = (conflict_between(old, later) for old, later in pairs)
        return [conflict for conflict in found if conflict.id not in self._store.conflicts]


def content_of(records: Sequence[Shared]) -> str:
    if isinstance(records[0], Erasure):
        return ""
    shown = ({k: v for k, v in msgspec.to_builtins(r).items() if k not in _OF_THIS_MACHINE} for r in records)
    return digest(msgspec.json.encode(list(shown)).decode())


def born(records: Sequence[Shared]) -> datetime:
    return begun(records[0])


def _rank(records: Sequence[Shared], written: Version | Stamp) -> tuple[int, int, datetime, str]:
    """A new revision outranks a mere pin or label, so that the words that were typed win."""
    return getattr(records[-1], "revision", 0), written.count, written.time, written.writer


def _unsigned(record: Shared, names: tuple[str, ...]) -> Shared:
    return replace(record, author="") if isinstance(record, Entry) and record.author in names else record


def _keeping_our_pin(theirs: Shared, ours: Shared) -> Shared:
    """It vouches for the words that it was put on, and not for a teammate's new ones."""
    if (
        isinstance(theirs, Entry)
        and isinstance(ours, Entry)
        and (theirs.title, theirs.text) == (ours.title, ours.text)
    ):
        return replace(theirs, pinned=ours.pinned, author=ours.author)
    return theirs


def _keeping_our_own(theirs: Shared, ours: Shared) -> Shared:
    return replace(
        theirs, **{name: getattr(ours, name) for name in ("last_used", "claimed_by") if hasattr(ours, name)}
    )
