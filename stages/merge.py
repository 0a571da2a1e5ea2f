"""Merge: what a batch of observations adds to the store.

A replay adds nothing. A hook event and its transcript line become one entry, with the better-informed
version's content.
"""

from collections.abc import Callable
from datetime import datetime, timedelta

from msgspec.json import encode
from msgspec.structs import replace

from imprint.events import ACTIVITY_KINDS, Observation, Receipt
from imprint.ports import Store
from imprint.prose import shorten
from imprint.records import Activity, Entry, Project, Record, Session, digest
from imprint.stages.sessions import advance, worth_writing

_CERTAINTY = {"unfinished": 0, "unknown": 1}
_OTHER_SOURCE = {"hook": "transcript", "transcript": "hook"}


class Merge:
    """Collects one batch's changes, each record in its last state only."""

    def __init__(
        self, store: Store, latest: Callable[[Project], Project], now: datetime, idle: timedelta
    ) -> None:
        self._store = store
        self._latest = latest
        self._active_since = now - idle
        self._projects: dict[str, Project] = {}
        self._sessions: dict[str, Session] = {}
        self._entries: dict[str, Entry] = {}
        self._replaced: dict[str, list[Entry]] = {}
        self._marked: dict[str, list[str]] = {}
        self._activities: list[Activity] = []

    def add(self, seen: Observation) -> Receipt:
        event = seen.event
        encode(
            (seen.entry, seen.project, event.transcripts)
        )  # what the journal cannot hold must fail alone, here
        session = self._sessions.get(event.session) or self._store.sessions.get(event.session)
        entry, new = self._merged(seen.entry, session) if seen.entry else (None, False)
        if new or event.source == "hook":
            project = self._latest(seen.project)
            if self._store.projects.get(project.id) != project:
                self._projects[project.id] = project
            if event.session and event.source != "save":
                self._sessions[event.session] = advance(
                    session, seen, entry if new else None, self._active_since
                )
        if event.kind in ACTIVITY_KINDS:
            self._activities.append(
                Activity(
                    id=digest(event.kind, event.session, event.time.isoformat()),
                    kind=event.kind,
                    time=event.time,
                    session=event.session,
                    project=seen.project.id,
                    detail=shorten(event.text, 200),
                )
            )
        return Receipt(seen, entry, new)

    def changes(self) -> list[tuple[Record, ...]]:
        """One tuple for each journal line. A project comes before the entries that name it."""
        sessions = [s for s in self._sessions.values() if worth_writing(self._store.sessions.get(s.id), s)]
        return [
            *((project,) for project in self._projects.values()),
            *((*self._replaced.get(entry.id, ()), entry) for entry in self._entries.values()),
            *((record,) for record in self._activities),
            *((session,) for session in sessions),
        ]

    def _merged(self, entry: Entry, session: Session | None) -> tuple[Entry, bool]:
        known = next(iter(self._find(entry.id)), None) or self._claim_twin(entry)
        if known is None:
            return self._put(_about_changes(entry, session)), True
        if entry.key:
            return self._revised(known, entry)
        if _CERTAINTY.get(entry.outcome, 2) > _CERTAINTY.get(known.outcome, 2):
            kept = {name: getattr(known, name) for name in ("session", "project", "valid_from", "source")}
            return self._put(replace(entry, **kept)), False
        if entry.final and not known.final:
            return self._put(
                _about_changes(replace(known, final=True, strength=entry.strength), session)
            ), False
        return known, False

    def _claim_twin(self, entry: Entry) -> Entry | None:
        """Pair a message with the other source's copy. The two share no id that a fork would keep."""
        if entry.kind not in ("prompt", "reply") or entry.source not in _OTHER_SOURCE:
            return None
        twins = self._find(entry.twin_mark(_OTHER_SOURCE[entry.source]))
        if not twins:
            return None
        nearest = min(
            twins, key=lambda twin: (twin.turn != entry.turn, abs(twin.valid_from - entry.valid_from))
        )
        return self._put(replace(nearest, alias=entry.id))

    def _revised(self, known: Entry, entry: Entry) -> tuple[Entry, bool]:
        since = max(entry.valid_from, known.valid_from)  # a revision cannot end before it began
        entry = replace(entry, pinned=entry.pinned or known.pinned, revision=known.revision, valid_from=since)
        if replace(entry, valid_from=known.valid_from, branch=known.branch) == known:
            return known, False
        self._replaced.setdefault(known.id, []).append(replace(known, valid_to=entry.valid_from))
        return self._put(replace(entry, revision=known.revision + 1)), True

    def _find(self, mark: str) -> list[Entry]:
        ids = dict.fromkeys(self._marked.get(mark, ())[-8:])
        stored = [entry for entry in self._store.find(mark) if entry.id not in self._entries]
        return [entry for entry in map(self._entries.__getitem__, ids) if mark in entry.marks()] + stored

    def _put(self, entry: Entry) -> Entry:
        self._entries[entry.id] = entry
        for mark in entry.marks():
            self._marked.setdefault(mark, []).append(entry.id)
        return entry


def _about_changes(entry: Entry, session: Session | None) -> Entry:
    """A turn's closing reply explains that turn's edits, though it seldom names their files."""
    if not (entry.final and session and session.changed) or entry.namespace:
        return entry
    if entry.turn and session.turn and entry.turn != session.turn:
        return entry
    named = [
        path for path in entry.files if not any(f"/{known}".endswith(f"/{path}") for known in session.changed)
    ]
    return replace(entry, files=(*session.changed, *named), strength=min(entry.strength + 1, 10))
