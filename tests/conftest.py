import os
import tempfile
from pathlib import Path

import hypothesis
import pytest

from tests.support.product import Imprint, make_repo

hypothesis.settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("quick")

ROOT = Path(__file__).parent.parent
PUBLIC_DATA = Path(os.environ.get("IMPRINT_TEST_DATA") or ROOT.parent / "shared/data").absolute()
AGENT_PROGRAMS = Path(
    os.environ.get("IMPRINT_TEST_AGENTS") or ROOT / ".agents-bin/node_modules/.bin"
).absolute()


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test runs in a throw-away home with a clean environment, far from the real agents and keys."""
    path = os.environ["PATH"]
    for name in list(os.environ):
        if not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    home, scratch = tmp_path / "home", tmp_path / "tmp"
    home.mkdir()
    scratch.mkdir()
    for name, value in {
        "HOME": home,
        "TMPDIR": scratch,
        "PATH": path,
        "LANG": "C.UTF-8",
        "TZ": "UTC",
    }.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setattr(tempfile, "tempdir", None)
    monkeypatch.chdir(home)
    return home


@pytest.fixture
def repo(home):
    return make_repo(home / "shop")


@pytest.fixture
def imprint(home, repo):
    """The product as a user meets it, from inside a repository called shop."""
    product = Imprint(home / ".imprint", repo)
    yield product
    product.kill()


@pytest.fixture
def public_transcripts():
    folder = PUBLIC_DATA / "transcripts/public"
    if not folder.is_dir():
        pytest.skip(
            "the published transcripts are absent; IMPRINT_TEST_DATA names the folder that holds them"
        )
    return folder


@pytest.fixture
def agent_programs():
    if not all((AGENT_PROGRAMS / name).exists() for name in ("claude", "codex")):
        pytest.skip("the pinned claude and codex are not installed; run `make agents`, which needs npm")
    return AGENT_PROGRAMS


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--no-skips") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail the run if any test is skipped")
