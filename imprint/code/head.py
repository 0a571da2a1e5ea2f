"""A checkout's branch and commit. Git is asked in the background, once the files that hold them change."""

import os
import threading
import time
from functools import lru_cache, partial
from typing import NamedTuple

from imprint.code.checkout import Checkout, stamp
from imprint.code.git import run_git

_PATIENCE_SECONDS = 0.5  # from the question on, however many wait for it
_GIT_SECONDS = 10
_MOST_CACHED = 4096
_BRANCHES = "refs/heads/"


class Head(NamedTuple):
    branch: str = ""  # empty if it is detached, or git cannot tell
    commit: str | None = None  # empty before the first, and None if git cannot tell


class _Answer(NamedTuple):
    head: Head
    stamps: dict[str, tuple[int, int] | None]  # by file, from before git was asked

    def holds(self) -> bool:
        return all(stamp(path) == then for path, then in self.stamps.items())


class HeadWatch:
    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._answer: _Answer | None = None
        self._asking: threading.Thread | None = None
        self._asked_at = 0.0
        self._lock = threading.Lock()

    @property
    def was_told(self) -> bool:
        return self._answer is not None

    def is_current(self) -> bool:
        return self._answer is not None and self._answer.holds()

    def last_told(self) -> Head:
        """It never waits. If that is outdated, git is asked for the next time."""
        if not self.is_current():
            self._ask()
        return self._answer.head if self._answer else Head()

    def current(self) -> Head:
        """Unknown, and never outdated, if git is slow. It may block, unless it `is_current`."""
        if not self.is_current():
            self._ask().join(self._asked_at + _PATIENCE_SECONDS - time.monotonic())
        return answer.head if (answer := self._answer) and answer.holds() else Head()

    def _ask(self) -> threading.Thread:
        with self._lock:
            if not (self._asking and self._asking.is_alive()):
                self._asking, self._asked_at = (
                    threading.Thread(target=self._learn, daemon=True),
                    time.monotonic(),
                )
                self._asking.start()
            return self._asking

    def _learn(self) -> None:
        while not self.is_current() and (answer := _ask_git(self._checkout)):
            self._answer = answer


@lru_cache(maxsize=_MOST_CACHED)
def head_of(checkout: Checkout) -> HeadWatch:
    return HeadWatch(checkout)


def files_of_refs(checkout: Checkout) -> list[str]:
    """Besides a branch's own file, those of which one changes when HEAD moves, in either storage format."""
    own, shared = checkout.own_dir, checkout.git_dir
    tables = {f"{folder}/reftable/tables.list" for folder in (own, shared)}
    return [f"{own}/HEAD", f"{shared}/packed-refs", *tables]


def _ask_git(checkout: Checkout) -> _Answer | None:
    # With the folder named, git answers for another user's checkout too. Neither question runs any program.
    git = partial(run_git, "/", f"--git-dir={checkout.own_dir}", seconds=_GIT_SECONDS)
    stamps = {path: stamp(path) for path in files_of_refs(checkout)}
    if not (pointed := git("symbolic-ref", "--quiet", "HEAD")):
        return None
    if ref := pointed[1].removesuffix("\n"):
        path = os.path.join(checkout.git_dir, ref)
        stamps[path] = stamp(path)
    if not (found := git("rev-parse", "--verify", "--quiet", "HEAD")):
        return None
    branch = ref.removeprefix(_BRANCHES) if ref.startswith(_BRANCHES) else ""
    return _Answer(Head(branch, found[1].strip() if found[0] in (0, 1) else None), stamps)
