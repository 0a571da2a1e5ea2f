"""What a prompt is about, and whether it only carries on from what came before."""

import re
from functools import lru_cache

from imprint.language import prose
from imprint.language.instructions import ROUTINE
from imprint.language.words import is_word, stem_set, stems

_READ = 3000
_NO_SUBJECT = ROUTINE | stem_set(
    "add afternoon amend anything ask attach awesome checkout complete cool delete didnt discuss dont "
    "draft evening exactly finish format github great hello hey hi ive lets lgtm like maybe message "
    "morning need new nice no nope not ok okay perfect please pls quick ready remote revert sound "
    "squash stage stash stop successfully sure switch thank thats theres thx typecheck undo upstream "
    "wait want whats yea yeah yep yes"
)
_CARRIES_ON = re.compile(
    r"(?i)\W*(?:yes|yeah?|yep|no|nope|nah|ok(?:ay)?|sure|right|good|great|cool|hm+|a+h|o+h|and|also|but|so|or"
    r"|then|wait|actually|instead|same|still|\d)\b"
    r"|.{0,80}\b(?:it|that|those|them|these|also|again|instead|as well|too(?=[,.!?]|$))\b"
)
_NO_REQUEST = re.compile(
    r"(?i)(?:(?:ok(?:ay)?|k|y|n|yes|yep|yeah|no|nope|sure|thanks|thank you"
    r"|thx|ty|please|great|good|cool|nice|perfect|fine"
    r"|lgtm|hi|hello|hey|continue|proceed|go|go ahead|go on|carry on"
    r"|do it|sounds good|looks good|got it|done|sí|si|sim"
    r"|oui|ja|да|好的?|はい|gracias|obrigad[oa]|merci|danke)(?:\W+|$))*\W*"
)


def subject_of(prompt: str) -> frozenset[str]:
    """Its stems that no chore has. "Yes" and "commit this and push" have none, nor has a shell command."""
    return frozenset() if prompt.startswith("! ") else _subject(prompt[:_READ])


@lru_cache(128)  # a session's hooks ask about the same few turns again and again
def _subject(text: str) -> frozenset[str]:
    return frozenset(filter(is_word, stems(text))) - _NO_SUBJECT


def words_of_subject(prompt: str) -> list[str]:
    """The words, as they were typed, that give it its subject."""
    return [word for word in dict.fromkeys(prompt[:_READ].split()) if subject_of(word)]


def carries_on(prompt: str) -> bool:
    """Whether it opens as an answer does, or points back at something."""
    return bool(_CARRIES_ON.match(prompt))


def asks_for_nothing(prompt: str) -> bool:
    """Such as "ok, thanks" or "go ahead"."""
    return bool(_NO_REQUEST.fullmatch(prompt[:200]))


def opening(text: str, length: int) -> str:
    """Its first sentences, whole. Only one that is too long by itself is cut."""
    first, *others = prose.sentences(text[:_READ]) or [text]
    for sentence in others:
        if len(first) + len(sentence) >= length and not first.endswith(":"):
            break
        first = f"{first} {sentence}"
        if len(first) >= length // 2 and not first.endswith(":"):
            break
    return prose.shorten(first, length)
