"""`imprint mcp`: stdio, relayed to the service.

Codex starts a turn without the tools of a server that takes over a second to list them. So this imports
neither the SDK nor httpx, which alone would take half of that.
"""

import base64
import json
import os
import socket
import sys
import threading
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import quote

from imprint.client.connection import NotListeningError
from imprint.client.service import Client
from imprint.core.datadir import DataDir
from imprint.core.errors import ImprintError, describe

_VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
_ANSWER_SECONDS = 300
_PARSE_ERROR, _INVALID_REQUEST, _INTERNAL_ERROR = -32700, -32600, -32603


class _OnTheSocket(HTTPConnection):
    def __init__(self, data: DataDir) -> None:
        super().__init__("imprint")
        self._data = data

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(_ANSWER_SECONDS)
        try:
            self.sock.connect(str(self._data.socket()))
        except OSError as error:
            raise NotListeningError from error


class Relay:
    def __init__(self, tools: str, folder: str) -> None:
        self._client = Client()
        self._target = f"/mcp?tools={tools}"
        self._version = ""
        self._writing = threading.Lock()
        self._headers = {
            "content-type": "application/json",
            "accept": "application/json, text/event-stream",
            "x-imprint-cwd": quote(os.fsencode(folder)),
            "x-imprint-session": quote(os.fsencode(os.environ.get("CLAUDE_CODE_SESSION_ID", ""))),
        }

    def run(self) -> None:
        """Until the client closes its end. Calls that are under way are still answered."""
        running: list[threading.Thread] = []
        for line in filter(bytes.strip, sys.stdin.buffer):
            try:
                message = json.loads(line)
            except (ValueError, RecursionError):
                self._fail(None, _PARSE_ERROR, "the line is not JSON")
                continue
            if not isinstance(message, dict):
                self._fail(None, _INVALID_REQUEST, "a message must be a JSON object")
            elif "id" in message and "method" in message:  # the server holds no state to notify
                running = [*filter(threading.Thread.is_alive, running)]
                running.append(threading.Thread(target=self._relay, args=(line, message), daemon=True))
                running[-1].start()
                if message["method"] == "initialize":
                    running[-1].join()
        for thread in running:
            thread.join()

    def _relay(self, line: bytes, message: dict[str, Any]) -> None:
        try:
            answer = json.loads(self._post(line, self._routing(message)))
        except (ImprintError, OSError, ValueError, HTTPException) as error:
            self._fail(
                message["id"], _INTERNAL_ERROR, f"Imprint failed: {describe(error)}; run `imprint doctor`"
            )
            return
        if "jsonrpc" not in answer:
            self._fail(message["id"], _INTERNAL_ERROR, str(answer.get("error")))
            return
        if message["method"] == "initialize":
            self._version = answer.get("result", {}).get("protocolVersion", "")
        self._write(answer | {"id": message["id"]})  # a refusal by the transport has none

    def _routing(self, message: dict[str, Any]) -> dict[str, str]:
        """What stdio carries in the message, HTTP wants in headers too."""
        params = _fields(message.get("params"))
        version = _fields(params.get("_meta")).get(_VERSION_KEY) or self._version
        given = {
            "mcp-protocol-version": version,
            "mcp-method": message["method"],
            "mcp-name": params.get("name"),
        }
        return {name: _header(str(value)) for name, value in given.items() if value}

    def _post(self, body: bytes, routing: dict[str, str]) -> bytes:
        def post() -> bytes:
            with closing(_OnTheSocket(self._client.data)) as http:
                http.request("POST", self._target, body, self._headers | routing)
                return http.getresponse().read()

        try:
            return post()
        except NotListeningError:
            self._client.start()
            return post()

    def _fail(self, request_id: object, code: int, cause: str) -> None:
        self._write({"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": cause}})

    def _write(self, message: dict[str, Any]) -> None:
        with self._writing, suppress(BrokenPipeError):
            sys.stdout.buffer.write(json.dumps(message, separators=(",", ":")).encode() + b"\n")
            sys.stdout.buffer.flush()


def _fields(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _header(value: str) -> str:
    if value.isascii() and value.isprintable() and value == value.strip():
        return value
    return f"=?base64?{base64.b64encode(value.encode(errors='replace')).decode()}?="
