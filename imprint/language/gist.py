"""The few sentences of a long text that are most worth repeating, in its own words."""

import re
from functools import lru_cache

from imprint.language import prose
from imprint.language.words import folded

_READ = 8000
_OFFER = re.compile("want me to|would you like|if you want|let me|should i |shall i |if it |i'll ")
_STOPS = (".", ":", "?", "!", "…", "。", ";", ",")


@lru_cache(maxsize=512)
def gist(text: str, length: int, about: tuple[str, ...] = (), asked: tuple[str, ...] = ()) -> str:
    """At most `length` characters: how it opens, what it explains, and what has these files or words."""
    if len(text) <= length:
        return " ".join(text.replace("**", "").split())
    found = _statements(text, length)

    def worth(at: int) -> float:
        lowered = found[at].lower()
        on_topic = any(name in found[at] for name in about) + sum(word[:6] in lowered for word in asked) / 2
        points = 1.5 * prose.insight(found[at]) + 3 * on_topic + (2 if at == 0 else 0)
        return points + max(3.5 - at * 0.7, 0.5 - at * 0.05)

    chosen: list[int] = []
    for at in sorted(range(len(found)), key=worth, reverse=True):
        if worth(at) > 0 and len(_joined(found, [*chosen, at])) <= length:
            chosen.append(at)
    return _joined(found, chosen) or prose.shorten(text, length)


def best_stretch(text: str, query: str, length: int) -> int:
    """Where the stretch of that length starts that holds the most of the query's words."""
    lowered = text.lower()
    asked = {word.strip("?.,:;!\"'`()")[:6] for word in query[:300].lower().split()}
    asked = {word for word in asked if (len(word) > 3 or not word.isascii()) and word in lowered}
    starts = {0, *(_word_start(text, lowered.find(word) - 40) for word in asked)}
    return max(sorted(starts), key=lambda at: sum(word in lowered[at : at + length] for word in asked))


def _word_start(text: str, near: int) -> int:
    return max(text.rfind(" ", max(near - 30, 0), max(near, 0)) + 1 or near, 0)


def _statements(text: str, length: int) -> list[str]:
    """Sentences that can stand alone: a lead-in is joined to what it leads to, and filler is dropped."""
    found: list[str] = []
    lead_in = ""
    for sentence in prose.sentences(text[:_READ]):
        if sentence.endswith(":"):
            lead_in = "" if prose.is_filler(sentence) and not prose.insight(sentence) else f"{sentence} "
        elif lead_in or not (prose.is_filler(sentence) or _OFFER.match(folded(sentence))):
            found.append(prose.shorten(lead_in + sentence, length - 3))
            lead_in = ""
    return found


def _joined(found: list[str], chosen: list[int]) -> str:
    parts = []
    for at in sorted(chosen):
        is_last = at == max(chosen)
        gap = "" if is_last or at + 1 in chosen else " …"
        parts.append(found[at] + (gap or ("" if is_last or found[at].endswith(_STOPS) else ";")))
    return " ".join(parts)
