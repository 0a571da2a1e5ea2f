"""An earlier release, taken from this repository's history, with an interpreter that finds it."""

import io
import subprocess
import sys
import tarfile
import venv
from pathlib import Path

from bench.sandbox import CHECKOUT

FORMAT_1 = "93f5d2c"


def archive(commit: str, *paths: str) -> tarfile.TarFile:
    packed = subprocess.check_output(["git", "archive", commit, *paths], cwd=CHECKOUT)
    return tarfile.open(fileobj=io.BytesIO(packed))


def install(commit: str, folder: Path) -> Path:
    with archive(commit) as files:
        files.extractall(folder / "source")
    venv.create(folder, symlinks=True)
    libraries = (path for path in sys.path if path.endswith("site-packages"))
    [packages] = folder.glob("lib/*/site-packages")
    (packages / "release.pth").write_text("\n".join([str(folder / "source"), *libraries]))
    return folder
