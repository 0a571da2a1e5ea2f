"""The child's side of a `Worker`."""

import os
import socket
import threading
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection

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
            module, function, arguments, options = connection.recv()
            answer = failure = None
            try:
                answer = getattr(import_module(module), function)(*arguments, **options)
            except BaseException as error:  # a panic in a native library is no Exception
                failure = describe(error), getattr(error, "strerror", None) or str(error)
            connection.send((answer, failure))


def _main() -> None:
    os.umask(0o077)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    os.environ["ARROW_DEFAULT_MEMORY_POOL"] = "system"  # its own would keep what each batch has freed
    share_heaps()
    control = socket.socket(fileno=0)
    with suppress(OSError):
        while descriptors := socket.recv_fds(control, 1, 1)[1]:
            threading.Thread(target=_serve, args=[Connection(descriptors[0])], daemon=True).start()
    os._exit(0)  # at once, since the next service may be about to write


if __name__ == "__main__":
    _main()
