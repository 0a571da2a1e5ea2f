"""HTTP paths to operations, and their results and errors to JSON."""

import math
from typing import Any, Protocol

import msgspec
import structlog
import trio

from imprint import api, times
from imprint.errors import ImprintError, NotFoundError, describe
from imprint.operations import evals
from imprint.operations.hooks import hook
from imprint.operations.runtime import Runtime
from imprint.operations.table import OPERATIONS
from imprint.sources.hook_socket import Request, Responder
from imprint.sources.lenient_json import decode

log = structlog.get_logger()

# The public routes, whose field names are those that other memory tools' clients send.
_PUBLIC = {"/imprint/inject/lazy": "lazy", "/imprint/context": "context"}
_PUBLIC_FIELDS = {"sessionId": "session"}
_HOOK_WAITS_FOR_START = 0.8


class Host(Protocol):
    async def runtime(self, patience: float) -> Runtime:
        """The running flow, once the store is open. Raises UnavailableError after `patience` seconds."""

    def status(self) -> api.Status: ...


async def answer(host: Host, request: Request, responder: Responder) -> None:
    try:
        status, body = 200, await _route(host, request, responder)
    except ImprintError as error:
        status, body = error.status, msgspec.json.encode({"error": str(error)})
    except (trio.BrokenResourceError, trio.TooSlowError, trio.Cancelled, KeyboardInterrupt):
        raise
    except BaseException as error:  # a panic in a native library is no Exception
        log.error("request failed", cause=describe(error))
        status, body = (
            500,
            msgspec.json.encode({"error": f"internal error ({describe(error)}); try `imprint rebuild`"}),
        )
    await responder.finish(status, body)


async def _route(host: Host, request: Request, responder: Responder) -> bytes:
    family, _, name = request.path.rpartition("/")
    if request.path in ("/imprint/livez", "/imprint/op/status"):
        return msgspec.json.encode(host.status() if name == "status" else {"status": "ok"})
    if request.method == "POST" and family == "/imprint/hook":
        fired = request.query.get("at", "")
        time = times.from_micros(int(fired)) if fired.isdecimal() and len(fired) < 18 else times.now()
        return await hook(await host.runtime(_HOOK_WAITS_FOR_START), name, request.body, time)
    if request.method == "GET" and request.path == "/imprint/eval/export":
        limit = request.query.get("limit", "1000")
        if not limit.isdecimal() or not int(limit[:9]):
            raise ImprintError("bad argument: `limit` must be a positive whole number")
        exported = await evals.export(await host.runtime(math.inf), api.Export(int(limit[:9])))
        return msgspec.json.Encoder().encode_lines(exported.captures)
    operation = OPERATIONS.get(name if family == "/imprint/op" else _PUBLIC.get(request.path, ""))
    if operation is None or request.method != "POST":
        raise NotFoundError(f"there is no route {request.method} {request.path[:100]}")
    arguments = [_arguments(request, operation.arguments)]

    async def report(progress: api.Progress) -> None:
        if request.wants_stream:
            await responder.send_line(msgspec.json.encode({"progress": progress}))

    if operation.reports_progress:
        arguments.append(report)
    return msgspec.json.encode(await operation.run(await host.runtime(math.inf), *arguments))


def _arguments(request: Request, expected: type) -> Any:
    try:
        given = decode(request.body or b"{}")
    except ValueError:
        raise ImprintError("the request body is not JSON") from None
    if request.path in _PUBLIC and isinstance(given, dict):
        given = {_PUBLIC_FIELDS.get(key, key): value for key, value in given.items() if value is not None}
    try:
        return msgspec.convert(given, expected)
    except msgspec.ValidationError as error:
        raise ImprintError(f"bad argument: {error}") from None
