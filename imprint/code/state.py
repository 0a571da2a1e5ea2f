"""What git says has become of a checkout's files, commits and branches."""

import os
import re
from functools import lru_cache, partial
from typing import NamedTuple

from imprint.code.checkout import find_checkout
from imprint.code.facts import CodeFacts, Revert
from imprint.code.git import git_output, run_git
from imprint.code.head import files_of_refs, head_of
from imprint.code.squashes import has_landed

_SECONDS = 30
_COMMITS = 3000
_MOST_REVERTS = 200
_MOST_UNTRACKED = 300
_MOST_BRANCHES = 256
TRUNKS = ("main", "master", "trunk", "develop")
_REVERTS = re.compile(r"This reverts commit ([0-9a-f]{40})")


class _History(NamedTuple):
    head: str
    renamed: dict[str, str]
    deleted: dict[str, int]
    reverted: dict[str, Revert]


class CodeState:
    """`refresh` runs git, and so belongs in the background. `facts` is replaced whole."""

    def __init__(self, root: str) -> None:
        self.facts = CodeFacts()
        self._root = root
        self._git = partial(git_output, root)
        self._watched: list[str] = []
        self._seen: list[int] | None = None
        self._history = _History("", {}, {}, {})
        self._has_landed = lru_cache(_MOST_BRANCHES)(lambda branch, _tip, _head: has_landed(root, branch))

    def has_moved(self) -> bool:
        """Whether anything was committed, staged or checked out since the last refresh. It runs nothing."""
        return self._stamps() != self._seen

    def refresh(self, paths: set[str], symbols: set[tuple[str, str]], branches: set[str]) -> None:
        """`paths` were found missing, and each of `symbols` is asked about with a commit."""
        checkout = find_checkout(self._root)
        if checkout and not self._watched:
            self._watched = [f"{checkout.own_dir}/{name}" for name in ("index", "logs/HEAD")]
            self._watched += [f"{checkout.git_dir}/refs/heads", *files_of_refs(checkout)]
        stamps = self._stamps()
        if checkout:
            head_of(checkout).current()  # so that the next hook finds it at hand
        old = self.facts if stamps == self._seen else CodeFacts()
        head = self._git("rev-parse", "--verify", "--quiet", "HEAD").strip()
        if head != self._history.head:
            self._history = _History(head, *self._departures(), self._reverts())
        moved, removed = self._uncommitted() if head else ({}, set())
        listed = self._git(
            "for-each-ref", "--no-merged=HEAD", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads"
        ).split()
        unmerged = dict(zip(listed[::2], listed[1::2], strict=True))
        # A hook does not wait for an answer, so what was asked once is kept up to date.
        branches = (branches | self.facts.landed.keys()) & unmerged.keys()
        trunks = [f"refs/heads/{name}" for name in unmerged if name in TRUNKS]
        ahead = (
            self._git("rev-list", f"--max-count={_COMMITS}", *trunks, "^HEAD", "--").split() if trunks else []
        )
        self.facts = CodeFacts(
            renamed=self._history.renamed | moved,
            deleted=self._history.deleted | dict.fromkeys(removed, 2**62),
            reverted=self._history.reverted,
            unmerged=frozenset(unmerged) - set(TRUNKS),
            landed={name: self._has_landed(name, unmerged[name], head) for name in branches},
            unmerged_commits=frozenset(ahead),
            looked_for=old.looked_for | paths,
            lost=old.lost | {asked: self._is_lost(*asked) for asked in symbols},
        )
        self._seen = stamps

    def _departures(self) -> tuple[dict[str, str], dict[str, int]]:
        renamed: dict[str, str] = {}
        deleted: dict[str, int] = {}
        shape = ("-z", "--name-status", "-M", "--diff-filter=RD", "--format=%x01%ct")
        start = self._git("rev-list", "--first-parent", f"--skip={_COMMITS}", "-1", "HEAD").split()
        for commit in reversed(
            self._git("log", *shape, "HEAD", *(f"^{name}" for name in start), "--").split("\x01")[1:]
        ):
            time, _, changes = commit.partition("\0")
            for old, new in _changes(changes):
                if new:
                    renamed[old] = new
                else:
                    renamed.pop(old, None)
                    deleted[old] = int(time)
        return renamed, deleted

    def _reverts(self) -> dict[str, Revert]:
        shape = (
            f"-{_MOST_REVERTS}",
            "-z",
            "--name-only",
            "--grep=This reverts commit",
            "--format=%x01%H %B%x02",
        )
        found: dict[str, Revert] = {}
        for commit in self._git("log", *shape).split("\x01")[1:]:  # newest first
            message, _, names = commit.partition("\x02")
            if message[:40] in found:  # this revert was undone
                continue
            files = frozenset(filter(None, (name.strip("\n") for name in names.split("\0"))))
            for target in _REVERTS.findall(message):
                parent = self._git("rev-parse", "--verify", "--quiet", f"{target}^").strip()
                found[target] = Revert(parent, files)
        return found

    def _uncommitted(self) -> tuple[dict[str, str], set[str]]:
        """A plain `mv` shows as a deletion, and as an untracked file with the same content or name."""
        listed = self._git("diff-index", "-z", "--name-status", "-M", "--diff-filter=RD", "HEAD")
        changes = dict(_changes(listed))
        if removed := [old for old, new in changes.items() if not new]:
            changes |= self._untracked_names(removed[:_MOST_UNTRACKED])
        moved = {old: new for old, new in changes.items() if new}
        return moved, changes.keys() - moved.keys()

    def _untracked_names(self, removed: list[str]) -> dict[str, str]:
        listed = self._git("ls-files", "-z", "--others", "--exclude-standard").split("\0")[:-1]
        untracked = [path for path in listed[:_MOST_UNTRACKED] if _is_small(os.path.join(self._root, path))]
        if not untracked:
            return {}
        new_blobs = self._git("hash-object", "--no-filters", "--", *untracked).split()
        old_blobs = self._git("rev-parse", *(f"HEAD:{old}" for old in removed)).split()
        by_content = dict(zip(new_blobs, untracked, strict=False))
        by_name = {os.path.basename(path): path for path in untracked}
        return {
            old: by_content.get(blob) or by_name.get(os.path.basename(old), "")
            for old, blob in zip(removed, old_blobs, strict=False)
        }

    def _is_lost(self, symbol: str, commit: str) -> bool:
        def is_in(*where: str) -> bool | None:
            found = run_git(self._root, "grep", "-qwF", "-e", symbol, *where, "--", seconds=_SECONDS)
            return {0: True, 1: False}.get(found[0]) if found else None

        return is_in("--untracked") is False and bool(is_in(commit))

    def _stamps(self) -> list[int]:
        return [os.stat(path).st_mtime_ns if os.path.exists(path) else 0 for path in self._watched]


def _changes(listing: str) -> list[tuple[str, str]]:
    """Each old name with its new one, or with none for a deletion."""
    fields, found = iter(filter(None, (field.strip("\n") for field in listing.split("\0")))), []
    for status in fields:
        found.append((next(fields, ""), next(fields, "") if status.startswith("R") else ""))
    return found


def _is_small(path: str) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) < 1 << 20
