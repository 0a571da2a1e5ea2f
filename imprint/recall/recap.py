"""A session's work in one line: what it was for, what came of it, and the files that its branch is about."""

from datetime import timedelta
from itertools import accumulate, groupby

from msgspec.structs import replace

from imprint.code.state import TRUNKS
from imprint.core.filters import Filter
from imprint.core.ports import Store
from imprint.core.records import Entry
from imprint.history.turns import changed_by, stands_alone
from imprint.history.work_done import Done
from imprint.language import prose
from imprint.language.conclusions import finding
from imprint.language.requests import opening, subject_of
from imprint.language.voices import APPROVED_PLAN
from imprint.recall.brief import Check
from imprint.recall.framing import Item, Section, undated

EARLIER_FILES = "(earlier on this branch: "
_MOST_FILES, _MOST_EDITS = 10, 100
_FILES_LENGTH, _GOAL_LENGTH = 400, 150
_THE_SAME_WORK = timedelta(days=3)
_LOOKED_BACK = 5  # requests
SAYS_WHAT = 3  # stems, with which a prompt means something without its session


def recap(
    store: Store, section: Section, session: Filter, done: Done, check: Check, taken: int
) -> tuple[list[Item], Entry | None]:
    """With the request that it quotes.

    `session` also names the reader's branch. The files give way to the characters `taken` by other lines.
    """
    evidence = done.evidence if done.evidence and not check(done.evidence).stale else None
    edits = _for_branch(session.branch, done.edits)
    goal = _goal(store, replace(session, branch=""), done, edits)
    result = _result(done, evidence, goal) if evidence else ""
    if not (entry := next(filter(None, [evidence if result else None, goal, *edits]), None)):
        return [], None
    changed = list(
        dict.fromkeys([*changed_by([e for e in edits if e.branch == session.branch]), *changed_by(edits)])
    )
    paths = list(dict.fromkeys([*changed, *_changed_before(store, session, entry)]))[:_MOST_FILES]
    named = paths[: max(sum(length <= _FILES_LENGTH - taken for length in accumulate(map(len, paths))), 1)]
    parts = [
        f'"{_words(goal)}"' if goal else "",
        result,
        f"Changed: {prose.listed(changed, len(named))}" if changed else "",
        f"{EARLIER_FILES}{', '.join(rest)})" if (rest := named[len(changed) :]) else "",
    ]
    line = undated(section, "asked" if goal else "did", entry, " ".join(filter(None, parts)))
    return [line._replace(pointed=tuple(named))], goal


def _goal(store: Store, session: Filter, done: Done, edits: list[Entry]) -> Entry | None:
    """What led to its first edit. A later prompt leans on what the reader has not seen."""
    if not edits:
        return done.goal
    before = replace(
        session,
        kinds=("prompt", "automated"),
        flags=("main",),
        before=edits[-1].valid_from + timedelta.resolution,
    )
    requests = store.select(before, "newest", _LOOKED_BACK)
    if found := next(filter(_says_what, requests), None):
        return found
    return done.goal if done.goal and done.goal.valid_from <= edits[-1].valid_from else None


def _says_what(request: Entry) -> bool:
    if request.kind == "automated":
        return request.text.startswith(APPROVED_PLAN)
    return stands_alone(request) and len(subject_of(request.own_text)) >= SAYS_WHAT


def _words(goal: Entry) -> str:
    if goal.kind == "automated":
        return prose.shorten(goal.title, _GOAL_LENGTH)
    return opening(goal.own_text, _GOAL_LENGTH)


def _result(done: Done, evidence: Entry, goal: Entry | None) -> str:
    """How another request ended would read as the answer to this one."""
    said = f"{done.title.rstrip('.')}."
    if evidence.tool:
        return f"Committed: {said}"
    if not goal or goal == done.request or goal.turn == evidence.turn:
        return f"It ended: {said}"
    return f"It also found: {said}" if finding(evidence.own_text) else ""


def _for_branch(branch: str, edits: list[Entry]) -> list[Entry]:
    """A session may serve several branches. Work often begins on a trunk, before it has its own."""
    return [edit for edit in edits if not branch or edit.branch in (branch, "", *TRUNKS)]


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
