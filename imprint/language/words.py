"""The words of a text, and how far two texts share them."""

import re
from collections.abc import Set
from functools import lru_cache
from itertools import filterfalse

STOP_WORDS = (
    "a about an and are as at be been but by can could did do does for from had has have how i if in into "
    "is it its me my of on or our s should so t than that the their them then there these they this "
    "to us was we were what when where which who why will with would you your"
)
_STEERING = (
    "yes yeah okay sure thanks thank please now again just also all any more good great fine "
    "looks sounds ahead continue proceed carry keep going run rerun try retry fix make check test tests "
    "commit push change changes done let lets next same other one not don thing things work works"
)
_SMALL_TALK = frozenset(f"{STOP_WORDS} {_STEERING}".split())
_WORD = re.compile(r"[^\W\u3040-\u9fff](?:[^\W\u3040-\u9fff]|[+#]|\.(?=\w))*|(?=([\u3040-\u9fff]{2}))")
_COMMONEST = frozenset(STOP_WORDS.split())
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|ies|es|e|ly|y)$|(?<=\w[^s])s$")
_NEGATION = re.compile(
    r"\b(?:never|\w+n't|dont|didnt|doesnt|cannot|not|no|stop|quit|avoid|without|ban(?:ned)?|forbidden"
    r"|nunca|não|jamais|pas|nie|niemals|nicht|keine?|никогда|не)\b|不要|别|禁止|ないで|지 ?마"
)
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[\W_]+")
_OTHER_LETTER = re.compile(r"[^\W\d_\x00-\u024f\u1e00-\u1eff]")
_LATIN_LETTER = re.compile("[A-Za-z]")


def folded(text: str) -> str:
    """As the patterns expect it: in lower case, with plain apostrophes."""
    return text.lower().replace("’", "'")


def stems(text: str) -> list[str]:
    """Its words but for the commonest, without endings. Chinese and Japanese go by pairs of characters."""
    words = (found[1] or found[0] for found in _WORD.finditer(folded(text).replace("'", "")))
    return list(dict.fromkeys(_stem(word) for word in words if word not in _COMMONEST))


def is_word(stem: str) -> bool:
    return len(stem) > 1 and not stem.isdigit()


def stem_set(text: str) -> frozenset[str]:
    return frozenset(stems(text))


def stems_in_names(text: str) -> frozenset[str]:
    """With `snake_case` and `camelCase` names taken apart."""
    return stem_set(_HUMP.sub(" ", text))


def subject_words(text: str) -> list[str]:
    """The words that say what a text is about, whole and in lower case."""
    words = re.findall(r"\w{3,}", text[:1000].lower())
    return [word for word in dict.fromkeys(words) if word not in _SMALL_TALK]


def _breaks(pattern: str) -> bytes:
    """A table that makes spaces of the ASCII outside words, which is several times quicker than matching."""
    return bytes(byte if byte > 127 or re.match(pattern, chr(byte)) else 32 for byte in range(256))


_WORDS = [(pattern, _breaks(pattern)) for pattern in (r"[^\W\d]+", r"\w+")]


def all_words(text: str, *, with_numbers: bool) -> frozenset[str]:
    pattern, breaks = _WORDS[with_numbers]
    words = frozenset(text.lower().encode(errors="replace").translate(breaks).decode().split())
    if text.isascii():
        return words
    others = list(filterfalse(str.isascii, words))
    return words.difference(others).union(re.findall(pattern, " ".join(others)))


def are_alike(words: Set[str], other: Set[str], share: float) -> bool:
    """Whether they have that share of all their words in common."""
    fewer, more = sorted((len(words), len(other)))
    return fewer >= share * more and (common := len(words & other)) >= share * (fewer + more - common)


def is_negated(text: str) -> bool:
    return bool(_NEGATION.search(folded(text)))


def is_mostly_latin(text: str) -> bool:
    return text.isascii() or len(_OTHER_LETTER.findall(text)) <= len(_LATIN_LETTER.findall(text))


@lru_cache(4096)
def _stem(word: str) -> str:
    stem = _ENDING.sub("", word)
    return stem[:-1] if len(stem) > 3 and stem[-1] == stem[-2] and stem.isalpha() else stem
