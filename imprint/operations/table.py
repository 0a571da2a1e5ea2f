"""Every operation, with its argument type. The command line, the socket and `Memory` all go through here."""

import math
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

import trio

from imprint import api
from imprint.errors import UnavailableError
from imprint.operations import evals, injecting, reading, searching, writing
from imprint.operations.runtime import Runtime


class Operation(NamedTuple):
    run: Callable[..., Awaitable[Any]]
    arguments: type
    reports_progress: bool = False


async def drain(runtime: Runtime, request: api.Drain) -> api.Status:
    with trio.move_on_after(math.inf if request.timeout is None else request.timeout):
        await runtime.drain(request.embed)
        return runtime.status()
    raise UnavailableError(f"work is still pending after {request.timeout:g} s; see `imprint flow status`")


async def stop(runtime: Runtime, _: api.Nothing) -> api.Status:
    runtime.close()
    return runtime.status()


async def rebuild(runtime: Runtime, _: api.Nothing) -> api.Status:
    runtime.close(rebuild=True)
    return runtime.status()


OPERATIONS = {
    "search": Operation(searching.search, api.Search),
    "show": Operation(reading.show, api.Show),
    "timeline": Operation(reading.timeline, api.Timeline),
    "relevant": Operation(injecting.relevant, api.Lazy),
    "checkouts": Operation(reading.checkouts, api.Nothing),
    "eval_export": Operation(evals.export, api.Export),
    "eval_replay": Operation(evals.replay, api.Captures),
    "stats": Operation(reading.stats, api.Scope),
    "context": Operation(injecting.context, api.StartUp),
    "lazy": Operation(injecting.inject_lazy, api.Lazy),
    "save": Operation(writing.save, api.Save),
    "ingest": Operation(writing.ingest, api.Ingest, reports_progress=True),
    "drain": Operation(drain, api.Drain),
    "stop": Operation(stop, api.Nothing),
    "rebuild": Operation(rebuild, api.Nothing),
}
