import os
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import hypothesis
import pytest

from bench.sandbox import download_variables
from imprint import Memory
from imprint.core.settings import Settings
from tests.support import fork_server as forking
from tests.support import manual, released
from tests.support.agents import Agents
from tests.support.product import Imprint, git, make_repo
from tests.support.refining_model import RefiningModel
from tests.support.scripted_model import ScriptedModel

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


DOWNLOAD_VARIABLES = download_variables()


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
        "IMPRINT_EMBEDDER": "off",
        "IMPRINT_PORT": "0",
    }.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setattr(tempfile, "tempdir", None)
    monkeypatch.chdir(home)
    return home


@pytest.fixture(scope="session")
def fork_server(tmp_path_factory):
    with forking.running(tmp_path_factory.mktemp("fork-server")) as server:
        yield server


@pytest.fixture(autouse=True)
def forked_starts(request, monkeypatch):
    """Commands and services start from a process that has done their imports, unless a test is `cold`."""
    if not (request.config.getoption("--cold") or request.node.get_closest_marker("cold")):
        server = request.getfixturevalue("fork_server")
        monkeypatch.setattr("imprint.client.launch.subprocess", server.as_subprocess())
        monkeypatch.setattr("imprint.core.worker.subprocess", server.as_subprocess())
        monkeypatch.setattr(Imprint, "run_text", staticmethod(server.run_text))


@pytest.fixture
def repo(home):
    return make_repo(home / "shop")


@pytest.fixture
def imprint(home, repo):
    """The product as a user meets it, from inside a repository called shop."""
    product = Imprint(home / ".imprint", repo)
    yield product
    product.kill()


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    return released.install(released.FORMAT_1, tmp_path_factory.mktemp("release"))


@pytest.fixture
def old(release, imprint):
    """Release 0.1, on the data directory that `imprint` opens afterwards."""
    product = released.Released(release, imprint.data, imprint.cwd)
    yield product
    product.kill()


@pytest.fixture
def machines(home, repo, monkeypatch):
    """Each has a store, a clone under a name of its own, and an author, unless that is given as empty."""
    monkeypatch.setenv("IMPRINT_SYNC_INTERVAL_MIN", "0")
    made = []

    def machine(name, author=None):
        git(home, "clone", repo, home / f"clone-{name}")
        made.append(Imprint(home / f"store-{name}", home / f"clone-{name}"))
        if author != "":
            made[-1].run("config", "set", "author", author or name)
        return made[-1]

    yield machine
    for one in made:
        one.kill()


@pytest.fixture
def public_transcripts():
    folder = PUBLIC_DATA / "transcripts/public"
    if not folder.is_dir():
        pytest.skip(
            "the published transcripts are absent; IMPRINT_TEST_DATA names the folder that holds them"
        )
    return folder


@pytest.fixture(scope="session")
def model_cache():
    """The real embedder, downloaded once into the checkout. The services under test never use the network."""
    cache = ROOT / ".models"
    script = (
        f"from imprint.providers.embedder import load_embedder; load_embedder({Settings().embedder!r}, print)"
    )
    environment = DOWNLOAD_VARIABLES | {"HOME": str(cache), "HF_HUB_CACHE": str(cache)}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    if done.returncode:
        pytest.skip(f"the embedding model could not be downloaded: {done.stderr.splitlines()[-1]}")
    return cache


@pytest.fixture
def embedder(model_cache, monkeypatch):
    """The default settings, under which search is hybrid."""
    monkeypatch.delenv("IMPRINT_EMBEDDER")
    monkeypatch.setenv("HF_HUB_CACHE", str(model_cache))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    return next(model_cache.glob("models--*MiniLM*/snapshots/*"))


@pytest.fixture
def memory(imprint, repo, monkeypatch):
    """It starts the service at its first call, so a test can change the environment before."""
    monkeypatch.chdir(repo)
    with closing(Memory()) as memory:
        yield memory


@pytest.fixture
def model(monkeypatch):
    """The user has chosen Anthropic, whose address leads to a stand-in."""
    with RefiningModel() as model:
        monkeypatch.setenv("LLM_PROVIDER_ORDER", "anthropic")
        monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-key")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url)
        yield model


@pytest.fixture
def run_example(memory, model, home, repo, tmp_path, monkeypatch):
    return manual.runner(memory, home, repo, tmp_path / "bin", monkeypatch)


@pytest.fixture(scope="module")  # not the session, since Playwright holds its thread's event loop
def chromium(tmp_path_factory):
    from tests.support.browser import running_chromium

    with running_chromium(tmp_path_factory.mktemp("chromium")) as running:
        yield running


@pytest.fixture
def browser(chromium, imprint):
    """A test with it fails on any console error, and on any request that leaves this machine."""
    from tests.support.browser import browser_for

    with browser_for(chromium, imprint) as browser:
        yield browser


@pytest.fixture
def agent_programs():
    if not all((AGENT_PROGRAMS / name).exists() for name in ("claude", "codex", "gemini", "opencode")):
        pytest.skip("the pinned agents are not installed; run `make agents`, which needs npm")
    return AGENT_PROGRAMS


@pytest.fixture
def agents(agent_programs, imprint, home, repo):
    with ScriptedModel() as model:
        yield Agents(agent_programs, model, home, repo)
        model.shutdown()


def pytest_collection_modifyitems(items):
    for item in items:
        if {"browser", "agent_programs"} & set(item.fixturenames):
            item.add_marker("outside")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--no-skips") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail the run if any test is skipped")
    parser.addoption("--cold", action="store_true", help="start each process in a new interpreter")
