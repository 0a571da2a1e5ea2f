"""The counting flow, which needs no model. What it finds goes back in through the capture flow, as an edit.

boundaries ─> count
"""

import trio

from imprint.core.meter import Meter, joined
from imprint.operations.parts import Intake
from imprint.sources.boundaries import send_boundaries
from imprint.stages.budget.calls import ModelCalls
from imprint.stages.count.stage import CountStage


class Count:
    def __init__(self, intake: Intake, model: ModelCalls) -> None:
        self.stage = CountStage(intake, intake.counting, intake.transcripts.read, lambda: model.is_on)
        self._intake = intake
        self._source = Meter("boundaries")
        self.meters = joined(self._source, self.stage.meter)

    async def run(self) -> None:
        outbox, inbox = trio.open_memory_channel[set[str]](0)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(send_boundaries, self._intake, self._source, outbox)
            nursery.start_soon(self.stage.run, inbox)
