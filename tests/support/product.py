"""Driving the real command, the real hook and the real socket."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from uuid import uuid4

import httpx
import psutil
import pytest

from imprint.client.launch import is_locked
from imprint.client.service import Client
from imprint.core.datadir import DataDir
from imprint.install.agents import hook_command
from imprint.language.remembered import REQUEST
from imprint.sinks.journal.packing import content_of

DATA = Path(__file__).parent.parent / "data"


def git(folder, *arguments):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    identity = [
        "-c",
        "user.name=Test",
        "-c",
        "user.email=test@example.invalid",
        "-c",
        "init.defaultBranch=main",
    ]
    return subprocess.run(
        ["git", *identity, *map(str, arguments)], cwd=folder, check=True, capture_output=True, text=True
    ).stdout


def make_repo(path, remote=None):
    path.mkdir(parents=True)
    (path / "cart.py").write_text(
        "def total(prices, discount):\n    return int(sum(prices) * (1 - discount))\n"
    )
    if not shutil.which("git"):  # enough of a repository for the tests that never run git
        (path / ".git").mkdir()
        (path / ".git/HEAD").write_text("ref: refs/heads/main\n")
        return path
    git(path, "init")
    git(path, "add", ".")
    git(path, "commit", "-m", f"Start {uuid4()}")
    if remote:
        git(path, "remote", "add", "origin", remote)
    return path


def eventually(check, seconds=40):
    """Wait for a condition that nothing announces. The limit only stops a hang and is no speed target."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return result


def _has_ended(pid):
    """A dying process may give up its lock while its socket still takes a request."""
    try:
        process = psutil.Process(pid)
        return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() == 1
    except psutil.NoSuchProcess:
        return True


class Imprint:
    def __init__(self, data, cwd):
        self.data = data
        self.cwd = cwd
        self.client = Client(data)

    def command(self, *arguments):
        return [sys.executable, "-m", "imprint", *map(str, arguments)]

    @staticmethod
    def run_text(command, *, stdin, **where):
        return subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=120, **where)

    def run(self, *arguments, cwd=None, code=0, stdin=""):
        environment = os.environ | {"IMPRINT_DATA_DIR": str(self.data)}
        done = self.run_text(self.command(*arguments), env=environment, cwd=cwd or self.cwd, stdin=stdin)
        assert done.returncode == code, done.stderr
        return done

    def json(self, *arguments, cwd=None):
        return json.loads(self.run(*arguments, "--json", cwd=cwd).stdout)

    def doctor(self):
        done = self.run_text(self.command("doctor", "--json"), env=dict(os.environ), cwd=self.cwd, stdin="")
        report = json.loads(done.stdout)
        assert done.returncode == (report["status"] != "ok")
        return report

    def found(self, query, *options):
        """The texts that a search gives."""
        return [hit["text"] for hit in self.json("search", query, *options)["results"]]

    def up(self):
        return self.client.start()

    def call(self, operation, **arguments):
        return self.client.call(operation, arguments, dict)

    def post(self, path, body):
        transport = httpx.HTTPTransport(uds=self.up().socket, verify=False)
        with httpx.Client(transport=transport, base_url="http://imprint", timeout=60) as http:
            return http.post(path, content=body if isinstance(body, bytes) else json.dumps(body))

    def entries(self, **arguments):
        """Every searchable entry, oldest first, but for what a boundary adds by rule, in its own time."""
        found = self.call("search", **{"query": "", "limit": 10_000, **arguments})["results"]
        return [entry for entry in reversed(found) if entry["source"] != "derived"]

    def raw_hook(self, payload, agent="claude-code"):
        command = hook_command(agent, DataDir(self.data))
        done = subprocess.run(command, shell=True, input=payload, capture_output=True, timeout=60)
        assert (done.returncode, done.stderr) == (0, b"")
        return done.stdout

    def hook(self, event, **fields):
        """Fire a hook, and return the memory that it injects, without a start's request to the agent."""
        return self.whole_hook(event, **fields).removesuffix(REQUEST).removesuffix("\n")

    def whole_hook(self, event, *, agent="claude-code", session="s1", cwd=None, **fields):
        payload = {"hook_event_name": event, "session_id": session, "cwd": str(cwd or self.cwd), **fields}
        printed = self.raw_hook(json.dumps(payload).encode(), agent)
        if not printed:
            return ""
        answer = json.loads(printed)
        answer.pop("systemMessage", None)  # for the user
        if not answer:
            return ""
        context = answer["hookSpecificOutput"]["additionalContext"]
        assert answer == {"hookSpecificOutput": {"hookEventName": event, "additionalContext": context}}
        return context

    def tool(self, name, tool_input, response=None, **fields):
        event = "PostToolUseFailure" if "error" in fields else "PostToolUse"
        fields.setdefault("tool_use_id", f"toolu_{uuid4().hex}")
        return self.hook(event, tool_name=name, tool_input=tool_input, tool_response=response, **fields)

    def stage(self, name):
        return next(stage for stage in self.client.status().stages if stage.name == name)

    def stored_bytes(self):
        """All that is on disk in readable form. The journal holds all that the compressed views do."""
        held = []
        for folder, folders, names in os.walk(self.data):
            folders[:] = [name for name in folders if name not in ("tantivy", "lancedb")]
            for name in names:
                with suppress(OSError):  # the socket, or a draft that has been renamed meanwhile
                    held.append(content_of(Path(folder, name)))
        return b"\n".join(held)

    def kill(self):
        """`kill -9` for the service of this test's store."""
        while is_locked(self.client.data):
            if pid := self.client.status().pid:
                os.kill(pid, signal.SIGKILL)
                eventually(partial(_has_ended, pid))
            time.sleep(0.02)
        self.client.close()
