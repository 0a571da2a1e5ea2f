"""HTTP paths to operations, and their results and errors to JSON, for the socket and the TCP port alike."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import msgspec
import structlog
import trio

from imprint import api
from imprint.core import times
from imprint.core.actor import ACTOR
from imprint.core.errors import ImprintError, UnavailableError, describe
from imprint.core.http import NDJSON, Request, Response, failure
from imprint.core.notices import capture_failing, hook_output
from imprint.operations.hooks import hook
from imprint.operations.projects import refuse_near_misses
from imprint.operations.telling_the_user import status_segment
from imprint.serve.arguments import converted
from imprint.serve.host import Host
from imprint.serve.openapi import OPENAPI, openapi
from imprint.serve.route_table import LIVEZ, ROUTES, Route
from imprint.serve.streams import STREAMS, event_stream
from imprint.sources.hooks.listener import SendLine
from imprint.sources.hooks.payload import parse_hook
from imprint.sources.json_input.lenient import decode, fault, mapping
from imprint.sources.json_input.size import JsonLimitError, check_values

log = structlog.get_logger()

T = TypeVar("T")
_HOOK_WAITS_FOR_START = 0.8


async def answer_on_socket(host: Host, request: Request, send_line: SendLine) -> Response:
    family, _, name = request.path.rpartition("/")
    is_hook = family == "/imprint/hook" and request.method == "POST"
    note_actor("hook" if is_hook else "socket", request.path)
    if host.no_room and request.path == "/imprint/op/stop":  # there is no flow to carry it out
        host.stop()
    return await or_failure(
        _answer_hook(host, name, request) if is_hook else answer(host, request, send_line)
    )


def note_actor(door: str, path: str) -> None:
    ACTOR.set(f"{door}:{path.rpartition('/')[2][:40]}")  # it is journalled only if the route exists


async def or_failure(work: Awaitable[T]) -> T | Response:
    try:
        return await work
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


async def answer(host: Host, request: Request, send_line: SendLine | None = None) -> Response:
    """Only the socket can send lines ahead of the response, and only it reaches the local routes."""
    path = request.path
    if path.rstrip("/") == "/mcp":
        check_values(request.body)
        answer_mcp = await trio.to_thread.run_sync(_import_mcp)
        return await answer_mcp(host, request)
    if path == "/mcp/tool" and send_line and request.method == "POST":
        from imprint.serve.mcp_calling import tool_result

        result = await tool_result(host, request, mapping(mapping(_decoded(request)).get("params")))
        return Response(200, msgspec.json.encode({"jsonrpc": "2.0", "result": result}))
    route = ROUTES.get(path)
    if route is None and path not in (OPENAPI, *STREAMS):
        return failure(404, f"there is no route {path[:100]}; {OPENAPI} lists them")
    if request.method != (method := route.method if route else "GET"):
        return failure(405, f"{path} takes {method}", headers={"allow": method})
    if route:
        return await _answer_route(host, request, route, send_line)
    if path == OPENAPI:
        return Response(200, msgspec.json.encode(openapi()))
    return event_stream(host, STREAMS[path])


async def _answer_route(host: Host, request: Request, route: Route, send_line: SendLine | None) -> Response:
    operation = route.operation
    if operation.local and not send_line:
        return failure(403, f"{request.path} is served on the Unix socket alone")
    arguments = _arguments(request, operation.arguments)
    # These two answer while the store is opening.
    if request.path == LIVEZ:
        return Response(200, b'{"status":"ok"}')
    if request.path == "/imprint/op/status":
        return Response(200, msgspec.json.encode(host.status()))

    async def report(progress: api.Progress) -> None:
        if send_line and "x-ndjson" in request.headers.get("accept", ""):
            await send_line(msgspec.json.encode({"progress": progress}))

    run = await host.operations()
    if "typed" in request.query or ("origin" in request.headers and not send_line):  # by a person
        await refuse_near_misses(run.reader, arguments)
    result = await run(operation.run, arguments, *([report] if operation.reports_progress else []))
    if route.lines:
        return Response(200, msgspec.json.Encoder().encode_lines(result), NDJSON)
    return Response(route.status_of(type(result)), msgspec.json.encode(result))


async def _answer_hook(host: Host, agent: str, request: Request) -> Response:
    fired, payload = request.query.get("at", ""), request.body
    time = times.from_micros(int(fired)) if fired.isdecimal() and len(fired) < 18 else times.now()
    if agent == "status-line":
        segment = await (await host.operations(_HOOK_WAITS_FOR_START)).call(status_segment, payload)
        return Response(200, f"{segment}\n".encode())
    try:
        run = await host.operations(_HOOK_WAITS_FOR_START)
    except UnavailableError:
        # A session's start would otherwise wait out its whole time, and never learn the cause.
        if (problems := host.status().problems) and parse_hook(payload, agent, time).name == "SessionStart":
            return Response(200, hook_output("SessionStart", capture_failing(problems[0])))
        raise
    return Response(200, await run.call(hook, agent, payload, time, request.query.get("entrypoint", "")))


def _arguments(request: Request, shape: type) -> Any:
    if request.method == "GET":
        return converted(request.query, shape, from_text=True)
    return converted(_decoded(request), shape)


def _decoded(request: Request) -> Any:
    try:
        return decode(request.body or b"{}")
    except ValueError as error:
        raise ImprintError(f"the request body {fault(error)}") from None


def _import_mcp() -> Callable[[Host, Request], Awaitable[Response]]:
    """The SDK takes a second to import, which hooks must not wait for."""
    from imprint.serve.mcp_server import answer_mcp

    return answer_mcp
