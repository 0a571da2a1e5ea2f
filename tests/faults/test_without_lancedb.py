"""A machine on which LanceDB does not load, or for which it has no wheel."""

import pytest

from tests.faults.support import python_with

pytestmark = pytest.mark.cold

RAISES = "raise ImportError('libgomp.so.1: cannot open shared object')"
KILLS = """
import resource, signal
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
signal.raise_signal(signal.SIGILL)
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


def test_an_intel_mac_is_healthy_and_says_what_it_lacks(embedder, imprint, home, monkeypatch):
    hiding = "import sys; sys.modules.update(lancedb=None, pyarrow=None, onnxruntime=None)"
    (python_with(home / "env", monkeypatch) / "sitecustomize.py").write_text(hiding)
    cause = "no build for Intel Macs"
    assert cause in imprint.run("setup", "--yes", "--agent", "claude-code").stderr
    imprint.hook("UserPromptSubmit", prompt="Why is the quokka report slow?")
    imprint.hook("UserPromptSubmit", prompt="Why is the walrus report slow?")
    status = imprint.call("drain")
    assert (status["health"], status["problems"], status["warnings"]) == ("healthy", [], [])
    assert (status["pending"]["lancedb"], status["embedder"]["state"]) == (0, "off")
    for command in ("status", "doctor"):
        assert cause in imprint.run(command).stdout
    for command in (["stats"], ["sync", home / "team"]):
        assert cause in imprint.run(*command, code=1).stderr

    imprint.call("erase", matching="walrus", confirm=True)
    assert imprint.json("rebuild")["entries"] == 1
    assert imprint.found("report") == ["Why is the quokka report slow?"]
