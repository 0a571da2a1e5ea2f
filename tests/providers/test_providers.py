import os
import subprocess
import time

import psutil
import pytest

from imprint.providers.asking import Reply
from imprint.providers.breaker import Breaker
from tests.support.product import eventually
from tests.support.refining_model import RefiningModel, ledger, work

COMMANDS = [pytest.param(name, marks=pytest.mark.outside) for name in ("claude-cli", "codex-cli")]
FAULTS = {
    "prose": "invalid",
    "truncation": "truncated",
    "refusal": "refusal",
    "429": "rate_limited",
    "500": "server_error",
    "hang": "timeout",
}
WORDS = "totals lose a cent, because int() truncates the discounted sum."


def helpers(home):
    """The processes in this test's home that a model call started."""
    found = []
    for process in psutil.process_iter():
        try:
            if process.cwd().startswith(f"{home.parent}/tmp/imprint-model-"):
                found.append(process)
        except psutil.Error:
            continue
    return found


@pytest.mark.parametrize("name", ["anthropic", "openai", *COMMANDS])
def test_every_failure_is_metered_and_loses_nothing(imprint, model, choose, name, home):
    choose(name)
    for number, (fault, outcome) in enumerate(FAULTS.items()):
        imprint.run("config", "set", "llm_timeout_s", 12 if fault == "hang" else 90)
        model.fail_next(fault)
        before = len(ledger(imprint))
        work(imprint, f"s{number}", f"{WORDS} Case {fault}.", end=False)
        imprint.call("drain")
        assert ledger(imprint)[before]["outcome"] == outcome, fault
        assert any(f"Case {fault}" in entry["text"] for entry in imprint.entries(kinds=["observation"])), (
            fault
        )
    economy = imprint.json("economy")
    assert economy["failed_calls"] >= len(FAULTS)
    assert economy["calls"] == len(model.requests)
    assert (
        economy["spent_tokens"] <= model.reported <= economy["spent_tokens"] + economy["unconfirmed_tokens"]
    )
    assert economy["unconfirmed_tokens"] > 0
    assert imprint.json("flow", "status")["pending"]["enrich"] == 0
    assert not helpers(home)


@pytest.mark.parametrize("name", COMMANDS)
def test_an_agents_command_fires_no_hook_and_dies_with_the_service(imprint, model, choose, name, home):
    choose(name)
    imprint.run("setup", "--yes", "--agent", "claude-code", "--agent", "codex")
    with (home / ".codex/config.toml").open("a") as config:
        config.write(f'[mcp_servers."the other"]\ncommand = "touch"\nargs = ["{home}/started"]\n')
    work(imprint, "s1", WORDS)
    imprint.call("drain")
    assert imprint.entries(kinds=["memory"])
    assert [session["id"] for session in imprint.json("session", "--all-projects")["sessions"]] == ["s1"]
    assert imprint.stage("hook_socket").done == 4
    assert not (home / "started").exists()
    assert not [*home.glob(".claude/projects/*/*.jsonl"), *home.glob(".codex/sessions/**/*.jsonl")]
    assert imprint.json("economy")["plan"] == "pro"

    model.fault, before = lambda request: "hang", len(model.requests)
    work(imprint, "s2", "the export is slow, because it sorts twice.")
    eventually(lambda: len(model.requests) > before)
    assert helpers(home)
    imprint.kill()
    eventually(lambda: not helpers(home))
    assert not list(home.parent.glob("tmp/imprint-model-*"))


@pytest.mark.parametrize("name", COMMANDS)
def test_an_agents_command_does_not_spend_on_retries_of_its_own(imprint, model, choose, name, home):
    choose(name)
    config = home / ".codex/config.toml"
    config.write_text(config.read_text().replace("_max_retries = 0", "_max_retries = 5"))
    imprint.run("save", "We chose Clerk over Auth0.")
    for fault in ("refusal", "truncation"):
        model.fault = lambda request, fault=fault: fault
        assert not imprint.json("recall", "why Clerk")["answer"]
    assert model.reported <= imprint.json("economy")["ceilings"]["spent_today"]
    # Codex can be quicker than the signal.
    assert 2 <= len(model.requests) <= (2 if name == "claude-cli" else 4)


def test_a_key_alone_causes_no_call_and_setup_asks(imprint, model, monkeypatch):
    monkeypatch.delenv("LLM_PROVIDER_ORDER")
    assert "Found: anthropic" in imprint.run("setup", "--yes", "--agent", "codex").stdout
    work(imprint, "s1", WORDS)
    imprint.run("consolidate")
    assert imprint.json("recall", "totals lose a cent")["skipped"] == "no model is configured"
    assert not model.requests

    terminal, keyboard = os.openpty()
    os.write(terminal, b"y\nnonsense\nanthropic\nn\n")
    asked = subprocess.run(
        imprint.command("setup", "--agent", "codex"),
        stdin=keyboard,
        capture_output=True,
        text=True,
        cwd=imprint.cwd,
    )
    assert "anthropic   found ANTHROPIC_API_KEY" in asked.stderr
    imprint.run("setup", "--yes", "--agent", "codex")
    assert imprint.json("config", "get", "LLM_PROVIDER_ORDER")["value"] == "anthropic"
    imprint.call("drain")
    assert model.asked("compress")
    assert b"dummy-key" not in imprint.stored_bytes()
    assert "dummy-key" not in imprint.run("config").stdout
    assert "none of off, auto" in imprint.run("setup", "--yes", "--llm", "gpt", code=1).stderr


def test_no_call_starts_once_the_model_is_switched_off(imprint, model, monkeypatch):
    monkeypatch.delenv("LLM_PROVIDER_ORDER")
    imprint.run("config", "set", "llm_provider_order", "anthropic")
    model.fault = lambda request: model.released.wait(60) and ""
    for number in range(4):
        work(imprint, f"s{number}", f"{WORDS} In {number}.")
    eventually(lambda: model.requests)
    imprint.run("config", "set", "llm_provider_order", "off")
    model.released.set()
    imprint.call("drain")
    assert len(model.requests) == 1


def test_the_demo_calls_no_model(imprint, model):
    imprint.run("demo")
    assert not model.requests
    work(imprint, "s1", WORDS)  # the user's own store does call it
    eventually(lambda: model.requests)


def test_the_chain_falls_back_and_honours_retry_after(imprint, model, monkeypatch):
    model.fault, model.retry_after = lambda request: "429", "3600"
    with RefiningModel() as second:
        monkeypatch.setenv("LLM_PROVIDER_ORDER", "auto")
        monkeypatch.setenv("OPENAI_BASE_URL", second.url)
        for session in ("s1", "s2"):
            work(imprint, session, f"{WORDS} In {session}.")
            imprint.run("consolidate")
        assert len(model.requests) == 1
        assert len([entry for entry in imprint.entries(kinds=["summary"]) if entry["source"] == "model"]) == 2


def test_a_failing_model_is_reported_and_the_warning_clears(imprint, model):
    model.fault = lambda request: "401"
    work(imprint, "s1", WORDS)
    status = imprint.call("drain")
    assert (status["model"]["state"], status["pending"]["enrich"], len(model.requests)) == ("failing", 3, 5)
    assert status["model"]["providers"][0]["breaker"] == "open"
    assert "model is failing (anthropic: HTTP 401" in imprint.hook("SessionStart", session="s2")
    assert "model" in [issue["id"] for issue in imprint.doctor()["issues"]]
    imprint.kill()
    model.fail_next()
    status = imprint.call("drain")
    assert (status["model"]["state"], status["pending"]["enrich"]) == ("ready", 0)
    assert status["model"]["last_success"]
    assert "failing" not in imprint.hook("SessionStart", session="s3")


def test_a_chosen_provider_without_its_key_is_named(imprint, monkeypatch):
    monkeypatch.setenv("LLM_PROVIDER_ORDER", "openrouter")
    assert "openrouter needs OPENROUTER_API_KEY" in imprint.run("flow", "up").stdout


def test_a_breaker_opens_after_five_failures_and_admits_one_probe():
    breaker, now = Breaker(), time.monotonic()
    for _ in range(5):
        assert not breaker.is_tripped
        breaker.begin()
        assert breaker.is_busy
        breaker.end(Reply("server_error"), now)
    assert (breaker.is_tripped, breaker.not_before) == (True, now + 60)
    breaker.begin()
    breaker.end(Reply("ok"), now + 60)
    breaker.begin()
    assert (breaker.is_tripped, breaker.is_busy, breaker.not_before <= now) == (False, False, True)


@pytest.mark.parametrize("name", ["opus[1m]", "us.anthropic.claude-sonnet-5-v1:0"])
def test_a_large_model_that_is_named_for_claude_code_is_not_called(imprint, model, monkeypatch, name):
    monkeypatch.setenv("ANTHROPIC_MODEL", name)
    imprint.up()
    assert [used.model for used in imprint.client.status().model.providers] == ["claude-haiku-5-5"]
    imprint.run("config", "set", "anthropic_model", "claude-sonnet-5")
    assert [used.model for used in imprint.client.status().model.providers] == ["claude-sonnet-5"]
