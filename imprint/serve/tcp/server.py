"""hypercorn, a connection at a time.

Its own `serve` has no bound on connections or on the time to write, and one connection's error ends them all.
"""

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

from imprint.core.connections import accept_forever
from imprint.core.errors import describe
from imprint.serve.host import Host
from imprint.serve.tcp.access import Access
from imprint.serve.tcp.app import AnswerPage, App
from imprint.serve.tcp.peer import is_another_accounts

log = structlog.get_logger()


async def serve_tcp(
    listener: socket.socket, access: Access, host: Host, import_dashboard: Callable[[], AnswerPage]
) -> None:
    app: Any = App(access, host, import_dashboard)  # hypercorn and starlette each type ASGI their own way
    config, context = Config(), WorkerContext(None)
    config.include_server_header = False
    config.errorlog = logging.Logger("hypercorn", logging.CRITICAL)  # its messages can quote requests

    async def converse(stream: Any) -> None:
        try:
            state = {"connection": stream, "is_another_accounts": is_another_accounts(stream.socket)}
            await TCPServer(ASGIWrapper(app), config, context, ConnectionState(state), stream)
        except Exception as error:
            log.warning("connection failed", cause=describe(error))

    await accept_forever(listener, converse)
