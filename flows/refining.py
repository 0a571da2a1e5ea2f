"""Refining as a whole: the boundaries, the model stages and their gate, as the operations reach them."""

import trio

from imprint import api
from imprint.core.actor import run_as
from imprint.core.meter import Meter
from imprint.core.records import Session
from imprint.flows.boundaries import Boundaries
from imprint.flows.refinery import Refinery
from imprint.operations.runtime import Runtime
from imprint.stages.budget.calls import ModelGate

_LAST_ANSWERS_SECONDS = 5


class Refining:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.gate = ModelGate(runtime)
        self._refinery = Refinery(runtime, self.gate)
        self._boundaries = Boundaries(runtime, lambda: self.gate.is_on)
        self.notify()

    @property
    def meters(self) -> list[Meter]:
        return [self.gate.meter, *self._refinery.meters.values()]

    def notify(self) -> None:
        self.gate.configure()
        self._refinery.notify()

    async def run(self) -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(run_as, "boundary", self._boundaries.run)
            nursery.start_soon(run_as, "model", self._refinery.run)

    async def close(self) -> None:
        await self.gate.close(_LAST_ANSWERS_SECONDS)

    async def drain(self) -> None:
        await self._boundaries.pass_due()
        await self._refinery.drain()

    async def consolidate(self, sessions: list[Session], projects: list[str]) -> int:
        await self._boundaries.pass_now(sessions)
        await self._runtime.counting.count(projects)
        await self._refinery.consolidate(sessions, projects)
        return await self._boundaries.decay()

    async def credit(self, sessions: list[str]) -> None:
        await self._boundaries.credit(sessions)

    def pending(self) -> int:
        return self._refinery.pending()

    def status(self) -> api.Model:
        return self._refinery.status()
