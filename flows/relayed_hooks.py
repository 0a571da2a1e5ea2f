"""A hook that an agent sends to the relay as an MCP call. It ends as the command hook would have."""

import json
import os
import select
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import Any
from urllib.parse import quote
from weakref import WeakSet

import imprint
from imprint.client.connection import open_socket
from imprint.core.agents import agent_named
from imprint.core.datadir import DataDir
from imprint.core.errors import ImprintError
from imprint.core.switches import DISABLED

_ANSWER_SECONDS = 1.0
_TAKEN_FOR_HUNG_SECONDS = 30
_NOT_TEXT = ("tool_input", "tool_response", "is_interrupt")


class RelayedHooks:
    """Safe to use from several threads."""

    def __init__(self, data: DataDir) -> None:
        self._data = data
        self._entrypoint = quote(os.fsencode(os.environ.get("CLAUDE_CODE_ENTRYPOINT", "")))
        self._is_disabled = os.environ.get("IMPRINT_DISABLE") == "1"
        self._idle: list[socket.socket] = []
        self._spooling = WeakSet[subprocess.Popen[bytes]]()
        self._overdue: tuple[socket.socket, float] | None = None  # a request, and until when it counts

    def answer(self, arguments: dict[str, Any], meta: dict[str, Any]) -> str:
        """What the command hook would have printed."""
        fired, sender = time.time_ns() // 1000, quote(str(arguments.get("sender")), safe="+")
        if self._withholds(str(arguments.get("session_id", "")), fired):
            return ""
        payload = json.dumps(payload_of(arguments, meta), ensure_ascii=False).encode(
            errors="backslashreplace"
        )
        target = f"/imprint/hook/{sender}?at={fired}&entrypoint={self._entrypoint}"
        head = f"POST {target} HTTP/1.1\r\nHost: imprint\r\nContent-Length: {len(payload)}\r\n\r\n"
        if not self._is_hung() and (printed := self._ask(head.encode() + payload)) is not None:
            return printed.decode()
        with suppress(OSError):  # there is no room for a process; the transcript still has the event
            self._hand_over([sender, str(self._data.path), str(fired)], payload)
        return ""

    def close(self) -> None:
        """The agent waited for no event to be spooled, so this does."""
        for child in [*self._spooling]:
            child.wait()

    def _hand_over(self, arguments: list[str], payload: bytes) -> None:
        """To the command hook's own slow path, which spools it and starts the service, relay or no relay."""
        script, nowhere = os.path.join(os.path.dirname(imprint.__file__), "hook.py"), subprocess.DEVNULL
        command = [sys.executable, "-I", "-S", script, *arguments]
        child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere)
        self._spooling.add(child)
        threading.Thread(target=child.wait, daemon=True).start()
        assert child.stdin
        with child.stdin:
            child.stdin.write(payload)

    def _withholds(self, session: str, fired: int) -> bool:
        """The start's command hook saw the agent's whole environment, which the relay may not have."""
        note = f"{self._data.withheld}/{session.encode(errors='replace')[:100].hex()}{DISABLED}"
        if not self._is_disabled:
            if not os.path.exists(note):
                return False
            from imprint.stages.consent.withheld_sessions import WithheldSessions

            if WithheldSessions(self._data).still_disabled(session) is None:
                return False
        with suppress(OSError):  # as the command hook notes it, so that the transcript stays out too
            self._data.withheld.mkdir(mode=0o700, exist_ok=True)
            with open(os.open(note, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "wb") as file:
                file.write(b"%d\n" % fired)
        return True

    def _is_hung(self) -> bool:
        """Only one hook waits for a service that does not answer."""
        if overdue := self._overdue:
            if time.monotonic() < overdue[1] and not select.select([overdue[0]], [], [], 0)[0]:
                return True
            self._overdue = None
        return False

    def _ask(self, request: bytes) -> bytes | None:
        """None if the service did not take the event."""
        with suppress(IndexError, ConnectionError):  # none is idle, or the service has closed it since
            return self._exchange(self._idle.pop(), request)
        with suppress(OSError, ImprintError):
            return self._exchange(open_socket(self._data, _ANSWER_SECONDS), request)
        return None

    def _exchange(self, connection: socket.socket, request: bytes) -> bytes | None:
        answer = b""
        try:
            connection.sendall(request)
            while part := connection.recv(65536):
                answer += part
                headers, is_whole, body = answer.partition(b"\r\n\r\n")
                if is_whole and b"content-length: %d" % len(body) in headers.split(b"\r\n"):
                    self._idle.append(connection) if answer[9:10] == b"2" else connection.close()
                    return {b"2": body, b"4": b""}.get(answer[9:10])
        except TimeoutError:
            self._overdue = connection, time.monotonic() + _TAKEN_FOR_HUNG_SECONDS
            return None
        except OSError:
            pass
        connection.close()
        raise ConnectionResetError


def payload_of(arguments: dict[str, Any], meta: dict[str, Any]) -> dict[str, Any]:
    """The payload from which the agent filled in the hook's template."""
    session = str(arguments.get("session_id", ""))
    fields = arguments | {"session_id": session}
    if agent_named(str(fields.pop("sender", "")).partition("+")[0]).templates_give_text:
        for name in fields.keys() & _NOT_TEXT:
            with suppress(TypeError, ValueError, RecursionError):
                fields[name] = json.loads(fields[name]) if _is_encoded(name, fields[name]) else fields[name]
    # Codex fails a hook whose template names a field that is absent, as `agent_id` is outside a subagent.
    if (thread := meta.get("threadId", session)) != session:
        fields["agent_id"] = thread
    return fields


def _is_encoded(name: str, value: object) -> bool:
    return name == "is_interrupt" or str(value).startswith(("{", "["))
