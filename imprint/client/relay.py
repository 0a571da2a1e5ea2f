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
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from typing import Any, NotRequired, TypedDict
from urllib.parse import quote
from weakref import WeakValueDictionary

import msgspec

from imprint.client import opening
from imprint.client.connection import NotListeningError, open_socket
from imprint.client.service import Client
from imprint.core.agents import HOOK_TOOL
from imprint.core.datadir import DataDir
from imprint.core.errors import ImprintError, describe
from imprint.core.notices import failing

Message = dict[str, Any]
AnswerHook = Callable[[Message, Message], str]  # from its arguments and its `_meta`
_VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
_ANSWER_SECONDS = 300
_LARGEST_HOOK = 8 << 20
_MOST_AT_ONCE = 1024  # so that no hook queues behind slow calls
_PARSE_ERROR, _INVALID_REQUEST, _INTERNAL_ERROR = -32700, -32600, -32603


class _WithTranscript(TypedDict):
    transcript_path: str


class _Named(TypedDict):
    name: str
    arguments: _WithTranscript
    _meta: NotRequired[Message]


class _Head(TypedDict):
    id: str | int
    method: str
    params: _Named


class _Call(HTTPConnection):
    """One request, on a connection of its own. Another thread may cancel it."""

    def __init__(self, data: DataDir, message: Message) -> None:
        super().__init__("imprint")
        self.message = message
        self.is_cancelled = False
        self._data = data
        self._socket: socket.socket | None = None  # `sock` is given up once the answer begins

    def connect(self) -> None:
        self.sock = self._socket = open_socket(self._data, _ANSWER_SECONDS)
        if self.is_cancelled:
            raise ConnectionAbortedError

    def cancel(self) -> None:
        """Over HTTP, to hang up is to cancel."""
        self.is_cancelled = True
        if self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)


class Relay:
    def __init__(self, tools: str, folder: str, answer_hook: AnswerHook) -> None:
        self._client = Client()
        self._tools = tools
        self._answer_hook = answer_hook
        self._version = ""
        self._under_way = WeakValueDictionary[object, _Call]()
        self._writing = threading.Lock()
        self._headers = {
            "content-type": "application/json",
            "accept": "application/json, text/event-stream",
            "x-imprint-cwd": quote(os.fsencode(folder)),
        }
        self._session = os.environ.get("CLAUDE_CODE_SESSION_ID", "")

    def run(self) -> None:
        """Until the client closes its end. Calls that are under way are still answered."""
        with ThreadPoolExecutor(_MOST_AT_ONCE) as threads:
            self._read(threads)

    def _read(self, threads: ThreadPoolExecutor) -> None:
        for line in filter(bytes.strip, sys.stdin.buffer):
            try:
                sent = _decoded(line)
            except (ValueError, RecursionError):
                self._write(_failure(None, _PARSE_ERROR, "the line is not JSON"))
                continue
            is_batch = isinstance(sent, list) and bool(sent)
            taken = [
                one for message in (sent if is_batch else [sent]) if (one := self._take(message, is_batch))
            ]
            calls = [one for one in taken if isinstance(one, _Call)]
            if not calls or calls[0].message["method"] == "initialize":  # later ones need its version
                self._answer(taken, is_batch)
            else:
                threads.submit(self._answer, taken, is_batch)

    def _take(self, sent: object, is_batched: bool) -> _Call | Message | None:
        """A call to make, a refusal, or nothing for a message that gets no answer."""
        message = _fields(sent)
        method, request_id = message.get("method"), _as_id(message.get("id"))
        if method is None and message.keys() & {"result", "error"}:
            return None
        if not isinstance(method, str) or ("id" in message and request_id is None):
            cause = "a message must be a JSON object with a `method`, and any `id` a string or a whole number"
            return _failure(request_id, _INVALID_REQUEST, cause)
        if request_id is None:  # the server holds no state, so no other notification concerns it
            named = _as_id(_fields(message.get("params")).get("requestId"))
            if method == "notifications/cancelled" and (cancelled := self._under_way.get(named)):
                cancelled.cancel()
            return None
        if method == "initialize" and is_batched:
            return _failure(request_id, _INVALID_REQUEST, "`initialize` cannot be part of a batch")
        self._under_way[request_id] = call = _Call(self._client.data, message)
        return call

    def _answer(self, taken: list[_Call | Message], is_batch: bool) -> None:
        made = [(one, self._relay(one) if isinstance(one, _Call) else one) for one in taken]
        if answers := [answer for one, answer in made if not (isinstance(one, _Call) and one.is_cancelled)]:
            self._write(answers if is_batch else answers[0])

    def _relay(self, call: _Call) -> Message:
        request_id = call.message["id"]
        try:
            result = self._own_result(call.message)
            answer: Message = {"jsonrpc": "2.0", "result": result} if result else json.loads(self._post(call))
        except (ImprintError, OSError, ValueError, RecursionError, HTTPException) as error:
            return _failure(request_id, _INTERNAL_ERROR, failing("MCP server", describe(error)))
        if "jsonrpc" not in answer:
            return _failure(request_id, _INTERNAL_ERROR, str(answer.get("error")))
        if _is_a_sound_call(call.message) and _VERSION_KEY in _fields(call.message["params"].get("_meta")):
            answer["result"] |= opening.COMPLETE
        if call.message["method"] == "initialize":
            self._version = answer.get("result", {}).get("protocolVersion", "")
        return answer | {"id": request_id}  # a refusal by the transport has none

    def _own_result(self, message: Message) -> Message | None:
        method, params = message["method"], _fields(message.get("params"))
        meta = _fields(params.get("_meta"))
        if method == "tools/call" and params.get("name") == HOOK_TOOL:
            arguments = _fields(params.get("arguments"))
            # The relay outlives `/clear` and `/resume`, and a hook comes before each of the model's calls.
            self._session = str(arguments.get("session_id", self._session))
            printed = self._answer_hook(arguments, meta) if arguments else ""
            result = {"content": [{"type": "text", "text": printed}]}
            return result | opening.COMPLETE if _VERSION_KEY in meta else result
        version = params.get("protocolVersion") if method == "initialize" else meta.get(_VERSION_KEY)
        return opening.opening(method, version, self._tools) if method in opening.METHODS else None

    def _routing(self, message: Message) -> dict[str, str]:
        """What stdio carries in the message, HTTP wants in headers too."""
        params = _fields(message.get("params"))
        version = _fields(params.get("_meta")).get(_VERSION_KEY) or self._version
        given = {
            "mcp-protocol-version": version,
            "mcp-method": message["method"],
            "mcp-name": params.get("name"),
        }
        return {name: _header(str(value)) for name, value in given.items() if value}

    def _post(self, call: _Call) -> bytes:
        body, headers = json.dumps(call.message).encode(), self._headers | self._routing(call.message)
        headers["x-imprint-session"] = quote(self._session, errors="replace")
        with closing(call):
            try:
                call.connect()
            except NotListeningError:
                self._client.start()
                call.connect()
            path = "/mcp/tool" if _is_a_sound_call(call.message) else "/mcp"
            call.request("POST", f"{path}?tools={self._tools}", body, headers)
            return call.getresponse().read()

    def _write(self, message: Message | list[Message]) -> None:
        with self._writing, suppress(BrokenPipeError):
            sys.stdout.buffer.write(json.dumps(message, separators=(",", ":")).encode() + b"\n")
            sys.stdout.buffer.flush()


def _is_a_sound_call(message: Message) -> bool:
    """Any other message is for the SDK to answer, or to refuse."""
    params = _fields(message.get("params"))
    return (
        message["method"] == "tools/call"
        and isinstance(params.get("name"), str)
        and isinstance(params.get("arguments", {}), dict)
        and opening.is_known(_fields(params.get("_meta")).get(_VERSION_KEY))
    )


def _decoded(line: bytes) -> Any:
    """A huge hook loses its arguments, which would take 15 times their size, if a transcript has them."""
    if len(line) > _LARGEST_HOOK:
        with suppress(ValueError):
            params = (head := msgspec.json.decode(line, type=_Head))["params"]
            if params["name"] == HOOK_TOOL and os.path.isfile(params["arguments"]["transcript_path"]):
                return {**head, "params": {**params, "arguments": {}}}
    return json.loads(line)


def _failure(request_id: object, code: int, cause: str) -> Message:
    return {"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": cause}}


def _as_id(value: object) -> str | int | None:
    return value if isinstance(value, str | int) and not isinstance(value, bool) else None


def _fields(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _header(value: str) -> str:
    if value.isascii() and value.isprintable() and value == value.strip():
        return value
    return f"=?base64?{base64.b64encode(value.encode(errors='replace')).decode()}?="
