"""A session's state, as its events move it along."""

from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from imprint.core.events import Seen
from imprint.core.records import REQUESTS, Entry, Session
from imprint.language.words import subject_words

_NEVER = datetime.max.replace(tzinfo=UTC)
_REWOUND = timedelta(minutes=1)  # a mark that is so far beyond its session is from a clock that was ahead
_MOST_CHANGED = 20
_MOST_SUBAGENT_FILES = 6


def advance(session: Session | None, seen: Seen, added: Entry | None, active_since: datetime) -> Session:
    event = seen.event
    if session is None:
        session = Session(
            id=event.session,
            agent=event.agent,
            project=seen.project.id,
            started=event.time,
            last_seen=event.time,
            state="completed",
            root=seen.root,
        )
    if event.time >= session.last_seen:
        is_open = event.kind != "session_end" and event.time > active_since
        state, branch = "active" if is_open else "completed", seen.branch or session.branch
        session = replace(
            session, last_seen=event.time, state=state, branch=branch, ended=event.kind == "session_end"
        )
        if not event.namespace and seen.project.id == session.project:
            session = replace(session, root=seen.root)
    elif event.time < session.started:
        session = replace(session, started=event.time)
    is_live = event.source == "hook" or (event.source == "transcript" and event.time > active_since)
    if is_live and not event.imported and event.time < (session.live_since or _NEVER):
        session = replace(session, live_since=event.time)
    if named := [path for path in event.transcripts if path not in session.transcripts]:
        first, *others = *session.transcripts, *named  # its own, then its latest subagents'
        session = replace(session, transcripts=(first, *others[-_MOST_SUBAGENT_FILES:]))
    if event.kind == "compaction" or (event.kind == "session_start" and event.text == "compact"):
        session = replace(session, compacted=event.time)
    elif (event.kind, event.source) == ("summary", "transcript"):  # no hook has told of it
        session = replace(session, compacted=max(event.time, session.compacted or event.time))
    if event.time >= session.last_seen and not event.namespace:
        ends = event.final or event.kind in ("session_end", "interrupt")
        session = replace(session, working=not ends and (session.working or event.kind in ("prompt", "tool")))
    # A turn's last reply can be read after the next turn's prompt, and must not reopen its turn.
    is_late = added and added.kind == "reply" and event.time < session.last_seen
    return _follow_turn(session, added) if added and not is_late else session


def _follow_turn(session: Session, added: Entry) -> Session:
    if not added.namespace and (added.turn != session.turn or (added.kind in REQUESTS and not added.turn)):
        session = replace(session, turn=added.turn, changed=())
    if added.kind in REQUESTS:
        session = replace(session, ruling=is_only_rules(added))
    if added.kind == "edit" and added.outcome in ("ok", "unknown"):
        session = replace(
            session, changed=tuple(dict.fromkeys(session.changed + added.files))[:_MOST_CHANGED]
        )
    return session


def is_only_rules(prompt: Entry) -> bool:
    return bool(prompt.quoted) and len(subject_words(prompt.own_text)) < 2


def worth_writing(stored: Session | None, session: Session) -> bool:
    """Entries carry their own times, so `last_seen` alone is written at most once a second."""
    if stored is None or abs(session.last_seen - stored.last_seen) >= timedelta(seconds=1):
        return True
    return replace(session, last_seen=stored.last_seen) != stored


def finished(session: Session) -> Session:
    return replace(session, state="abandoned" if session.working else "completed", transcripts=())


def rewound(session: Session, time: datetime) -> Session:
    """After the clock was put back. Otherwise all that follows would pass for old news."""
    since = session.live_since and min(session.live_since, time)
    compacted = session.compacted and min(session.compacted, time)
    return replace(
        session, started=min(session.started, time), last_seen=time, live_since=since, compacted=compacted
    )


def boundary_is_due(session: Session, passed: datetime | None) -> bool:
    """Whether it has ended, gone idle or been compacted since `passed`, which came from `boundary_mark`."""
    if passed and passed - session.last_seen > _REWOUND and passed > boundary_mark(session):
        passed = None
    if session.state != "active":
        return passed is None or session.last_seen >= passed
    return session.compacted is not None and (passed is None or session.compacted > passed)


def boundary_mark(session: Session) -> datetime:
    """Only a finished session is passed for good, since an open one's last second may not be written yet."""
    mark = max(session.last_seen, session.compacted or session.last_seen)
    return mark if session.state == "active" else mark + timedelta(microseconds=1)
