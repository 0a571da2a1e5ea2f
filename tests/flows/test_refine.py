from tests.support.product import eventually
from tests.support.refining_model import ledger


def test_at_a_ceiling_the_gates_channel_fills_and_the_backlog_stops(imprint, model):
    def finish(session):
        prompt = f"In {session}, find why the invoice total is off by a cent, because int() truncates it."
        imprint.post(
            "/imprint/observe", {"session_id": session, "project_dir": "shop", "user_prompt": prompt}
        )
        imprint.post("/imprint/session/end", {"sessionId": session})

    finish("first")
    imprint.call("drain")
    calls = len(model.requests)
    assert calls
    imprint.run("config", "set", "max_tokens_day", model.reported)
    assert imprint.client.status().model.state == "paused"
    for number in range(10):
        finish(f"s{number}")
    eventually(lambda: imprint.stage("budget").blocked)
    gate, sent = imprint.stage("budget"), imprint.stage("backlog").done
    assert gate.queued == gate.capacity < 10

    finish("late")
    assert imprint.call("drain")["pending"]["enrich"] == 11
    assert len(imprint.found("late")) >= 1  # capture and search go on
    assert (imprint.stage("backlog").done, len(model.requests)) == (sent, calls)

    imprint.run("config", "set", "max_tokens_day", 0)
    assert imprint.call("drain")["pending"]["enrich"] == 0
    assert len({call["session"] for call in ledger(imprint) if call["stage"] == "compress"}) == 12
    assert (imprint.stage("budget").queued, imprint.stage("budget").blocked) == (0, False)
