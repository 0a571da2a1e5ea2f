import socket
import subprocess
import sys
from contextlib import suppress

import httpx
import pytest

from tests.conftest import DOWNLOAD_VARIABLES, ROOT
from tests.support.product import eventually
from tests.support.refining_model import ledger, work


@pytest.fixture
def llama_server():
    program, weights = ROOT / ".llama/bin/llama-server", ROOT / ".llama/smollm2.gguf"
    if not program.exists():
        pytest.skip("llama-server is not installed; run `make llama`, which needs micromamba")
    if not weights.exists():
        environment = DOWNLOAD_VARIABLES | {"HOME": str(ROOT / ".llama")}
        subprocess.run(
            [sys.executable, "-m", "tests.support.small_model", weights],
            env=environment,
            cwd=ROOT,
            check=True,
        )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --ctx-size 8192 --parallel 1 --threads 1 --seed 1 --offline"
    with subprocess.Popen([program, "-m", weights, *options.split()], stderr=subprocess.DEVNULL) as server:

        def is_ready():
            assert server.poll() is None
            with suppress(httpx.TransportError):
                return httpx.get(f"http://127.0.0.1:{port}/health").is_success

        try:
            eventually(is_ready, 180)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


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
