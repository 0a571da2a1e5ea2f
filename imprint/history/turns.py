"""A turn as a whole: what was asked, what was changed, and how it ended."""

from datetime import timedelta
from typing import NamedTuple

from msgspec.structs import replace

from imprint.core.filters import Filter
from imprint.core.ports import Store
from imprint.core.records import REQUESTS, Entry
from imprint.language import conclusions
from imprint.language.commits import as_prose
from imprint.language.requests import carries_on, opening, subject_of

_INSTANT = timedelta(microseconds=1)
_LOOKED_BACK = 4  # prompts
_MOST_EDITS = 100
_SAYS_ENOUGH = 6  # stems, with which a prompt stands alone however it opens
_QUESTION_LENGTH = 150


class Turn(NamedTuple):
    prompts: list[Entry]  # its own and the few before, the newest first
    ending: Entry | None
    edits: list[Entry]

    @property
    def prompt(self) -> Entry | None:
        return self.prompts[0] if self.prompts else None

    @property
    def request(self) -> Entry | None:
        """The prompt, or the earlier one to which it only says "yes, do that"."""
        return max(self.prompts, key=lambda p: (stands_alone(p), bool(subject_of(p.own_text))), default=None)

    @property
    def question(self) -> str:
        return opening(request.own_text, _QUESTION_LENGTH) if (request := self.request) else ""

    @property
    def changed(self) -> list[str]:
        return changed_by(self.edits)

    @property
    def finding(self) -> tuple[Entry, str] | None:
        """The cause or the decision that the agent ended with, or else one that the user gave."""
        for entry in filter(None, (self.ending, self.prompt)):
            text = as_prose(entry.text) if entry.kind == "commit" else entry.own_text
            if found := conclusions.finding(text, of_a_user=entry is self.prompt):
                return entry, found
        return None

    @property
    def conclusion(self) -> str:
        return conclusions.outcome(self.ending.own_text) if self.ending else ""

    @property
    def answer(self) -> str:
        """For someone who asks. Unlike the conclusion, it may be only how things stood."""
        return self.conclusion or (
            opening(conclusions.without_directives(self.ending.text), 300) if self.ending else ""
        )


def turn_of(store: Store, entry: Entry) -> Turn:
    """The turn in which this happened. A commit is one by itself."""
    return with_edits(store, entry, words_of_turn(store, entry))


def words_of_turn(store: Store, entry: Entry) -> Turn:
    """Without its edits, which take the longest to read."""
    if not entry.session:
        return Turn([], entry, [])
    asked = replace(
        _in_session(entry), kinds=("prompt",), flags=("main",), before=entry.valid_from + _INSTANT
    )
    return Turn(store.select(asked, "newest", _LOOKED_BACK), ending_of(store, entry), [])


def with_edits(store: Store, entry: Entry, turn: Turn) -> Turn:
    if not entry.session:
        return turn._replace(edits=[entry] if entry.kind == "commit" else [])
    since, ending = turn.prompt.valid_from if turn.prompt else None, turn.ending
    wanted = replace(_in_session(entry), kinds=("edit",), min_strength=5, after=since)
    edits = (edit for edit in store.select(wanted, "oldest", _MOST_EDITS) if edit.turn == entry.turn)
    return turn._replace(edits=[e for e in edits if not ending or e.valid_from <= ending.valid_from])


def _in_session(entry: Entry) -> Filter:
    return Filter(session=entry.session, project=entry.project, layer="base")


def ending_of(store: Store, entry: Entry) -> Entry | None:
    """The reply that closed its turn. An interrupted turn has none."""
    if entry.final and not entry.namespace:
        return entry
    later = Filter(session=entry.session, layer="base", flags=("main",), after=entry.valid_from)
    for ending in store.select(replace(later, project=entry.project, flags=("main", "final")), "oldest", 1):
        between = replace(later, kinds=REQUESTS, after=entry.valid_from + _INSTANT, before=ending.valid_from)
        if (entry.turn and ending.turn == entry.turn) or not store.select(between, "oldest", 1):
            return ending
    return None


def stands_alone(prompt: Entry) -> bool:
    subject = subject_of(prompt.own_text)
    return len(subject) >= _SAYS_ENOUGH or (bool(subject) and not carries_on(prompt.own_text))


def changed_by(edits: list[Entry]) -> list[str]:
    """The project's files, the most often edited first."""
    paths = [path for edit in edits for path in edit.files if not path.startswith(("/", "~", ".."))]
    return sorted(dict.fromkeys(paths), key=paths.count, reverse=True)
