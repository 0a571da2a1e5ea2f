"""HTTP paths to operations, and their results and errors to JSON, for the socket and the TCP port alike."""

import importlib
import math
from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import Any, Protocol

import msgspec
import structlog
import trio

from imprint import api
from imprint.core import times
from imprint.core.actor import ACTOR
from imprint.core.errors import ImprintError, UnavailableError, describe
from imprint.core.notices import capture_failing, hook_output
from imprint.operations.hooks import hook
from imprint.operations.projects import refuse_near_misses
from imprint.operations.table import Operations
from imprint.serve.arguments import converted, failure
from imprint.serve.browser import is_page
from imprint.serve.openapi import OPENAPI, openapi
from imprint.serve.route_table import LIVEZ, ROUTES, Route
from imprint.serve.streams import STREAMS, event_stream
from imprint.sources.hooks.listener import Request, Response
from imprint.sources.hooks.payload import parse_hook
from imprint.sources.json_input.lenient import decode, fault
from imprint.sources.json_input.size import JsonLimitError, check_values

log = structlog.get_logger()

SendLine = Callable[[bytes], Awaitable[None]]
_HOOK_WAITS_FOR_START = 0.8


class Host(Protocol):
    async def operations(self, patience: float) -> Operations:
        """Once the store is open. Raises UnavailableError after `patience` seconds."""

    def status(self) -> api.Status: ...


async def answer(host: Host, request: Request, send_line: SendLine | None = None) -> Response:
    """Only the socket can send lines ahead of the response, and only it reaches the local routes."""
    try:
        return await _routed(host, request, send_line)
    except ImprintError as error:
        return failure(error.status, str(error), error.field)
    except JsonLimitError as error:
        return failure(400, f"the request body {error}")
    except trio.BrokenResourceError:
        raise
    except BaseException as error:  # a panic in a native library is no Exception
        await trio.lowlevel.checkpoint_if_cancelled()
        log.error("request failed", cause=describe(error))
        return failure(500, f"internal error ({describe(error)}); try `imprint rebuild`")


async def _routed(host: Host, request: Request, send_line: SendLine | None) -> Response:
    family, _, name = request.path.rpartition("/")
    door = "hook" if family == "/imprint/hook" else "socket" if send_line else "tcp"
    if door == "tcp" and "origin" in request.headers:
        door = "dashboard"  # no other page gets this far
    ACTOR.set(f"{door}:{name[:40]}")  # it is journalled only if the route exists
    if send_line and request.method == "POST" and family == "/imprint/hook":
        fired = request.query.get("at", "")
        time = times.from_micros(int(fired)) if fired.isdecimal() and len(fired) < 18 else times.now()
        entrypoint = request.query.get("entrypoint", "")
        return Response(200, await _hook_answer(host, name, request.body, time, entrypoint))
    if request.path.rstrip("/") == "/mcp":
        check_values(request.body)
        # Importing the SDK takes a second, which hooks must not wait for.
        server = await trio.to_thread.run_sync(importlib.import_module, "imprint.serve.mcp_server")
        response: Response = await server.answer_mcp(host.operations, request)
        return response
    if is_page(request.path) and not send_line:
        pages = await trio.to_thread.run_sync(importlib.import_module, "imprint.dashboard.pages")
        page: Response = await pages.answer_page(await host.operations(math.inf), request)
        return page
    route = ROUTES.get(request.path)
    if route is None and request.path not in (OPENAPI, *STREAMS):
        return failure(404, f"there is no route {request.path[:100]}; {OPENAPI} lists them")
    if request.method != (method := route.method if route else "GET"):
        return failure(405, f"{request.path} takes {method}", None, ("allow", method))
    if route is None:
        changed = STREAMS.get(request.path)
        return (
            event_stream(host.operations, changed)
            if changed
            else Response(200, msgspec.json.encode(openapi()))
        )
    if route.local and not send_line:
        return failure(403, f"{request.path} is served on the Unix socket alone")
    arguments = _arguments(request, route)
    if request.path in (LIVEZ, "/imprint/op/status"):  # these answer while the store is opening
        return Response(200, msgspec.json.encode(host.status() if name == "status" else {"status": "ok"}))

    async def report(progress: api.Progress) -> None:
        if send_line and "x-ndjson" in request.headers.get("accept", ""):
            await send_line(msgspec.json.encode({"progress": progress}))

    run = await host.operations(math.inf)
    if door == "dashboard" or "typed" in request.query:
        await refuse_near_misses(run.reader, arguments)
    result = await run(route.run, arguments, *([report] if route.reports_progress else []))
    if route.lines:
        lines = msgspec.json.Encoder().encode_lines(result)
        return Response(200, lines, (("content-type", "application/x-ndjson"),))
    return Response(route.statuses.get(type(result), 200), msgspec.json.encode(result))


async def _hook_answer(host: Host, agent: str, payload: bytes, time: datetime, entrypoint: str) -> bytes:
    try:
        run = await host.operations(_HOOK_WAITS_FOR_START)
    except UnavailableError:
        # A session's start would otherwise wait out its whole time, and never learn the cause.
        if (problems := host.status().problems) and parse_hook(payload, agent, time).name == "SessionStart":
            return hook_output("SessionStart", capture_failing(problems[0]))
        raise
    return await run.call(hook, agent, payload, time, entrypoint)


def _arguments(request: Request, route: Route) -> Any:
    if route.method == "GET":
        return converted(request.query, route.arguments, from_text=True)
    try:
        given = decode(request.body or b"{}")
    except ValueError as error:
        raise ImprintError(f"the request body {fault(error)}") from None
    return converted(given, route.arguments)
