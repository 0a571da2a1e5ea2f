"""Print the path of the Python on which most of Imprint works. `make up` and the plugin both ask.

It runs on whatever `python3` the machine has, which on macOS is 3.9. Each candidate runs it with `rank`.
"""

from __future__ import annotations

import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import suppress
from importlib.util import find_spec

UNUSABLE, WITHOUT_LANCEDB, WITHOUT_ONNXRUNTIME, WHOLE = range(4)
NAMES = ("python3", "python3.13", "python3.14", "python3.12", "python3.11", "python3.15")
FETCHED = ">=3.11,<3.14"  # on these, every platform has all that it can have
# uv's and Homebrew's, which an agent that was started from the Dock does not have on its PATH.
FOLDERS = (os.path.expanduser("~/.local/bin"), "/opt/homebrew/bin", "/usr/local/bin")


def rank(version: tuple[int, ...], system: str, machine: str, release: str) -> int:
    """It follows the markers in pyproject.toml, as .ci/resolve.py checks."""
    macos = int(release.partition(".")[0]) - 9 if system == "darwin" else None  # true up to macOS 15
    if version < (3, 11) or (macos and macos < 15 and version >= (3, 15)):  # RE2 has no wheel there
        return UNUSABLE
    if macos and machine == "x86_64":
        return WITHOUT_LANCEDB
    return WITHOUT_ONNXRUNTIME if version >= ((3, 14) if macos == 13 else (3, 15)) else WHOLE


def own_rank() -> int:
    if sysconfig.get_config_var("Py_GIL_DISABLED") or not find_spec("ensurepip"):
        return UNUSABLE  # a free-threaded build lacks wheels, and Debian packages venv apart
    return rank(sys.version_info[:2], sys.platform, platform.machine(), platform.release())


def rank_of(program: str) -> int:
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        command = [program, "-I", "-B", __file__, "rank"]
        return int(subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=30).stdout)
    return UNUSABLE


def best() -> str:
    folders = [*filter(os.path.isabs, os.get_exec_path()), *FOLDERS]
    found = (shutil.which(name, path=folder) for name in NAMES for folder in folders)
    chosen, highest = "", UNUSABLE
    for program in dict.fromkeys(filter(None, found)):
        if highest < WHOLE and (its := rank_of(program)) > highest:
            chosen, highest = program, its
    return chosen or fetched()


def fetched() -> str:
    """uv downloads one into its own folder, and puts nothing on the PATH."""
    print(f"No Python here can run Imprint, so uv is fetching one ({FETCHED}).", file=sys.stderr)
    with tempfile.TemporaryDirectory() as tools, suppress(OSError, subprocess.CalledProcessError):
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--only-binary", "uv"]
        subprocess.run([*pip, "--target", tools, "uv>=0.8,<1"], stdout=sys.stderr, check=True)
        python = [os.path.join(tools, "bin/uv"), "--directory", tools, "python"]
        subprocess.run([*python, "install", "--no-bin", FETCHED], stdout=sys.stderr, check=True)
        found = subprocess.check_output([*python, "find", "--managed-python", "--system", FETCHED])
        return os.fsdecode(found.rstrip(b"\n"))
    raise SystemExit(
        "That failed. Imprint needs Python 3.11 or later with its venv module, and before macOS 15 at most "
        "3.14; `brew install python@3.13` or `apt install python3-venv` gives one"
    )


if __name__ == "__main__":
    print(own_rank() if sys.argv[1:] == ["rank"] else best())
