"""The part for operations that close the store, and go on once it is open again."""

from dataclasses import dataclass

from imprint.operations.lifecycle import Lifecycle
from imprint.operations.parts import Intake
from imprint.sync.schedule import Syncing


@dataclass(frozen=True, kw_only=True)
class Keeper(Intake):
    lifecycle: Lifecycle
    syncing: Syncing

    async def successor(self) -> "Keeper":
        return (await self.lifecycle.successor())[Keeper]
