"""Runs `python -m MODULE` by forking a process that has done the imports already.

Imports are most of what a test costs. The child is still a process of its own, with the environment, folder
and descriptors that it was given, and it starts at the module's first line.
"""

import gc
import importlib
import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import ExitStack, contextmanager, suppress
from types import SimpleNamespace

import imprint.client.launch
import imprint.core.worker
from imprint.client.launch import DETACHED

# Not the embedder's libraries, which start threads or read the environment as they load. LanceDB starts its
# runtime at the first call, which is made only in a child.
PRELOADED = (
    *("imprint.flows.service", "imprint.serve.mcp_server", "imprint.serve.tcp.server"),
    *("anthropic.resources.messages", "openai.resources.chat", "pyarrow.dataset", "lancedb"),
    *("cyclopts", "docstring_parser", "rich.console", "networkx", "imprint.dashboard.pages"),
    *("httpx", "httpcore", "imprint.sinks.lance.tables", "imprint.sinks.lance.shared_store"),
)
READ_AT_START = ("PYTHON", "LC_", "LD_")


class ForkServer:
    def __init__(self, control):
        self.control = control

    def run(self, command, *, cwd, stdin, stdout, stderr, env=None, pass_fds=(), **apart):
        """As `subprocess.run`, which takes over if the interpreter would have to start differently."""
        env = dict(os.environ) if env is None else env
        given = {"env": env, "cwd": str(cwd), **apart}
        if env.get("LANG") != "C.UTF-8" or any(name.startswith(READ_AT_START) for name in env):
            files = {"stdin": stdin, "stdout": stdout, "stderr": stderr, "pass_fds": pass_fds}
            return subprocess.run(command, **files, **given)
        ours, theirs = socket.socketpair()
        with ours, theirs, open(os.devnull, "r+b") as null:
            streams = [null if stream == subprocess.DEVNULL else stream for stream in (stdin, stdout, stderr)]
            socket.send_fds(
                self.control, [b"."], [*(file.fileno() for file in (theirs, *streams)), *pass_fds]
            )
            theirs.close()
            ours.settimeout(None if "imprint.core.worker_main" in command else 120)
            given |= {"argv": command[command.index("-m") + 1 :], "detached": command[0] == DETACHED[0]}
            ours.sendall(json.dumps(given).encode() + b"\n")
            return subprocess.CompletedProcess(command, int(ours.recv(16)))

    def run_text(self, command, *, env, cwd, stdin):
        with ExitStack() as stack:
            given, *printed = (stack.enter_context(tempfile.TemporaryFile("w+")) for _ in range(3))
            given.write(stdin)
            given.seek(0)
            done = self.run(command, env=env, cwd=cwd, stdin=given, stdout=printed[0], stderr=printed[1])
            done.stdout, done.stderr = (file.seek(0) or file.read() for file in printed)
            return done

    def as_subprocess(self):
        """So that the service and its workers are forked too."""
        return SimpleNamespace(run=self.run, DEVNULL=subprocess.DEVNULL)


@contextmanager
def running(home):
    ours, theirs = socket.socketpair()
    shared = [theirs.fileno(), ours.fileno()]
    # The service sets these two before it imports what reads them.
    early = {"OPENBLAS_NUM_THREADS": "1", "ARROW_DEFAULT_MEMORY_POOL": "system"}
    with ours, theirs:
        process = subprocess.Popen(
            [sys.executable, "-P", __file__, *map(str, shared)],
            stdin=subprocess.PIPE,
            env={"HOME": str(home), "LANG": "C.UTF-8", **early},
            cwd=home,
            pass_fds=shared,
        )
        theirs.close()
        with process:
            yield ForkServer(ours)


def _next_request(requests):
    """Returns only in a child, whose parent reports its exit code. The server ends with its stdin."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while select.select([requests, 0], [], [])[0] == [requests]:
        descriptors = socket.recv_fds(requests, 1, 8)[1]
        if not os.fork():
            requests.close()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            with open(descriptors[0], "rb") as caller:
                request = json.loads(caller.readline())
                if not (child := os.fork()):
                    return request, descriptors[1:4]
                for descriptor in descriptors[1:]:
                    os.close(descriptor)
                with suppress(BrokenPipeError):  # a worker outlives its caller by a moment
                    os.write(descriptors[0], b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
                os._exit(0)
        for descriptor in descriptors:
            os.close(descriptor)
    os._exit(0)


def _become(request, streams):
    for number, descriptor in enumerate(streams):
        os.dup2(descriptor, number)
        os.close(descriptor)
    sys.stdin, sys.stdout = (open(at, mode, closefd=False) for at, mode in enumerate("rw"))  # noqa: SIM115
    os.environ.clear()
    os.environ.update(request["env"])
    os.chdir(request["cwd"])
    time.tzset()
    tempfile.tempdir = None
    if request.get("start_new_session"):
        os.setsid()
    if "process_group" in request:
        os.setpgid(0, request["process_group"])
    if request["detached"] and os.fork():
        os._exit(0)
    sys.argv = request["argv"]


def _main():
    requests, control = (socket.socket(fileno=int(number)) for number in sys.argv[1:])
    control.set_inheritable(False)
    for name in PRELOADED:
        importlib.import_module(name)
    imprint.client.launch.subprocess = imprint.core.worker.subprocess = ForkServer(control).as_subprocess()
    warnings.filterwarnings("ignore", "lancedb fork support")
    gc.freeze()
    _become(*_next_request(requests))
    try:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    except SystemExit as end:  # tearing all those modules down would take as long as the command
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(end.code or 0)


if __name__ == "__main__":
    _main()
