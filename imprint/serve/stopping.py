"""What stops the service, other than a request."""

import signal

import trio

from imprint.core.datadir import SOCKET_NAME, DataDir
from imprint.serve.host import Host


async def stop_on_signal(host: Host) -> None:
    with trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
        async for _ in signals:
            host.stop()


async def stop_if_store_vanishes(host: Host, data: DataDir) -> None:
    """Without its socket or its lock nobody can reach this service, and a second one could start."""
    mine = _service_files(data)
    while _service_files(data) == mine:  # noqa: ASYNC110
        await trio.sleep(2)
    host.stop()


def _service_files(data: DataDir) -> list[int]:
    try:
        return [path.stat().st_ino for path in (data.lock, data.path / SOCKET_NAME)]
    except OSError:
        return []
