"""Where the last session on this branch and in this checkout stopped."""

import os
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import chain, islice
from typing import NamedTuple

from msgspec.structs import replace

from imprint.code.state import TRUNKS
from imprint.core.agents import agent_named
from imprint.core.filters import Filter
from imprint.core.ports import Store, newest_time
from imprint.core.records import Entry, Session
from imprint.core.times import ago
from imprint.history.turns import ending_of, stands_alone
from imprint.history.work_done import Done, work_done
from imprint.language import command_lines, prose
from imprint.language.requests import opening, subject_of
from imprint.recall.brief import Check
from imprint.recall.framing import Item, Section, length_of, undated
from imprint.recall.next_step import left_failing, next_step
from imprint.recall.recap import SAYS_WHAT, recap
from imprint.recall.window import Window

_TOKENS = 255  # 300 with the frame
_RECENT = timedelta(days=3)  # before the project's newest entry
_SURELY_CLOSED = timedelta(hours=4)  # a service that was down has not finished it yet
_LOOKED_AT = 5
_MANY, _MUCH = 5, 0.33  # sessions on other branches, and their share


class Where(NamedTuple):
    project: str
    branch: str = ""
    root: str = ""

    def had(self, session: Session, since: datetime | None) -> bool:
        """A removed checkout has left its branch to the others.

        A session with no known branch counts only `since` the last work on a known one.
        """
        is_here = not self.root or session.root in ("", self.root)
        if self.branch and session.branch:
            return self.branch == session.branch and (is_here or not os.path.isdir(session.root))
        return is_here and (not self.branch or since is None or session.last_seen > since)


def last_session(store: Store, where: Where, window: Window, now: datetime, check: Check) -> list[Item]:
    """After a compaction, the last session is this one."""
    own = [store.sessions[window.session]] if window.since else []
    others = [
        s for s in list(store.sessions.values()) if s.project == where.project and s.id != window.session
    ]
    since = max((s.last_seen for s in others if s.branch and s.turn), default=None)
    here = (session for session in _latest_first(others, now) if where.had(session, since))
    found = None
    for session, latest, done in _with_work(store, where.project, chain(own, here)):
        # One that changed and concluded nothing must not hide the work before it, unless it is at work.
        if done.edits or done.evidence or session in own or (session.working and _is_open(session, now)):
            found = session, latest, done
            break
        found = found or (session, latest, done)
    if found is None:
        return []
    session, latest, done = found
    wanted = Filter(session=session.id, project=where.project, layer="base")
    failing, step = left_failing(store, wanted), next_step(store, wanted)
    # Stores of earlier releases mark many imported sessions as working, whose last turn did end.
    is_cut = session.working and not latest.final and bool(latest.tool or stands_alone(latest))
    is_recent = newest_time(store, where.project, now, window.session) - latest.valid_from <= _RECENT
    if _is_a_trunk(where.branch, others):  # a turn that was cut off there and left for hours was given up
        is_due = is_recent and (failing or step or (is_cut and now - latest.valid_from < _SURELY_CLOSED))
    else:
        is_due = is_recent or failing or step or is_cut
    if session not in own and not is_due:
        return []
    title = f"Last session ({_details(session, latest, is_cut, now)})"
    section = Section(title, _TOKENS, "the last session")
    if session in own:
        section = Section("This session, before compaction", _TOKENS, "the work so far")
    last_prompt = store.select(replace(wanted, kinds=("prompt",), flags=("main",)), "newest", 1)
    asked = [] if _is_open(session, now) else last_prompt  # an open session is still at it
    left = [
        *([undated(section, "left failing", failing, _failure(failing))] if failing else []),
        *([undated(section, "next step", *step)] if step else []),
    ]
    summary, goal = recap(store, section, replace(wanted, branch=where.branch), done, check, length_of(left))
    telling = (p for p in asked if p != goal and len(subject_of(p.own_text)) >= SAYS_WHAT)
    unanswered = [prompt for prompt in telling if not ending_of(store, prompt)]
    lines = [
        *summary,
        *(undated(section, "not answered", p, opening(p.own_text, 140)) for p in unanswered),
        *left,
    ]
    return [line for line in lines if not (line.entry and window.holds(line.entry))]


def _latest_first(sessions: list[Session], now: datetime) -> list[Session]:
    """What a clock that was far ahead dated would stay the last session for good."""
    ahead = now + timedelta(days=1)
    return sorted(sessions, key=lambda session: (session.last_seen < ahead, session.last_seen), reverse=True)


def _is_a_trunk(branch: str, sessions: list[Session]) -> bool:
    """Where much work gets a branch of its own, sessions on the common one seldom continue each other."""
    branched = sum(session.branch not in ("", *TRUNKS) for session in sessions)
    return branch in TRUNKS and branched >= max(_MANY, _MUCH * len(sessions))


def _with_work(
    store: Store, project: str, sessions: Iterable[Session]
) -> Iterator[tuple[Session, Entry, Done]]:
    """Those that did more than start, say hello or run a chore."""
    filled = 0
    for session in islice(sessions, 10 * _LOOKED_AT):
        wanted = Filter(session=session.id, project=project, layer="base")
        for latest in store.select(wanted, "newest", 1) if filled < _LOOKED_AT else ():
            done, filled = work_done(store, wanted), filled + 1
            if done.goal or done.edits or done.evidence:
                yield session, latest, done


def _is_open(session: Session, now: datetime) -> bool:
    return session.state == "active" and now - session.last_seen < _SURELY_CLOSED


def _details(session: Session, latest: Entry, is_cut: bool, now: datetime) -> str:
    state = "still open" if _is_open(session, now) else "stopped in mid-turn" if is_cut else ""
    details = [agent_named(session.agent).title, ago(latest.valid_from, now), state]
    return prose.shorten(", ".join(filter(None, details)), 110)


def _failure(entry: Entry) -> str:
    """The command whole, so that it can be run again."""
    command = prose.shorten(command_lines.command_of(entry), 110)
    return prose.shorten(f"{command} failed: {entry.symptom.removeprefix('E ')}", 220)
