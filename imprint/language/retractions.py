"""The English words that mark a guess, or take an earlier choice or diagnosis back."""

import re

from imprint.core.patterns import PatternSet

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
GIVES_UP, RULES_OUT = ([re.compile(pattern) for pattern in group] for group in (_GIVES_UP, _RULES_OUT))
NEW_FOR, RECANTS = re.compile(_NEW_FOR), re.compile(_RECANTS)
CHOOSES = re.compile(rf"\b(?:{_CHOOSE}|decision|{_SWITCH} (?:from .{{1,60}} )?to)\b")
NOT_SETTLED = re.compile(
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


def plain(text: str) -> str:
    return text[:READ].lower().replace("’", "'").replace("`", "")


def may_take_back(text: str) -> bool:
    return bool(_TAKES_BACK.found_in(plain(text)))


def is_hedged(sentence: str) -> bool:
    return bool(_HEDGES.found_in(plain(sentence)))
