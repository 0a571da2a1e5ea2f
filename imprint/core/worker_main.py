"""The child's side of a `Worker`."""

import os
import socket
import threading
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection
from typing import Any

from imprint.core.errors import describe
from imprint.core.heap import share_heaps


def load(library: str) -> None:
    try:
        import_module(library)
    except (ImportError, OSError) as error:
        said = str(error).strip().partition("\n")[0][:200]
        raise ImportError(f"{type(error).__name__}: {said}") from None


def _serve(connection: Connection) -> None:
    with connection, suppress(EOFError, OSError):
        while True:
            connection.send(_answer(*connection.recv()))


def _answer(module: str, function: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> object:
    try:
        return getattr(import_module(module), function)(*arguments, **options), None
    except BaseException as error:  # a panic in a native library is no Exception
        return None, (describe(error), getattr(error, "strerror", None) or str(error))


def _main() -> None:
    os.umask(0o077)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    os.environ["ARROW_DEFAULT_MEMORY_POOL"] = "system"  # its own would keep what each batch has freed
    # Otherwise its import alone makes a device id in the home folder, and starts an uploader.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    share_heaps()
    control = socket.socket(fileno=0)
    with suppress(OSError):
        while descriptors := socket.recv_fds(control, 1, 1)[1]:
            threading.Thread(target=_serve, args=[Connection(descriptors[0])], daemon=True).start()
    os._exit(0)  # at once, since the next service may be about to write


if __name__ == "__main__":
    _main()
