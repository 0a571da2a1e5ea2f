"""Which of many patterns occur in a text, in one linear pass."""

from collections.abc import Iterable

import re2


class PatternSet:
    def __init__(self, patterns: Iterable[str]) -> None:
        self._patterns = list(patterns)
        self._set = re2.Set.SearchSet()
        for pattern in [*self._patterns, "^"]:
            self._set.Add(pattern)
        self._set.Compile()

    def found_in(self, text: str | bytes) -> list[int]:
        """The numbers of the patterns that match, in order."""
        # RE2 reports running out of memory as no match. The last pattern always matches, so that shows.
        if found := self._set.Match(text):
            return sorted(found)[:-1]
        return [number for number, pattern in enumerate(self._patterns) if re2.search(pattern, text)]
