"""One request on the TCP port: the guard, the bounds on its body, and then a page or a shared route."""

import re
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager, nullcontext, suppress
from typing import TypeVar

import trio
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send
from starlette.websockets import WebSocketClose

from imprint.core import connections, http
from imprint.core.connections import Connection
from imprint.core.errors import ImprintError, TimedOutError
from imprint.operations.table import Operations
from imprint.serve import routes
from imprint.serve.host import Host
from imprint.serve.tcp.access import Access
from imprint.serve.tcp.guard import is_page, refusal
from imprint.serve.tcp.responses import PRIVATE_PATH, failure, for_starlette
from imprint.serve.tcp.sign_in import is_signed_in

LARGEST_BODY = 8 << 20
T = TypeVar("T")
AnswerPage = Callable[[Operations, Request], Awaitable[Response]]
_EVERY_RESPONSE = {"cache-control": "no-store", "x-content-type-options": "nosniff"}


class App:
    def __init__(self, access: Access, host: Host, import_dashboard: Callable[[], AnswerPage]) -> None:
        self._access = access
        self._host = host
        self._import_dashboard = import_dashboard

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await WebSocketClose()(scope, receive, send)
            return
        # Any path of the private form is taken off, so that no answer tells a right guess from a wrong one.
        path = scope["raw_path"].decode("latin-1")  # not unquoted, as on the socket
        root = found[0] if (found := re.match(PRIVATE_PATH, path)) else ""
        request = Request({**scope, "path": path.removeprefix(root)}, receive)
        request.state.root, request.state.is_read = root, False
        with suppress(ClientDisconnect):
            # No body is kept until the guard has passed the request's head.
            response = refusal(request, self._access) or await self._read_and_answer(request)
            response.headers.update(_EVERY_RESPONSE)
            async with nullcontext() if request.state.is_read else _discarding(request):
                await response(scope, receive, send)

    async def _read_and_answer(self, request: Request) -> Response:
        connection: Connection = request.state.connection
        try:
            with connection.room(LARGEST_BODY) as admit:
                body = await _read(request, admit)
                request.state.is_read = True
                with connection.at_work(), self._host.answering():
                    return await self._answer(request, body)
        except ImprintError as error:
            return failure(error.status, str(error))

    async def _answer(self, request: Request, body: bytes) -> Response:
        path, was_signed_in = request["path"], is_signed_in(request, self._access)
        routes.note_actor("dashboard" if "origin" in request.headers else "tcp", path)  # no other page passes
        answered: Response | http.Response
        if is_page(path):
            answered = await routes.or_failure(self._page(request))
        else:
            answered = await routes.or_failure(routes.answer(self._host, _shared(request, body)))
        response = for_starlette(answered) if isinstance(answered, http.Response) else answered
        if was_signed_in and isinstance(response, StreamingResponse):
            response.body_iterator = self._while_signed_in(request, response.body_iterator)
        return response

    async def _page(self, request: Request) -> Response:
        answer_page = await trio.to_thread.run_sync(self._import_dashboard)
        return await answer_page(await self._host.operations(), request)

    async def _while_signed_in(self, request: Request, parts: AsyncIterable[T]) -> AsyncIterator[T]:
        async for part in parts:
            if not is_signed_in(request, self._access):
                return
            yield part


async def _read(request: Request, admit: Callable[[int], None]) -> bytes:
    body, stated = bytearray(), request.headers.get("content-length", "")
    admit(int(stated[:20]) if stated.isdecimal() else 0)
    with trio.move_on_after(connections.READ_SECONDS):
        async with aclosing(request.stream()) as parts:
            async for part in parts:
                body += part
                admit(len(body))
        return bytes(body)
    raise TimedOutError("the request's body did not arrive in time")


@asynccontextmanager
async def _discarding(request: Request) -> AsyncIterator[None]:
    """Give the rest of the body time to arrive. Reading then goes on, or hypercorn could not close."""
    ended = trio.Event()

    async def discard() -> None:
        while (await request.receive()).get("more_body"):
            pass
        ended.set()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(discard)
        with trio.move_on_after(connections.DISCARD_SECONDS):
            await ended.wait()
        yield
        nursery.cancel_scope.cancel()


def _shared(request: Request, body: bytes) -> http.Request:
    target = request["path"].encode("latin-1") + b"?" + request["query_string"]
    return http.Request.of(request.method, target, request.headers.raw, body)
