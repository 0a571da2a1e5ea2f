"""Which of many patterns occur in a text, in one linear pass."""

import re
from collections.abc import Iterable

import re2

_PART = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|\(\?<?[=!]|.", re.S)


class PatternSet:
    def __init__(self, patterns: Iterable[str]) -> None:
        self._patterns = list(patterns)
        self._set = re2.Set.SearchSet()
        for pattern in [*self._patterns, "^"]:
            self._set.Add(pattern)
        self._set.Compile()

    def found_in(self, text: str) -> list[int]:
        """The numbers of the patterns that match, in order."""
        # RE2 reports running out of memory as no match. The last pattern always matches, so that shows.
        if found := self._set.Match(text):
            return sorted(found)[:-1]
        return [number for number, pattern in enumerate(self._patterns) if re2.search(pattern, text)]


class Screen:
    """Rules out, in one linear pass, a line that none of some costly patterns can match."""

    def __init__(self, patterns: Iterable[re.Pattern[str]]) -> None:
        self._set = PatternSet(_loosened(pattern.pattern) for pattern in patterns)

    def may_match(self, line: str) -> bool:
        return not line.isascii() or bool(self._set.found_in(line))  # beyond ASCII, `\w` differs in RE2


def _loosened(pattern: str) -> str:
    """Matches all that the pattern does, and more: RE2 has no lookarounds, and counting slows it down."""
    kept, depth = [], 0
    for part in _PART.findall(pattern):
        if depth or part.startswith("(?"):
            depth += part.startswith("(") - (part == ")")
        else:
            kept.append(part)
    return re.sub(r"\{\d+,\d*\}", "*", "".join(kept))
