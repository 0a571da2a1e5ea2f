"""Between ASGI and this package's requests and responses, in both directions."""

from collections.abc import Awaitable, Callable
from typing import Any

import trio

from imprint.core.errors import ImprintError
from imprint.serve.arguments import failure
from imprint.serve.sign_in import without_root
from imprint.sources.hooks import listener
from imprint.sources.hooks.connections import Connection
from imprint.sources.hooks.listener import Request, Response, check_size

LARGEST_BODY = 8 << 20
App = Callable[[Any, Any, Any], Awaitable[None]]
_EVERY_RESPONSE = (("cache-control", "no-store"), ("x-content-type-options", "nosniff"))


def as_app(
    refusal: Callable[[Request], Response | None],
    answer: Callable[[Request], Awaitable[Response]],
    connection: Connection,
) -> App:
    """No body is kept until `refusal` has passed the request's head."""

    async def work(request: Request) -> Response:
        connection.working += 1
        try:
            return await answer(request)
        finally:
            connection.working -= 1

    async def app(scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] != "http":
            await send({"type": "websocket.close"})
            return
        target = scope["raw_path"] + b"?" + scope["query_string"]
        request = without_root(Request.of(scope["method"], target, scope["headers"], b""))
        body = _Body(receive, connection)
        try:
            response = (
                refusal(request)
                or await body.read(request)
                or await work(request._replace(body=body.content))
            )
        finally:
            body.release()
        await body.discard()
        await _respond(response, receive, send)

    return app


async def call_app(app: App, request: Request) -> Response:
    """For an application that answers in one piece."""
    sent: list[dict[str, Any]] = []
    unread = [{"type": "http.request", "body": request.body}]

    async def receive() -> dict[str, Any]:
        if not unread:
            await trio.sleep_forever()  # the client never leaves
        return unread.pop()

    async def send(message: dict[str, Any]) -> None:
        sent.append(message)

    headers = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in request.headers.items()]
    scope = {"type": "http", "method": request.method, "path": request.path, "headers": headers}
    await app(scope | {"query_string": b"", "http_version": "1.1", "scheme": "http"}, receive, send)
    start, *parts = sent
    named = ((name.decode(), value.decode("latin-1")) for name, value in start["headers"])
    kept = tuple(header for header in named if header[0] != "content-length")
    return Response(start["status"], b"".join(part.get("body", b"") for part in parts), kept)


async def _respond(response: Response, receive: Any, send: Any) -> None:
    length = [] if response.stream else [("content-length", str(len(response.body)))]
    headers = [
        (name.encode(), value.encode("latin-1"))
        for name, value in (*response.headers, *_EVERY_RESPONSE, *length)
    ]
    await send({"type": "http.response.start", "status": response.status, "headers": headers})

    async def until_gone(sending: trio.CancelScope) -> None:
        await receive()
        sending.cancel()

    if response.stream:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(until_gone, nursery.cancel_scope)
            await response.stream(
                lambda part: send({"type": "http.response.body", "body": part, "more_body": True})
            )
            nursery.cancel_scope.cancel()
    await send({"type": "http.response.body", "body": response.body})


class _Body:
    def __init__(self, receive: Any, connection: Connection) -> None:
        self.content = b""
        self._receive = receive
        self._connection = connection
        self._held = 0
        self._more = True
        self._is_cut = False

    async def read(self, head: Request) -> Response | None:
        """Returns the failure, if there is one."""
        content, stated = bytearray(), head.headers.get("content-length", "")
        try:
            self._admit(int(stated[:20]) if stated.isdecimal() else 0)
            with trio.move_on_after(listener.READ_SECONDS):
                while self._more:
                    content += await self._next()
                    self._admit(len(content))
        except ImprintError as error:
            return failure(error.status, str(error))
        if self._more or self._is_cut:  # a part of a body could mean something else than the whole
            return failure(408, "the request's body did not arrive in time")
        self.content = bytes(content)
        return None

    def release(self) -> None:
        self._connection.held -= self._held
        self.content = b""

    async def discard(self) -> None:
        """A client that is cut off while it sends never sees the response."""
        with trio.move_on_after(listener.DISCARD_SECONDS):
            while self._more:
                await self._next()

    def _admit(self, size: int) -> None:
        check_size(size, LARGEST_BODY)
        self._held = self._connection.hold(size, self._held)

    async def _next(self) -> bytes:
        message = await self._receive()
        self._more, self._is_cut = message.get("more_body", False), message["type"] == "http.disconnect"
        return bytes(message.get("body", b""))
