import json
from datetime import timedelta

import pytest

from imprint.core import times
from imprint.core.records import Call
from imprint.core.settings import Settings
from imprint.stages.budget.ceilings import Budget
from tests.support.product import eventually
from tests.support.refining_model import ledger, work

WORDS = "totals lose a cent, because int() truncates the discounted sum."


def busy(imprint, session, turns):
    for turn in range(turns):
        prompt = {
            "user_prompt": f"In {session}, check part {turn}. " + "The invoice total is off by a cent. " * 15
        }
        imprint.post("/imprint/observe", {"session_id": session, "project_dir": str(imprint.cwd), **prompt})
    imprint.post("/imprint/session/end", {"sessionId": session})


def at_the_worst(model):
    """Usage as high as a real model could report: a token for each byte, and the longest answer allowed."""
    usage = model.usage
    model.usage = lambda request, text: usage(
        request._replace(tokens=request.tokens * 3), "word" * request.body["max_tokens"]
    )


def test_parallel_sessions_cannot_overrun_the_day_and_a_restart_forgets_nothing(imprint, model, monkeypatch):
    monkeypatch.delenv("LLM_PROVIDER_ORDER")
    at_the_worst(model)
    imprint.run("config", "set", "max_tokens_day", 30_000)
    imprint.run("save", "Prices are whole cents everywhere.", "--file", "cart.py", "--pin")
    for number in range(8):
        busy(imprint, f"s{number}", 12)
    full = imprint.json("context")["context"]
    imprint.run("config", "set", "llm_provider_order", "anthropic")
    assert imprint.call("drain")["pending"]["enrich"] > 0
    economy, calls = imprint.json("economy"), len(model.requests)
    assert economy["paused"]
    assert 25_000 < economy["spent_tokens"] == model.reported <= 30_000

    imprint.kill()
    imprint.run("consolidate")
    assert imprint.json("economy")["paused"]
    assert imprint.json("recall", "invoice total")["skipped"] == "a token ceiling is reached"
    assert len(model.requests) == calls
    least = imprint.hook("SessionStart", session="next")
    assert "whole cents" in least
    assert "Last session" in full
    assert "Last session" not in least
    work(imprint, "late", "the zebra export is slow.")
    assert imprint.found("zebra")

    imprint.run("config", "set", "max_tokens_day", 0)
    eventually(lambda: imprint.client.status().pending.enrich == 0)
    imprint.call("drain")
    sent = [
        line for request in model.asked("compress") for line in request.lines if line.startswith("user: In s")
    ]
    assert len(sent) == len(set(sent)) == 8 * 12
    assert not imprint.json("economy")["paused"]


def test_a_spent_session_does_not_block_the_others(imprint, model, monkeypatch):
    monkeypatch.setenv("IMPRINT_MAX_HAIKU_TOKENS_SESSION", "9000")
    busy(imprint, "greedy", 90)
    imprint.call("drain")
    work(imprint, "modest", WORDS)
    imprint.call("drain")
    calls = [call for call in ledger(imprint) if call["session"] == "greedy"]
    assert 0 < sum(call["input_tokens"] + call["output_tokens"] for call in calls) <= 9000
    assert imprint.json("economy")["ceilings"]["paused_sessions"] == ["greedy"]
    assert imprint.entries(session="modest", kinds=["memory"])


def test_a_provider_that_reports_more_than_it_was_sent_is_stopped_in_time(imprint, model, monkeypatch):
    monkeypatch.setenv("IMPRINT_MAX_HAIKU_TOKENS_DAY", "100000")
    model.usage = lambda request, text: (30_000, 1000)
    for number in range(6):
        work(imprint, f"s{number}", f"{WORDS} In {number}.")
    imprint.call("drain")
    assert imprint.json("economy")["spent_tokens"] == 93_000


def test_a_call_that_a_crash_cut_off_still_counts(imprint, model):
    model.fail_next("hang")
    work(imprint, "s1", WORDS)
    eventually(lambda: model.requests)
    imprint.kill()
    imprint.call("drain")
    economy = imprint.json("economy")
    assert economy["ceilings"]["spent_today"] > economy["spent_tokens"] == model.reported
    assert imprint.entries(kinds=["memory"])


def test_a_new_day_has_new_room():
    class Ledger:
        def calls(self, session="", since=None):
            return [call] if since <= call.time else []

    who = dict.fromkeys(("id", "project", "session", "stage", "provider", "model"), "")
    call = Call(time=times.now(), input_tokens=5000, **who)
    budget = Budget(Ledger(), lambda: Settings(max_tokens_day=5000))
    try:
        times.set_clock(call.time)
        assert budget.is_paused()
        times.set_clock(call.time + timedelta(days=1))
        assert not budget.is_paused()
    finally:
        times.set_clock(None)


@pytest.mark.parametrize("how", ["ingest", "watch"])
def test_history_is_enriched_only_on_request_after_an_estimate(imprint, model, how, home):
    (folder := home / "history").mkdir()
    when = times.iso(times.now() - timedelta(hours=2 * (how == "watch")))
    with (folder / "old.jsonl").open("w") as file:
        for role, text in (
            ("user", "Why is the total off by a cent?"),
            ("assistant", f"I found that {WORDS}"),
        ):
            message = {"content": [{"type": "text", "text": text}], "stop_reason": "end_turn"}
            envelope = {"sessionId": "old", "cwd": str(imprint.cwd), "timestamp": when, "uuid": role * 8}
            print(json.dumps({"type": role, "message": message, **envelope}), file=file)
    imprint.run(*(["ingest"] if how == "ingest" else ["flow", "up", "--watch"]), folder)
    imprint.call("drain")
    assert "imprint enrich" in imprint.json("consolidate")["skipped"]
    assert "tokens in" in imprint.run("enrich", "--dry-run").stdout
    assert "add --yes" in imprint.run("enrich", code=1).stderr
    imprint.call("drain")
    assert not model.requests
    assert imprint.json("enrich", "--yes")["started"]
    imprint.call("drain")
    assert imprint.entries(kinds=["observation"])
    assert "nothing to enrich" in imprint.run("enrich").stdout


def test_a_batch_that_always_fails_is_set_aside_and_the_rest_goes_on(imprint, model):
    model.fault = lambda request: "refusal" * any("poison" in line for line in request.lines)
    imprint.hook("UserPromptSubmit", prompt="Explain the poison pill in the queue consumer, please.")
    work(imprint, "s1", WORDS)
    for _ in range(8):
        imprint.run("consolidate")
    calls = len(model.requests)
    imprint.run("consolidate")
    status = imprint.json("flow", "status")
    assert (len(model.requests), status["pending"]["enrich"], status["model"]["set_aside"]) == (calls, 0, 1)
    assert imprint.entries(kinds=["memory"])
    assert imprint.found("poison pill")

    model.fail_next()
    imprint.run("enrich", "--retry", "--yes")
    assert imprint.call("drain")["model"]["set_aside"] == 0
    assert any("poison" in entry["text"] for entry in imprint.entries(kinds=["observation"]))
