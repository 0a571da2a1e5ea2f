"""The Unix socket: HTTP/1.1 by h11 on trio. Hooks and every other client arrive here."""

import socket
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import parse_qsl

import h11
import msgspec
import trio

from imprint.core.errors import ImprintError, TooLargeError
from imprint.sources.hooks.connections import Connection, accept_forever
from imprint.sources.hooks.payload import LARGEST_PAYLOAD

LARGEST_BODY = LARGEST_PAYLOAD
READ_SECONDS = 30  # for a whole request, however its bytes trickle in
DISCARD_SECONDS = 3
_KEEP_ALIVE_SECONDS = 300
_LONGEST_HEAD = 64 << 10


class Request(NamedTuple):
    method: str
    path: str
    query: dict[str, str]
    body: bytes
    headers: dict[str, str]  # with names in lower case

    @classmethod
    def of(cls, method: str, target: bytes, headers: Iterable[tuple[bytes, bytes]], body: bytes) -> "Request":
        path, _, query = target.decode("latin-1").partition("?")
        named = {name.decode("latin-1"): value.decode("latin-1") for name, value in headers}
        return cls(method, path, dict(parse_qsl(query)), body, named)


class Response(NamedTuple):
    status: int
    body: bytes
    headers: tuple[tuple[str, str], ...] = (("content-type", "application/json"),)
    stream: Callable[[Callable[[bytes], Awaitable[None]]], Awaitable[None]] | None = (
        None  # sends the body in parts
    )


class Responder:
    """Sends one response: whole, or as lines of JSON while the work goes on."""

    def __init__(self, connection: h11.Connection, stream: Connection) -> None:
        self._connection = connection
        self._stream = stream
        self._streaming = False

    async def send_line(self, line: bytes) -> None:
        events: list[h11.Event] = [h11.Data(line + b"\n")]
        if not self._streaming:
            self._streaming = True
            events.insert(
                0, h11.Response(status_code=200, headers=[("content-type", "application/x-ndjson")])
            )
        await self.send(*events)

    async def finish(self, response: Response) -> None:
        status, body, headers, stream = response
        self._stream.working = 0
        if stream:
            await self.send(h11.Response(status_code=status, headers=list(headers)))
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._until_gone, nursery.cancel_scope)
                with suppress(trio.BrokenResourceError):
                    await stream(lambda part: self.send(h11.Data(part)))
                    await self.send(h11.EndOfMessage())
                nursery.cancel_scope.cancel()
            return
        if self._streaming:
            await self.send(h11.Data(body + b"\n"), h11.EndOfMessage())
            return
        sized = [*headers, ("content-length", str(len(body)))]
        head = h11.Response(status_code=status, headers=sized, reason=HTTPStatus(status).phrase)
        await self.send(head, h11.Data(body), h11.EndOfMessage())

    async def _until_gone(self, sending: trio.CancelScope) -> None:
        with suppress(trio.BrokenResourceError):
            await self._stream.receive_some(1)
        sending.cancel()

    async def send(self, *events: h11.Event) -> None:
        data = b"".join(self._connection.send(event) or b"" for event in events)
        await self._stream.send_all(data)


Handler = Callable[[Request, Responder], Awaitable[None]]


async def serve(listener: socket.socket, handle: Handler) -> None:
    async def converse(stream: Connection) -> None:
        with suppress(h11.LocalProtocolError):
            await _converse(stream, handle)

    await accept_forever(listener, converse)


async def _converse(stream: Connection, handle: Handler) -> None:
    connection = h11.Connection(h11.SERVER, max_incomplete_event_size=_LONGEST_HEAD)
    while True:
        responder = Responder(connection, stream)
        try:
            request = await _receive(connection, stream, responder)
        except (h11.RemoteProtocolError, ImprintError, trio.TooSlowError) as error:
            refusal = _refusal(error)
            break
        if request is None:
            return
        stream.working = 1
        await handle(request, responder)
        request, stream.held = None, 0  # an idle connection must not keep its last body
        if connection.our_state is not h11.DONE or connection.their_state is not h11.DONE:
            return
        connection.start_next_cycle()
    stream.held = 0
    await responder.finish(refusal)
    await stream.send_eof()
    with trio.move_on_after(DISCARD_SECONDS):  # a client that is cut off while it sends never sees the answer
        while await stream.receive_some(1 << 18):
            pass


def _refusal(error: Exception) -> Response:
    if isinstance(error, ImprintError):
        status, message = error.status, str(error)
    elif not isinstance(error, h11.RemoteProtocolError):
        status, message = 408, "the request did not arrive in time"
    elif (status := error.error_status_hint) == 431:
        message = f"the request's head is over {_LONGEST_HEAD >> 10} KB"
    else:
        message = "the request is not valid HTTP/1.1"
    headers = (("content-type", "application/json"), ("connection", "close"))
    return Response(status, msgspec.json.encode({"error": message, "field": None}), headers)


async def _receive(connection: h11.Connection, stream: Connection, responder: Responder) -> Request | None:
    head: h11.Request | None = None
    body, deadline = bytearray(), 0.0
    while True:
        event = connection.next_event()
        if event is h11.NEED_DATA:
            if connection.they_are_waiting_for_100_continue:
                await responder.send(h11.InformationalResponse(status_code=100, headers=[]))
            with trio.move_on_at(deadline or trio.current_time() + _KEEP_ALIVE_SECONDS) as waiting:
                connection.receive_data(await stream.receive_some(_LONGEST_HEAD))
            if waiting.cancelled_caught:
                if deadline:
                    raise trio.TooSlowError
                return None
            deadline = deadline or trio.current_time() + READ_SECONDS
        elif isinstance(event, h11.Request):
            head = event
            _admit(int(dict(head.headers).get(b"content-length", 0)), stream)
        elif isinstance(event, h11.Data):
            body += event.data
            _admit(len(body), stream)
        elif isinstance(event, h11.EndOfMessage) and head:
            return Request.of(head.method.decode(), head.target, head.headers, bytes(body))
        else:
            return None


def _admit(size: int, stream: Connection) -> None:
    check_size(size, LARGEST_BODY)
    stream.hold(size, stream.held)


def check_size(size: int, largest: int) -> None:
    if size > largest:
        raise TooLargeError(f"the request is over {largest >> 20} MB; send it in parts")
