"""What a session did, in the words of its commits, or else of the turn that changed the most."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from msgspec.structs import replace

from imprint.core.filters import Filter
from imprint.core.ports import Store
from imprint.core.records import Entry
from imprint.history.turns import changed_by, turn_of
from imprint.language import prose
from imprint.language.command_lines import command_of
from imprint.language.commits import commit_subjects
from imprint.language.requests import opening, subject_of

_TITLE_LENGTH = 300
_UNWRITTEN = timedelta(seconds=1)  # a session's `last_seen` may lag by so much
_MOST_READ = 300
_MOST_COMMITS = 3


class Done(NamedTuple):
    title: str
    evidence: Entry | None  # whose words the title is
    goal: Entry | None  # the first prompt with a subject
    edits: list[Entry]
    commits: Sequence[Entry] = ()
    request: Entry | None = None  # of the turn that the title is from

    @property
    def changed(self) -> list[str]:
        return changed_by(self.edits)

    def summary(self, findings: Sequence[str] = ()) -> str:
        lines = [
            *([f"Done: {self.title}"] if self.evidence else []),
            *([f"Asked: {opening(self.goal.own_text, 240)}"] if self.goal else []),
            *(f"Found: {finding}" for finding in findings),
            *([f"Changed: {prose.listed(self.changed, 10)}"] if self.edits else []),
        ]
        return "\n".join(lines)


def work_done(store: Store, session: Filter) -> Done:
    """`session` may also limit the time or the branch."""
    session = replace(session, layer="base")
    prompts = store.select(replace(session, kinds=("prompt",), flags=("main",)), "oldest", 10)
    goal = next((prompt for prompt in prompts if subject_of(prompt.own_text)), None)
    edits = store.select(replace(session, kinds=("edit",), min_strength=5), "newest", _MOST_READ)
    edits = [edit for edit in edits if changed_by([edit])]
    if commits := _commits(store, session):
        subjects = list(commits)
        title = prose.shorten("; ".join(subjects[:_MOST_COMMITS]), _TITLE_LENGTH)
        if len(subjects) > _MOST_COMMITS:
            title += f"; and {len(subjects) - _MOST_COMMITS} more"
        return Done(title, commits[subjects[0]], goal, edits, list(commits.values()))
    by_turn = {edit.turn: edit for edit in edits}
    largest = [by_turn[turn] for turn, _ in Counter(edit.turn for edit in edits).most_common(3)]
    endings = store.select(replace(session, flags=("main", "final")), "newest", 1)
    turns = [turn_of(store, entry) for entry in largest or filter(None, [goal, *endings])]
    for turn in turns:
        if turn.ending and turn.conclusion:
            return Done(turn.conclusion, turn.ending, goal, edits, request=turn.request)
    if edits:
        return Done(
            f"Changed {prose.listed(changed_by(edits), 3)}", None, goal, edits, request=turns[0].request
        )
    asked = goal or next((prompt for prompt in prompts if prompt.own_text), None)
    return Done(f"Asked: {opening(asked.own_text, 120)}" if asked else "", None, goal, edits)


def sessions_in(store: Store, period: Filter) -> list[Entry]:
    """The newest entry of each session that has one in the project and the period, the latest first."""
    overlapping = (
        session
        for session in list(store.sessions.values())
        if session.last_seen + _UNWRITTEN >= (period.after or session.last_seen)
        if session.started <= (period.before or session.started)
    )
    found = (store.select(replace(period, session=s.id, layer="base"), "newest", 1) for s in overlapping)
    return sorted((latest for one in found for latest in one), key=lambda e: e.valid_from, reverse=True)


def _commits(store: Store, session: Filter) -> dict[str, Entry]:
    """Each subject with its command, the oldest first."""
    found: dict[str, Entry] = {}
    for entry in store.select(replace(session, flags=("commits",)), "oldest", 50):
        for subject in commit_subjects(command_of(entry), entry.text) if entry.outcome == "ok" else ():
            found.setdefault(subject, entry)
    return found
