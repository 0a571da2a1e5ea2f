"""Bounds on one listener's clients. Those that stall give way, so they never keep a working client out."""

import resource
import socket
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress

import trio

from imprint.core.errors import TooLargeError, UnavailableError

MOST_CONNECTIONS = 256
MOST_BYTES_IN_FLIGHT = 64 << 20
READ_SECONDS = 30  # for a whole request, however its bytes trickle in
DISCARD_SECONDS = 3  # for the rest of a refused one: a client that is cut off never sees the answer
WRITE_SECONDS = 30
_SMALL = 64 << 10  # never counted, as the number of connections bounds these
_STALLED_SECONDS = 2
_DESCRIPTORS = 4096
_ACCEPT_AGAIN_SECONDS = 0.1
_CROWDED = b'{"error":"the service has too many connections; try again","field":null}'
_TURNED_AWAY = (
    b"HTTP/1.1 503 Service Unavailable\r\ncontent-type: application/json\r\nretry-after: 1\r\n"
    b"connection: close\r\ncontent-length: %d\r\n\r\n%s" % (len(_CROWDED), _CROWDED)
)


class Connection:
    """A client's stream. Once it is dropped, it behaves as if the client had left."""

    def __init__(self, stream: trio.SocketStream, among: "set[Connection]") -> None:
        self.socket = stream.socket
        self.working = 0
        self.held = 0  # bytes of large bodies, in either direction
        self.moved = time.monotonic()
        self._stream = stream
        self._among = among

    async def receive_some(self, most: int) -> bytes:
        try:
            data = await self._stream.receive_some(most)
        except trio.ClosedResourceError:
            raise trio.BrokenResourceError from None
        self.moved = time.monotonic()
        return data

    async def send_all(self, data: bytes) -> None:
        self.moved, counted = time.monotonic(), _counted(len(data))
        self.held += counted
        try:
            if counted:
                self._make_room(0)  # an answer is never refused, since its work is done
            with suppress(trio.ClosedResourceError), trio.move_on_after(WRITE_SECONDS):
                return await self._stream.send_all(data)
        finally:
            self.held -= counted
        self.drop()
        raise trio.BrokenResourceError

    async def send_eof(self) -> None:
        with suppress(trio.ClosedResourceError):
            await self._stream.send_eof()

    async def aclose(self) -> None:
        await self._stream.aclose()

    @contextmanager
    def room(self, largest: int) -> Iterator[Callable[[int], None]]:
        """For one request's body. Yields the function that widens it to a size, or refuses."""
        mine = 0

        def widen(size: int) -> None:
            nonlocal mine
            if size > largest:
                raise TooLargeError(f"the request is over {largest >> 20} MB; send it in parts")
            if (more := _counted(size) - mine) > 0:
                if not self._make_room(more):
                    raise UnavailableError("the service has too many large requests under way; try again")
                self.held += more
                mine += more

        try:
            yield widen
        finally:
            self.held -= mine

    @contextmanager
    def at_work(self) -> Iterator[None]:
        """While a request waits for the service, and not for its client, the connection never gives way."""
        self.working += 1
        try:
            yield
        finally:
            self.working -= 1

    def drop(self) -> None:
        self._among.discard(self)
        self.socket.close()

    def _make_room(self, size: int) -> bool:
        def fits() -> bool:
            return sum(other.held for other in self._among) + size <= MOST_BYTES_IN_FLIGHT

        limit = time.monotonic() - _STALLED_SECONDS
        for other in [other for other in self._among if other.held and not other.working]:
            if other is not self and other.moved < limit and not fits():
                other.drop()
        return fits()


def _counted(size: int) -> int:
    return size if size > _SMALL else 0


async def accept_forever(listener: socket.socket, converse: Callable[[Connection], Awaitable[None]]) -> None:
    """It closes the listener when it ends."""
    # Half of the descriptors stay with the store, whatever the clients of two listeners do.
    most, connections = min(MOST_CONNECTIONS, _raised_descriptor_limit() // 4), set[Connection]()

    async def serve(connection: Connection) -> None:
        try:
            with suppress(trio.BrokenResourceError):
                await converse(connection)
        finally:
            connection.drop()

    async with (
        trio.SocketListener(trio.socket.from_stdlib_socket(listener)) as accepting,
        trio.open_nursery() as nursery,
    ):
        while True:
            try:
                stream = await accepting.accept()
            except OSError:  # the machine is out of descriptors or memory
                await trio.sleep(_ACCEPT_AGAIN_SECONDS)
                continue
            if len(connections) < most or _drop_the_idlest(connections):
                connections.add(connection := Connection(stream, connections))
                nursery.start_soon(serve, connection)
            else:
                with suppress(OSError), stream.socket:
                    await stream.socket.send(_TURNED_AWAY)  # a new socket's buffer has room for it


def _drop_the_idlest(connections: set[Connection]) -> bool:
    if idlest := min(
        (one for one in connections if not one.working), key=lambda one: one.moved, default=None
    ):
        idlest.drop()
    return idlest is not None


def _raised_descriptor_limit() -> int:
    """macOS starts a process with 256."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _DESCRIPTORS if hard == resource.RLIM_INFINITY else min(_DESCRIPTORS, hard)
    if soft == resource.RLIM_INFINITY or soft >= wanted:
        return wanted
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
        return wanted
    return soft
