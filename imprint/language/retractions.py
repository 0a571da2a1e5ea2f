"""The English words that mark a guess, or take an earlier choice or diagnosis back."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from imprint.core.patterns import PatternSet
from imprint.language import prose
from imprint.language.words import STOP_WORDS, folded, subject_words

READ = 6000
_NAME = r"[\w@.+#/-]{1,40}"
_THING = rf"(?:the |our |a )?({_NAME}(?: {_NAME}){{0,2}})"
_CAUSE = r"(?:root |real |actual )?(?:cause|problem|issue|culprit|bug|reason)"
_SWITCH = r"(?:switch|mov|migrat)(?:e|ed|ing)?"
_CHOOSE = r"decided|chose|picked|settled on|opted|(?:go|going|went) with|(?:let'?s|we'll|we will) use"

# Each pattern's group is what is given up, or ruled out.
_GIVES_UP = [
    rf"\b{_SWITCH} (?:away from|off(?: of)?) {_THING}",
    rf"\b{_SWITCH} (?:[\w.-]+ ){{0,3}}from {_THING} to ",
    rf"\b(?:replac|swapp?)(?:e|ed|ing)? {_THING} (?:with|by|for) ",
    rf"\b(?:drop|ditch|remov)(?:e|ed|ing|ped|ping)? {_THING} in favou?r of ",
    rf"\b(?:no longer use|stop(?:ped)? using) {_THING}",
    rf"(?:\b(?:{_CHOOSE}|{_SWITCH} to)|(?:^|[,.\n] ?)use) [^.\n]+ (?:instead of|rather than) {_THING}",
]
_RULES_OUT = [
    rf"\b(?:it|that|the {_CAUSE})(?:'s not| is not| isn't| was not| wasn't) (?:caused by |in )?the {_THING}",
    rf"\b(?:not caused by|wrong about|ruled out|nothing to do with) {_THING}",
    rf"{_THING} (?:(?:is|was)(?: not|n't) the {_CAUSE}|(?:is|was) a red herring)",
]
_NEW_FOR = rf"\b{_SWITCH} (?:over )?to ({_NAME}) (for (?:the |our )?{_NAME})"
_RECANTS = (
    r"\bmy (?:\w+ )?(?:diagnosis|guess|theory|hypothesis) was (?:wrong|incorrect)"
    rf"|\bthat(?:'s not| is not| isn't| was not| wasn't) the {_CAUSE}"
)
_CHOOSES = re.compile(rf"\b(?:{_CHOOSE}|decision|{_SWITCH} (?:from .{{1,60}} )?to)\b")
_NOT_SETTLED = re.compile(
    r"\?$|\b(?:if|unless|whether|could|might|may|would|should|maybe|perhaps|consider\w*|option\w*|or)\b"
    r"|(?:\b(?:not|never|against)|n't)(?: \w+)? (?:switch|mov|migrat|replac|swap|drop|remov|stop|rul|us)"
)
# RE2's automaton grows with counted repeats, and a looser pattern only lets a few more texts through.
_TAKES_BACK = PatternSet(
    pattern.replace("{1,40}", "+") for pattern in (*_GIVES_UP, *_RULES_OUT, _NEW_FOR, _RECANTS)
)
_HEDGES = PatternSet(
    [
        r"\b(?:probably|possibly|presumably|maybe|perhaps|i (?:think|guess|suspect)|my (?:best )?guess"
        r"|(?:might|may|could) (?:be|have been)|hypothesis|(?:is|was|most) likely)\b"
    ]
)
_NEAR_THE_CHOICE = 5  # words
_WORD = re.compile(r"\w[\w@+#/-]*(?:\.\w+)*")
_ENDS_A_NAME = frozenset(f"{STOP_WORDS} because since here now anymore all after again".split())
_AGAINST = re.compile(r"\b(?:over|instead of|rather than|not|against|because|since|but|drop|remove|ditch)\b")
_REPLACING = re.compile(r"\b(?:replace|swap) .{1,60}? (?:with|by|for) |\bfrom .{1,60}? to ")
_CLAUSE = re.compile(r"[;—]|, (?:but|so|it) ")


class Retraction(NamedTuple):
    sentence: str
    given_up: frozenset[str] = frozenset()  # the words of an earlier choice
    purpose: tuple[str, str] | None = None  # the new choice and what it is for, if the old one is not named
    ruled_out: frozenset[str] = frozenset()  # the words of an earlier diagnosis
    recants: bool = False  # a diagnosis that it only points at


class Claims(NamedTuple):
    choices: list[tuple[set[str], str]]  # the words of each, and its sentence
    causes: list[set[str]]


def may_take_back(text: str) -> bool:
    return bool(_TAKES_BACK.found_in(_plain(text)))


def is_hedged(sentence: str) -> bool:
    return bool(_HEDGES.found_in(_plain(sentence)))


@lru_cache(maxsize=600)
def retractions(text: str) -> list[Retraction]:
    found = []
    for sentence in filter(may_take_back, prose.sentences(text)):
        said = _plain(sentence[:500])
        if _NOT_SETTLED.search(said) or is_hedged(said):
            continue
        found += [Retraction(sentence, given_up=name) for name in _names(_GIVES_UP, said)]
        found += [Retraction(sentence, ruled_out=name) for name in _names(_RULES_OUT, said)]
        if new := re.search(_NEW_FOR, said):
            found.append(Retraction(sentence, purpose=(new[1], new[2].rstrip("."))))
        if re.search(_RECANTS, said):
            found.append(Retraction(sentence, recants=True))
    return found


@lru_cache(maxsize=1024)
def claims(text: str, is_decision: bool) -> Claims:
    """What a later message could take back."""
    found = Claims([], [])
    for sentence in prose.sentences(text):
        said = _plain(sentence[:500])
        chooses = _CHOOSES.search(said)
        if chooses or is_decision:
            rest = _REPLACING.sub("", said[chooses.end() if chooses else 0 :])
            chosen = _WORD.findall(_AGAINST.split(rest)[0])
            found.choices.append((set(chosen[:_NEAR_THE_CHOICE] if chooses else chosen), said))
        elif (prose.insight(said, whole=False) >= 2 or is_hedged(said)) and said[-1:] != "?":
            clauses = (part.partition(" not ")[0] for part in _CLAUSE.split(said) if not may_take_back(part))
            found.causes.append({word for part in clauses for word in _WORD.findall(part)})
    return found


def ends_a_choice(retraction: Retraction, earlier: Claims) -> bool:
    if retraction.purpose:
        new, purpose = retraction.purpose
        is_for_it = re.compile(rf"{re.escape(purpose)}\b").search
        return any(is_for_it(said) and new not in said for _, said in earlier.choices)
    return bool(retraction.given_up) and any(retraction.given_up <= chosen for chosen, _ in earlier.choices)


def _plain(text: str) -> str:
    return folded(text[:READ]).replace("`", "")


def _names(patterns: list[str], said: str) -> Iterator[frozenset[str]]:
    for match in filter(None, (re.search(pattern, said) for pattern in patterns)):
        words = list(takewhile(lambda word: word not in _ENDS_A_NAME, _WORD.findall(match[1])))
        if subject_words(" ".join(words)):
            yield frozenset(words)
