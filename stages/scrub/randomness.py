"""Whether a word was drawn at random, or written by a person or a program."""

from functools import lru_cache
from itertools import pairwise

_JUDGED = 100
# Each letter, and those that often follow it in English and in code.
_FOLLOWERS = (
    "aabcdfgiklmnprstuvwxy babceijlorsuy cacdehiklmorstuy dabcdefilorstu eabcdefghilmnopqrstuvwxy "
    "fadefilorstu gaeghilnorsu haeiortu iabcdefglmnoprstvxz je kaeils lacdefilopstuy mabeilmopstuy "
    "nacdefgiklmnopstuv oabcdfgiklmnoprstuvwx pacdehiloprstuy qu rabcdefgiklmnoprstuvwy sacdehiklmnopstuy "
    "tacdefhilmnoprstuwy uabcdefgilmnprst vaeio waehinors xceiptx yimnpsty zaeiz"
)
_USUAL_PAIRS = frozenset(row[0] + letter for row in _FOLLOWERS.split() for letter in row[1:])
# The log-odds of each step between kinds of character, at random against in the words of agents' sessions.
_KINDS = "aA9_#"
_ODDS = (
    (2.1, 2.5, 2.4, -1.1, 2.9),
    (2.6, 1.6, 1.1, -0.4, 2.5),
    (1.2, 2.3, -1.5, -2.0, 2.2),
    (-0.7, 1.5, -0.2, -0.6, 3.0),
    (0.1, 0.7, -0.7, -0.3, -0.3),
)
_ODDS_OF_USUAL_PAIRS = {"aa": -1.7, "Aa": -1.1, "AA": -0.9}


def randomness(word: str) -> float:
    """Random characters gain about 1 each, and words lose as much."""
    return sum(map(_odds, pairwise(word[:_JUDGED])))


@lru_cache(maxsize=1 << 14)
def _odds(pair: tuple[str, str]) -> float:
    kinds = "".join(map(_kind, pair))
    if kinds in _ODDS_OF_USUAL_PAIRS and "".join(pair).lower() in _USUAL_PAIRS:
        return _ODDS_OF_USUAL_PAIRS[kinds]
    return _ODDS[_KINDS.index(kinds[0])][_KINDS.index(kinds[1])] if "".join(pair).isascii() else -1.0


def _kind(character: str) -> str:
    if character.isalpha():
        return "A" if character.isupper() else "a"
    return "9" if character.isdigit() else "_" if character in "_-./:" else "#"
