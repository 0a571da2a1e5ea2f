import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress

import httpx
import pytest
import trio

from imprint.core.settings import Settings
from imprint.operations.answering import Answer
from imprint.providers.asking import Ask
from imprint.providers.choice import provider
from tests.conftest import DOWNLOAD_VARIABLES, ROOT
from tests.support.product import eventually
from tests.support.refining_model import ledger, work


@pytest.fixture
def weights():
    if not all((ROOT / path).exists() for path in (".llama/bin/llama-server", ".ollama/bin/ollama")):
        pytest.skip(
            "llama-server or ollama is not installed; run `make llama ollama`, which needs micromamba"
        )
    if not (path := ROOT / ".llama/smollm2.gguf").exists():
        environment = DOWNLOAD_VARIABLES | {"HOME": str(ROOT / ".llama")}
        command = [sys.executable, "-m", "tests.support.small_model", path]
        subprocess.run(command, env=environment, cwd=ROOT, check=True)
    return path


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def serving(command, health):
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True) as server:

        def is_ready():
            assert server.poll() is None
            with suppress(httpx.TransportError):
                return httpx.get(health).is_success

        try:
            eventually(is_ready, 180)
            yield
        finally:
            os.killpg(server.pid, signal.SIGKILL)


@pytest.fixture
def llama_server(weights, port):
    options = f"--host 127.0.0.1 --port {port} --ctx-size 8192 --parallel 1 --threads 1 --seed 1 --offline"
    url = f"http://127.0.0.1:{port}"
    with serving([ROOT / ".llama/bin/llama-server", "-m", weights, *options.split()], f"{url}/health"):
        yield url


@pytest.fixture
def ollama(weights, port, home, monkeypatch):
    program, url = ROOT / ".ollama/bin/ollama", f"http://127.0.0.1:{port}"
    monkeypatch.setenv("OLLAMA_HOST", url)
    monkeypatch.setenv("OLLAMA_NO_CLOUD", "1")
    (home / "Modelfile").write_text(f"FROM {weights}\nPARAMETER num_thread 1\nPARAMETER seed 1\n")
    with serving([program, "serve"], url):
        subprocess.run([program, "create", "small"], cwd=home, check=True, capture_output=True)
        yield url
    shutil.rmtree(home / ".ollama")


@pytest.mark.outside
def test_a_real_ollama_answers_within_the_limit_and_cuts_no_question(imprint, ollama):
    imprint.run("save", "We chose Clerk over Auth0.")
    chosen = {"llm_provider_order": "ollama", "ollama_url": ollama, "ollama_model": "other"}
    imprint.call("configure", values=chosen | {"llm_timeout_s": 600})
    assert "ollama pull other" in imprint.json("recall", "why Clerk")["skipped"]
    imprint.run("config", "set", "ollama_model", "small")
    assert imprint.call("answer", project="shop", question="why Clerk")["answer"]
    economy = imprint.json("economy")
    assert (economy["spent_tokens"] > 0, economy["cost_usd"]) == (True, 0)
    assert [model["context_length"] for model in httpx.get(f"{ollama}/api/ps").json()["models"]] == [8192]

    async def sent(name, settings, text):
        chosen = provider(name, Settings(**settings))
        await chosen.prepare()
        reply = await chosen.send(Ask("Answer.", text, Answer, 1, 3))
        return reply.outcome, reply.output_tokens

    own = {"ollama_url": ollama, "ollama_model": "small"}
    assert trio.run(sent, "ollama", own, "1. Clerk") == ("truncated", 3)
    assert trio.run(sent, "ollama", own, "1. Clerk " * 5000) == ("rejected", 0)
    as_openai = {"openai_base_url": f"{ollama}/v1", "openai_model": "small"}
    assert trio.run(sent, "openai", as_openai, "1. Clerk") == ("truncated", 3)


def test_ollamas_usual_port_is_spoken_to_as_ollama():
    assert provider("openai", Settings(openai_base_url="http://localhost:11434/v1")).name == "ollama"


@pytest.mark.outside
def test_a_real_local_model_enriches_a_session_and_the_evidence_survives_it(
    imprint, llama_server, monkeypatch
):
    monkeypatch.setenv("LLM_PROVIDER_ORDER", "llamacpp")
    monkeypatch.setenv("LLAMACPP_URL", llama_server)
    monkeypatch.setenv("IMPRINT_LLM_TIMEOUT_S", "600")
    work(
        imprint, "s1", "totals lose a cent, because int() truncates the discounted sum in cart.py.", end=False
    )
    evidence = imprint.entries()
    imprint.hook("SessionEnd")
    assert imprint.call("drain")["pending"]["enrich"] == 0

    assert {call["stage"] for call in ledger(imprint) if call["outcome"] == "ok"} >= {"compress", "reflect"}
    entries = imprint.entries()
    written = [entry for entry in entries if entry["source"] == "model"]
    assert {entry["kind"] for entry in written} >= {"observation", "summary"}
    for entry in written:
        assert set() < set(entry["sources"]) <= {known["id"] for known in entries}
    assert [entry for entry in entries if entry["source"] == "hook"] == evidence
    assert evidence[-1]["text"] in imprint.found("int truncates the discounted sum")
    economy = imprint.json("economy")
    assert (economy["spent_tokens"] > 0, economy["cost_usd"]) == (True, 0)
