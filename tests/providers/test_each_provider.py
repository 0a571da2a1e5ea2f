"""For each provider: what a time-out is charged, and where its key goes."""

import json
from contextlib import ExitStack

import pytest

from tests.support.product import eventually
from tests.support.refining_model import RefiningModel, ledger

# The variable that holds each one's key. The commands sign in by themselves, here from the environment.
KEYS = {
    "anthropic": "ANTHROPIC_API_KEY",
    "openai": "OPENAI_API_KEY",
    "openrouter": "OPENROUTER_API_KEY",
    "llamacpp": "",
    "claude-cli": "ANTHROPIC_API_KEY",
    "codex-cli": "SCRIPTED_KEY",
}
ADDRESSES = {
    "anthropic": "ANTHROPIC_BASE_URL",
    "openai": "OPENAI_BASE_URL",
    "openrouter": "OPENROUTER_BASE_URL",
    "llamacpp": "LLAMACPP_URL",
}
MARKS = {"llamacpp": pytest.mark.cold, "claude-cli": pytest.mark.outside, "codex-cli": pytest.mark.outside}
EACH = [pytest.param(name, marks=MARKS.get(name, ())) for name in KEYS]


def ask(imprint):
    return imprint.call("answer", project="shop", question="why Clerk", session="s1")


@pytest.mark.parametrize("name", EACH)
def test_a_time_out_is_charged_an_estimate_that_outlasts_a_restart(imprint, model, choose, name):
    choose(name)
    imprint.run("save", "We chose Clerk over Auth0.")
    imprint.run("config", "set", "llm_timeout_s", 12 if name.endswith("-cli") else 2)
    model.fault = lambda request: "hang"
    assert f"{name}: no answer in" in ask(imprint)["skipped"]
    [request], [call] = eventually(lambda: model.requests), ledger(imprint)
    assert (call["provider"], call["outcome"]) == (name, "timeout")
    assert not any(map(call.get, ("input_tokens", "output_tokens", "cost")))
    # The server may have read it all, and written the longest answer that it was allowed.
    longest = request.body.get("max_tokens") or request.body.get("max_completion_tokens", 0)
    assert call["unconfirmed"] >= request.tokens + longest

    imprint.kill()
    economy, charged = imprint.call("economy"), call["unconfirmed"]
    assert (economy["spent_tokens"], economy["unconfirmed_tokens"]) == (0, charged)
    assert (economy["ceilings"]["spent_today"], economy["ceilings"]["sessions"]) == (charged, {"s1": charged})
    imprint.call("configure", values={"max_tokens_day": charged})
    assert ask(imprint)["skipped"] == "a token ceiling is reached"
    assert len(model.requests) == 1


@pytest.mark.parametrize("name", EACH)
def test_a_key_goes_in_a_header_to_its_own_address_alone(imprint, model, choose, name, monkeypatch):
    choose(name)
    keys = {variable: f"made-up-{variable.lower()}" for variable in filter(None, KEYS.values())}
    for variable, key in keys.items():
        monkeypatch.setenv(variable, key)
    with RefiningModel() as elsewhere:
        for variable in set(ADDRESSES.values()) - {ADDRESSES.get(name.replace("claude-cli", "anthropic"))}:
            monkeypatch.setenv(variable, elsewhere.url)
        imprint.run("save", "We chose Clerk over Auth0.")
        assert ask(imprint)["answer"]
        model.fault = lambda request: "401"
        refused = ask(imprint)
        assert not elsewhere.requests
    assert "401" in refused["skipped"]
    for headers in model.headers:
        assert {variable for variable, key in keys.items() if key in str(headers)} == {KEYS[name]} - {""}
    bodies = [request.body for request in model.requests]
    assert "made-up-" not in json.dumps([bodies, refused, imprint.call("status"), imprint.call("settings")])
    assert b"made-up-" not in imprint.stored_bytes()


def test_a_fallback_is_not_handed_the_key_of_the_provider_before_it(imprint, monkeypatch):
    monkeypatch.setenv("LLM_PROVIDER_ORDER", ",".join(ADDRESSES))
    with ExitStack() as stack:
        servers = {name: stack.enter_context(RefiningModel()) for name in ADDRESSES}
        for name, server in servers.items():
            monkeypatch.setenv(ADDRESSES[name], server.url)
            if KEYS[name]:
                monkeypatch.setenv(KEYS[name], f"made-up-{name}")
                server.fail_next("500")
        imprint.run("save", "We chose Clerk over Auth0.")
        assert ask(imprint)["answer"]
    for name, server in servers.items():
        [headers] = server.headers
        heard = [other for other in servers if f"made-up-{other}" in str(headers)]
        assert heard == ([name] if KEYS[name] else [])
