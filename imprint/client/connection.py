"""Requests on the service's socket, by h11 alone: a full HTTP client takes longer to import than a search."""

import socket
from collections.abc import Callable
from contextlib import suppress

import h11


class NotListeningError(OSError):
    """Nothing was sent, so the request can be made again."""


class Connections:
    """Safe to use from several threads. A connection is kept for the next request."""

    def __init__(self, path: Callable[[], str]) -> None:
        self._path = path
        self._idle: list[socket.socket] = []

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    __del__ = close

    def post(
        self, target: str, body: bytes, accept: str, timeout: float | None, take: Callable[[bytes], object]
    ) -> int:
        """Gives the body to `take` as it arrives, and returns the status. Raises OSError."""
        stream, http = self._reused() or self._opened(timeout), h11.Connection(h11.CLIENT)
        headers = [("host", "imprint"), ("accept", accept), ("content-length", str(len(body)))]
        events = (
            h11.Request(method="POST", target=target, headers=headers),
            h11.Data(body),
            h11.EndOfMessage(),
        )
        try:
            stream.settimeout(timeout)
            with suppress(ConnectionError):  # a refusal can come before the body is through
                stream.sendall(b"".join(http.send(event) or b"" for event in events))
            status = _received(stream, http, take)
        except BaseException:
            stream.close()
            raise
        if http.their_state is h11.DONE and status == 200:
            self._idle.append(stream)
        else:
            stream.close()
        return status

    def _reused(self) -> socket.socket | None:
        with suppress(IndexError):
            while True:
                stream = self._idle.pop()
                stream.setblocking(False)
                try:
                    stream.recv(1)  # only one that the service has closed has anything to read
                except BlockingIOError:
                    return stream
                except OSError:
                    pass
                stream.close()
        return None

    def _opened(self, timeout: float | None) -> socket.socket:
        path, stream = self._path(), socket.socket(socket.AF_UNIX, socket.SOCK_STREAM)
        try:
            stream.settimeout(timeout)
            stream.connect(path)
        except OSError as error:
            stream.close()
            raise NotListeningError from error
        return stream


def _received(stream: socket.socket, http: h11.Connection, take: Callable[[bytes], object]) -> int:
    status = 0
    try:
        while not isinstance(event := http.next_event(), h11.EndOfMessage):
            if event is h11.NEED_DATA:
                http.receive_data(stream.recv(1 << 18))
            elif isinstance(event, h11.Response):
                status = event.status_code
            elif isinstance(event, h11.Data):
                take(event.data)
    except h11.RemoteProtocolError as error:
        raise ConnectionResetError from error
    return status
