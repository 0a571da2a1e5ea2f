"""The TCP port. It is bound at once, but its server is only imported when a first client comes."""

import importlib
import socket
from collections.abc import Awaitable, Callable
from functools import partial

import structlog
import trio
from trio.lowlevel import ParkingLot

from imprint.core.datadir import DataDir
from imprint.core.errors import UnavailableError, describe
from imprint.core.settings import Settings, exposure
from imprint.serve.asgi import as_app
from imprint.serve.guard import refusal
from imprint.serve.sign_in import SIGN_IN, SignIns
from imprint.sources.hooks.listener import Request, Response

log = structlog.get_logger()

_RETRY_SECONDS = 1
_OPEN_MODES = {
    "permissive": "auth is permissive, so requests without the secret are only logged",
    "disabled": "auth is disabled, so every user of this machine can read and change your memory",
}


class Web:
    def __init__(self, data: DataDir, answer: Callable[[Request], Awaitable[Response]]) -> None:
        self.url: str | None = None
        self.warning = ""
        self._data = data
        self._answer = answer
        self._settings = Settings()
        self._secret = ""
        self._sign_ins = SignIns(data)
        self._listener: socket.socket | None = None
        self._serving = trio.CancelScope()
        self._bound = ParkingLot()

    def configure(self, settings: Settings) -> None:
        """Bind the port, or bind it anew if it has changed. Trouble here never stops capture."""
        moved = (settings.host, settings.port) != (self._settings.host, self._settings.port)
        self._settings, problem = settings, exposure(settings)
        if moved or problem:
            self._close()
        try:
            self._secret = settings.secret or self._data.generated_secret()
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
        return f"{self.url}{SIGN_IN}?ticket={self._sign_ins.tickets.issue()}"

    async def run(self) -> None:
        while True:
            while not (listener := self._listener):
                await self._bound.park()
            with trio.CancelScope() as self._serving:
                try:
                    await self._serve(listener)
                except Exception as error:
                    log.error("tcp server failed", cause=describe(error))
                    await trio.sleep(_RETRY_SECONDS)

    async def _serve(self, listener: socket.socket) -> None:
        await trio.lowlevel.wait_readable(listener)
        server = await trio.to_thread.run_sync(importlib.import_module, "imprint.serve.tcp_server")
        app_for = partial(
            as_app,
            lambda request: refusal(request, self._settings, self._secret, self._sign_ins),
            self._answer_while_signed_in,
        )
        await server.serve_tcp(listener.dup(), app_for)

    async def _answer_while_signed_in(self, request: Request) -> Response:
        """A stream would otherwise outlast its session."""
        has_session = partial(self._sign_ins.has_session, request)
        had_session, response = has_session(self._secret), await self._answer(request)
        if not (had_session and (whole := response.stream)):
            return response

        async def stream(send: Callable[[bytes], Awaitable[None]]) -> None:
            async def send_or_end(part: bytes) -> None:
                if not has_session(self._secret):
                    sending.cancel()
                    await trio.lowlevel.checkpoint()
                await send(part)

            with trio.CancelScope() as sending:
                await whole(send_or_end)

        return response._replace(stream=stream)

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
