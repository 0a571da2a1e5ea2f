"""The refining flow, which needs a model. Each answer goes back in through the capture flow, as an edit.

backlog ─> budget ─> compress ─> graph ─> reflect ─> review ─> intuit ─> reword

Neighbours share a call where they read the same: a session's last batch is compressed, reflected on and
graphed in one, and a review asks for a premise too. The ledger tells the later stages that they are done.

At the day's ceiling, or with no provider to ask, the budget gate takes nothing. Its channel fills, the
backlog stops, and the work waits on disk. After the last stage, the backlog notes what a session has left.
"""

import trio

from imprint.core.meter import joined
from imprint.core.refining import Due, Work
from imprint.operations.parts import Intake
from imprint.sources.backlog import Backlog
from imprint.stages.asking.stage import ModelStage
from imprint.stages.budget.calls import ModelCalls
from imprint.stages.budget.gate import SESSIONS_AT_ONCE, BudgetGate
from imprint.stages.compress import COMPRESS
from imprint.stages.graph import GRAPH
from imprint.stages.intuit import INTUIT
from imprint.stages.reflect import REFLECT
from imprint.stages.review import REVIEW
from imprint.stages.reword import REWORD

_BOUNDARIES = ("full", "idleness")
# Each stage, the occasions on which it runs, and those on which it shares a call with its neighbours.
_STAGES = (
    (COMPRESS, (*_BOUNDARIES, "interval", "drain"), (*_BOUNDARIES, "drain")),
    (GRAPH, (*_BOUNDARIES, "interval", "drain"), (*_BOUNDARIES, "interval")),
    (REFLECT, (*_BOUNDARIES, "interval"), (*_BOUNDARIES, "interval")),
    (REVIEW, ("full", "interval"), ("full", "interval")),
    (INTUIT, ("full", "interval"), ()),
    (REWORD, ("full", "interval"), ()),
)


class Refine:
    def __init__(self, intake: Intake) -> None:
        self.model = ModelCalls(intake, intake.consent.own_calls)
        self.backlog = Backlog(intake, self.model, intake.transcripts.read)
        self._gate = BudgetGate(self.model, self.backlog.take_up)
        self._stages = [ModelStage(intake, self.model, *stage) for stage in _STAGES]
        self.meters = joined(self.backlog.meter, self._gate.meter, *(stage.meter for stage in self._stages))

    async def run(self) -> None:
        to_gate, for_gate = trio.open_memory_channel[Due](SESSIONS_AT_ONCE)
        outbox, inbox = trio.open_memory_channel[Work](SESSIONS_AT_ONCE)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self.backlog.run, to_gate)
            nursery.start_soon(self._gate.run, for_gate, outbox)
            for stage in self._stages:
                outbox, following = trio.open_memory_channel[Work](SESSIONS_AT_ONCE)
                nursery.start_soon(stage.run, inbox, outbox)
                inbox = following
            async for work in inbox:
                await self.backlog.finish(work)
                self._gate.free_a_place()
