"""The service: the socket and the TCP port, and behind them the flow, which a rebuild opens anew."""

import logging
import math
import os
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from logging.handlers import RotatingFileHandler

import structlog
import trio
from trio.lowlevel import ParkingLot

from imprint import __version__, api
from imprint.core.datadir import SOCKET_NAME, DataDir
from imprint.core.errors import UnavailableError, describe, is_out_of_room
from imprint.core.settings import Settings
from imprint.flows.flow import Flow
from imprint.flows.views import open_stores
from imprint.operations.table import Operations
from imprint.recall.window import Windows
from imprint.serve.routes import answer
from imprint.serve.tcp_port import Web
from imprint.sinks.stores import Stores
from imprint.sources.hooks.listener import Request, Responder, Response, serve

log = structlog.get_logger()

_LAST_ANSWERS_SECONDS = 2
_OPEN_AGAIN_SECONDS = 2


class Service:
    def __init__(self, data: DataDir, settings: Settings) -> None:
        self._data = data
        self._settings = settings
        self._flow: Flow | None = None
        self._stopping = False
        self._maintaining = False
        self._no_room = ""  # why the store does not open
        self._answering = 0
        self._changed = ParkingLot()
        self._web = Web(data, self._answer)

    async def run(self, listener: socket.socket) -> None:
        _log_to_file(self._data)
        log.info("service started", version=__version__, pid=os.getpid())
        self._data.note_program()
        self._web.configure(self._settings)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(serve, listener, self._answer_on_socket)
            nursery.start_soon(self._web.run)
            nursery.start_soon(self._stop_on_signal)
            nursery.start_soon(self._stop_if_store_vanishes)
            try:
                await self._run_flows()
            except Exception as error:
                log.error("service failed", cause=describe(error))
                raise
            self._stop()
            with trio.move_on_after(_LAST_ANSWERS_SECONDS):
                while self._answering:
                    await self._changed.park()
            nursery.cancel_scope.cancel()
        log.info("service stopped")

    async def operations(self, patience: float) -> Operations:
        with trio.move_on_after(patience):
            while not self._stopping:
                if self._flow and not self._flow.lifecycle.closing.is_set():
                    return self._flow.operations
                if self._no_room:
                    raise UnavailableError(self._no_room)
                if self._maintaining and patience < math.inf:
                    break  # it takes long, and a hook can spool
                await self._changed.park()
        raise UnavailableError(f"the service is {'stopping' if self._stopping else 'starting'}; try again")

    def status(self) -> api.Status:
        if self._flow and not self._flow.lifecycle.closing.is_set():
            return self._flow.health.status()
        return api.Status(
            running=True,
            pid=os.getpid(),
            socket=str(self._data.socket()),
            url=self._web.url,
            health="stalled" if self._no_room else "backlog",
            problems=[self._no_room] if self._no_room else [],
            version=__version__,
            data_dir=str(self._data.path),
        )

    async def _run_flows(self) -> None:
        rebuild, windows = False, Windows()
        while not self._stopping:
            if not (stores := await self._opened(rebuild)):
                continue
            self._flow = flow = Flow(self._data, self._settings, stores, windows, self._web, self.operations)
            self._maintaining = False
            if self._stopping:
                flow.lifecycle.close()
            self._changed.unpark_all()
            await flow.run()
            await trio.to_thread.run_sync(stores.close)
            if flow.lifecycle.maintenance:
                self._maintaining = True
                await flow.lifecycle.maintenance.run()
            rebuild, self._settings = flow.lifecycle.rebuild_next, flow.settings()
            if not flow.lifecycle.reopen_next:
                return

    async def _opened(self, rebuild: bool) -> Stores | None:
        """On a full disk the service stays, since it could not even write down why it ended."""
        try:
            stores = await trio.to_thread.run_sync(partial(open_stores, self._data, rebuild=rebuild))
        except Exception as error:
            if not is_out_of_room(error):
                raise
            self._no_room = f"cannot write to {self._data.path}: {describe(error)}; make room there"
        else:
            self._no_room = ""
            return stores
        self._changed.unpark_all()
        with trio.move_on_after(_OPEN_AGAIN_SECONDS):
            while not self._stopping:
                await self._changed.park()
        return None

    async def _answer_on_socket(self, request: Request, responder: Responder) -> None:
        if self._no_room and request.path == "/imprint/op/stop":  # there is no flow to carry it out
            self._stop()
        with self._counted():
            await responder.finish(await answer(self, request, responder.send_line))

    async def _answer(self, request: Request) -> Response:
        with self._counted():
            return await answer(self, request)

    @contextmanager
    def _counted(self) -> Iterator[None]:
        self._answering += 1
        try:
            yield
        finally:
            self._answering -= 1
            if self._stopping:
                self._changed.unpark_all()

    def _stop(self) -> None:
        self._stopping = True
        if self._flow:
            self._flow.lifecycle.close()
        self._changed.unpark_all()

    async def _stop_on_signal(self) -> None:
        with trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
            async for _ in signals:
                self._stop()

    async def _stop_if_store_vanishes(self) -> None:
        """Without its socket or its lock nobody can reach this service, and a second one could start."""
        mine = _service_files(self._data)
        while _service_files(self._data) == mine:  # noqa: ASYNC110
            await trio.sleep(2)
        self._stop()


def _service_files(data: DataDir) -> list[int]:
    try:
        return [path.stat().st_ino for path in (data.lock, data.path / SOCKET_NAME)]
    except OSError:
        return []


def _log_to_file(data: DataDir) -> None:
    """Log calls pass names, paths and counts. Captured text and exception messages never go in."""
    logger = logging.Logger("imprint")
    logger.addHandler(RotatingFileHandler(data.log, maxBytes=2 << 20, backupCount=3, encoding="utf-8"))
    logging.raiseExceptions = False  # a full disk must not turn a log line into a failure
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.JSONRenderer(),
        ],
        logger_factory=lambda *_: logger,
    )
