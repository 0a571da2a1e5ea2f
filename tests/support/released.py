"""An earlier release, taken from this repository's history, with an interpreter that finds it."""

import io
import subprocess
import sys
import tarfile
import venv
from pathlib import Path

import pytest

from tests.support.product import Imprint

FORMAT_1 = "93f5d2c"


def _archive(commit, *paths):
    root = Path(__file__).parents[2]
    archive = subprocess.run(["git", "archive", commit, *paths], cwd=root, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this checkout lacks the commit {commit}", allow_module_level=True)
    return tarfile.open(fileobj=io.BytesIO(archive.stdout))


def manual(commit):
    """The text of each page, by its file's name."""
    with _archive(commit, "README.md", "docs") as files:
        pages = (page for page in files if page.name.endswith(".md"))
        return {Path(page.name).name: files.extractfile(page).read().decode() for page in pages}


def install(commit, folder):
    with _archive(commit) as files:
        files.extractall(folder / "source")
    venv.create(folder, symlinks=True)
    libraries = (path for path in sys.path if path.endswith("site-packages"))
    [packages] = folder.glob("lib/*/site-packages")
    (packages / "release.pth").write_text("\n".join([str(folder / "source"), *libraries]))
    return folder


class Released(Imprint):
    """Only its commands and hooks are the release's own, so start its service with `flow up`."""

    def __init__(self, folder, data, cwd):
        super().__init__(data, cwd)
        self.client.status()  # asked once, a client leaves an earlier release's service alone
        self._python = str(folder / "bin/python")

    def command(self, *arguments):
        return [self._python, "-m", "imprint", *map(str, arguments)]

    @staticmethod
    def run_text(command, *, stdin, **where):
        return subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=120, **where)

    def raw_hook(self, payload, agent="claude-code"):
        script = (
            "import sys; from imprint.install.agents import DataDir, hook_command;"
            "print(hook_command(sys.argv[1], DataDir(sys.argv[2])))"
        )
        if not hasattr(self, "_hook"):
            self._hook = subprocess.check_output([self._python, "-c", script, agent, self.data], text=True)
        return subprocess.run(self._hook, shell=True, input=payload, capture_output=True, check=True).stdout
