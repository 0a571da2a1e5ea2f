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

LARGEST_BODY = 64 << 20
_READ_SECONDS = 30
_KEEP_ALIVE_SECONDS = 300
_WRITE_SECONDS = 30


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

    def __init__(self, connection: h11.Connection, stream: trio.SocketStream) -> None:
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
        if stream:
            await self.send(h11.Response(status_code=status, headers=list(headers)))
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._until_gone, nursery.cancel_scope)
                with suppress(trio.BrokenResourceError, trio.TooSlowError):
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
        with trio.fail_after(_WRITE_SECONDS):
            await self._stream.send_all(data)


Handler = Callable[[Request, Responder], Awaitable[None]]


async def serve(listener: socket.socket, handle: Handler) -> None:
    async def converse(stream: trio.SocketStream) -> None:
        gone = (trio.BrokenResourceError, trio.TooSlowError, h11.LocalProtocolError)
        with suppress(*gone):
            await _converse(stream, handle)

    await trio.serve_listeners(converse, [trio.SocketListener(trio.socket.from_stdlib_socket(listener))])


async def _converse(stream: trio.SocketStream, handle: Handler) -> None:
    connection = h11.Connection(h11.SERVER)
    while True:
        responder = Responder(connection, stream)
        try:
            request = await _receive(connection, stream, responder)
        except h11.RemoteProtocolError as error:
            too_large = error.error_status_hint == 413
            message = str(error) if too_large else "the request is not valid HTTP/1.1"
            await responder.finish(Response(error.error_status_hint, msgspec.json.encode({"error": message})))
            return
        if request is None:
            return
        await handle(request, responder)
        if connection.our_state is not h11.DONE or connection.their_state is not h11.DONE:
            return
        connection.start_next_cycle()


async def _receive(
    connection: h11.Connection, stream: trio.SocketStream, responder: Responder
) -> Request | None:
    head: h11.Request | None = None
    body = bytearray()
    while True:
        event = connection.next_event()
        if event is h11.NEED_DATA:
            if connection.they_are_waiting_for_100_continue:
                await responder.send(h11.InformationalResponse(status_code=100, headers=[]))
            with trio.fail_after(_READ_SECONDS if head else _KEEP_ALIVE_SECONDS):
                connection.receive_data(await stream.receive_some(1 << 18))
        elif isinstance(event, h11.Request):
            head = event
            _check_size(int(dict(head.headers).get(b"content-length", 0)))
        elif isinstance(event, h11.Data):
            body += event.data
            _check_size(len(body))
        elif isinstance(event, h11.EndOfMessage) and head:
            return Request.of(head.method.decode(), head.target, head.headers, bytes(body))
        else:
            return None


def _check_size(size: int) -> None:
    if size > LARGEST_BODY:
        raise h11.RemoteProtocolError(f"the request is over {LARGEST_BODY >> 20} MB; send it in parts", 413)
