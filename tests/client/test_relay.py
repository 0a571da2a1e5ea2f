"""Cancellation and batches on `imprint mcp`, as the MCP specification and JSON-RPC 2.0 have them."""

import json
import os
import signal
import subprocess

from tests.serve.test_mcp import exchange

HELLO = {"protocolVersion": "2025-03-26", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


def message(method, request_id=None, **params):
    return {"jsonrpc": "2.0", "method": method, "params": params} | ({"id": request_id} if request_id else {})


def saving(request_id, text):
    return message("tools/call", request_id, name="memory_save", arguments={"content": text})


def cancelling(request_id):
    return message("notifications/cancelled", requestId=request_id)


def outcomes(answers):
    return [(answer["id"], answer["error"]["code"] if "error" in answer else "ok") for answer in answers]


def test_a_batch_gets_one_array_without_notifications_and_cancelled_calls(imprint):
    noted = message("notifications/initialized")
    batch = [
        saving(2, "Prices are cents."),
        noted,
        7,
        message("nothing", "3"),
        message("initialize", 4, **HELLO),
        saving(5, "Never mind."),
        cancelling(5),
        {"jsonrpc": "2.0", "id": 6, "result": {}},
        {"jsonrpc": "2.0", "id": None, "method": "ping"},
    ]
    lines = map(json.dumps, [message("initialize", 1, **HELLO), [noted, noted], [], batch])
    opened, empty, answers = exchange(imprint, *lines)
    assert opened["result"]["protocolVersion"] == "2025-03-26"
    assert outcomes([empty]) == [(None, -32600)]
    assert outcomes(answers) == [(2, "ok"), (None, -32600), ("3", -32601), (4, -32600), (None, -32600)]
    assert [entry["text"] for entry in imprint.entries()] == ["Prices are cents."]


def test_a_cancelled_call_is_not_answered_or_waited_for(imprint):
    def relayed(*messages):
        relay = subprocess.Popen(imprint.command("mcp"), stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        relay.stdin.write("".join(f"{json.dumps(one)}\n" for one in messages).encode())
        relay.stdin.close()
        return relay

    pid = imprint.up().pid
    os.kill(pid, signal.SIGSTOP)
    try:
        strays = (cancelling(other) for other in ("1", True, 9, None, [1]))
        kept = relayed(message("ping", 1), message("ping", 2), *strays, cancelling(2))
        with relayed(message("ping", 1), cancelling(1)) as cancelled:
            assert cancelled.stdout.read() == b""  # it has ended, though the service never stirred
    finally:
        os.kill(pid, signal.SIGCONT)
    with kept:
        assert outcomes(map(json.loads, kept.stdout)) == [(1, "ok")]
