"""The index's recent answers, carried exactly across commits: the same few are asked for again and again."""

from functools import partial
from typing import TypeVar

from imprint.core import filters
from imprint.core.filters import Filter, Order
from imprint.core.records import Entry
from imprint.history.tags import passes, required_tags
from imprint.sinks.tantivy.layout import Described

K = TypeVar("K")
V = TypeVar("V")
Selection = tuple[Filter, Order, int]
_MOST_KEPT = 128
_MOST_CHARACTERS = 200_000  # in one selection
_MOST_CARRIED_OVER = 64  # changed entries; after more, asking again is cheaper


class Answers:
    """Those of one commit."""

    def __init__(self) -> None:
        self._selected: dict[Selection, list[Entry]] = {}
        self._counted: dict[Filter, int] = {}

    def selected(self, selection: Selection) -> list[Entry] | None:
        return _recalled(self._selected, selection)

    def counted(self, wanted: Filter) -> int | None:
        return _recalled(self._counted, wanted)

    def keep_selected(self, selection: Selection, found: list[Entry]) -> None:
        if sum(len(entry.text) for entry in found) <= _MOST_CHARACTERS:
            _keep(self._selected, selection, found)

    def keep_counted(self, wanted: Filter, count: int) -> None:
        _keep(self._counted, wanted, count)

    def after(self, changed: list[Described], replaced: set[str]) -> "Answers":
        """`replaced` has the versions, among those changed, that the index held before."""
        answers = Answers()
        if len(changed) > _MOST_CARRIED_OVER:
            return answers
        for (wanted, order, limit), found in list(self._selected.items()):
            # What would take the place of an entry that leaves is not known.
            if not replaced or replaced.isdisjoint(entry.version for entry in found):
                merged = sorted(found + _passing(changed, wanted), key=partial(filters.sort_key, order))
                answers.keep_selected((wanted, order, limit), merged[:limit])
        for wanted, count in [] if replaced else list(self._counted.items()):
            answers.keep_counted(wanted, count + len(_passing(changed, wanted)))
        return answers


def _passing(changed: list[Described], wanted: Filter) -> list[Entry]:
    required = required_tags(wanted) if changed else []
    return [new.entry for new in changed if passes(new.entry, new.tags, wanted, required)]


def _recalled(known: dict[K, V], key: K) -> V | None:
    if (value := known.pop(key, None)) is not None:
        known[key] = value  # now the most recently used
    return value


def _keep(known: dict[K, V], key: K, value: V) -> None:
    known[key] = value
    for oldest in list(known)[:-_MOST_KEPT] if len(known) > _MOST_KEPT else ():
        known.pop(oldest, None)
