"""Listing sessions, showing what they do, and finishing those that were abandoned."""

from collections.abc import Iterable
from datetime import timedelta
from weakref import WeakKeyDictionary

from msgspec.structs import asdict

from imprint import api
from imprint.core import times
from imprint.core.filters import Filter
from imprint.core.ports import Store
from imprint.core.records import Record, Session
from imprint.history.sessions import finished
from imprint.history.work_done import work_done
from imprint.language import prose
from imprint.operations.access import by_id, caught_up, place_or_all
from imprint.operations.parts import Intake, Reader
from imprint.operations.settling import settle
from imprint.operations.tasks import latest_actions, shown_action
from imprint.recall.search import present

_filled: WeakKeyDictionary[Store, set[str]] = WeakKeyDictionary()


async def sessions(reader: Reader, request: api.ListSessions) -> api.Sessions:
    """Sessions, the latest first."""
    found = [s for s in await _in_scope(reader, request, request.state) if request.agent in ("", s.agent)]
    found = with_entries(reader.store, found)
    page = found[request.offset : request.offset + request.limit]
    return api.Sessions([shown_session(reader.store, session) for session in page], len(found))


async def activity(reader: Reader, request: api.ShowActivity) -> api.Activity:
    """The last entries and the open actions of one session, or of every live one."""
    store, found = reader.store, await _in_scope(reader, request, "active")
    shown = []
    for session in (
        [by_id(store.sessions, request.id, "session", "session")]
        if request.id
        else with_entries(store, found)
    ):
        latest = store.select(Filter(session=session.id), "newest", request.limit)
        entries = [present(entry, store.projects, "summary") for entry in reversed(latest)]
        actions = [
            shown_action(store, a)
            for a in latest_actions(store, session.id)
            if a.status in ("pending", "in_progress")
        ]
        shown.append(
            api.SessionActivity(**asdict(shown_session(store, session)), entries=entries, actions=actions)
        )
    return api.Activity(shown)


async def reap(intake: Intake, request: api.Reap) -> api.Sessions:
    """Finish the live sessions that have been quiet, which frees their claims. One reopens on activity."""
    store = intake.store
    minutes = intake.settings.session_idle_min if request.idle_minutes is None else request.idle_minutes
    await settle(intake)
    candidates, limit = await _in_scope(intake, request, "active"), times.now() - timedelta(minutes=minutes)

    def change(records: list[Record]) -> list[str]:
        quiet = [session.id for session in candidates if store.sessions[session.id].last_seen <= limit]
        records += [finished(store.sessions[name]) for name in quiet]
        return quiet

    reaped = await intake.edit(change)
    return api.Sessions([shown_session(store, store.sessions[name]) for name in reaped], len(reaped))


async def _in_scope(reader: Reader, scope: api.Scope, state: str) -> list[Session]:
    await caught_up(reader)
    place = await place_or_all(reader, scope)
    found = (
        s
        for s in list(reader.store.sessions.values())
        if state in ("", s.state) and (not place or s.project == place.project.id)
    )
    return sorted(found, key=lambda session: session.last_seen, reverse=True)


def with_entries(store: Store, found: Iterable[Session]) -> list[Session]:
    """A client starts sessions in which nothing ever happens, as on a resume."""
    filled = _filled.setdefault(store, set())
    sessions = list(found)
    # A turn is noted with its first entry, so most sessions need no look-up.
    unsure = (s.id for s in sessions if not s.turn and s.id not in filled)
    filled.update(name for name in unsure if store.select(Filter(session=name), "newest", 1))
    return [session for session in sessions if session.turn or session.id in filled]


def shown_session(store: Store, session: Session) -> api.Session:
    prompts = (
        Filter(session=session.id, kinds=("prompt",), layer="base", flags=("main",), min_strength=least)
        for least in (5, 0)
    )
    goal = next((entry.text for wanted in prompts for entry in store.select(wanted, "oldest", 1)), "")
    return api.Session(
        id=session.id,
        project=store.projects[session.project].name,
        agent=session.agent,
        branch=session.branch,
        state=session.state,
        started=times.iso(session.started),
        last_seen=times.iso(session.last_seen),
        goal=prose.shorten(goal, 120),
        title=work_done(store, Filter(session=session.id)).title or _without_a_prompt(store, session),
        size=store.count(Filter(session=session.id)),
    )


def _without_a_prompt(store: Store, session: Session) -> str:
    """As when a script starts Codex's review, of which only the subagent leaves a transcript."""
    for entry in store.select(Filter(session=session.id, layer="base"), "oldest", 1):
        return "Only a subagent's work" if entry.namespace else ""
    return ""
