"""Checking an entry against the code as it is now. It reads files and what git has said, and runs nothing."""

import os
from dataclasses import dataclass, field
from typing import NamedTuple

from imprint.code.facts import CodeFacts
from imprint.code.source_text import defines, source_text
from imprint.core.records import SHORT_ID, Entry
from imprint.history.reversals import Reversal
from imprint.language import prose

_FEW_FILES = 3  # with more, one that is gone does not make the whole entry stale
_MOST_FILES = 20
_MOST_SYMBOLS = 3


class Verdict(NamedTuple):
    stale: str = ""
    unmerged: str = ""  # the branch
    moved: tuple[tuple[str, str], ...] = ()
    overturned: str = ""  # the id of the later entry that makes it stale, where the code does not

    def after(self, reversal: Reversal | None) -> "Verdict":
        if reversal is None:
            return self
        later, words = reversal.entry, prose.shorten(reversal.sentence, 90)
        who = {"prompt": "the user said", "reply": "the agent said"}.get(later.kind, "it was saved")
        stale = f'on {later.valid_from:%Y-%m-%d} {who} "{words}" [{later.id[:SHORT_ID]}]'
        return self._replace(stale=stale, overturned=later.id)

    @property
    def note(self) -> str:
        notes = [f"stale: {self.stale}"] if self.stale else []
        notes += [f"on the unmerged branch {self.unmerged}"] if self.unmerged else []
        return "; ".join([*notes, *(f"{old} is now {new}" for old, new in self.moved[:2])])


@dataclass
class Checker:
    """For one checkout. What it could not tell without git is left in `paths`, `symbols` and `branches`."""

    root: str
    branch: str
    facts: CodeFacts
    paths: set[str] = field(default_factory=set)
    symbols: set[tuple[str, str]] = field(default_factory=set)
    branches: set[str] = field(default_factory=set)

    def verdict(self, entry: Entry) -> Verdict:
        if entry.kind == "rule" or not (entry.files or entry.commit or entry.refs):
            return Verdict()
        if self._is_unmerged(entry):  # its code is not here, which is no sign that it is gone
            return Verdict(unmerged=entry.branch)
        files = [path for path in entry.files[:_MOST_FILES] if not path.startswith(("/", "~"))]
        now = {path: self._name_now(path) for path in files}
        moved = tuple((old, new) for old, new in now.items() if new and new != old)
        return Verdict(
            self._reverted(entry) or self._gone_file(entry, now) or self._gone_symbol(entry, now), "", moved
        )

    def _is_unmerged(self, entry: Entry) -> bool:
        elsewhere = entry.branch not in ("", self.branch) and bool(entry.files or entry.symbols)
        if not (elsewhere and entry.branch in self.facts.unmerged):
            return elsewhere and entry.commit in self.facts.unmerged_commits
        if entry.branch not in self.facts.landed:
            self.branches.add(entry.branch)
        return not self.facts.landed.get(entry.branch)

    def _name_now(self, path: str) -> str:
        """Empty if it is not there."""
        names = [path, *self.facts.later_names(path)]
        return next((name for name in names if os.path.lexists(os.path.join(self.root, name))), "")

    def _reverted(self, entry: Entry) -> str:
        for commit, revert in self.facts.reverted.items():
            named = any(len(ref) >= 7 and commit.startswith(ref) for ref in entry.refs)
            says_so = "revert" in entry.text[:2000].lower() and entry.refs[:1] != (commit,)
            # An agent describes its work before committing it, and a person mostly afterwards.
            theirs = entry.commit == commit or (
                entry.source != "save" and entry.commit == revert.parent != ""
            )
            if (named and not says_so) or (theirs and not revert.files.isdisjoint(entry.files)):
                return f"commit {commit[:7]} was reverted"
        return ""

    def _gone_file(self, entry: Entry, now: dict[str, str]) -> str:
        gone = [path for path, name in now.items() if not name and self._existed(entry, path)]
        self.paths.update(path for path in gone if path not in self.facts.looked_for)
        if not gone or (len(now) > _FEW_FILES and 2 * len(gone) < len(now) and entry.source != "save"):
            return ""
        return (
            f"{gone[0]} is gone" if len(gone) == 1 else f"{gone[0]} and {len(gone) - 1} more files are gone"
        )

    def _existed(self, entry: Entry, path: str) -> bool:
        """A text can name a file that was never there, or tell of its removal."""
        if path in entry.anchors or (entry.commit and entry.source != "save"):
            return path in entry.anchors
        deleted = self.facts.deleted.get([path, *self.facts.later_names(path)][-1])
        margin = 0.5 if entry.kind == "commit" else 0  # the commit that removes a file names it too
        return deleted is not None and (
            entry.source == "save" or deleted > entry.valid_from.timestamp() + margin
        )

    def _gone_symbol(self, entry: Entry, now: dict[str, str]) -> str:
        anchors = [
            (path, symbol) for path, _, symbol in (a.rpartition("#") for a in entry.anchors) if path in now
        ]
        texts = {path: source_text(self.root, name) for path, name in now.items() if name and anchors}
        for path, symbol in anchors:
            if texts.get(path) is not None and not any(defines(text, symbol) for text in texts.values()):
                return f"{symbol} is gone from {now[path]}"
        if entry.source == "save" and not anchors and len(entry.commit) > 1:  # it names no file that had them
            for asked in ((symbol, entry.commit) for symbol in entry.symbols[:_MOST_SYMBOLS]):
                if self.facts.lost.get(asked):
                    return f"{asked[0]} is gone"
                if asked not in self.facts.lost:
                    self.symbols.add(asked)
        return ""
