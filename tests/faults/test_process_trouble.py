"""Stray processes, fights over the store, and libraries that do not load."""

import json
import os
import subprocess
import sys
import threading
import time
import venv
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException

import psutil
import pytest

from imprint.install.agents import hook_command
from tests.faults.support import Hooks, processes, python_with, scaled, settle, texts
from tests.support.product import eventually

pytestmark = pytest.mark.cold


def test_racing_hooks_at_a_dead_socket_start_one_service_and_signal_nobody(imprint, repo, home):
    imprint.up()
    imprint.kill()
    venv.create(other := home / "other", symlinks=True)
    (next(other.glob("lib/*/site-packages")) / "imprint.py").write_text("raise SystemExit(2)")
    (repo / "msgspec.py").write_text("raise SystemExit(2)")
    environment = os.environ | {"PATH": f"{other}/bin", "VIRTUAL_ENV": str(other), "PYTHONPATH": str(repo)}
    command, said = (
        hook_command("codex", imprint.client.data),
        [f"prompt {n}" for n in range(scaled(8, 20))],
    )

    def fire(text):
        payload = {
            "hook_event_name": "UserPromptSubmit",
            "session_id": text,
            "cwd": str(repo),
            "prompt": text,
        }
        subprocess.run(
            command, shell=True, input=json.dumps(payload).encode(), env=environment, cwd=repo, check=True
        )

    with subprocess.Popen(
        ["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={"PATH": os.defpath}
    ) as bystander:
        imprint.client.data.lock.write_text(str(bystander.pid))
        with ThreadPoolExecutor(len(said)) as pool:
            list(pool.map(fire, said))
        pid = eventually(lambda: (status := imprint.client.status()).ready and status.pid)
        eventually(lambda: [process.pid for process in processes(home)] == [pid])
        settle(imprint)
        assert sorted(texts(imprint, limit=100)) == sorted(said)
        assert imprint.client.data.log.read_text().count("service started") == 2
        assert psutil.Process(pid).cmdline()[0] == sys.executable
        imprint.kill()
        imprint.client.data.lock.write_text(str(bystander.pid))
        imprint.client.stop()
        assert (bystander.communicate(b"alive")[0], bystander.returncode) == (b"alive", 0)


def test_killed_sessions_and_services_leave_one_process_that_rests(imprint, repo, home):
    def session(number):
        """An agent that is killed while its MCP server runs."""
        script = f"{sys.executable} -m imprint mcp; :"
        with subprocess.Popen(
            script, shell=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=repo
        ) as agent:
            agent.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}\n')
            agent.stdin.flush()
            assert agent.stdout.readline()
            agent.kill()

    def work(numbers):
        hooks = Hooks(imprint)
        for number in numbers:
            hooks.start(session=f"s{number}")
            hooks.ask(f"Find out why report {number} is slow.", session=f"s{number}")

    for round in range(scaled(1, 10)):
        work(range(round * 5, round * 5 + 5))
        for number in range(scaled(1, 5)):
            session(number)
        imprint.kill()
    service, sizes = psutil.Process(imprint.up().pid), []
    for batch in range(1, scaled(5, 41)):
        work(range(batch * 100, batch * 100 + scaled(10, 50)))
        imprint.call("drain")
        sizes.append(service.memory_info().rss >> 20)
    assert sizes[-1] - sizes[len(sizes) // 2] < 30
    eventually(lambda: service in processes(home))

    def written():
        return {path: path.stat().st_mtime_ns for path in home.parent.rglob("*")}

    resting = written()
    time.sleep(scaled(2.2, 70))  # longer than the service's tick
    assert written() == resting


def test_eight_sessions_and_the_command_survive_a_kill_and_a_truncated_index(imprint, repo):
    hooks, acknowledged = Hooks(imprint), []

    def write(session):
        with suppress(OSError, HTTPException, AssertionError):
            for number in range(100_000):
                hooks.ask(text := f"{session} says {number}", session=session)
                acknowledged.append(text)

    writers = [threading.Thread(target=write, args=[f"s{number}"]) for number in range(8)]
    for writer in writers:
        writer.start()
    eventually(lambda: len(acknowledged) >= len(writers))
    imprint.run("save", "Saved by the command.")
    acknowledged.append("Saved by the command.")
    imprint.kill()
    for writer in writers:
        writer.join()
    for path in imprint.client.data.tantivy.glob("*.term"):
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    stored = [entry["text"] for entry in imprint.entries()]
    assert len(stored) == len(set(stored))
    assert set(acknowledged) <= set(stored)
    assert "rebuilding view" in imprint.client.data.log.read_text()
    assert texts(imprint, "command") == ["Saved by the command."]


def test_a_vector_library_that_crashes_on_import_costs_only_the_vectors(embedder, imprint, home, monkeypatch):
    packages = python_with(home / "env", monkeypatch)
    crash = "import resource, signal\nresource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
    for name, failure in {"lancedb": "SIGILL", "onnxruntime": "SIGSEGV"}.items():
        (packages / name).mkdir()
        (packages / name / "__init__.py").write_text(f"{crash}signal.raise_signal(signal.{failure})")
    Hooks(imprint).ask("Before the crash.")
    pid = imprint.call("drain")["pid"]
    imprint.hook("UserPromptSubmit", prompt="After the crash.")
    status = imprint.call("drain")
    assert (status["pid"], status["embedder"]["state"]) == (pid, "failed")
    assert "onnxruntime crashes as it loads (SIGSEGV)" in status["embedder"]["cause"]
    assert "lancedb crashes as it loads (SIGILL)" in status["problems"][0]
    assert sorted(texts(imprint, "crash")) == ["After the crash.", "Before the crash."]
    assert "failing" not in Hooks(imprint).start()

    imprint.kill()
    (packages / "lancedb/__init__.py").write_text(
        "raise ImportError('libgomp.so.1: cannot open shared object')"
    )
    status = imprint.call("drain")
    assert "lancedb does not load (ImportError: libgomp.so.1" in status["problems"][0]
    assert len(texts(imprint, "crash")) == 2
    imprint.client.data.vectors.mkdir()  # from the time when the library still loaded
    imprint.call("erase", matching="Before the", confirm=True)
    assert texts(imprint, "crash") == ["After the crash."]
    assert not imprint.client.data.vectors.exists()
    assert b"Before the" not in imprint.stored_bytes()
