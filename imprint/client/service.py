"""The client side of the socket, shared by the command line and `Memory`."""

import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date
from typing import Any, TypeVar

import msgspec

from imprint import __version__, api
from imprint.client.connection import Connection, KeptOutError, NotListeningError, posted
from imprint.client.launch import is_locked, start_service
from imprint.core.datadir import DataDir
from imprint.core.errors import ConflictError, ImprintError, NotFoundError, TimedOutError, UnavailableError
from imprint.core.records import FORMAT_VERSION

T = TypeVar("T")
OnProgress = Callable[[api.Progress], None]

_ANSWER_SECONDS = 15
_DRAIN_BEFORE_STOP_SECONDS = 60
_ERRORS = {404: NotFoundError, 409: ConflictError, 408: TimedOutError, 503: UnavailableError}


class Client:
    def __init__(self, data_dir: str | os.PathLike[str] | None = None, *, typed: bool = False) -> None:
        """`typed` says that a person gives the arguments, who may mistype a project's name."""
        self.data = DataDir(data_dir)
        self.connection = Connection(self.data)
        self._query = "?typed=1" if typed else ""
        self._has_asked = False

    def close(self) -> None:
        self.connection.close()

    def call(self, name: str, arguments: object, result: type[T], on_progress: OnProgress | None = None) -> T:
        """Run an operation, starting the service if it is down."""
        if not self._has_asked:
            self._first_look()  # an operation may take any time, so a hung service is noticed beforehand
        try:
            try:
                return self._post(name, arguments, result, on_progress)
            except NotListeningError:
                self.start()
                return self._post(name, arguments, result, on_progress)
        except ConnectionError:
            raise UnavailableError(f"the service stopped before it answered; see {self.data.log}") from None

    def events(self, path: str) -> Iterator[str]:
        """The names of a route's server-sent events, for as long as the service runs."""
        self.start()
        with suppress(ConnectionError), self.connection.stream("GET", path) as response:
            for line in response.iter_lines():
                if line.startswith("event: "):
                    yield line.removeprefix("event: ")

    def status(self) -> api.Status:
        """Never starts the service."""
        self._has_asked = True
        with suppress(ConnectionError):
            try:
                return self._post("status", {}, api.Status, timeout=_ANSWER_SECONDS)
            except TimeoutError:
                raise self._hung() from None
        socket, path = str(self.data.socket()), str(self.data.path)
        return api.Status(running=False, socket=socket, health="stopped", version=__version__, data_dir=path)

    def start(self) -> api.Status:
        """Start the service, or find it running, and wait until it has opened the store."""
        if not self._has_asked:
            self._first_look()
        started, last_sign_of_life = False, time.monotonic()
        while not (status := self.status()).ready:
            if status.problems:
                raise UnavailableError(status.problems[0])
            if status.running:
                last_sign_of_life = time.monotonic()  # rebuilding a view takes as long as it takes
            elif started and not is_locked(self.data):
                raise self._failed_start()
            elif time.monotonic() - last_sign_of_life > _ANSWER_SECONDS:
                raise self._hung()
            elif self._is_read_only() and not is_locked(self.data):
                raise KeptOutError(f"the service is down, and this process may not write to {self.data.path}")
            else:
                started = start_service(self.data) or started
            time.sleep(0.02)
        return status

    def stop(self, *, drain: bool = True) -> bool:
        """Returns whether it was running. Without `drain`, transcripts and LanceDB catch up later."""
        deadline = time.monotonic() + _ANSWER_SECONDS
        while not (status := self.status()).running:
            if not is_locked(self.data):
                return False
            if time.monotonic() > deadline:
                raise self._hung()
            time.sleep(0.02)  # it is starting
        with suppress(ConnectionError, TimeoutError, UnavailableError):
            self._post(
                "drain", api.Drain(_DRAIN_BEFORE_STOP_SECONDS if drain else 0, embed=False), api.Status
            )
        with suppress(ConnectionError, TimeoutError, UnavailableError):
            self._post("stop", {}, api.Status, timeout=_ANSWER_SECONDS)
        deadline = time.monotonic() + _DRAIN_BEFORE_STOP_SECONDS
        # A hook may start another service at once, and that one is not waited for.
        while is_locked(self.data) and self.status().pid in (None, status.pid):
            if time.monotonic() > deadline:
                raise self._hung()
            time.sleep(0.02)
        return True

    def _first_look(self) -> None:
        """An earlier release's service would go on without the migration, and with all that it mends."""
        if self.status().ready and self.data.format() < FORMAT_VERSION:
            self.stop(drain=False)

    def _post(
        self,
        name: str,
        arguments: object,
        result: type[T],
        on_progress: OnProgress | None = None,
        timeout: float | None = None,
    ) -> T:
        body, path = bytearray(), f"/imprint/op/{name}{self._query}"
        accept = "application/x-ndjson" if on_progress else "application/json"
        with posted(self.data, path, _encode(arguments), accept, timeout) as response:
            while piece := response.read1(1 << 20):
                body += piece
                while on_progress and body.startswith(b'{"progress"') and (end := body.find(b"\n") + 1):
                    on_progress(msgspec.json.decode(body[:end], type=dict[str, api.Progress])["progress"])
                    del body[:end]
        if body.startswith(b'{"error"'):
            said = json.loads(body)
            raise _ERRORS.get(response.status, ImprintError)(said["error"], said.get("field"))
        return msgspec.json.decode(body, type=result)

    def _is_read_only(self) -> bool:
        return self.data.path.is_dir() and not os.access(self.data.path, os.W_OK)

    def _failed_start(self) -> UnavailableError:
        said = self.data.start_error.read_text(errors="replace").strip().rpartition("\n")[2]
        cause = said.removeprefix("imprint: ") or "the service stopped as it started"
        return UnavailableError(f"{cause}; see {self.data.log.parent}")

    def _hung(self) -> UnavailableError:
        return UnavailableError(f"the service does not answer; end its process, {self.data.lock.read_text()}")


def _encode(arguments: Any) -> bytes:
    # Not msgspec's encoder: it refuses half a surrogate pair, which the service mends.
    try:
        return json.dumps(arguments, default=_plain).encode()
    except TypeError as error:
        fields = arguments if isinstance(arguments, dict) else msgspec.structs.asdict(arguments)
        name = next((name for name, value in fields.items() if _is_unsendable(value)), "arguments")
        raise ImprintError(f"`{name}` holds a value of the wrong kind: {error}", name) from None


def _is_unsendable(value: object) -> bool:
    try:
        json.dumps(value, default=_plain)
    except TypeError:
        return True
    return False


def _plain(value: object) -> object:
    if isinstance(value, msgspec.Struct):
        return dict(zip(value.__struct_encode_fields__, msgspec.structs.astuple(value), strict=True))
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, set | frozenset):
        return sorted(value)
    if isinstance(value, date):
        return value.isoformat()
    raise TypeError(f"a {type(value).__name__} cannot be sent")


def scoped(*, all_projects: bool = False, **arguments: Any) -> dict[str, Any]:
    """A request's fields. A `project`, even an empty one, is read from the current folder."""
    if all_projects:
        arguments.pop("project", None)
    elif "project" in arguments:
        arguments["cwd"] = current_folder()
    return arguments


def current_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        return os.environ.get("PWD", "")
