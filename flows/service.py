"""The service: the socket and the TCP port, and behind them the flow, which a rebuild opens anew."""

import os
import socket
from functools import partial
from typing import TYPE_CHECKING

import structlog
import trio

from imprint import __version__
from imprint.core.datadir import DataDir
from imprint.core.errors import describe
from imprint.core.service_log import log_to
from imprint.core.settings import Settings
from imprint.flows.flow import Flow
from imprint.flows.views import open_stores
from imprint.recall.window import Windows
from imprint.serve import installation
from imprint.serve.host import Host
from imprint.serve.routes import answer_on_socket
from imprint.serve.stopping import stop_if_store_vanishes, stop_on_signal
from imprint.serve.tcp.port import TcpPort
from imprint.sources.hooks import listener

if TYPE_CHECKING:
    from imprint.serve.tcp.app import AnswerPage

log = structlog.get_logger()


async def run(data: DataDir, settings: Settings, unix_socket: socket.socket) -> bool:
    """Returns whether it stopped for a newer installation."""
    log_to(data.log)
    log.info("service started", version=__version__, pid=os.getpid())
    data.note_program()
    port = TcpPort(data)
    port.configure(settings)
    host = Host(data, port)
    is_replaced = False

    async def stop_if_replaced() -> None:
        nonlocal is_replaced
        is_replaced = await installation.replaced() and not host.stopping
        host.stop()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(stop_if_replaced)
        nursery.start_soon(listener.serve, unix_socket, partial(answer_on_socket, host), host.answering)
        nursery.start_soon(port.run, host, _import_dashboard)
        nursery.start_soon(stop_on_signal, host)
        nursery.start_soon(stop_if_store_vanishes, host, data)
        try:
            await _run_flows(data, settings, host, port)
        except Exception as error:
            log.error("service failed", cause=describe(error))
            raise
        await host.finish()
        nursery.cancel_scope.cancel()
    log.info("service stopped")
    return is_replaced


async def _run_flows(data: DataDir, settings: Settings, host: Host, port: TcpPort) -> None:
    rebuild, windows = False, Windows()
    while stores := await host.open_when_there_is_room(partial(open_stores, data, rebuild=rebuild)):
        flow = Flow(data, settings, stores, windows, port, host.operations)
        host.offer(flow.operations)
        await flow.run()
        await trio.to_thread.run_sync(stores.close)
        if flow.lifecycle.maintenance:
            await flow.lifecycle.maintenance.run()
        if not flow.lifecycle.reopen_next:
            return
        rebuild, settings = flow.lifecycle.rebuild_next, flow.settings()


def _import_dashboard() -> "AnswerPage":
    from imprint.dashboard.pages import answer_page

    return answer_page
