"""What has become of a checkout's code, as last read from git."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple


class Revert(NamedTuple):
    parent: str
    files: frozenset[str]


@dataclass(frozen=True)
class CodeFacts:
    renamed: dict[str, str] = field(default_factory=dict)  # one step each
    deleted: dict[str, int] = field(default_factory=dict)  # with the time, in seconds
    reverted: dict[str, Revert] = field(default_factory=dict)
    unmerged: frozenset[str] = frozenset()  # local branches, but for the trunks
    landed: dict[str, bool] = field(default_factory=dict)  # of those, whether a squash or a rebase is here
    unmerged_commits: frozenset[str] = frozenset()  # of the trunks, which any branch falls behind
    looked_for: frozenset[str] = frozenset()  # missing files that git was asked about
    lost: dict[tuple[str, str], bool] = field(default_factory=dict)  # a symbol, since a commit

    def later_names(self, path: str) -> list[str]:
        names = [path]
        while (name := self.renamed.get(names[-1])) and name not in names:
            names.append(name)
        return names[1:]

    def former_names(self, path: str) -> list[str]:
        return self._former.get(path, [])

    @cached_property
    def _former(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for old in self.renamed:
            for name in self.later_names(old):
                found.setdefault(name, []).append(old)
        return found
