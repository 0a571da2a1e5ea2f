"""A model that costs too much, fails, or sets Imprint off again."""

import json
import os
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

from imprint.core.datadir import DataDir
from imprint.install.agents import hook_command
from tests.faults.support import Hooks, scaled, settle, texts
from tests.support.product import eventually
from tests.support.refining_model import ledger

# An agent's command that heeds neither its options nor its environment.
SUMMARISER = """#!{python}
import json, os, subprocess, sys, uuid
question, session = sys.stdin.read(), str(uuid.uuid4())
with open({calls!r}, "a") as calls:
    print(json.dumps(question), file=calls)
os.environ.pop("IMPRINT_DISABLE")
answer = json.dumps({{"observations": [], "relations": [], "memories": [], "summary": "", "title": ""}})
with open(path := f"{watched}/{{session}}.jsonl", "w") as file:
    for role, text in (("user", question), ("assistant", answer)):
        record = {{"type": role, "sessionId": session, "cwd": os.getcwd(), "uuid": str(uuid.uuid4())}}
        print(json.dumps(record | {{"message": {{"content": text}}}}), file=file)
for event in ("SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"):
    payload = {{"hook_event_name": event, "session_id": session, "cwd": os.getcwd(), "transcript_path": path}}
    payload |= {{"prompt": question, "last_assistant_message": answer}}
    subprocess.run({hook!r}, shell=True, input=json.dumps(payload).encode())
print(json.dumps({{"type": "assistant", "message": {{"content": [{{"text": answer}}]}}}}))
print(json.dumps({{"type": "result", "stop_reason": "end_turn"}}))
"""


def configure(imprint, **settings):
    imprint.data.mkdir(exist_ok=True)
    imprint.client.data.config.write_text("\n".join(f"{k} = {json.dumps(v)}" for k, v in settings.items()))
    imprint.client.status()


def test_a_flood_of_tool_calls_spends_nothing_unasked_and_then_only_within_bounds(
    imprint, model, home, monkeypatch
):
    monkeypatch.delenv("LLM_PROVIDER_ORDER")
    (home / ".claude").mkdir()
    (home / ".claude/.credentials.json").write_text('{"claudeAiOauth": {"accessToken": "dummy"}}')
    (home / "bin").mkdir()
    for name in ("claude", "codex"):
        (home / "bin" / name).write_text(f"#!/bin/sh\ntouch {home}/called\n")
        (home / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{home}/bin:{os.environ['PATH']}")
    hooks, calls = Hooks(imprint), scaled(200, 2000)
    log = "".join(f"step {number}: compiled part {number % 997}\n" for number in range(36_000))
    hooks.ask(f"Why is the build slow?\n{log}")
    for number in range(calls):
        hooks.command(f"make part{number}", log if number % 100 == 0 else log[:600])
        if number % 10 == 0:
            hooks.reply(f"Part {number} is slow, because it links {number} libraries twice. {log[:3000]}")
    hooks.fire("SessionEnd")
    imprint.call("consolidate", project="shop")
    assert not model.requests
    assert not (home / "called").exists()

    refusals, model.retry_after = scaled(1, 4), "0"
    model.fail_next(*["429"] * refusals)
    configure(imprint, llm_provider_order="anthropic", max_tokens_day=40_000)
    eventually(lambda: model.requests)
    hooks.ask("Look at the zebra export.", session="meanwhile")
    assert texts(imprint, "zebra")
    eventually(lambda: len(model.arrivals) > refusals)
    for number, (earlier, later) in enumerate(pairwise(model.arrivals[: refusals + 1])):
        assert later - earlier >= 2**number
    assert imprint.call("economy")["failed_calls"] == refusals
    imprint.call("consolidate", project="shop")
    assert 0 < imprint.call("economy")["spent_tokens"] == model.reported <= 40_000
    assert max(request.tokens for request in model.requests) < 8000
    assert imprint.call("search", query="", kinds=["command"])["total"] == calls
    assert not (home / "called").exists()


def test_a_model_that_answers_in_prose_loses_no_event_and_is_reported_until_it_recovers(imprint, model):
    hooks, said = (
        Hooks(imprint),
        [f"Find out why invoice {number} is a cent too low." for number in range(500)],
    )
    model.fault = lambda request: "prose" * ("invoice" in str(request.lines))
    for text in said:
        hooks.ask(text)
    imprint.kill()
    assert imprint.up().last_capture
    hooks = Hooks(imprint)
    hooks.ask("Find out why the export is slow.", session="other")
    hooks.reply("It is slow because it sorts twice.", session="other")
    imprint.call("consolidate", session_id="other")
    last_success = imprint.client.status().model.last_success
    with ThreadPoolExecutor(1) as pool:
        pool.submit(imprint.post, "/imprint/op/consolidate", {"session_id": "s1"})
        status = eventually(lambda: (now := imprint.client.status()).model.state == "failing" and now)
        warned = hooks.start()
        model.fail_next()
    assert (status.health, status.model.last_success) == ("stalled", last_success)
    assert last_success
    assert status.pending.enrich > 0
    assert "model is failing" in warned

    imprint.call("consolidate", project="shop")
    status = imprint.client.status()
    assert (status.health, status.pending.enrich, status.model.set_aside) == ("healthy", 0, 0)
    assert "failing" not in hooks.start()
    stored = Counter(entry["text"] for entry in imprint.entries(kinds=["prompt"]))
    assert [stored[text] for text in said] == [1] * len(said)


def test_a_summariser_that_fires_hooks_and_writes_a_transcript_is_not_captured(imprint, home, monkeypatch):
    watched, calls = home / "watched", home / "calls"
    watched.mkdir()
    (home / "bin").mkdir()
    hook = hook_command("claude-code", DataDir(imprint.data))
    script = SUMMARISER.format(python=sys.executable, calls=str(calls), watched=watched, hook=hook)
    (home / "bin/claude").write_text(script)
    (home / "bin/claude").chmod(0o755)
    monkeypatch.setenv("PATH", f"{home}/bin:{os.environ['PATH']}")
    configure(imprint, llm_provider_order="claude-cli", watch=[str(watched)])
    hooks = Hooks(imprint)
    hooks.ask("Find out why totals lose a cent after a discount.")
    hooks.fire("SessionEnd")
    imprint.call("consolidate")
    asked = calls.read_text()
    # A gateway runs the agent in a folder of its own choice, and wraps the question.
    hooks.ask(f"System: Summarise.\n\nUser: {json.loads(asked)}\n\nAssistant:", session="gateway")
    hooks.reply("The user decided to look into totals, because of a cent.", session="gateway")
    settle(imprint)
    imprint.call("consolidate")
    assert [call["outcome"] for call in ledger(imprint)] == ["ok"]
    assert calls.read_text() == asked
    assert imprint.call("ingest", paths=[str(watched)])["new"] == 0
    assert {entry["session"] for entry in imprint.entries()} == {"s1"}
    assert [project["name"] for project in imprint.call("projects")["projects"]] == ["shop"]
    assert [session["id"] for session in imprint.call("sessions")["sessions"]] == ["s1"]
