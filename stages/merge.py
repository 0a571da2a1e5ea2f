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
from imprint.records import Activity, Entry, Project, Record, Session, digest, words_mark
from imprint.settings import Settings
from imprint.stages.revisions import is_repeat, repeated, revised, says_the_same
from imprint.stages.sessions import advance, worth_writing

_CERTAINTY = {"unfinished": 0, "unknown": 1}
_KEPT_IN_AN_AMENDMENT = (
    *("session", "project", "valid_from", "source"),
    *("pinned", "topic", "valid_to", "archived", "reason"),  # the user's edits
)
_LABELS = ("topic", "files", "concepts")
_OTHER_SOURCE = {"hook": "transcript", "transcript": "hook"}


class Merge:
    """Collects one batch's changes, each record in its last state only."""

    def __init__(
        self, store: Store, latest: Callable[[Project], Project], now: datetime, settings: Settings
    ) -> None:
        self._store = store
        self._latest = latest
        self._active_since = now - timedelta(minutes=settings.session_idle_min)
        self._repeat_window = timedelta(minutes=settings.duplicate_window_min)
        self._projects: dict[str, Project] = {}
        self._sessions: dict[str, Session] = {}
        self._entries: dict[str, Entry] = {}
        self._replaced: dict[str, list[Entry]] = {}
        self._marked: dict[str, list[str]] = {}
        self._activities: list[Activity] = []

    def add(self, seen: Observation) -> Receipt:
        if seen.withheld:
            return Receipt(seen, None, False)
        event, project = seen.event, self._latest(seen.project)
        encode((seen.entry, project, event.transcripts))  # what the journal cannot hold must fail alone, here
        if project.id != seen.project.id:  # merged into another while this event was on its way
            seen = replace(
                seen, project=project, entry=seen.entry and replace(seen.entry, project=project.id)
            )
        session = self._sessions.get(event.session) or self._store.sessions.get(event.session)
        entry, new = self._merged(seen.entry, session) if seen.entry else (None, False)
        for learning in seen.learnings if new else ():
            if not self._find(learning.id) and not self._find(words_mark(project.id, learning.text)):
                self._put(replace(learning, project=project.id))
        if new or event.source == "hook":
            if self._store.projects.get(project.id) != project and (not entry or entry.project == project.id):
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
        known = self._known(entry) or self._claim_twin(entry)
        if entry.source == "save":
            return self._saved(known, entry)
        if known is None:
            return self._put(_about_changes(entry, session)), True
        if entry.source == "file" and entry.text != known.text:
            # Once filed, a note stays where it is, since the user may have put it there.
            return self._revised(known, _keeping(entry, known, "project", "topic", "confidence")), True
        if _CERTAINTY.get(entry.outcome, 2) > _CERTAINTY.get(known.outcome, 2):
            return self._put(_keeping(entry, known, *_KEPT_IN_AN_AMENDMENT)), False
        if entry.final and not known.final:
            return self._put(
                _about_changes(replace(known, final=True, strength=entry.strength), session)
            ), False
        return known, False

    def _known(self, entry: Entry) -> Entry | None:
        found = (self._find(identity) if (identity := entry.identity) else []) or self._find(entry.id)
        return max(found, key=lambda known: (not known.archived, known.valid_from), default=None)

    def _saved(self, known: Entry | None, entry: Entry) -> tuple[Entry, bool]:
        if known and entry.key:  # what a save leaves out, it does not mean to drop
            entry = _keeping(entry, known, *(name for name in _LABELS if not getattr(entry, name)))
        if known and (known.archived or (entry.key and not says_the_same(known, entry))):
            return self._revised(known, _keeping(entry, known, "project")), True
        if known and known.id == entry.id:
            return known, False  # a replay
        same_words = [known] if known else self._find(words_mark(entry.project, entry.text))
        first = next((other for other in same_words if is_repeat(other, entry, self._repeat_window)), None)
        if first and (known or not entry.key):
            return self._put(repeated(first, entry)), False
        return (known, False) if known else (self._put(entry), True)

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

    def _revised(self, known: Entry, entry: Entry) -> Entry:
        closed, following = revised(known, replace(entry, pinned=entry.pinned or known.pinned))
        self._replaced.setdefault(known.id, []).append(closed)
        return self._put(following)

    def _find(self, mark: str) -> list[Entry]:
        ids = dict.fromkeys(self._marked.get(mark, ())[-8:])
        stored = [entry for entry in self._store.find(mark) if entry.id not in self._entries]
        return [entry for entry in map(self._entries.__getitem__, ids) if mark in entry.marks()] + stored

    def _put(self, entry: Entry) -> Entry:
        self._entries[entry.id] = entry
        for mark in entry.marks():
            self._marked.setdefault(mark, []).append(entry.id)
        return entry


def _keeping(entry: Entry, known: Entry, *fields: str) -> Entry:
    return replace(entry, **{name: getattr(known, name) for name in fields})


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
