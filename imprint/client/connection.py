"""HTTP on the service's socket. Operations go without httpx, which costs 100 ms to import and 1 ms a call."""

import socket
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property
from http.client import HTTPConnection, HTTPException, HTTPResponse
from typing import TYPE_CHECKING, Any

from imprint.core.datadir import DataDir
from imprint.core.errors import UnavailableError

if TYPE_CHECKING:
    import httpx


class KeptOutError(UnavailableError):
    """The fault is not the service's, so it is no reason to start, stop or mend one."""

    def __init__(self, cause: str) -> None:
        way_out = "use the MCP tools, such as memory_recall, or run the command outside it"
        super().__init__(f"{cause}; in an agent's sandbox, {way_out}")


class NotListeningError(ConnectionError):
    """Nothing was sent, so the request can be made again."""


def open_socket(data: DataDir, seconds: float | None) -> socket.socket:
    path = str(data.socket())
    try:
        with ExitStack() as undo:
            opened = undo.enter_context(socket.socket(socket.AF_UNIX))  # a sandbox may forbid even this
            opened.settimeout(seconds)
            opened.connect(path)
            undo.pop_all()
    except PermissionError as error:
        raise KeptOutError(f"this process may not connect to {path} ({error.strerror})") from None
    except OSError as error:
        raise NotListeningError from error
    return opened


@contextmanager
def posted(
    data: DataDir, path: str, body: bytes, accept: str, seconds: float | None
) -> Iterator[HTTPResponse]:
    """Raises ConnectionError or TimeoutError."""
    with closing(HTTPConnection("imprint")) as call:
        call.sock = open_socket(data, seconds)
        try:
            with suppress(ConnectionError):  # a body that is too large is refused before it is all sent
                call.request("POST", path, body, {"accept": accept, "connection": "close"})
            with HTTPResponse(call.sock) as response:
                response.begin()
                yield response
            if response.length:
                raise ConnectionResetError
        except HTTPException as error:
            raise ConnectionResetError from error


class Connection:
    """Safe to use from several threads, and again after `close`."""

    def __init__(self, data: DataDir) -> None:
        self._data = data

    def close(self) -> None:
        if http := vars(self).pop("_http", None):
            http.close()

    @contextmanager
    def stream(self, method: str, path: str, **options: Any) -> Iterator["httpx.Response"]:
        """As httpx's, with no timeout unless one is given. Raises ConnectionError or TimeoutError."""
        import httpx

        self._data.socket()  # renews the short link that a long path needs
        try:
            with self._http.stream(method, path, **options) as response:
                yield response
        except httpx.ConnectError as error:
            open_socket(self._data, 1).close()  # for the cause, which httpx gives only as text
            raise NotListeningError from error
        except httpx.TimeoutException as error:
            raise TimeoutError from error
        except httpx.TransportError as error:
            raise ConnectionResetError from error

    def post(self, path: str, **options: Any) -> "httpx.Response":
        with self.stream("POST", path, **options) as response:
            response.read()
        return response

    @cached_property
    def _http(self) -> "httpx.Client":
        import httpx

        path, unlimited = str(self._data.socket()), httpx.Limits()
        return httpx.Client(
            transport=httpx.HTTPTransport(uds=path, limits=unlimited, verify=False),  # there is no TLS
            base_url="http://imprint",
            headers={"connection": "close"},  # so that none outlives a service, or is shared by a fork
            timeout=None,
            trust_env=False,
        )
