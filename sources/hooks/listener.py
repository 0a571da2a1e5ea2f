"""The Unix socket: HTTP/1.1 by h11 on trio. Hooks and every other client arrive here."""

import io
import socket
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import AbstractContextManager, aclosing, nullcontext, suppress
from http import HTTPStatus

import h11
import trio

from imprint.core import connections
from imprint.core.connections import Connection, accept_forever
from imprint.core.errors import ImprintError, TimedOutError
from imprint.core.http import NDJSON, Request, Response, failure
from imprint.core.right_of_way import HOOKS_FIRST
from imprint.sources.hooks.payload import LARGEST_PAYLOAD

_KEEP_ALIVE_SECONDS = 300
_LONGEST_HEAD = 64 << 10


class _Responder:
    """Sends one response: whole, or as lines of JSON while the work goes on."""

    def __init__(self, connection: h11.Connection, stream: Connection) -> None:
        self._connection = connection
        self._stream = stream
        self._streaming = False

    async def send_line(self, line: bytes) -> None:
        if not self._streaming:
            self._streaming = True
            await self.send(h11.Response(status_code=200, headers=list(NDJSON.items())))
        await self.send(h11.Data(line + b"\n"))

    async def finish(self, response: Response) -> None:
        status, body, headers = response
        if not isinstance(body, bytes):
            await self.send(h11.Response(status_code=status, headers=list(headers.items())))
            await self._send_parts(body)
        elif self._streaming:
            await self.send(h11.Data(body + b"\n"), h11.EndOfMessage())
        else:
            sized = [*headers.items(), ("content-length", str(len(body)))]
            head = h11.Response(status_code=status, headers=sized, reason=HTTPStatus(status).phrase)
            await self.send(head, h11.Data(body), h11.EndOfMessage())

    async def _send_parts(self, parts: AsyncGenerator[bytes, None]) -> None:
        async with aclosing(parts), trio.open_nursery() as nursery:
            nursery.start_soon(self._until_gone, nursery.cancel_scope)
            with suppress(trio.BrokenResourceError):
                async for part in parts:
                    await self.send(h11.Data(part))
                await self.send(h11.EndOfMessage())
            nursery.cancel_scope.cancel()

    async def _until_gone(self, sending: trio.CancelScope) -> None:
        with suppress(trio.BrokenResourceError):
            await self._stream.receive_some(1)
        sending.cancel()

    async def send(self, *events: h11.Event) -> None:
        data = b"".join(self._connection.send(event) or b"" for event in events)
        await self._stream.send_all(data)


SendLine = Callable[[bytes], Awaitable[None]]
Answer = Callable[[Request, SendLine], Awaitable[Response]]
Answering = Callable[[], AbstractContextManager[None]]  # is entered until an answer has gone out


async def serve(listener: socket.socket, answer: Answer, answering: Answering) -> None:
    async def converse(stream: Connection) -> None:
        connection = h11.Connection(h11.SERVER, max_incomplete_event_size=_LONGEST_HEAD)
        with suppress(h11.LocalProtocolError):
            while await _exchange(connection, stream, answer, answering):
                connection.start_next_cycle()

    await accept_forever(listener, converse)


async def _exchange(
    connection: h11.Connection, stream: Connection, answer: Answer, answering: Answering
) -> bool:
    """One request and its response. Returns whether another may follow."""
    responder = _Responder(connection, stream)
    try:
        with stream.room(LARGEST_PAYLOAD) as admit:
            if not (request := await _receive(connection, stream, responder, admit)):
                return False
            is_hook = request.path.startswith("/imprint/hook/")
            with answering(), HOOKS_FIRST.taken() if is_hook else nullcontext():
                with stream.at_work():
                    response = await answer(request, responder.send_line)
                await responder.finish(response)
        return connection.our_state is h11.DONE and connection.their_state is h11.DONE
    except (h11.RemoteProtocolError, ImprintError) as error:
        refusal = _refusal(error)
    await responder.finish(refusal)
    await stream.send_eof()
    with trio.move_on_after(connections.DISCARD_SECONDS):
        while await stream.receive_some(1 << 18):
            pass
    return False


def _refusal(error: h11.RemoteProtocolError | ImprintError) -> Response:
    if isinstance(error, ImprintError):
        status, message = error.status, str(error)
    elif (status := error.error_status_hint) == 431:
        message = f"the request's head is over {_LONGEST_HEAD >> 10} KB"
    else:
        message = "the request is not valid HTTP/1.1"
    return failure(status, message, headers={"connection": "close"})


async def _receive(
    connection: h11.Connection, stream: Connection, responder: _Responder, admit: Callable[[int], None]
) -> Request | None:
    head: h11.Request | None = None
    body, deadline = io.BytesIO(), 0.0  # unlike a bytearray, it gives its bytes with no copy
    while True:
        event = connection.next_event()
        if event is h11.NEED_DATA:
            if connection.they_are_waiting_for_100_continue:
                await responder.send(h11.InformationalResponse(status_code=100, headers=[]))
            with trio.move_on_at(deadline or trio.current_time() + _KEEP_ALIVE_SECONDS) as waiting:
                connection.receive_data(await stream.receive_some(_LONGEST_HEAD))
            if waiting.cancelled_caught:
                if deadline:
                    raise TimedOutError("the request did not arrive in time")
                return None
            deadline = deadline or trio.current_time() + connections.READ_SECONDS
        elif isinstance(event, h11.Request):
            head = event
            admit(int(dict(head.headers).get(b"content-length", 0)))
        elif isinstance(event, h11.Data):
            body.write(event.data)
            admit(body.tell())
        elif isinstance(event, h11.EndOfMessage) and head:
            return Request.of(head.method.decode(), head.target, head.headers, body.getvalue())
        else:
            return None
