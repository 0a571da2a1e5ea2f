"""Noticing that the installed program has changed under the service.

Much is imported at its first use, so a service that stayed would mix two versions, or find nothing.
"""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import structlog
import trio

import imprint
from imprint.core.right_of_way import HOOKS_FIRST

log = structlog.get_logger()

_LOOK_SECONDS = 2
_LONGEST_PAUSE = 60
_Marks = dict[str, tuple[int, int]]


async def replaced() -> bool:
    """Returns True once a new installation can take over, and False once there is none.

    While an installer is at work, or what it left does not load, this service stays: a hook could not spool.
    """
    source_files = await trio.to_thread.run_sync(_source_files)
    mine = seen = await trio.to_thread.run_sync(_marks, source_files)
    pause = _LOOK_SECONDS
    while True:
        await trio.sleep(pause)
        before, seen = seen, await trio.to_thread.run_sync(_marks, source_files)
        if seen == mine or seen != before:
            pause = _LOOK_SECONDS
        elif not (sys.executable in seen and imprint.__file__ in seen):
            log.warning("the installation is gone")
            return False
        elif await _loads():
            log.info("the installation has changed")
            return True
        else:
            pause = min(pause * 2, _LONGEST_PAUSE)


def _source_files() -> list[str]:
    # In a checkout, four of the packages are beside `imprint`, and links inside it lead to them.
    walk = os.walk(imprint.__path__[0], followlinks=True)
    return [os.path.join(folder, name) for folder, _, names in walk for name in names if name.endswith(".py")]


def _marks(source_files: list[str]) -> _Marks:
    """Of the Python, of Imprint's source, and of each installed distribution."""
    marks = {}
    packages = Path(trio.__file__).parents[1]
    for path in HOOKS_FIRST.given([sys.executable, *source_files, *map(str, packages.glob("*.dist-info"))]):
        with suppress(OSError):
            found = os.stat(path)
            marks[path] = (found.st_ino, found.st_mtime_ns)
    return marks


async def _loads() -> bool:
    command = [
        sys.executable,
        "-P",
        "-c",
        "import imprint.cli.flow, imprint.flows.service, imprint.flows.spool",
    ]
    with suppress(OSError, subprocess.CalledProcessError):
        await trio.run_process(command, stderr=subprocess.DEVNULL, cwd="/")
        return True
    return False
