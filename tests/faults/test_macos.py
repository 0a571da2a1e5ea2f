"""What differs on macOS, as far as it can be shown elsewhere."""

import errno
import json
import os
import re
import subprocess

import pytest

from imprint.install.agents import hook_command
from tests.conftest import ROOT
from tests.faults.support import processes, python_with
from tests.support.product import eventually

FULL_SYNC = """
import fcntl, os
real, fcntl.F_FULLFSYNC = fcntl.fcntl, 51_000
def refusing(descriptor, command, *rest):
    if command == fcntl.F_FULLFSYNC:
        raise OSError({number}, os.strerror({number}))
    return real(descriptor, command, *rest)
fcntl.fcntl = refusing
"""


@pytest.mark.cold
@pytest.mark.parametrize("number", [errno.ENOTSUP, errno.EIO], ids=["refused", "failed"])
def test_a_full_flush_may_be_refused_and_may_not_fail(imprint, home, monkeypatch, number):
    packages = python_with(home / "env", monkeypatch)
    (packages / "sitecustomize.py").write_text(FULL_SYNC.format(number=number))
    if number == errno.EIO:
        assert os.strerror(number) in imprint.run("save", "Prices are cents.", code=1).stderr
    else:
        imprint.run("save", "Prices are cents.")
        assert imprint.found("cents") == ["Prices are cents."]


def test_nothing_forks_without_exec():
    for folder in ("imprint", "flows", "sinks", "sources", "stages", "plugin"):
        for path in (ROOT / folder).rglob("*.py"):
            assert not re.search(
                r"\.fork(pty)?\(|preexec_fn|multiprocessing(?!\.connection)|ProcessPool", path.read_text()
            ), path


def test_a_hook_whose_time_runs_out_returns_and_its_child_keeps_the_event(imprint, home, monkeypatch):
    gate = home / "gate"
    (python_with(home / "env", monkeypatch) / "sitecustomize.py").write_text(
        f"import os, time\nwhile not os.path.exists({str(gate)!r}): time.sleep(0.05)"
    )
    payload = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(imprint.cwd)}
    payload |= {"prompt": "Why is the quokka slow?", "padding": "x" * (1 << 20)}  # more than a pipe holds
    command = hook_command("claude-code", imprint.client.data)
    done = subprocess.run(command, shell=True, input=json.dumps(payload).encode(), capture_output=True)
    assert (done.returncode, done.stdout, len(processes(home))) == (0, b"", 1)
    gate.touch()
    assert eventually(lambda: imprint.found("quokka")) == ["Why is the quokka slow?"]
