"""Hooks that reach the service through the relay, as a tool that is never listed."""

import json
import os
import signal
import subprocess

import psutil
import pytest

from imprint.core import times
from imprint.core.agents import AGENTS, HOOK_TOOL
from imprint.flows.relayed_hooks import payload_of
from imprint.sources.hooks.payload import parse_hook
from tests.client.test_relay import HELLO, message
from tests.serve.test_mcp import exchange
from tests.support.product import DATA, eventually

MODERN = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}


def as_sent(name, payload):
    """The arguments and the `_meta` that each real agent makes of a template."""
    names = AGENTS[name].relayed[payload["hook_event_name"]].split()
    if name == "codex":
        thread = payload.get("agent_id", payload["session_id"])
        return {"sender": name} | {field: payload[field] for field in names}, {"threadId": thread}
    given = {field: payload.get(field, "") for field in names}
    return {"sender": name} | {k: v if isinstance(v, str) else json.dumps(v) for k, v in given.items()}, {}


def prompt_hook(imprint, text, **fields):
    payload = {"hook_event_name": "UserPromptSubmit", "session_id": "s1", "cwd": str(imprint.cwd)}
    arguments, _ = as_sent("claude-code", payload | {"prompt": text, "prompt_id": text} | fields)
    return message("tools/call", 1, name=HOOK_TOOL, arguments=arguments)


def prompting(imprint, text, **fields):
    [answer] = exchange(imprint, prompt_hook(imprint, text, **fields))
    return answer["result"]["content"][0]["text"]


@pytest.mark.parametrize("name", ["claude-code", "codex"])
def test_a_template_asks_for_all_that_the_whole_payload_gives(name):
    recorded = list(map(json.loads, (DATA / f"hooks/{name}.jsonl").read_bytes().splitlines()))
    relayed = [payload for payload in recorded if payload["hook_event_name"] in AGENTS[name].relayed]
    assert {payload["hook_event_name"] for payload in relayed} == set(AGENTS[name].relayed)
    now = times.now()
    for payload in relayed:
        both = (json.dumps(one).encode() for one in (payload, payload_of(*as_sent(name, payload))))
        whole, rebuilt = (parse_hook(raw, name, now) for raw in both)
        assert rebuilt == whole


def test_the_relay_opens_as_the_service_would_but_without_it(imprint):
    """If the tools have changed, `make docs` writes them anew."""
    asked = [
        message("server/discover", 1, _meta=MODERN),
        message("tools/list", 2, _meta=MODERN),
        message("initialize", 3, **HELLO),
        message("initialize", 4, **HELLO | {"protocolVersion": "unknown"}),
        message("tools/list", 5),
    ]
    answers = sorted(exchange(imprint, *asked), key=lambda answer: answer["id"])
    assert not imprint.data.exists()
    imprint.up()
    for request, answer in zip(asked, answers, strict=True):
        headers = {"accept": "application/json, text/event-stream", "mcp-method": request["method"]}
        headers |= {"mcp-protocol-version": "2026-07-28"} if "_meta" in request["params"] else {}
        assert imprint.client.connection.post("/mcp", json=request, headers=headers).json() == answer
    assert HOOK_TOOL not in [tool["name"] for tool in answers[-1]["result"]["tools"]]


@pytest.mark.cold
def test_a_relayed_call_is_answered_as_the_sdk_would_but_does_not_load_it(imprint):
    asked = [
        message("tools/call", 1, name="memory_get", arguments={"ids": ["0123456789abcdef"]}, _meta=MODERN),
        message("tools/call", 2, name="memory_recall", arguments={"project": "shop"}),
    ]
    answers = sorted(exchange(imprint, *asked), key=lambda answer: answer["id"])
    assert not any("pydantic" in part.path for part in psutil.Process(imprint.up().pid).memory_maps())
    for request, answer in zip(asked, answers, strict=True):
        headers = {"accept": "application/json, text/event-stream", "mcp-method": "tools/call"}
        headers["mcp-name"] = request["params"]["name"]
        headers |= {"mcp-protocol-version": "2026-07-28"} if "_meta" in request["params"] else {}
        assert imprint.client.connection.post("/mcp", json=request, headers=headers).json() == answer


def test_with_the_service_down_or_hung_the_hook_answers_and_the_event_is_kept(imprint):
    said = ["The service is down.", "The service is hung, and half a pair is \ud83d here."]
    assert prompting(imprint, said[0]) == ""
    pid = imprint.up().pid
    os.kill(pid, signal.SIGSTOP)
    try:
        assert prompting(imprint, said[1], prompt_id="2") == ""
    finally:
        os.kill(pid, signal.SIGCONT)
    imprint.call("drain")
    assert [entry["text"] for entry in imprint.entries()] == [said[0], said[1].replace("\ud83d", "\ufffd")]


def test_one_relay_outlasts_a_restart_and_a_hang_and_asks_a_hung_service_only_once(imprint):
    imprint.up()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(imprint.command("mcp"), **pipes) as relay:

        def say(text):
            print(json.dumps(prompt_hook(imprint, text)), file=relay.stdin, flush=True)
            assert "error" not in json.loads(relay.stdout.readline())

        say("First.")
        imprint.kill()
        pid = imprint.up().pid
        imprint.call("drain")
        say("After a restart.")
        assert imprint.stage("hook_socket").done == 1
        os.kill(pid, signal.SIGSTOP)
        try:
            say("It hangs.")
            say("It still hangs.")
        finally:
            os.kill(pid, signal.SIGCONT)
        eventually(lambda: imprint.call("drain") and len(imprint.entries()) == 4)
        assert imprint.stage("hook_socket").done == 2
        say("It is back.")
        assert imprint.stage("hook_socket").done == 3
    imprint.call("drain")
    assert len(imprint.entries()) == 5


def test_a_huge_hook_is_answered_and_left_to_the_transcript(imprint, home):
    said = "Read this log. " + "line\n" * 1_500_000
    record = {"type": "user", "uuid": "u", "sessionId": "s1", "cwd": str(imprint.cwd)}
    record |= {"timestamp": times.iso(times.now()), "message": {"content": said}}
    (transcript := home / "s1.jsonl").write_text(json.dumps(record) + "\n")
    assert prompting(imprint, "", prompt=said, transcript_path=str(transcript)) == ""
    assert not imprint.data.exists()
    imprint.hook("Stop", transcript_path=str(transcript))
    imprint.call("drain")
    assert [entry["text"][:14] for entry in imprint.entries()] == ["Read this log."]


def test_a_huge_hook_of_a_session_with_no_transcript_is_kept(imprint, home):
    imprint.up()
    said = "Read this log." + " " * (8 << 20)
    prompting(imprint, "", prompt=said, transcript_path=str(home / "never written.jsonl"))
    [entry] = eventually(lambda: imprint.call("drain") and imprint.entries())
    assert entry["text"].startswith("Read this log.")


@pytest.mark.parametrize("knower", ["relay", "start"])
def test_a_disabled_run_stays_out_even_if_only_one_of_them_has_the_variable(imprint, knower):
    imprint.up()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IMPRINT_DISABLE", "1")
        imprint.hook("SessionStart") if knower == "start" else prompting(imprint, "Private at first.")
    assert prompting(imprint, "Private, too.") == ""
    imprint.hook("SessionStart", source="resume")
    imprint.run("save", "The otter exporter needs a licence.", "--file", "cart.py")
    assert "needs a licence" in prompting(imprint, asked := "Fix the otter exporter in cart.py.")
    imprint.call("drain")
    assert [entry["text"] for entry in imprint.entries(kinds=["prompt"])] == [asked]
    assert b"Private" not in imprint.stored_bytes()
