"""The index's recent answers, carried exactly across commits: the same few are asked for again and again."""

import threading
from functools import partial

from cachetools import LRUCache

from imprint.core import filters
from imprint.core.filters import Filter, Order
from imprint.core.records import Entry
from imprint.history.tags import passes, required_tags
from imprint.sinks.tantivy.layout import Described

Selection = tuple[Filter, Order, int]
_MOST_KEPT = 128
_MOST_CHARACTERS = 200_000  # in one selection
_MOST_CARRIED_OVER = 64  # changed entries; after more, asking again is cheaper


class Answers:
    """Those of one commit. Any thread may use them."""

    def __init__(self) -> None:
        self._selected: LRUCache[Selection, list[Entry]] = LRUCache(_MOST_KEPT)
        self._counted: LRUCache[Filter, int] = LRUCache(_MOST_KEPT)
        self._lock = threading.Lock()

    def selected(self, selection: Selection) -> list[Entry] | None:
        with self._lock:
            return self._selected.get(selection)

    def counted(self, wanted: Filter) -> int | None:
        with self._lock:
            return self._counted.get(wanted)

    def keep_selected(self, selection: Selection, found: list[Entry]) -> None:
        if sum(len(entry.text) for entry in found) <= _MOST_CHARACTERS:
            with self._lock:
                self._selected[selection] = found

    def keep_counted(self, wanted: Filter, count: int) -> None:
        with self._lock:
            self._counted[wanted] = count

    def after(self, changed: list[Described], replaced: set[str]) -> "Answers":
        """`replaced` has the versions, among those changed, that the index held before."""
        answers = Answers()
        if len(changed) > _MOST_CARRIED_OVER:
            return answers
        with self._lock:
            selected, counted = list(self._selected.items()), list(self._counted.items())
        for (wanted, order, limit), found in selected:
            # What would take the place of an entry that leaves is not known.
            if not replaced or replaced.isdisjoint(entry.version for entry in found):
                merged = sorted(found + _passing(changed, wanted), key=partial(filters.sort_key, order))
                answers.keep_selected((wanted, order, limit), merged[:limit])
        if not replaced:
            for wanted, count in counted:
                answers.keep_counted(wanted, count + len(_passing(changed, wanted)))
        return answers


def _passing(changed: list[Described], wanted: Filter) -> list[Entry]:
    required = required_tags(wanted) if changed else []
    return [new.entry for new in changed if passes(new.entry, new.tags, wanted, required)]
