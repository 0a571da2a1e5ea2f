"""What the fault tests share. IMPRINT_TEST_FULL=1 runs them at the counts that take minutes."""

import http.client
import json
import os
import socket
import sys
import sysconfig
import venv
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import psutil

from imprint.language.remembered import REQUEST

_FULL = os.environ.get("IMPRINT_TEST_FULL") == "1"


def scaled(quick, full):
    return full if _FULL else quick


class Hooks:
    """The hook's requests without its process, for large counts."""

    def __init__(self, imprint):
        self.cwd = imprint.cwd
        self._socket = imprint.up().socket

    def fire(self, event, *, session="s1", agent="claude-code", cwd=None, **fields):
        payload = {"hook_event_name": event, "session_id": session, "cwd": str(cwd or self.cwd), **fields}
        connection = http.client.HTTPConnection("imprint")
        with socket.socket(socket.AF_UNIX) as connection.sock:
            connection.sock.connect(self._socket)
            connection.request("POST", f"/imprint/hook/{agent}", json.dumps(payload).encode())
            answer = connection.getresponse()
            body = answer.read()
        assert answer.status == 200, body
        return json.loads(body)["hookSpecificOutput"]["additionalContext"] if body else ""

    def ask(self, text, **fields):
        return self.fire("UserPromptSubmit", prompt=text, **fields)

    def reply(self, text, **fields):
        return self.fire("Stop", last_assistant_message=text, **fields)

    def tool(self, name, given, response, **fields):
        call = {"tool_name": name, "tool_input": given, "tool_use_id": f"toolu_{uuid4().hex}"}
        return self.fire("PostToolUse", tool_response=response, **call, **fields)

    def command(self, line, output, **fields):
        return self.tool("Bash", {"command": line}, {"stdout": output}, **fields)

    def start(self, **fields):
        """The memory that a new session is told."""
        told = self.fire("SessionStart", **{"session": str(uuid4()), "source": "startup", **fields})
        return told.removesuffix(REQUEST).removesuffix("\n")


def texts(imprint, query="", **arguments):
    found = imprint.call("search", **{"query": query, "cwd": str(imprint.cwd), **arguments})
    return [hit["text"] for hit in found["results"]]


def settle(imprint):
    """Waits for the spool, the transcripts and the keyword index. A drain would also wait for LanceDB."""
    imprint.call("reap_sessions", idle_minutes=500_000)


def processes(home):
    """Every live process that has this test's home."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.pid != os.getpid() and process.environ().get("HOME") == str(home):
                found.append(process)
    return found


def python_with(folder, monkeypatch):
    """Runs the product in a new environment. What is put in the returned folder hides installed packages."""
    venv.create(folder, symlinks=True)
    packages = next(Path(folder).glob("lib/*/site-packages"))
    installed = sysconfig.get_path("purelib")
    (packages / "installed.pth").write_text(f"import site; site.addsitedir({installed!r})\n")
    monkeypatch.setattr(sys, "executable", str(folder / "bin/python"))
    return packages
