"""Finding the examples on a page of the manual, and running them."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from typing import NamedTuple

import pytest

from imprint.core.settings import Settings
from tests.support.product import DATA
from tests.support.records import START, Claude, write_lines

BLOCK = re.compile(r"^(?: *<!-- not run: (\S.*?) -->\n)?( *)```(\w*)\n(.*?)^\2```$", re.M | re.S)
PROGRAMS = ("bash", "sh", "git", "curl", "tail")  # all that an example finds, so never a real agent
DEFAULT_URL = f"http://{Settings().host}:{Settings().port}"


class Block(NamedTuple):
    exemption: str
    language: str
    text: str


def blocks(page):
    found = BLOCK.findall(page)
    return [Block(reason, language, textwrap.dedent(text)) for reason, _, language, text in found]


def examples(page):
    return [block for block in blocks(page) if block.language in ("sh", "python") and not block.exemption]


def runner(memory, home, repo, programs, monkeypatch):
    """A user's terminal in the repository shop, with memories, history and a stand-in's key."""
    programs.mkdir()
    for name in PROGRAMS:
        (programs / name).symlink_to(shutil.which(name) or pytest.skip(f"{name} is not installed"))
    (programs / "imprint").write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m imprint "$@"\n')
    (programs / "imprint").chmod(0o700)
    monkeypatch.setenv("PATH", str(programs))
    monkeypatch.delenv("LLM_PROVIDER_ORDER")  # an example chooses the model

    history = write_lines(
        home / ".claude/projects/shop/session.jsonl", [Claude(repo).prompt("Why is it off?")]
    )
    os.utime(history, (START.timestamp(),) * 2)  # or doctor would miss what was written since
    shutil.copy(DATA / "foreign/memorize.json", repo / "memories.json")
    first, second = memory.add_many([{"text": "Logins expire after a day."}, {"text": "Logins need Redis."}])
    status = memory.status()
    url = status.url

    def shell(script):
        script = script.replace(DEFAULT_URL, url)
        script = script.replace("~/.imprint/imprint.sock", shlex.quote(status.socket))
        for address in re.findall(r"\w+://[^/\s]*", re.sub(r"(?:^|\s)#.*", "", script)):
            assert address == url or (address == "http://imprint" and "--unix-socket" in script), address
        done = subprocess.run(
            ["bash", "-euxo", "pipefail", "-c", script],
            env=os.environ | {"ID": first.id, "OTHER": second.id},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stdout

    def run(block):
        if block.language == "sh":
            shell(block.text)
        else:
            exec(compile(block.text, "example", "exec"), {"__name__": "example"})

    return run
