"""What recurs in a project's recent work: the same failure, and files that change together."""

from itertools import combinations
from typing import Literal, NamedTuple

from imprint.core.filters import Filter
from imprint.core.ports import Store
from imprint.core.records import Entry

_READ = 2000
_FOCUSED_FILES = 8
_LEAST = {"repeated_failure": 2, "changed_together": 3}
_Kind = Literal["repeated_failure", "changed_together"]


class Recurrence(NamedTuple):
    kind: _Kind
    names: tuple[str, ...]  # the failure's title, or the two files
    entries: list[Entry]  # one for each time, newest first


def recurrences(store: Store, project: str) -> list[Recurrence]:
    """The most frequent first."""
    seen: dict[tuple[_Kind, tuple[str, ...]], list[Entry]] = {}
    for entry in store.select(Filter(project=project, kinds=("command",)), "newest", _READ):
        if entry.outcome == "failed":
            seen.setdefault(("repeated_failure", (entry.title,)), []).append(entry)
    turns: dict[str, tuple[Entry, set[str]]] = {}
    for entry in store.select(Filter(project=project, kinds=("edit", "commit")), "newest", _READ):
        change = f"{entry.session}/{entry.turn}" if entry.session else entry.id
        turns.setdefault(change, (entry, set()))[1].update(entry.files)
    for entry, files in turns.values():
        for pair in combinations(sorted(files), 2) if len(files) <= _FOCUSED_FILES else ():
            seen.setdefault(("changed_together", pair), []).append(entry)
    found = (Recurrence(*key, entries) for key, entries in seen.items() if len(entries) >= _LEAST[key[0]])
    return sorted(found, key=lambda one: -len(one.entries))
