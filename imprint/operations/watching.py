"""What happened, in order: across sessions as a feed, and within one as a playback."""

from datetime import datetime, timedelta
from functools import partial

import trio
from msgspec.structs import replace

from imprint import api
from imprint.core import times
from imprint.core.errors import NotFoundError
from imprint.core.filters import Filter
from imprint.core.ports import Store
from imprint.core.records import DERIVED, SHORT_ID, Action, Activity, Entry, Injection, Record, Session, heir
from imprint.operations.access import by_id, caught_up, place_or_all
from imprint.operations.parts import Reader
from imprint.operations.sessions import shown_session
from imprint.recall.search import present
from imprint.sinks.journal.tail import newest_first
from imprint.stages.merge.actions import status_of

Happened = Entry | Action | Injection | Activity
_LONGEST_OUTPUT, _LONGEST_MESSAGE = 2000, 12_000
_FRESH = timedelta(minutes=1)
_NEEDLES = {
    "": (b'"type":"entry"', b'"type":"injection"', b'"type":"activity"'),
    "captures": (b'"type":"entry"',),
    "subagents": (b'"kind":"subagent_', b'"namespace":"'),
    "injections": (b'"type":"injection"',),
}


async def feed(reader: Reader, request: api.ReadFeed) -> api.Feed:
    """Captures, subagents and injections, the last written first."""
    store, place = reader.store, await place_or_all(reader, request)
    whole = [p for p in list(store.projects) if place and heir(store.projects, p) == place.project.id]
    needles = [_NEEDLES[request.only]]
    if place:
        needles.append(tuple(project.encode() for project in whole))

    def read() -> api.Feed:
        steps: dict[str, api.Step] = {}
        before = request.before or reader.last_line + 1
        for line in newest_first(reader.data.journal, before, needles):
            if len(steps) >= request.limit:
                return api.Feed(list(steps.values()), line.seq + 1)
            for record in reversed(line.put):
                if (shown := _in_feed(store, record, line.time, request.only)) and (
                    not place or shown.project in whole
                ):
                    steps.setdefault(shown.id, _step(store, shown))
        return api.Feed(list(steps.values()), 0)

    return await trio.to_thread.run_sync(read)


async def playback(reader: Reader, request: api.Play) -> api.Playback:
    """A session's messages, tool calls, memories, actions, injections and compactions, in order."""
    await caught_up(reader)
    store = reader.store

    def read() -> api.Playback:
        session = _session(store, request.id)
        wanted = Filter(session=session.id)
        actions = [action for action in store.actions_of(session.id) if action.status != "dropped"]
        fates = {a.sources[0]: status_of(store, a) for a in actions if a.kind == "prompt" and a.sources}
        others: list[Happened] = [
            *(action for action in actions if action.kind != "prompt"),
            *store.injections(session.id),
            *filter(_is_a_step, store.activities(session.id)),
        ]
        total = store.count(wanted)
        most = total if request.at else request.offset + request.limit
        found = sorted([*store.select(wanted, "oldest", max(most, 1)), *others], key=_time)
        places = (at for at, record in enumerate(found) if request.at in (record.id, record.id[:SHORT_ID]))
        pages = (at - at % request.limit for at in places)
        offset = next(pages, request.offset)
        steps = [_step(store, record) for record in found[offset : offset + request.limit]]
        steps = [replace(step, state=step.state or fates.get(step.id, "")) for step in steps]
        return api.Playback(shown_session(store, session), steps, total + len(others), offset)

    return await trio.to_thread.run_sync(read)


def _is_a_step(activity: Activity) -> bool:
    is_resumed = (activity.kind, activity.detail) == ("session_start", "resume")
    return is_resumed or activity.kind in ("compaction", "interrupt")


def _session(store: Store, name: str) -> Session:
    """One that only saved, with no hook, has no record; its entries stand in for that."""
    try:
        return by_id(store.sessions, name, "session", "session")
    except NotFoundError:
        wanted = Filter(session=name)
        ends = [*store.select(wanted, "oldest", 1), *store.select(wanted, "newest", 1)] if name else []
        if not ends:
            raise
    first, last = ends[0], ends[-1]
    return Session(
        id=name,
        agent=first.agent,
        project=first.project,
        started=first.valid_from,
        last_seen=last.valid_from,
        state="",
    )


def _in_feed(store: Store, record: Record, written: datetime, only: str) -> Happened | None:
    if isinstance(record, Injection):
        return record if only in ("", "injections") else None
    if isinstance(record, Activity):
        return record if not only or (only == "subagents" and record.kind.startswith("subagent")) else None
    if (
        not isinstance(record, Entry)
        or only == "injections"
        or (only == "subagents" and not record.namespace)
    ):
        return None
    if record.source in DERIVED or (record.layer != "base" and written - record.valid_from > _FRESH):
        return None  # no capture, but a boundary's work or an edit
    # As it is now: what was forgotten or corrected since is not shown in its old words.
    return next((entry for entry in store.find(record.id) if not entry.archived), None)


def _time(record: Happened) -> datetime:
    if isinstance(record, Entry):
        return record.valid_from
    return record.created if isinstance(record, Action) else record.time


def _step(store: Store, record: Happened) -> api.Step:
    project = store.projects.get(heir(store.projects, record.project))
    step = partial(
        api.Step,
        id=record.id,
        time=times.iso(_time(record)),
        project=project.name if project else "",
        session=record.session,
    )
    if isinstance(record, Action):
        return step(type="action", kind=record.kind, title=record.title, state=status_of(store, record))
    if isinstance(record, Activity):
        return step(type="activity", kind=record.kind, title=record.detail)
    step = partial(step, namespace=record.namespace)
    if isinstance(record, Injection):
        found = (entry for known in record.entries for entry in store.find(known)[:1])
        entries = [present(entry, store.projects, "summary") for entry in found]
        told = partial(step, type="injection", kind=record.trigger, title="", text=record.text)
        return told(tokens=record.tokens, entries=entries)
    longest = _LONGEST_OUTPUT if record.tool else _LONGEST_MESSAGE
    text = f"{record.text[:longest]}…" if len(record.text) > longest else record.text
    state = "rewound" if record.rewound else record.outcome
    return step(type="entry", kind=record.kind, title=record.title, state=state, text=text, tool=record.tool)
