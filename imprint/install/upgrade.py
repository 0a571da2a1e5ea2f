"""Installing the newest version from where this one came."""

import importlib.util
import shutil
import subprocess
import sys
from pathlib import Path

from imprint.code.origin import DISTRIBUTION, origin, upstream
from imprint.core.errors import ImprintError


def upgrade() -> str:
    """Returns where it came from."""
    found = origin()
    if found is None:
        raise ImprintError(
            "nothing records where Imprint was installed from; install it again by path or git URL"
        )
    if not found.folder:
        # Many commits share one version, and pip would take the installed one for current.
        _install("--force-reinstall", "--no-deps", found.requirement)
        _install(DISTRIBUTION)  # it is there now, so this only brings what it needs
        return found.requirement
    manifest = Path(found.folder, "pyproject.toml")
    if not manifest.is_file():
        raise ImprintError(f"{found.folder}, which Imprint was installed from, is gone; install it again")
    before = manifest.read_bytes()
    if upstream(found.folder):
        _run("git", "-C", found.folder, "pull", "--ff-only", "--quiet")
    if not found.editable:
        _install(found.folder)
    elif manifest.read_bytes() != before:
        _install("--editable", found.folder)
    return found.folder


def _install(*arguments: str) -> None:
    if importlib.util.find_spec("pip"):
        options = ("--quiet", "--disable-pip-version-check", "--prefer-binary")
        _run(sys.executable, "-P", "-m", "pip", "install", *options, *arguments)
    elif shutil.which("uv"):
        _run("uv", "pip", "install", "--quiet", "--python", sys.executable, *arguments)
    else:
        raise ImprintError("this Python has no pip; upgrade Imprint with the tool that installed it")


def _run(*command: str) -> None:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if done.returncode:
        lines = done.stderr.strip().splitlines() or ["it printed no cause"]
        cause = next((line for line in lines if line.lower().startswith(("fatal", "error"))), lines[-1])
        raise ImprintError(f"{'git' if command[0] == 'git' else 'pip'} failed: {cause}")
