"""The TCP port. It is bound at once, but its server is only imported when a first client comes."""

import socket
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

import structlog
import trio
from trio.lowlevel import ParkingLot

from imprint.core.datadir import DataDir
from imprint.core.errors import UnavailableError, describe
from imprint.core.settings import Settings, exposure
from imprint.serve.host import Host
from imprint.serve.tcp.access import SIGN_IN, Access, SignIns

if TYPE_CHECKING:
    from imprint.serve.tcp.app import AnswerPage

log = structlog.get_logger()

_RETRY_SECONDS = 1
_OPEN_MODES = {
    "permissive": "auth is permissive, so requests without the secret are only logged",
    "disabled": "auth is disabled, so every user of this machine can read and change your memory",
}


class TcpPort:
    def __init__(self, data: DataDir) -> None:
        self.url: str | None = None
        self.warning = ""
        self._data = data
        self._access = Access(SignIns(data))
        self._listener: socket.socket | None = None
        self._serving = trio.CancelScope()
        self._bound = ParkingLot()

    def configure(self, settings: Settings) -> None:
        """Bind the port, or bind it anew if it has changed. Trouble here never stops capture."""
        moved = (settings.host, settings.port) != (self._access.settings.host, self._access.settings.port)
        self._access.settings, problem = settings, exposure(settings)
        if moved or problem:
            self._close()
        try:
            self._access.secret = settings.secret or self._data.generated_secret()
            if not self._listener and not problem:
                self._bind(settings.host, settings.port)
        except (OSError, TypeError, ValueError) as error:
            fix = "free it, or run `imprint config set port N`"
            problem = f"cannot listen on {settings.host}:{settings.port} ({describe(error)}); {fix}"
        warning = f"the TCP port is closed: {problem}" if problem else _OPEN_MODES.get(settings.auth_mode, "")
        if warning and warning != self.warning:
            log.warning("tcp port", cause=warning)
        self.warning = warning

    def sign_in_link(self) -> str:
        if not self.url:
            raise UnavailableError(self.warning)
        return f"{self.url}{SIGN_IN}?ticket={self._access.tickets.issue()}"

    async def run(self, host: Host, import_dashboard: Callable[[], "AnswerPage"]) -> None:
        while True:
            while not (listener := self._listener):
                await self._bound.park()
            with trio.CancelScope() as self._serving:
                try:
                    await trio.lowlevel.wait_readable(listener)
                    serve_tcp = await trio.to_thread.run_sync(_import_server)
                    await serve_tcp(listener.dup(), self._access, host, import_dashboard)
                except Exception as error:
                    log.error("tcp server failed", cause=describe(error))
                    await trio.sleep(_RETRY_SECONDS)

    def _bind(self, host: str, port: int) -> None:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self._listener = socket.create_server((host, port), family=family, backlog=128)
        reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        name = f"[{reachable}]" if family == socket.AF_INET6 else reachable
        self.url = f"http://{name}:{self._listener.getsockname()[1]}"
        self._bound.unpark_all()

    def _close(self) -> None:
        self._serving.cancel()
        if self._listener:
            trio.lowlevel.notify_closing(self._listener)
            self._listener.close()
        self._listener = self.url = None


def _import_server() -> Callable[..., Awaitable[None]]:
    from imprint.serve.tcp.server import serve_tcp

    return serve_tcp
