"""Running `git`, so that it reads one repository and does nothing else."""

import os
import subprocess
from contextlib import suppress


def start_git(root: str, *arguments: str) -> subprocess.Popen[bytes]:
    # The service may have been started from a hook that ran under git, with GIT_DIR set.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    return subprocess.Popen(
        ["git", "-C", root, "-c", "core.fsmonitor=false", "-c", "log.showSignature=false", *arguments],
        env=environment | {"GIT_NO_LAZY_FETCH": "1", "GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )


def run_git(root: str, *arguments: str, seconds: float) -> tuple[int, str] | None:
    """The exit code and the output, or None if git is missing or takes too long."""
    with suppress(OSError, subprocess.TimeoutExpired), start_git(root, *arguments) as process:
        try:
            output = process.communicate(timeout=seconds)[0]
        finally:
            process.kill()
        return process.returncode, output.decode(errors="replace")
    return None


def git_output(root: str, *arguments: str, seconds: float = 30) -> str:
    """Empty if git fails."""
    found = run_git(root, *arguments, seconds=seconds)
    return found[1] if found and not found[0] else ""
