"""The few sentences of a long text that are most worth repeating."""

from functools import lru_cache

from imprint import prose

_READ = 12_000
_OFFERS = ("want me to", "would you like", "if you want", "let me know", "should i ", "shall i ", "let me ")


@lru_cache(maxsize=1024)
def gist(text: str, length: int, about: tuple[str, ...] = ()) -> str:
    """At most `length` characters of the text's own words, in order. `about` names files to favour."""
    if len(text) <= length:
        return " ".join(text.replace("**", "").split())
    found = [prose.shorten(sentence, max(length * 3 // 4, 120)) for sentence in prose.sentences(text[:_READ])]
    scores = [_score(sentence, number, about) for number, sentence in enumerate(found)]
    chosen: set[int] = set()
    room = length
    for number in sorted(range(len(found)), key=lambda number: -scores[number]):
        # A lead-in means nothing without the line that follows it.
        group = {number, number + 1} if found[number].endswith(":") and number + 1 < len(found) else {number}
        needed = sum(len(found[member]) + 3 for member in group - chosen)
        if needed <= room and (scores[number] > 0 or not chosen):
            chosen |= group
            room -= needed
    parts = []
    for number in sorted(chosen):
        gap = number + 1 not in chosen and number < max(chosen)
        ends = found[number].endswith((".", ":", "?", "!", "…", "。", ";", ",")) or number == max(chosen)
        parts.append(found[number] + (" …" if gap else "" if ends else ";"))
    return prose.shorten(" ".join(parts) or text, length)


def _score(sentence: str, number: int, about: tuple[str, ...]) -> float:
    lowered = sentence.lower()
    score = 3 * prose.gives_reason(sentence) + 2 * bool(prose.cue(sentence))
    score += 3 * any(name in sentence for name in about)
    score -= 2 * (len(sentence) < 25) + 4 * lowered.startswith(_OFFERS) + sentence.endswith(":")
    return score + max(3.5 - number * 0.7, 0.5 - number * 0.05)
