"""What is being asked: the text, the files and names beside it, and whether it is a question or a task."""

from typing import NamedTuple

from imprint.core.filters import Filter
from imprint.language import queries
from imprint.providers.vectors import Floats

_KEYWORDS = 4


class Query(NamedTuple):
    text: str
    wanted: Filter
    vector: Floats | None = None
    files: tuple[tuple[str, ...], ...] = ()  # for each file, the tags that stand for it
    related: tuple[tuple[str, float], ...] = ()  # files in their blast radius, and how close each is
    concepts: tuple[str, ...] = ()
    symbols: tuple[str, ...] = ()
    looks_up: bool = False  # someone is searching, and not setting a task
    by_meaning: bool = True

    @property
    def is_keywords(self) -> bool:
        return self.looks_up and len(self.text.split()) <= _KEYWORDS

    @property
    def is_question(self) -> bool:
        return (queries.asks(self.text) or self.is_keywords) and not self.files and "\n" not in self.text

    @property
    def seeks_own_words(self) -> bool:
        return self.looks_up and self.is_question and queries.is_about_own_words(self.text)
