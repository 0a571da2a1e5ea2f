"""Native libraries run in a child process, which starts at the first call and ends when idle.

A process never gives a loaded library's memory back, and one that crashes takes its process with it.
"""

import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from imprint.core.errors import UnavailableError, describe

_ADVICE = "reinstall it, then run `imprint flow down`"


class WorkerError(UnavailableError):
    """`said` is the library's own message, which may quote stored text."""

    def __init__(self, message: str, said: str = "") -> None:
        super().__init__(message)
        self.said = said or message


class Worker:
    """Calls block, and may come from several threads. Each finds its state on disk or in its arguments."""

    def __init__(self, *libraries: str, idle_seconds: float) -> None:
        self._libraries = libraries
        self._idle_seconds = idle_seconds
        self._lock = threading.Lock()
        self._child: _Child | None = None

    @property
    def is_awake(self) -> bool:
        child = self._child
        return child is not None and child.has_answered and not child.exit.done()

    def module(self, name: str) -> Any:
        """Stands in for a module that only the child imports."""
        return _Module(partial(self.call, name))

    def wake(self) -> None:
        self.call("os", "getpid")

    def call(self, module: str, function: str, /, *arguments: Any, **options: Any) -> Any:
        with self._lock:
            if self._child is None or self._child.exit.done():
                self._child = self._start()
            child = self._child
            child.calls += 1
        try:
            answer = child.call((module, function, arguments, options))
        except (EOFError, OSError):
            raise WorkerError(f"{self._libraries[-1]}'s process ended ({child.ending()})") from None
        finally:
            with self._lock:
                child.calls, child.used = child.calls - 1, time.monotonic()
        child.has_answered = True
        return answer

    def _start(self) -> "_Child":
        try:
            child = _Child()
        except (OSError, RuntimeError) as error:  # no descriptor or thread is left
            raise WorkerError(f"{self._libraries[-1]}'s process cannot start ({describe(error)})") from None
        for library in self._libraries:
            try:
                child.call(("imprint.core.worker_main", "load", (library,), {}))
            except (EOFError, OSError):
                raise WorkerError(f"{library} crashes as it loads ({child.ending()}); {_ADVICE}") from None
            except WorkerError as error:  # an import's error quotes no captured text
                child.ending()
                raise WorkerError(f"{library} does not load ({error.said}); {_ADVICE}") from None
        threading.Thread(target=self._end_when_idle, args=[child], daemon=True).start()
        return child

    def _end_when_idle(self, child: "_Child") -> None:
        while not child.exit.done():
            with self._lock:
                left = self._idle_seconds - (0 if child.calls else time.monotonic() - child.used)
                if left <= 0:
                    self._child = None if self._child is child else self._child
                    break
            wait([child.exit], left)
        child.ending()


class _Child:
    """It ends as soon as its standard input closes, and so with its parent."""

    def __init__(self) -> None:
        self.calls, self.used, self.has_answered = 0, time.monotonic(), False
        self.exit = Future[int]()
        self._free: list[Connection] = []  # each is served by a thread of its own there
        self._control, theirs = socket.socketpair()
        threading.Thread(target=self._run, args=[theirs], daemon=True).start()

    def call(self, request: tuple[str, str, tuple[Any, ...], dict[str, Any]]) -> Any:
        try:
            connection = self._free.pop()
        except IndexError:
            connection = self._connect()
        connection.send(request)
        answer, failure = connection.recv()
        self._free.append(connection)
        if failure:
            raise WorkerError(*failure)
        return answer

    def ending(self) -> str:
        """Ends it, and says how it went."""
        self._control.close()
        self._free.clear()
        code = self.exit.result()
        return signal.Signals(-code).name if code < 0 else f"exit code {code}"

    def _connect(self) -> Connection:
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(self._control, [b"."], [theirs.fileno()])
        return Connection(ours.detach())

    def _run(self, control: socket.socket) -> None:
        command = [sys.executable, "-P", f"-Xutf8={sys.flags.utf8_mode}", "-m", "imprint.core.worker_main"]
        quiet, code = subprocess.DEVNULL, 127
        streams: dict[str, Any] = {"stdin": control, "stdout": quiet, "stderr": quiet}
        try:
            # In a group of its own, so that Ctrl-C leaves it to finish the service's last calls. A session of
            # its own would get its own share of the processor from Linux, however low its threads' priority.
            with control, suppress(OSError):
                code = subprocess.run(command, **streams, cwd="/", process_group=0).returncode
        finally:
            self.exit.set_result(code)


class _Module:
    def __init__(self, call: Callable[..., Any]) -> None:
        self._call = call

    def __getattr__(self, function: str) -> Callable[..., Any]:
        return partial(self._call, function)
