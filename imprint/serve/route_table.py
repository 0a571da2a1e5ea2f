"""Every route: one for each operation, and the fixed ones that other memory tools' clients use."""

from typing import NamedTuple

from imprint.operations.table import OPERATIONS, Operation, operation
from imprint.serve.fixed_routes import adapters, economy, export_and_erase, shapes

LIVEZ = "/imprint/livez"


class Route(NamedTuple):
    method: str
    operation: Operation
    created: type | None = None  # the result that is sent as 201
    lines: bool = False  # the result is a list, sent as NDJSON

    def status_of(self, result: type) -> int:
        return 201 if result is self.created else 200


ROUTES = {
    LIVEZ: Route("GET", operation(adapters.livez)),
    "/imprint/health": Route("GET", operation(adapters.health)),
    "/imprint/pipeline/status": Route("GET", operation(adapters.pipeline)),
    "/imprint/observe": Route("POST", operation(adapters.observe), shapes.Observed),
    "/imprint/session/start": Route("POST", operation(adapters.start_session)),
    "/imprint/session/heartbeat": Route("POST", operation(adapters.heartbeat)),
    "/imprint/session/end": Route("POST", operation(adapters.end_session)),
    "/imprint/finalize": Route("POST", operation(adapters.end_session)),
    "/imprint/economy": Route("GET", operation(economy.economy)),
    "/imprint/inject/lazy": Route("POST", operation(adapters.lazy)),
    "/imprint/context": Route("POST", operation(adapters.context)),
    "/imprint/search": Route("POST", operation(adapters.search)),
    "/imprint/recall": Route("POST", operation(adapters.recall)),
    "/imprint/remember": Route("POST", operation(adapters.remember), shapes.OneMemory),
    "/imprint/memories": Route("GET", operation(adapters.memories)),
    "/imprint/memories/concepts": Route("POST", operation(adapters.set_concepts)),
    "/imprint/memories/pin": Route("POST", operation(adapters.pin)),
    "/imprint/memory/export": Route("GET", operation(export_and_erase.export)),
    "/imprint/memory/purge": Route("POST", operation(export_and_erase.purge)),
    "/imprint/memory/reset": Route("POST", operation(export_and_erase.reset)),
    "/imprint/eval/export": Route("GET", operation(adapters.eval_export), lines=True),
} | {f"/imprint/op/{name}": Route("POST", known) for name, known in OPERATIONS.items()}
