"""Merge: what a batch of events adds to the store.

A replay adds nothing. A hook event and its transcript line become one entry, with the better-informed
version's content.
"""

from collections.abc import Callable
from datetime import datetime, timedelta

from msgspec.json import encode
from msgspec.structs import replace

from imprint.core import times
from imprint.core.events import ACTIVITY_KINDS, Event, Receipt, Seen
from imprint.core.filters import is_telling
from imprint.core.ports import Store
from imprint.core.records import (
    MESSAGES,
    REQUESTS,
    Activity,
    Entry,
    Project,
    Record,
    Session,
    checkout_mark,
    digest,
    text_digest,
    words_mark,
)
from imprint.core.settings import Settings
from imprint.core.tombstones import session_mark
from imprint.history.changes import Changes, keeping
from imprint.history.sessions import advance, is_only_rules, rewound, worth_writing
from imprint.history.stays import stay_mark
from imprint.language.citations import without_citations
from imprint.language.prose import shorten
from imprint.rules import from_files, from_turns
from imprint.rules.weighing import admit, weigh
from imprint.stages.importance import message_strength
from imprint.stages.importance.identity import recognised
from imprint.stages.merge import actions, fixes, rewrites
from imprint.stages.merge.anchors import Anchoring
from imprint.stages.merge.imported_copies import supersede_imported
from imprint.stages.merge.saves import merge_save
from imprint.stages.merge.taking_back import rewind, take_back

_CERTAINTY = {"unfinished": 0, "unknown": 1}
_KEPT_IN_AN_AMENDMENT = (
    *("session", "project", "valid_from", "source"),
    *("pinned", "topic", "valid_to", "archived", "reason"),  # the user's edits
)
_FOCUSED_FILES = 4
_OTHER_SOURCE = {"hook": "transcript", "transcript": "hook"}


class Merge:
    """Collects one batch's changes, each record in its last state only."""

    def __init__(
        self, store: Store, latest: Callable[[Project], Project], now: datetime, settings: Settings
    ) -> None:
        self._store = store
        self._latest = latest
        self._now = now
        self._active_since = now - timedelta(minutes=settings.session_idle_min)
        self._repeat_window = timedelta(minutes=settings.duplicate_window_min)
        self._projects: dict[str, Project] = {}
        self._sessions: dict[str, Session] = {}
        self._changes = Changes(store)
        self._anchoring = Anchoring()
        self._checks_code = settings.check_code
        self._activities: list[Activity] = []
        self._reread: set[str] = set()

    def add(self, seen: Seen) -> Receipt:
        if seen.event.kind == "rewind":  # it adds nothing, so it counts even in a pause
            rewind(self._changes, seen.event, self._now)
        if seen.withheld or self._was_erased(seen):
            return Receipt(replace(seen, withheld=True), None, False)
        event, project = seen.event, self._latest(seen.project)
        encode((seen.entry, project, event.transcripts))  # what the journal cannot hold must fail alone, here
        if project.id != seen.project.id:  # merged into another while this event was on its way
            seen = replace(
                seen, project=project, entry=seen.entry and replace(seen.entry, project=project.id)
            )
        session = self._sessions.get(event.session) or self._store.sessions.get(event.session)
        if session and event.source == "hook" and times.is_ahead(session.last_seen):
            session = rewound(session, min(event.time, session.last_seen))
        entry, new, changed = None, False, False
        if seen.entry:
            read = recognised(self._changes, seen.entry, seen.former)
            before = self._changes.count
            entry, new = self._merged(self._prepared(read, seen), event, session)
            if event.rewritten:
                entry, new = self._rewritten(entry, read, new)
            changed = self._changes.count > before
        if entry and changed:
            entry = self._follow_up(entry, seen, new)
            for part in seen.parts if new or entry.final or entry.kind in REQUESTS else ():
                self._keep_part(replace(part, project=entry.project, sources=(entry.id,)), seen, session)
        if event.session and event.source in ("hook", "transcript") and event.time > self._active_since:
            actions.note_event(self._changes, seen, entry, new=new)
        if new or event.source == "hook" or (changed and event.final):
            if self._store.projects.get(project.id) != project and (not entry or entry.project == project.id):
                self._projects[project.id] = project
            if event.session and event.source != "save":
                self._sessions[event.session] = advance(
                    session, seen, entry if new else None, self._active_since
                )
        if event.kind in ACTIVITY_KINDS and event.source != "transcript":  # which may be read again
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

    @property
    def has_relabelled(self) -> bool:
        return self._changes.has_relabelled

    def changes(self) -> list[tuple[Record, ...]]:
        """One tuple for each journal line. A project comes before the entries that name it."""
        sessions = [s for s in self._sessions.values() if worth_writing(self._store.sessions.get(s.id), s)]
        return [
            *((project,) for project in self._projects.values()),
            *self._changes.lines(),
            *((record,) for record in self._activities),
            *((session,) for session in sessions),
        ]

    def _was_erased(self, seen: Seen) -> bool:
        """To save something again is the user's own choice."""
        event, tombstones = seen.event, self._store.tombstones
        if event.source == "save" or not tombstones.by_id:
            return False
        stay = (stay_mark(event.session, place) for place in (seen.project.id, seen.root))
        return tombstones.cover(event.time, stay) or (
            any(map(tombstones.covers, (seen.entry, *seen.former)))
            if seen.entry
            else tombstones.cover(event.time, [session_mark(event.session)])
        )

    def _prepared(self, entry: Entry, seen: Seen) -> Entry:
        if entry.source in ("save", "git"):
            entry = replace(entry, checkout=checkout_mark(seen.root))
        if entry.source != "save":
            return entry
        entry = self._anchored(entry, seen)
        return from_turns.agents_save(self._changes, entry) if seen.event.automated else entry

    def _follow_up(self, entry: Entry, seen: Seen, new: bool) -> Entry:
        """What comes of an entry that is new or better known."""
        changes = self._changes
        if entry.source == "save":
            if entry.kind in ("rule", "decision") and not entry.archived:
                (admit if new and seen.event.automated else weigh)(changes, entry)
        elif entry.kind == "instructions":
            from_files.note_file(changes, entry)
        elif entry.kind == "command":
            for fix in fixes.note_command(changes, entry, seen.project.paths):
                changes.put(self._anchored(fix, seen))
        elif entry.kind in ("prompt", "reply") and not (entry.archived or entry.rewound):
            entry = self._with_its_rules(entry, seen, new) if entry.source != "export" else entry
            if entry.final:
                fixes.note_reply(changes, entry)
            if is_telling(entry) and not entry.commit:
                return changes.put(self._anchored(entry, seen))
        return entry

    def _with_its_rules(self, entry: Entry, seen: Seen, new: bool) -> Entry:
        """Its rules speak for themselves, so the rest decides how much it matters."""
        if entry.final and (lines := from_turns.note_reply(self._changes, entry)):
            return self._changes.put(replace(entry, quoted=tuple(dict.fromkeys(entry.quoted + lines))))
        if not (new and entry.kind == "prompt" and (quoted := from_turns.note_prompt(self._changes, entry))):
            return entry
        entry = replace(entry, quoted=quoted)
        rest = message_strength(replace(seen.event, text=entry.own_text), seen.facts)
        return self._changes.put(replace(entry, strength=min(rest, 3) if is_only_rules(entry) else rest))

    def _keep_part(self, part: Entry, seen: Seen, session: Session | None) -> None:
        changes = self._changes
        if part.kind == "learning":
            if not changes.known(part) and not changes.find(words_mark(part.project, part.text)):
                # A finding seldom names its file, so it is filed under the few that its turn changed.
                changed = session.changed if session and session.turn == part.turn else ()
                if len(changed) <= _FOCUSED_FILES:
                    part = replace(part, files=_with_changed(part.files, changed))
                changes.put(self._anchored(part, seen))
        elif not changes.known(part := replace(part, id=digest(part.kind, *part.sources))):
            changes.put(part)

    def _anchored(self, entry: Entry, seen: Seen) -> Entry:
        """The files on disk say nothing about a session that is imported long after."""
        is_live = entry.source == "save" or entry.valid_from > self._active_since
        return self._anchoring.anchored(entry, seen.root) if is_live and self._checks_code else entry

    def _merged(self, entry: Entry, event: Event, session: Session | None) -> tuple[Entry, bool]:
        if entry.source == "save":
            return merge_save(self._changes, entry, event, self._repeat_window, self._now)
        known = self._changes.known(entry) or self._claim_twin(entry)
        if known is None:
            entry = supersede_imported(self._changes, entry) if session else entry
            return self._changes.put(_about_changes(entry, session)), True
        if entry.source == "file" and entry.text != known.text and not known.archived:
            labelled = keeping(entry, known, "project", "topic", "concepts", "confidence")
            return self._changes.revise(known, labelled), True
        if _CERTAINTY.get(entry.outcome, 2) > _CERTAINTY.get(known.outcome, 2):
            return self._changes.put(keeping(entry, known, *_KEPT_IN_AN_AMENDMENT)), False
        if _is_corrected(known, entry, event) and rewrites.is_as_captured(known):
            return self._changes.relabel(keeping(entry, known, *_KEPT_IN_AN_AMENDMENT, "confidence")), False
        if known.kind == "prompt" and entry.kind in REQUESTS and _says_less(entry, known):
            amended = self._changes.relabel(keeping(known, entry, "kind", "title", "text", "strength"))
            if entry.kind != "prompt":
                take_back(self._changes, [amended], "the user did not type it", self._now)
            return amended, False
        if entry.final and not known.final:
            return self._changes.put(
                _about_changes(replace(known, final=True, strength=entry.strength), session)
            ), False
        return known, False

    def _rewritten(self, stored: Entry, read: Entry, new: bool) -> tuple[Entry, bool]:
        self._reread.add(stored.id)
        if stored.reason == rewrites.REWRITTEN:
            stored, new = rewrites.bring_back(self._changes, stored), True
        if new:
            rewrites.supersede_former(self._changes, read, self._reread, self._now)
        return stored, new

    def _claim_twin(self, entry: Entry) -> Entry | None:
        """Pair a message with the other source's copy. The two share no id that a fork would keep."""
        if entry.kind not in MESSAGES or entry.source not in _OTHER_SOURCE:
            return None
        twins = self._changes.find(entry.twin_mark(_OTHER_SOURCE[entry.source]))
        if not twins:
            return None
        nearest = min(
            twins, key=lambda twin: (twin.turn != entry.turn, abs(twin.valid_from - entry.valid_from))
        )
        turn = entry.turn if entry.source == "transcript" else ""  # a rewind names it as the transcript does
        return self._changes.put(replace(nearest, alias=entry.id, turn=turn or nearest.turn))


def _is_corrected(known: Entry, entry: Entry, event: Event) -> bool:
    """Other words alone show nothing, since two sources or two releases may word one record differently."""
    if entry.text == known.text:
        return False
    if entry.source == "export":
        return without_citations(known.text) == entry.text
    is_as_sure = _CERTAINTY.get(entry.outcome, 2) == _CERTAINTY.get(known.outcome, 2)
    return event.rewritten and event.kind == "tool" and is_as_sure


def _says_less(entry: Entry, known: Entry) -> bool:
    """Whether this report shows that some or all of the stored prompt was not typed."""
    return entry.kind != "prompt" or (
        entry.id in (known.id, known.alias)
        and len(entry.text) < len(known.text)
        and text_digest(entry.text) != text_digest(known.text)
    )


def _about_changes(entry: Entry, session: Session | None) -> Entry:
    """A turn's closing reply explains that turn's edits, though it seldom names their files."""
    if entry.kind == "reply" and session and session.ruling and not session.changed:
        return replace(entry, strength=min(entry.strength, 4), quoted=(entry.text,))  # it echoes the rules
    if not (entry.final and session and session.changed) or entry.namespace:
        return entry
    if entry.turn and session.turn and entry.turn != session.turn:
        return entry
    files = _with_changed(entry.files, session.changed)
    return replace(entry, files=files, strength=min(entry.strength + 1, 10))


def _with_changed(named: tuple[str, ...], changed: tuple[str, ...]) -> tuple[str, ...]:
    return (
        *changed,
        *(path for path in named if not any(f"/{known}".endswith(f"/{path}") for known in changed)),
    )
