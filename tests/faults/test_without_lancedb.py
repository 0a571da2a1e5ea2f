"""A machine on which LanceDB does not load."""

from contextlib import suppress

import pytest

from imprint.core.errors import UnavailableError
from tests.faults.support import python_with

pytestmark = pytest.mark.cold

RAISES = "raise ImportError('libgomp.so.1: cannot open shared object')"
KILLS = """
import os, resource, signal
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
os.kill(os.getpid(), signal.SIGILL)
"""


@pytest.mark.parametrize(
    ("library", "source", "cause"),
    [
        ("lancedb", RAISES, "lancedb does not load (ImportError: libgomp.so.1"),
        ("lancedb", KILLS, "lancedb crashes as it loads (SIGILL)"),
        ("pyarrow", KILLS, "pyarrow crashes as it loads (SIGILL)"),
    ],
    ids=["raises", "kills", "pyarrow kills"],
)
def test_memory_works_and_stats_name_the_cause(imprint, home, monkeypatch, library, source, cause):
    package = python_with(home / "env", monkeypatch) / library
    package.mkdir()
    (package / "__init__.py").write_text(source)
    with suppress(UnavailableError):
        imprint.call("stats")  # nothing can tell the first crash in advance
    pid = imprint.up().pid
    assert cause in imprint.run("stats", code=1).stderr

    imprint.hook("UserPromptSubmit", prompt="From now on, always keep prices in whole cents.")
    imprint.hook("UserPromptSubmit", prompt="Why is the quokka report slow?")
    assert imprint.found("quokka") == ["Why is the quokka report slow?"]
    assert "prices in whole cents" in imprint.hook("SessionStart", session="s2")
    status = imprint.json("flow", "status")
    assert status["pid"] == pid
    assert cause in status["problems"][0]
    assert imprint.call("backup_prepare")["until"]
