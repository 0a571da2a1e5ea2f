"""Forked tests have much imported already, which would hide a cycle in a module that is loaded late."""

import pkgutil
import re
import subprocess
import sys

import imprint.cli
from tests.conftest import ROOT

# An import inside a function, or a module's name in a string.
LATE = re.compile(r'(?:^ +from |^ +import |")(imprint(?:\.\w+){2,})[\s"]', re.M)
EACH_ALONE = """
import importlib, sys
for module in sys.argv[1:]:
    for name in [name for name in sys.modules if name.partition(".")[0] == "imprint"]:
        del sys.modules[name]
    importlib.import_module(module)
"""


def test_each_command_and_each_module_that_is_loaded_late_can_be_the_first_to_be_imported():
    folders = ("imprint", "flows", "sinks", "sources", "stages")
    sources = (path.read_text("utf-8") for folder in folders for path in (ROOT / folder).rglob("*.py"))
    modules = {name for source in sources for name in LATE.findall(source)}
    modules |= {found.name for found in pkgutil.iter_modules(imprint.cli.__path__, "imprint.cli.")}
    assert {"imprint.cli.main", "imprint.serve.mcp_server", "imprint.client.memory"} < modules
    done = subprocess.run(
        [sys.executable, "-c", EACH_ALONE, *sorted(modules)], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")


def test_the_service_starts_without_the_web_stack():
    late = ("starlette", "hypercorn", "mcp", "jinja2", "imprint.dashboard")
    script = f"import sys, imprint.flows.service; print([name for name in {late} if name in sys.modules])"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("[]\n", "")
