"""HTTP on the service's socket. httpx is slow to import, so that waits for the first request."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

from imprint.core.datadir import DataDir

if TYPE_CHECKING:
    import httpx


class NotListeningError(ConnectionError):
    """Nothing was sent, so the request can be made again."""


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

        socket, unlimited = str(self._data.socket()), httpx.Limits()
        return httpx.Client(
            transport=httpx.HTTPTransport(uds=socket, limits=unlimited, verify=False),  # there is no TLS
            base_url="http://imprint",
            headers={"connection": "close"},  # so that none outlives a service, or is shared by a fork
            timeout=None,
            trust_env=False,
        )
