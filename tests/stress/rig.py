"""A service of the test's own, and raw requests to it."""

import json
import socket
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

from tests.support.product import eventually

_QUICK_TICKS = {
    "operations.settling._TICK_SECONDS": 0.05,
    "sources.boundaries._TICK_SECONDS": 0.05,
    "operations.decaying._LOOK_EVERY": 0.05,
    "operations.retention._LOOK_EVERY": 0.05,
}


class Rig:
    """The test's own service, on a clock that the test can move."""

    def __init__(self, imprint):
        self.imprint = imprint
        self.process = None
        self.set_clock()

    def start(self, changes=None, *, wait=True):
        self.stop()
        arguments = [f"{name}={number}" for name, number in (_QUICK_TICKS | (changes or {})).items()]
        script = Path(__file__).with_name("service.py")
        self.process = subprocess.Popen([sys.executable, "-P", script, self.imprint.data, *arguments])
        if wait:
            eventually(lambda: self.process.poll() is not None or self.imprint.client.status().ready)
            assert self.process.poll() is None

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()
        self.imprint.client.close()

    def set_clock(self, **ahead):
        draft = self.imprint.data.with_name("clock.new")
        draft.write_text(str(timedelta(**ahead).total_seconds()))
        draft.replace(draft.with_name("clock"))

    def hook(self, event="UserPromptSubmit", session="s1", **fields):
        """Posted with no time of its own, so the service's clock dates it. Returns what would be printed."""
        payload = {"hook_event_name": event, "session_id": session, "cwd": str(self.imprint.cwd), **fields}
        status, body = exchange(self.connect("socket"), request("/imprint/hook/claude-code", payload))
        assert status == 200, body
        return body.decode()

    def connect(self, door):
        if door == "socket":
            address = str(self.imprint.client.data.socket())
        else:
            address = ("127.0.0.1", int(self.imprint.client.status().url.rpartition(":")[2]))
        stream = socket.socket(socket.AF_UNIX if door == "socket" else socket.AF_INET)
        stream.connect(address)
        stream.settimeout(60)
        return stream

    def texts(self, **arguments):
        return [entry["text"] for entry in self.imprint.entries(**arguments)]


def head(path, length):
    lines = [f"POST {path} HTTP/1.1", "Host: localhost", "Authorization: Bearer dummy", "Connection: close"]
    lines += ["Content-Type: application/json", "Accept: application/json, text/event-stream"]
    return "\r\n".join([*lines, f"Content-Length: {length}", "", ""]).encode()


def request(path, body):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    return head(path, len(body)) + body


def exchange(stream, content):
    """The status and the body of the answer."""
    with stream, stream.makefile("rb") as answer:
        if content:
            stream.sendall(content)
        start, _, body = answer.read().partition(b"\r\n\r\n")
    return int(start[9:12]), body
