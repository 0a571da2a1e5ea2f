"""Where no Python will do, uv fetches one. Its list of downloads names a copy of this one, in a file."""

import json
import os
import platform
import runpy
import subprocess
import sys
import sysconfig
import tarfile
from pathlib import Path

HOME, CHOICE = Path.home(), runpy.run_path(str(Path(__file__).parents[1] / "plugin/scripts/best_python.py"))
NAME = f"python{sysconfig.get_python_version()}"
UNNEEDED = {"test", "site-packages", "__pycache__", Path(sysconfig.get_config_var("LIBPL")).name}

with tarfile.open(archive := HOME / "python.tar.gz", "w:gz", compresslevel=0) as files:
    files.add(Path(sys.executable).resolve(), f"python/bin/{NAME}")
    files.add(
        sysconfig.get_path("stdlib"),
        f"python/lib/{NAME}",
        filter=lambda file: None if Path(file.name).name in UNNEEDED else file,
    )
download = {
    "name": "cpython",
    "arch": {"family": platform.machine(), "variant": None},
    "os": "linux",
    "libc": "gnu",
    **dict(zip(("major", "minor", "patch"), sys.version_info, strict=False)),
    "url": archive.as_uri(),
}
(downloads := HOME / "downloads.json").write_text(json.dumps({"only": download}))
os.environ["UV_PYTHON_DOWNLOADS_JSON_URL"] = str(downloads)

os.environ["PATH"] = ""
CHOICE["best"].__globals__["FOLDERS"] = ()
fetched = Path(CHOICE["best"]())
assert fetched.is_relative_to(HOME / ".local/share/uv/python"), fetched
assert CHOICE["rank_of"](str(fetched)) == CHOICE["WHOLE"]
assert not (HOME / ".local/bin").exists()
subprocess.run([fetched, "-m", "venv", HOME / "venv"], check=True)
print("With no Python that will do, one is fetched")
