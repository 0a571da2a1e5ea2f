"""What plain history may tell: the turn that is most like a task, and a finding about a file."""

from collections.abc import Set
from datetime import datetime
from os.path import basename
from typing import NamedTuple

from msgspec.structs import replace

from imprint.core.filters import Filter
from imprint.core.ports import Store
from imprint.core.records import Entry
from imprint.history.reversals import reversals_in
from imprint.history.turns import Turn, turn_of, with_edits, words_of_turn
from imprint.language.requests import carries_on, subject_of
from imprint.language.stated import without_rules
from imprint.recall.framing import Item, Section, item
from imprint.recall.lazy import evidence_of
from imprint.recall.ranker import Candidate, Ranking
from imprint.recall.window import Window

LIKE_A_TASK = 0.7  # the evidence that a turn needs; a saved entry needs less
_SURELY_LIKE = 0.9  # even if its ending has none of the prompt's words
_AS_ALIKE = 0.08
_A_ROUTINE = 3  # sessions
_OPENING = 400  # characters
_CONSIDERED = 12
_TRIED = 3
_NEW_SUBJECTS, _NEW_SHARE = 3, 0.75
_LATEST_CHANGES = 2  # sessions; what a file was like before them may no longer be so
_FOCUSED_FILES = 2
_EXPLAINS = 7
_ON_THE_SUBJECT = 0.5  # of a finding's words


class Recalled(NamedTuple):
    turn: Turn
    entry: Entry  # whose words these are
    words: str

    def item(self, section: Section, now: datetime) -> Item:
        turn = self.turn
        if self.entry.kind == "commit" or self.entry is turn.request or not turn.question:
            label = {"commit": "commit", "prompt": "the user said"}.get(self.entry.kind, "the agent said")
            return item(section, self.entry, label, self.words, now)
        ending = "The user said" if self.entry.kind == "prompt" else "It ended"
        return item(section, self.entry, "asked", f'"{turn.question}" {ending}: {self.words}', now)


def newness(store: Store, prompt: str, window: Window, before: datetime | None) -> str:
    """`first` or `later` for a prompt that starts work, and nothing for a follow-up, a chore or a rule."""
    subject = subject_of(prompt) if subject_of(without_rules(prompt)) else frozenset()
    own = Filter(session=window.session, flags=("exchange",), after=window.since, before=before)
    said = store.select(own, "newest", 12) if window.session and subject else []
    has_begun = window.subjects or any(e.files if e.final else subject_of(e.own_text) for e in said)
    new = subject.difference(window.subjects, *(subject_of(entry.text) for entry in said))
    window.subjects, window.at_hand = window.subjects | subject, subject or window.at_hand
    if subject and not has_begun and not ((window.was_prompted or said) and carries_on(prompt)):
        return "first"
    is_mostly_new = len(new) >= max(_NEW_SUBJECTS, _NEW_SHARE * len(subject))
    return "later" if is_mostly_new and not carries_on(prompt) else ""


def most_like(store: Store, ranking: Ranking, prompt: str) -> Recalled | None:
    """Only a turn that found something out or changed something has an ending that is worth telling."""
    subject, seen = subject_of(prompt), list(ranking.leading(_CONSIDERED))

    def likeness(one: Candidate, entry: Entry) -> float:
        """In a young project most words are unheard of, which coverage holds against every match."""
        shared = len(subject & subject_of(entry.text[:_OPENING]))
        return max(evidence_of(one), min(shared / len(subject), LIKE_A_TASK) if shared >= 2 else 0)

    scored = [(likeness(one, entry := ranking.entry(one)), entry) for one in seen]
    least = max(LIKE_A_TASK, max((strength for strength, _ in scored), default=0) - _AS_ALIKE)
    alike = sorted((pair for pair in scored if pair[0] >= least), key=lambda pair: -pair[0])
    # Much the same was asked again and again, so how one of those turns ended says nothing of this one.
    if len({entry.session for _, entry in alike if entry.kind == "prompt"}) >= _A_ROUTINE:
        return None
    for strength, entry in alike[:_TRIED]:
        turn = turn_of(store, entry)
        ended = (turn.ending, turn.conclusion) if turn.ending and turn.changed and turn.question else None
        if (found := turn.finding or ended) and not reversals_in(store, entry.project).of(found[0]):
            answer, question = (subject & subject_of(text) for text in (found[1], turn.question))
            is_on_it = len(answer | question) >= max(2, len(subject) / 2)
            if found[1] and (
                (answer and turn.finding) or (is_on_it and (answer or strength >= _SURELY_LIKE))
            ):
                return Recalled(turn, *found)
    return None


def about_a_file(
    store: Store, wanted: Filter, paths: tuple[str, ...], subjects: Set[str] | None
) -> Recalled | None:
    """A cause or a decision from the last sessions that dealt with a file. `paths` are all its names.

    A large file has had many findings, so one must also be on the subject at hand, if that is known.
    """
    wanted = replace(wanted, layer="base", files=paths)
    changes = store.select(replace(wanted, kinds=("edit", "commit"), min_strength=5), "newest", 30)
    said = store.select(replace(wanted, flags=("main", "final"), min_strength=_EXPLAINS), "newest", _TRIED)
    turns = {
        (e.session or e.id, e.turn): e
        for e in sorted(changes + said, key=lambda e: e.valid_from, reverse=True)
    }
    latest = list(dict.fromkeys(session for session, _ in turns))[:_LATEST_CHANGES]
    for entry in [entry for (session, _), entry in turns.items() if session in latest][:_TRIED]:
        if not (found := (turn := words_of_turn(store, entry)).finding):
            continue
        words = subject_of(found[1])
        if subjects is None or len(words & subjects) >= _ON_THE_SUBJECT * len(words):
            turn = with_edits(store, entry, turn)
            is_focused = len(turn.changed) <= _FOCUSED_FILES and not set(paths).isdisjoint(turn.changed)
            if is_focused or any(basename(path) in found[1] for path in paths):
                return Recalled(turn, *found)
    return None
