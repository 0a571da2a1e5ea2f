"""`imprint mcp`: stdio, relayed to the service. Every agent session starts one, so it needs no SDK."""

import base64
import json
import os
import sys
import threading
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from imprint.client.connection import NotListeningError
from imprint.client.service import Client
from imprint.core.errors import ImprintError, describe

_VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
_ANSWER_SECONDS = 300
_PARSE_ERROR, _INVALID_REQUEST, _INTERNAL_ERROR = -32700, -32600, -32603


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
        except (ImprintError, OSError, ValueError) as error:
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
        options = {"content": body, "headers": self._headers | routing, "timeout": _ANSWER_SECONDS}
        try:
            return self._client.connection.post(self._target, **options).content
        except NotListeningError:
            self._client.start()
            return self._client.connection.post(self._target, **options).content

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
