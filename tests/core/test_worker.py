"""Native libraries in child processes, which end when idle."""

import os
import signal
import threading

import psutil
import pytest

from imprint.core.worker import Worker, WorkerError
from tests.faults.support import processes
from tests.support.product import eventually

pytestmark = pytest.mark.cold


def test_a_worker_ends_when_idle_but_not_during_a_call_and_comes_back():
    worker = Worker("json", idle_seconds=0.3)
    first = worker.call("os", "getpid")
    worker.call("time", "sleep", 0.7)
    eventually(lambda: not worker.is_awake and not psutil.pid_exists(first))
    assert worker.call("os", "getpid") not in (first, os.getpid())


def test_a_failure_is_named_without_its_words_and_a_crash_by_its_signal():
    worker = Worker("json", idle_seconds=1)
    with pytest.raises(WorkerError, match=r"^ValueError at") as failure:
        worker.call("builtins", "int", "stored text")
    assert "stored text" in failure.value.said
    with pytest.raises(WorkerError, match=r"json's process ended \(SIGKILL\)"):
        worker.call("signal", "raise_signal", signal.SIGKILL)
    assert worker.call("json", "dumps", [1]) == "[1]"


def test_a_worker_that_was_killed_is_not_awake_and_leaves_no_thread_or_descriptor():
    worker, me = Worker("json", idle_seconds=600), psutil.Process()
    threads, descriptors = set(threading.enumerate()), me.num_fds()
    os.kill(worker.call("os", "getpid"), signal.SIGKILL)
    eventually(lambda: not worker.is_awake)
    eventually(lambda: set(threading.enumerate()) <= threads and me.num_fds() <= descriptors)


def test_a_worker_that_cannot_start_fails_as_any_other(monkeypatch):
    monkeypatch.setattr("sys.executable", "/no/such/python")
    with pytest.raises(WorkerError, match="exit code 127"):
        Worker("json", idle_seconds=1).wake()


def test_search_by_meaning_works_again_once_the_workers_have_gone(embedder, imprint, memory, home):
    memory.add("Passwords are hashed with argon2, never with bcrypt.", kind="decision")
    memory.drain()
    [before] = memory.search("how are passwords protected")
    service = psutil.Process(imprint.up().pid)
    assert not any(name in m.path for m in service.memory_maps() for name in ("lance", "arrow", "onnx"))
    assert not list(home.rglob("deviceid")), "onnxruntime's telemetry is on"
    assert service.children()
    for worker in service.children():
        worker.kill()
    eventually(lambda: not service.children())
    assert memory.search("how are passwords protected")[0].signals["cosine"] == before.signals["cosine"] > 0

    imprint.kill()
    eventually(lambda: not processes(home))
