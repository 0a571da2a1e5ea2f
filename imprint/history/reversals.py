"""Which choices and diagnoses a later message has taken back. It goes by cue words, and doubt means no."""

import re
from collections.abc import Iterator
from datetime import timedelta
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple
from weakref import WeakKeyDictionary

from imprint.core.filters import Filter
from imprint.core.ports import Store
from imprint.core.records import Entry
from imprint.language import prose, retractions

_MOST_KEPT = 300
_SAME_HUNT = timedelta(days=3)  # later than this, "it is not the cache" is about another bug
_NEAR_THE_CHOICE = 5  # words
_WORD = re.compile(r"\w[\w@+#/-]*(?:\.\w+)*")
_ENDS_A_NAME = frozenset(f"{prose.STOP_WORDS} because since here now anymore all after again".split())
_AGAINST = re.compile(r"\b(?:over|instead of|rather than|not|against|because|since|but|drop|remove|ditch)\b")
_REPLACING = re.compile(r"\b(?:replace|swap) .{1,60}? (?:with|by|for) |\bfrom .{1,60}? to ")
_CLAUSE = re.compile(r"[;—]|, (?:but|so|it) ")
_CAN_BE_OVERTURNED = (
    "prompt",
    "reply",
    "decision",
    "fact",
    "bug",
    "learning",
    "observation",
    "memory",
    "summary",
)


class Reversal(NamedTuple):
    entry: Entry
    sentence: str
    given_up: frozenset[str] = frozenset()  # the words of an earlier choice
    purpose: tuple[str, str] | None = None  # the new choice and what it is for, if the old one is not named
    ruled_out: frozenset[str] = frozenset()  # the words of an earlier diagnosis
    recanted: str = ""  # the id of a diagnosis that is only pointed at


class Reversals:
    """Those of one project, the newest first."""

    def __init__(self, found: list[Reversal]) -> None:
        self._found = found

    def of(self, entry: Entry) -> Reversal | None:
        if not self._found or entry.pinned or entry.kind not in _CAN_BE_OVERTURNED:
            return None
        choices, causes = _claims(entry.text[: retractions.READ], entry.kind == "decision")
        later = takewhile(lambda one: one.entry.valid_from > entry.valid_from, self._found)
        return next((one for one in later if _overturns(one, entry)), None) if choices or causes else None


_known: WeakKeyDictionary[Store, dict[str, tuple[object, Reversals]]] = WeakKeyDictionary()


def reversals_in(store: Store, project: str) -> Reversals:
    wanted = Filter(project=project, flags=("reverses",))
    if not (newest := store.select(wanted, "newest", 1)):
        return Reversals([])
    known, state = _known.setdefault(store, {}), (newest[0].version, store.count(wanted))
    if project not in known or known[project][0] != state:
        entries = store.select(wanted, "newest", _MOST_KEPT)
        known[project] = state, Reversals([one for entry in entries for one in _read(store, entry)])
    return known[project][1]


def _read(store: Store, entry: Entry) -> Iterator[Reversal]:
    for one in _stated(entry):
        if not one.recanted:
            yield one
            continue
        before = Filter(session=entry.session, kinds=("reply",), flags=("main",), before=entry.valid_from)
        replies = store.select(before, "newest", 3) if entry.session else []
        for diagnosis in [reply for reply in replies if prose.insight(reply.text) == 3][:1]:
            yield one._replace(recanted=diagnosis.id)


@lru_cache(maxsize=2 * _MOST_KEPT)
def _stated(entry: Entry) -> list[Reversal]:
    found = []
    for sentence in filter(retractions.may_take_back, prose.sentences(entry.text[: retractions.READ])):
        said, base = retractions.plain(sentence[:500]), Reversal(entry, sentence)
        if retractions.NOT_SETTLED.search(said) or retractions.is_hedged(said):
            continue
        found += [base._replace(given_up=name) for name in _names(retractions.GIVES_UP, said)]
        found += [base._replace(ruled_out=name) for name in _names(retractions.RULES_OUT, said)]
        if new := retractions.NEW_FOR.search(said):
            found.append(base._replace(purpose=(new[1], new[2].rstrip("."))))
        if retractions.RECANTS.search(said):
            found.append(base._replace(recanted="?"))
    return found


def _names(patterns: list[re.Pattern[str]], said: str) -> Iterator[frozenset[str]]:
    for match in filter(None, (pattern.search(said) for pattern in patterns)):
        words = list(takewhile(lambda word: word not in _ENDS_A_NAME, _WORD.findall(match[1])))
        if prose.subject_words(" ".join(words)):
            yield frozenset(words)


@lru_cache(maxsize=1024)
def _claims(text: str, is_decision: bool) -> tuple[list[tuple[set[str], str]], list[set[str]]]:
    """What it chooses, each with its sentence, and the words of each cause that it gives."""
    choices, causes = [], []
    for sentence in prose.sentences(text):
        said = retractions.plain(sentence[:500])
        chooses = retractions.CHOOSES.search(said)
        if chooses or is_decision:
            rest = _REPLACING.sub("", said[chooses.end() if chooses else 0 :])
            chosen = _WORD.findall(_AGAINST.split(rest)[0])
            choices.append((set(chosen[:_NEAR_THE_CHOICE] if chooses else chosen), said))
        elif (prose.insight(said, whole=False) >= 2 or retractions.is_hedged(said)) and said[-1:] != "?":
            clauses = (part for part in _CLAUSE.split(said) if not retractions.may_take_back(part))
            causes.append({word for part in clauses for word in _WORD.findall(part.partition(" not ")[0])})
    return choices, causes


def _overturns(one: Reversal, entry: Entry) -> bool:
    choices, causes = _claims(entry.text[: retractions.READ], entry.kind == "decision")
    if one.given_up:
        return any(one.given_up <= chosen for chosen, _ in choices)
    if one.purpose:
        new, purpose = one.purpose
        return any(re.search(rf"{re.escape(purpose)}\b", said) and new not in said for _, said in choices)
    if one.ruled_out:
        recent = one.entry.valid_from - entry.valid_from < _SAME_HUNT and len(one.ruled_out) > 1
        return (recent or one.entry.session == entry.session) and any(one.ruled_out <= c for c in causes)
    return one.recanted == entry.id
