"""An earlier release's manual, commands and hooks."""

import subprocess
from pathlib import Path

import pytest

from bench import release
from tests.support.product import Imprint

FORMAT_1 = release.FORMAT_1


def _known(commit):
    if subprocess.run(["git", "cat-file", "-e", commit], cwd=Path(__file__).parent).returncode:
        pytest.skip(f"this checkout lacks the commit {commit}", allow_module_level=True)
    return commit


def manual(commit):
    """The text of each page, by its file's name."""
    with release.archive(_known(commit), "README.md", "docs") as files:
        pages = (page for page in files if page.name.endswith(".md"))
        return {Path(page.name).name: files.extractfile(page).read().decode() for page in pages}


def install(commit, folder):
    return release.install(_known(commit), folder)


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
