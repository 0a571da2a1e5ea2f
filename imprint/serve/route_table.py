"""Every route: one for each operation, and the fixed ones that other memory tools' clients use."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from imprint.operations.table import OPERATIONS, Operation, operation
from imprint.serve import public, public_data, public_economy, public_shapes

LIVEZ = "/imprint/livez"


class Route(NamedTuple):
    method: str
    run: Callable[..., Awaitable[Any]]
    summary: str
    arguments: type
    result: Any
    local: bool
    reports_progress: bool
    statuses: dict[type, int]  # for the results that are not 200
    lines: bool  # the result is a list, sent as NDJSON


def _route(method: str, known: Operation, created: type | None = None, *, lines: bool = False) -> Route:
    statuses = {created: 201} if created else {}
    shape = (known.run, known.summary, known.arguments, known.result, known.local, known.reports_progress)
    return Route(method, *shape, statuses, lines)


ROUTES = {
    LIVEZ: _route("GET", operation(public.livez)),
    "/imprint/health": _route("GET", operation(public.health)),
    "/imprint/pipeline/status": _route("GET", operation(public.pipeline)),
    "/imprint/observe": _route("POST", operation(public.observe), public_shapes.Observed),
    "/imprint/session/start": _route("POST", operation(public.start_session)),
    "/imprint/session/heartbeat": _route("POST", operation(public.heartbeat)),
    "/imprint/session/end": _route("POST", operation(public.end_session)),
    "/imprint/finalize": _route("POST", operation(public.end_session)),
    "/imprint/economy": _route("GET", operation(public_economy.economy)),
    "/imprint/inject/lazy": _route("POST", operation(public.lazy)),
    "/imprint/context": _route("POST", operation(public.context)),
    "/imprint/search": _route("POST", operation(public.search)),
    "/imprint/recall": _route("POST", operation(public.recall)),
    "/imprint/remember": _route("POST", operation(public.remember), public_shapes.OneMemory),
    "/imprint/memories": _route("GET", operation(public.memories)),
    "/imprint/memories/concepts": _route("POST", operation(public.set_concepts)),
    "/imprint/memories/pin": _route("POST", operation(public.pin)),
    "/imprint/memory/export": _route("GET", operation(public_data.export)),
    "/imprint/memory/purge": _route("POST", operation(public_data.purge)),
    "/imprint/memory/reset": _route("POST", operation(public_data.reset)),
    "/imprint/eval/export": _route("GET", operation(public.eval_export), lines=True),
} | {f"/imprint/op/{name}": _route("POST", known) for name, known in OPERATIONS.items()}
