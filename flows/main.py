"""The service's process. The socket is bound before any heavy import, so that early hooks can queue."""

import faulthandler
import gc
import os
import socket
import sys
from contextlib import suppress
from typing import NoReturn

from imprint.client.launch import start_successor
from imprint.core.datadir import SOCKET_NAME, DataDir
from imprint.core.environment import LoginShell
from imprint.core.errors import describe
from imprint.core.heap import keep_large_blocks_apart, share_heaps
from imprint.core.settings import load_settings


def run_service(data: DataDir, *, hand_over: bool = False) -> NoReturn:
    """The caller holds the service lock, and this process keeps it until it ends."""
    code = 1
    try:
        if _serve(data) and hand_over:
            start_successor(data)
        code = 0
    except BaseException as error:
        print(f"imprint: the service stopped: {describe(error)}", file=sys.stderr, flush=True)
    finally:
        os._exit(code)  # all is flushed, and an import that is still running must not hold the exit up


def _serve(data: DataDir) -> bool:
    os.umask(0o077)
    faulthandler.enable(all_threads=False)  # it names files and lines, and no values
    os.chdir(data.path)  # so that the socket's name is short, however long the directory's path is
    # With the default 5 ms, each turn of the event loop waits that long for a busy worker thread.
    sys.setswitchinterval(0.0005)
    gc.set_threshold(50_000)  # records hold no cycles, so frequent collections would find nothing
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # a pool would spin between the small products of a search
    with suppress(FileNotFoundError):
        os.unlink(SOCKET_NAME)
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM)
    listener.bind(SOCKET_NAME)
    os.chmod(SOCKET_NAME, 0o600)
    listener.listen(1024)
    mine = os.stat(SOCKET_NAME)
    with suppress(OSError):
        data.lock.write_text(str(os.getpid()))  # only to tell a person; the lock itself decides

    share_heaps()
    keep_large_blocks_apart()
    shell = LoginShell()
    if data.vectors.exists() and load_settings(data).embedder != "off":
        from imprint.providers.embedder import start_worker

        start_worker()  # it loads beside the imports below
    import trio

    from imprint.flows.service import run

    try:
        shell.fill_environment()
        return trio.run(run, data, load_settings(data), listener)
    finally:
        with suppress(FileNotFoundError):
            if os.path.samestat(mine, os.stat(SOCKET_NAME)):
                os.unlink(SOCKET_NAME)


if __name__ == "__main__":
    run_service(DataDir(sys.argv[1]), hand_over=True)
