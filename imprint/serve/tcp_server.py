"""hypercorn, a connection at a time: under its own `serve`, one connection's error ends them all."""

import logging
import socket
from collections.abc import Callable
from typing import Any

import structlog
from hypercorn.app_wrappers import ASGIWrapper
from hypercorn.config import Config
from hypercorn.trio.tcp_server import TCPServer
from hypercorn.trio.worker_context import WorkerContext
from hypercorn.typing import ConnectionState

from imprint.core.errors import describe
from imprint.serve.asgi import App
from imprint.sources.hooks.connections import Connection, accept_forever

log = structlog.get_logger()


async def serve_tcp(listener: socket.socket, app_for: Callable[[Connection], App]) -> None:
    config, context = Config(), WorkerContext(None)
    config.include_server_header = False
    config.errorlog = logging.Logger("hypercorn", logging.CRITICAL)  # its messages can quote requests

    async def converse(stream: Any) -> None:
        try:
            await TCPServer(ASGIWrapper(app_for(stream)), config, context, ConnectionState({}), stream)
        except Exception as error:
            log.warning("connection failed", cause=describe(error))

    await accept_forever(listener, converse)
