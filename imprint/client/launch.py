"""Starting the service. A file lock decides who the service is, so racing starts give one."""

import fcntl
import os
import subprocess
import sys

from imprint.core.datadir import DataDir
from imprint.core.environment import passed_on
from imprint.core.settings import load_settings

# The shell ends at once, so the starter has nothing to wait for, and the service is nobody's child.
DETACHED = ("/bin/sh", "-c", '"$@" &', "imprint")


def take_lock(data: DataDir) -> int | None:
    """The descriptor that holds the service lock, or None if another process has it."""
    descriptor = os.open(data.lock, os.O_RDONLY | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


def is_locked(data: DataDir) -> bool:
    if not data.lock.exists():
        return False
    if (descriptor := take_lock(data)) is not None:
        os.close(descriptor)
    return descriptor is None


def start_service(data: DataDir) -> bool:
    """Start it in the background, unless it is there. Returns at once, and whether this call started it."""
    data.prepare()
    load_settings(data)  # a bad setting is reported here, where the user can see it
    lock = take_lock(data)
    if lock is None:
        return False
    # The child inherits the lock, so there is no moment at which a second starter could take it.
    with open(lock, "rb"), open(data.start_error, "wb", opener=_private) as errors:
        subprocess.run(
            [*DETACHED, sys.executable, "-P", "-X", "utf8", "-m", "imprint.flows.main", str(data.path)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            cwd="/",
            env=passed_on(os.environ) | _absolute_embedder(),
            pass_fds=[lock],
            start_new_session=True,
        )
    return True


def start_successor(data: DataDir) -> None:
    """For a service that is about to end. The new installation's command waits for its lock."""
    command = [*DETACHED, sys.executable, "-P", "-m", "imprint", "flow", "up"]
    quiet = subprocess.DEVNULL
    environment = os.environ | {"IMPRINT_DATA_DIR": str(data.path)}
    subprocess.run(command, stdin=quiet, stdout=quiet, stderr=quiet, cwd="/", env=environment)


def _absolute_embedder() -> dict[str, str]:
    """The service runs in another folder, so a relative path must be settled here."""
    name = os.environ.get("IMPRINT_EMBEDDER", "")
    return {"IMPRINT_EMBEDDER": os.path.abspath(name)} if name != "off" and os.path.isdir(name) else {}


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
