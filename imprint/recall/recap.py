"""A session's work in one line: what it was for, what came of it, and the files that its branch is about."""

from datetime import timedelta
from itertools import groupby

from msgspec.structs import replace

from imprint.code.state import TRUNKS
from imprint.core.filters import Filter
from imprint.core.ports import Store
from imprint.core.records import Entry
from imprint.history.turns import changed_by
from imprint.history.work_done import Done
from imprint.language import prose
from imprint.language.conclusions import finding
from imprint.language.requests import opening
from imprint.language.voices import APPROVED_PLAN
from imprint.recall.brief import Check
from imprint.recall.framing import Item, Section, undated

_MOST_FILES, _MOST_EDITS = 10, 100
_THE_SAME_WORK = timedelta(days=3)
_GOAL_LENGTH = 150


def recap(store: Store, section: Section, session: Filter, done: Done, check: Check) -> list[Item]:
    """`session` also names the reader's branch."""
    evidence = done.evidence if done.evidence and not check(done.evidence).stale else None
    goal, asked = _goal(store, replace(session, branch=""), done)
    result = _result(done, evidence, goal) if evidence else ""
    if not (entry := next(filter(None, [evidence if result else None, goal, *done.edits]), None)):
        return []
    changed = _changed_for(session.branch, done.edits)
    before = [path for path in _changed_before(store, session, entry) if path not in changed]
    named = [*changed, *before][:_MOST_FILES]
    parts = [
        f'"{asked}"' if goal else "",
        result,
        f"Changed: {prose.listed(changed, _MOST_FILES)}" if changed else "",
        f"(earlier on this branch: {', '.join(rest)})" if (rest := named[len(changed) :]) else "",
    ]
    line = undated(section, "asked" if goal else "did", entry, " ".join(filter(None, parts)))
    return [line._replace(pointed=tuple(named))]


def _goal(store: Store, session: Filter, done: Done) -> tuple[Entry | None, str]:
    """What the work began with. A later prompt leans on what the reader has not seen."""
    for first in store.select(replace(session, kinds=("prompt", "automated"), flags=("main",)), "oldest", 1):
        if first.text.startswith(APPROVED_PLAN):
            return first, prose.shorten(first.title, _GOAL_LENGTH)
    goal = done.goal
    if not goal or (done.evidence and done.edits and goal.valid_from > done.edits[-1].valid_from):
        return None, ""
    return goal, opening(goal.own_text, _GOAL_LENGTH)


def _result(done: Done, evidence: Entry, goal: Entry | None) -> str:
    """How another request ended would read as the answer to this one."""
    said = f"{done.title.rstrip('.')}."
    if evidence.tool:
        return f"Committed: {said}"
    if not goal or goal == done.request or goal.turn == evidence.turn:
        return f"It ended: {said}"
    return f"Later it found: {said}" if finding(evidence.own_text) else ""


def _changed_for(branch: str, edits: list[Entry]) -> list[str]:
    """A session may serve several branches. Work often begins on a trunk, before it has its own."""
    paths = (changed_by([edit for edit in edits if edit.branch == one]) for one in (branch, *TRUNKS))
    return list(dict.fromkeys(path for found in paths for path in found)) or changed_by(edits)


def _changed_before(store: Store, session: Filter, entry: Entry) -> list[str]:
    """Any other branch is one piece of work, so its earlier sessions' files matter too. The latest first."""
    if session.branch in ("", *TRUNKS):
        return []
    others = replace(
        session, session="", not_session=session.session, after=entry.valid_from - _THE_SAME_WORK
    )
    edits = store.select(replace(others, kinds=("edit",), min_strength=5), "newest", _MOST_EDITS)
    by_session = groupby(edits, lambda edit: edit.session)
    return list(dict.fromkeys(path for _, own in by_session for path in changed_by(list(own))))
