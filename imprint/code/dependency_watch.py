"""The dependencies in the checkouts in use, built and refreshed in the background."""

import os
from dataclasses import dataclass, field

import structlog
import trio
from cachetools import FIFOCache
from trio.lowlevel import ParkingLot

from imprint.code.blast_radius import Neighbours
from imprint.code.dependencies import Dependencies
from imprint.core.errors import describe

log = structlog.get_logger()

_FRESH_SECONDS = 30
_MOST_KEPT = 16


@dataclass
class _Kept:
    dependencies: Dependencies
    refreshed: float | None = None
    done: trio.Event = field(default_factory=trio.Event)


def _is_checkout(root: str) -> bool:
    return bool(root) and os.path.exists(f"{root}/.git")


class DependencyWatch:
    def __init__(self) -> None:
        # A use sets its root again. An LRUCache would take a look at all of them for a use too.
        self._kept = FIFOCache[str, _Kept](_MOST_KEPT)
        self._due: dict[str, _Kept] = {}
        self._work = ParkingLot()

    async def of(self, root: str, patience: float) -> Neighbours:
        """As they stand. Only a checkout's first are waited for."""
        if root not in self._kept and not _is_checkout(root):
            return {}
        kept = self._kept[root] = self._kept.get(root) or _Kept(Dependencies(root))
        if kept.refreshed is None or trio.current_time() - kept.refreshed > _FRESH_SECONDS:
            self._due[root] = kept
            self._work.unpark_all()
        if kept.refreshed is None and patience:
            with trio.move_on_after(patience):
                await kept.done.wait()
        return kept.dependencies.ties

    async def refresh_all(self) -> None:
        for kept in list(self._kept.values()):
            await self._refresh(kept)

    async def run(self) -> None:
        while True:
            while not self._due:
                await self._work.park()
            root = next(iter(self._due))
            await self._refresh(self._due[root])
            del self._due[root]

    async def _refresh(self, kept: _Kept) -> None:
        try:
            await trio.to_thread.run_sync(kept.dependencies.refresh, abandon_on_cancel=True)
        except Exception as error:
            log.warning("dependencies not read", cause=describe(error))
        kept.refreshed = trio.current_time()
        kept.done.set()
