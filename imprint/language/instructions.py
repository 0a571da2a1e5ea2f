"""The clauses of a prompt that may say how to work. Whether one does is shown by its coming back."""

import re
from typing import NamedTuple

from imprint.language.clauses import FOREIGN, clauses, own_sentences
from imprint.language.words import is_negated, is_word, stem_set, stems

_LONGEST_PROMPT = 800  # characters; a longer one is a specification, or somebody's review
_LONGEST = 12  # stems
_MOST = 12
_TERSE = 5  # words
_MANNER = re.compile(r"(?i)^(?:no|only|brief|short|concise) |\b(?:first|before|after|only|not)\b")
_REPORTS = re.compile(
    r"(?i)^(?:i|it|we|th\w+|an?|if|when|in|for|on|or|not|like|as)\b|\b(?:is|are|was|\w+n't|fail\w*"
    r"|\w+[^e]ed)\b|^\W"
)
# The words of chores, such as "commit this and push", and of steering, such as "go ahead with the second".
ROUTINE = stem_set(
    "action address again ahead all also another any approve back both branch bug build change check ci "
    "clean code comment commit conflict continue create current dev diff do done error everything "
    "explain fail failure feedback file fine fix get git give go going good here implement investigate "
    "issue just keep last latest let lint local look main make master merge more next now off one onto "
    "open option origin out plan pr problem proceed pull push put raise rebase red remaining remove "
    "request rerun resolve restart retry review run second see server ship show some start status suite "
    "take tell test them thing third those too try up update work"
)


# The things and manners of the craft. What recurs without them is more often a part of the product.
_CRAFT = stem_set(
    "after always answer ask before branch brief changelog changeset comment commit concise convention "
    "doc docstring document documentation done duplicate english first format helper issue lint name "
    "never only plan pr readme reply reuse review short simple style subagent tdd test ticket type use "
    "verify without"
)
# What follows one of these is the occasion's own detail.
_DETAIL = re.compile(r"(?i) (?:to|so|that|because|since|which|as|about|->) ")
ADDRESS = re.compile(r"https?://\S+")


class Instruction(NamedTuple):
    text: str
    telling: frozenset[str]  # its stems that no chore has
    keys: frozenset[str]  # those, and the things of the craft that it names
    negated: bool
    of_craft: bool
    directs: bool = True  # if not, it can only be another wording of one that does


def instructions(typed: str, *, loosely: bool = False) -> list[Instruction]:
    """`loosely` takes any clause that reports nothing, such as "a changelog entry too"."""
    said = own_sentences(ADDRESS.sub("", typed) if len(typed) <= _LONGEST_PROMPT else "")
    parts = (
        (_head(text), asks)
        for sentence in said
        if sentence.trust != FOREIGN
        for text, asks in clauses(sentence)
    )
    found = ((instruction(text), asks) for text, asks in parts if 2 <= len(stems(text)) <= _LONGEST)
    kept = (one._replace(directs=asks or _is_terse(one.text)) for one, asks in found if one.telling)
    return [one for one in kept if one.directs or (loosely and not _REPORTS.search(one.text))][:_MOST]


def instruction(text: str) -> Instruction:
    words = frozenset(filter(is_word, stems(text)))
    negated = is_negated(" ".join(text.split()[:2])) or text.startswith(("skip ", "leave out "))
    of_craft = negated or "`" in text or not words.isdisjoint(_CRAFT)
    return Instruction(text, words - ROUTINE, words - (ROUTINE - _CRAFT), negated, of_craft)


def points_at_something(clause: str) -> bool:
    return not {"this", "that", "it", "these"}.isdisjoint(clause.lower().split())


def _is_terse(clause: str) -> bool:
    """Such as "no emojis" or "tests first", which need no verb."""
    return len(clause.split()) <= _TERSE and bool(_MANNER.search(clause)) and not _REPORTS.search(clause)


def _head(order: str) -> str:
    heads = (order[: detail.start()] for detail in _DETAIL.finditer(order))
    return next((head for head in heads if len(stems(head)) >= 4), order)
