"""Keeps what git says about the checkouts in use up to date, in the background."""

import os
from dataclasses import dataclass, field

import structlog
import trio
from cachetools import FIFOCache
from trio.lowlevel import ParkingLot

from imprint.code.checkout import find_checkout
from imprint.code.head import head_of
from imprint.code.staleness import Checker
from imprint.code.state import CodeState
from imprint.core.errors import describe

log = structlog.get_logger()

_MOST_KEPT = 16
_POLL_SECONDS = 2


@dataclass
class _Kept:
    state: CodeState
    paths: set[str] = field(default_factory=set)
    symbols: set[tuple[str, str]] = field(default_factory=set)
    branches: set[str] = field(default_factory=set)
    is_read: bool = False
    busy: bool = False

    @property
    def is_due(self) -> bool:
        return bool(self.paths or self.symbols or self.branches) or self.state.has_moved()


class CodeWatch:
    def __init__(self) -> None:
        # A use sets its root again. An LRUCache would take a look at all of them for a use too.
        self._kept = FIFOCache[str, _Kept](_MOST_KEPT)
        self._work = ParkingLot()
        self._progress = ParkingLot()

    async def checker(self, root: str, patience: float, *, first_only: bool = False) -> Checker | None:
        """Waits that long for git to catch up; with `first_only`, only if it has never been asked."""
        if not root or not os.path.isdir(root):  # noqa: ASYNC240
            return None
        checkout = find_checkout(root)
        kept = self._kept.get(root) or _Kept(CodeState(root))
        if checkout and checkout.root == root:
            self._kept[root] = kept
            if kept.is_due:
                self._work.unpark_all()
            if patience and not (first_only and kept.is_read):
                with trio.move_on_after(patience):
                    await self._settled(kept)
        else:
            self._kept.pop(root, None)
        return Checker(root, head_of(checkout).last_told().branch if checkout else "", kept.state.facts)

    def ask(self, checker: Checker) -> bool:
        """Pass on what a checker could not tell. Returns whether there was any."""
        kept = self._kept.get(checker.root)
        if kept is None or not (checker.paths or checker.symbols or checker.branches):
            return False
        kept.paths |= checker.paths
        kept.symbols |= checker.symbols
        kept.branches |= checker.branches
        self._work.unpark_all()
        return True

    async def run(self) -> None:
        while True:
            while kept := next((kept for kept in self._kept.values() if kept.is_due), None):
                await self._refresh(kept)
            with trio.move_on_after(_POLL_SECONDS):
                await self._work.park()

    async def _settled(self, kept: _Kept) -> None:
        while kept.busy or kept.is_due:
            await self._progress.park()

    async def _refresh(self, kept: _Kept) -> None:
        asked = kept.paths, kept.symbols, kept.branches
        kept.paths, kept.symbols, kept.branches, kept.busy = set(), set(), set(), True
        try:
            await trio.to_thread.run_sync(kept.state.refresh, *asked, abandon_on_cancel=True)
        except Exception as error:
            log.warning("code not checked", cause=describe(error))
            await trio.sleep(_POLL_SECONDS)
        kept.busy, kept.is_read = False, True
        self._progress.unpark_all()
