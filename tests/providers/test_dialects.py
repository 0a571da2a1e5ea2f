"""How each service says no, and which options it takes. The bodies follow each one's documented errors."""

import json
from datetime import timedelta

import pytest

from imprint.core import times
from imprint.core.records import Call, Entry
from imprint.history.backlog import left_to_read
from imprint.providers.model import refused
from tests.support.listener import Listener
from tests.support.refining_model import ledger, work

ANSWER = json.dumps({"sources": [1], "answer": "For its prices. [1]"})
SPEND_LIMIT = "You have reached your specified workspace API usage limits."


def error(status, message, **more):
    return status, {"type": "error", "error": {"type": "invalid_request_error", "message": message, **more}}


def ask(imprint):
    imprint.run("save", "We chose Clerk over Auth0.")
    return imprint.call("answer", project="shop", question="why Clerk")


@pytest.mark.parametrize(
    ("status", "complaint", "outcome"),
    [
        (400, SPEND_LIMIT, "no_credit"),
        (400, "Your credit balance is too low to access the Anthropic API.", "no_credit"),
        (400, "billing_hard_limit_reached", "no_credit"),
        (402, "", "no_credit"),
        (403, "Key limit exceeded", "no_credit"),
        (429, "enforced_spend_limit_reached", "no_credit"),
        (429, "insufficient_quota", "no_credit"),
        (429, "project_spend_limit_exceeded", "no_credit"),
        (429, "Rate limit reached. Add a payment method on the billing page to raise it.", "rate_limited"),
        (403, "Your input was flagged", "rejected"),
        (400, "prompt is too long", "rejected"),
    ],
)
def test_a_spent_account_is_told_from_a_bad_request(status, complaint, outcome):
    assert refused(status, {}, complaint).outcome == outcome


@pytest.mark.parametrize("name", ["anthropic", "claude-cli", "codex-cli"])
def test_a_spend_limit_pauses_the_provider_and_loses_no_work(imprint, model, choose, name):
    choose(name)
    model.fault = lambda request: error(400, SPEND_LIMIT)
    work(imprint, "s1", "totals lose a cent, because int() truncates the discounted sum.")
    status = imprint.call("drain")
    assert {call["outcome"] for call in ledger(imprint)} == {"no_credit"}
    assert (status["model"]["providers"][0]["breaker"], status["pending"]["enrich"]) == ("open", 3)
    assert "spend limit" in status["model"]["cause"]
    model.fail_next()
    imprint.run("consolidate")
    assert imprint.entries(kinds=["observation"])


def test_no_number_of_400s_ends_the_tries():
    then, where = times.now(), {"project": "shop", "session": "s1"}
    entry = Entry(
        id="e1", kind="prompt", title="", text="", source="hook", strength=5, valid_from=then, **where
    )
    call = {"time": then, "stage": "compress", "provider": "openai", "model": "m", "entries": ("e1",)}
    calls = [Call(id=str(number), outcome="rejected", **call, **where) for number in range(40)]
    soon, later = then + timedelta(minutes=1), then + timedelta(hours=7)
    assert [left_to_read([entry], calls, now, soon).ready for now in (soon, later)] == [[], [entry]]


@pytest.mark.parametrize(
    ("name", "body", "outcome"),
    [
        (
            "openrouter",
            {"choices": [{"message": {"content": ANSWER}, "finish_reason": "error"}]},
            "server_error",
        ),
        ("openrouter", {"error": {"code": 429, "message": "Rate-limited upstream"}}, "rate_limited"),
        (
            "anthropic",
            {"content": [{"type": "text", "text": ANSWER}], "stop_reason": "schema_enforcement_failed"},
            "invalid",
        ),
    ],
)
def test_a_failure_with_status_200_is_no_answer(imprint, model, choose, name, body, outcome):
    choose(name)
    model.fail_next((200, body))
    assert not ask(imprint)["answer"]
    [call], [request] = ledger(imprint), model.requests
    assert (call["outcome"], "output_tokens" in call) == (outcome, "error" not in body)
    assert request.body.get("reasoning_effort", request.body.get("output_config", {}).get("effort")) == "low"


def test_a_compatible_server_gets_the_options_that_it_takes_and_always_a_limit(imprint, model, choose):
    choose("openai")
    model.fail_next(
        error(400, '"small" does not support thinking'),
        error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
    )
    assert ask(imprint)["answer"]
    assert [request.body.keys() - {"model", "messages", "response_format"} for request in model.requests] == [
        {"max_tokens", "reasoning_effort"},
        {"max_tokens"},
        {"max_completion_tokens"},
    ]


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_a_model_on_this_machine_is_not_asked_through_the_proxy(imprint, model, choose, monkeypatch, scheme):
    choose("anthropic,openai")
    model.fail_next("500")
    with Listener() as proxy:
        monkeypatch.setenv("ALL_PROXY", proxy.url.replace("http", scheme))
        assert ask(imprint)["answer"]
    assert (len(model.requests), proxy.received) == (2, [])


def test_a_proxy_that_is_no_address_is_named_without_its_password(imprint, model, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "gopher://me:made-up@127.0.0.1:1")
    assert "check the address, the proxy" in (skipped := ask(imprint)["skipped"])
    assert "made-up" not in skipped
