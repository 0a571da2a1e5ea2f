"""What requests wait for: the operations of the store's current opening, until the service stops."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import trio
from trio.lowlevel import ParkingLot

from imprint import __version__, api
from imprint.core.datadir import DataDir
from imprint.core.errors import UnavailableError, describe, is_out_of_room
from imprint.operations.health import Health, Port
from imprint.operations.lifecycle import Lifecycle
from imprint.operations.table import Operations
from imprint.sinks.stores import Stores

_LAST_ANSWERS_SECONDS = 2
_OPEN_AGAIN_SECONDS = 2


class Host:
    def __init__(self, data: DataDir, port: Port) -> None:
        self.no_room = ""  # why the store does not open
        self._data = data
        self._port = port
        self._latest: Operations | None = None
        self.stopping = False
        self._answering = 0
        self._changed = ParkingLot()

    async def operations(self, patience: float = math.inf) -> Operations:
        """Once the store is open. Raises UnavailableError after `patience` seconds."""
        with trio.move_on_after(patience):
            while not self.stopping:
                if current := self._open():
                    return current
                if self.no_room:
                    raise UnavailableError(self.no_room)
                if patience < math.inf and self._latest and self._latest[Lifecycle].maintenance:
                    break  # it takes long, and a hook can spool
                await self._changed.park()
        raise UnavailableError(f"the service is {'stopping' if self.stopping else 'starting'}; try again")

    def status(self) -> api.Status:
        if current := self._open():
            return current[Health].status()
        return api.Status(
            running=True,
            pid=os.getpid(),
            socket=str(self._data.socket()),
            url=self._port.url,
            health="stalled" if self.no_room else "backlog",
            problems=[self.no_room] if self.no_room else [],
            version=__version__,
            data_dir=str(self._data.path),
        )

    async def open_when_there_is_room(self, open_stores: Callable[[], Stores]) -> Stores | None:
        """On a full disk the service stays until it is stopped, as it could not even log why it ended."""
        while not self.stopping:
            try:
                stores = await trio.to_thread.run_sync(open_stores)
            except Exception as error:
                if not is_out_of_room(error):
                    raise
                self.no_room = f"cannot write to {self._data.path}: {describe(error)}; make room there"
            else:
                self.no_room = ""
                return stores
            self._changed.unpark_all()
            with trio.move_on_after(_OPEN_AGAIN_SECONDS):
                while not self.stopping:
                    await self._changed.park()
        return None

    def offer(self, operations: Operations) -> None:
        self._latest = operations
        if self.stopping:
            operations[Lifecycle].close()
        self._changed.unpark_all()

    @contextmanager
    def answering(self) -> Iterator[None]:
        self._answering += 1
        try:
            yield
        finally:
            self._answering -= 1
            if self.stopping:
                self._changed.unpark_all()

    def stop(self) -> None:
        self.stopping = True
        if self._latest:
            self._latest[Lifecycle].close()
        self._changed.unpark_all()

    async def finish(self) -> None:
        """Stop, and give the answers that are under way a moment to go out."""
        self.stop()
        with trio.move_on_after(_LAST_ANSWERS_SECONDS):
            while self._answering:
                await self._changed.park()

    def _open(self) -> Operations | None:
        return self._latest if self._latest and not self._latest[Lifecycle].closing.is_set() else None
