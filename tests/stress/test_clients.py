"""Clients that connect and stall, on the socket and on the TCP port."""

import os
import re
import select
import socket
import time
from contextlib import ExitStack, suppress

import httpx
import psutil
import pytest

from tests.stress.rig import exchange, head, request
from tests.support.product import eventually

DOORS = ("socket", "tcp")
SEARCH = {"query": "", "project": "shop", "limit": 1000}
STALLS = [b"", b"POST /imprint/op/sa", head("/imprint/op/save", 100) + b'{"it']


def is_closed(stream):
    with suppress(ConnectionError):
        while select.select([stream], [], [], 0)[0]:
            if not stream.recv(1 << 20):
                break
        else:
            return False
    return True


def test_more_stalled_clients_than_descriptors_keep_nobody_out(rig, imprint):
    rig.start({"RLIMIT_NOFILE": 128})
    address = rig.connect("tcp").getpeername()
    with ExitStack() as stack:
        for number in range(150):
            for stream in (rig.connect("socket"), socket.create_connection(address)):
                stack.enter_context(stream).sendall(STALLS[number % 3])
        imprint.client.close()
        imprint.hook("UserPromptSubmit", prompt="through the crowd")
        assert not imprint.client.data.spool.exists()
        for door in DOORS:
            status, body = exchange(rig.connect(door), request("/imprint/op/search", SEARCH))
            assert (status, b"through the crowd" in body) == (200, True)
        assert imprint.client.status().problems == []


def test_a_request_that_stalls_trickles_or_is_cut_ends_and_does_nothing(rig, imprint):
    rig.start({"core.connections.READ_SECONDS": 0.3, "core.connections.DISCARD_SECONDS": 0.1})
    for door in DOORS:
        assert exchange(rig.connect(door), STALLS[2])[0] == 408
        with rig.connect(door) as trickling, suppress(ConnectionError):
            trickling.sendall(head("/imprint/op/save", 60_000))
            eventually(lambda: trickling.send(b" ") and is_closed(trickling))
        with rig.connect(door) as cut:  # what has arrived is a whole request of its own
            cut.sendall(head("/imprint/op/pause", 100) + b'{"paused": true}')
            cut.shutdown(socket.SHUT_WR)
            eventually(lambda: is_closed(cut))
    assert exchange(rig.connect("socket"), STALLS[1])[0] == 408
    rig.hook(prompt="not paused")
    assert (imprint.client.status().paused, rig.texts()) == (False, ["not paused"])


@pytest.mark.parametrize(("door", "chunked"), [("socket", False), ("tcp", False), ("tcp", True)])
def test_a_refused_sender_that_never_stops_is_cut_off(rig, door, chunked):
    rig.start({"core.connections.DISCARD_SECONDS": 0.1})
    without_secret = (
        b"POST /imprint/op/save HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n"
    )
    give_up = time.monotonic() + 60
    with rig.connect(door) as endless, pytest.raises(ConnectionError):
        endless.sendall(without_secret if chunked else head("/imprint/op/save", 1 << 40))
        while time.monotonic() < give_up:
            endless.sendall(b"1\r\n \r\n" * 10_000)


def test_a_reader_that_never_reads_is_dropped_and_holds_nothing_up(rig, imprint):
    rig.start({"core.connections.WRITE_SECONDS": 0.5})
    [entry] = imprint.call("save", items=[{"text": "." * 1_000_000, "project": "shop"}])["entries"]
    asking = request("/imprint/op/show", {"id": entry["id"]}).replace(b"Connection: close\r\n", b"")

    def clients():
        return len(psutil.Process(rig.process.pid).net_connections("all"))

    before = clients()
    with rig.connect("socket") as one, rig.connect("tcp") as other:
        for stream in (one, other):
            stream.sendall(asking * 30)
            assert stream.recv(12) == b"HTTP/1.1 200"
        rig.hook(prompt="meanwhile")
        eventually(lambda: clients() <= before)


@pytest.mark.parametrize("door", DOORS)
def test_past_the_bytes_in_flight_a_large_request_is_refused_until_a_stalled_one_gives_way(
    rig, imprint, door
):
    rig.start(
        {
            "core.connections.MOST_BYTES_IN_FLIGHT": 1 << 20,
            "core.connections._STALLED_SECONDS": 1,
        }
    )
    large = request("/imprint/op/status", b"{}" + b" " * 600_000)
    with rig.connect(door) as slow:
        slow.sendall(large[:1000])

        def refusal():
            slow.sendall(b" ")  # it is slow, and not yet stalled
            status, body = exchange(rig.connect(door), large)
            return status == 503 and body

        assert b"too many large requests" in eventually(refusal)
        assert exchange(rig.connect(door), request("/imprint/op/status", {}))[0] == 200
        eventually(lambda: exchange(rig.connect(door), large)[0] == 200)
        assert is_closed(slow)


def test_when_every_connection_is_at_work_the_next_is_refused_and_a_hook_spools(rig, imprint):
    (data := imprint.client.data).prepare()
    os.mkfifo(data.erasing)  # the store stays unopened, and requests wait, until this is written
    rig.start({"core.connections.MOST_CONNECTIONS": 1}, wait=False)
    eventually(lambda: imprint.client.status().running)
    with ExitStack() as stack:

        def refusal():
            stack.enter_context(rig.connect("socket")).sendall(request("/imprint/op/search", SEARCH))
            time.sleep(0.1)  # until it is read, it counts as stalled, and this is tried again
            late = stack.enter_context(rig.connect("socket"))
            return select.select([late], [], [], 1)[0] and late.recv(4096)

        assert re.match(rb"HTTP/1.1 503.*too many connections", eventually(refusal), re.S)
        imprint.hook("UserPromptSubmit", prompt="turned away")
    assert len(list(data.spool.iterdir())) == 1
    data.erasing.write_text("{}")
    eventually(lambda: not list(data.spool.iterdir()))
    assert b"turned away" in imprint.stored_bytes()


def test_the_generated_secret_is_of_no_use_to_another_account(rig, imprint, monkeypatch):
    def status(secret):
        url, headers = imprint.client.status().url, {"authorization": f"Bearer {secret}"}
        return httpx.get(f"{url}/imprint/health", headers=headers, timeout=60).status_code

    monkeypatch.delenv("IMPRINT_SECRET")
    rig.start({"serve.tcp.peer._OWNER": -1, "serve.tcp.peer._ROOT": -1})
    assert status(imprint.json("config", "get", "secret")["value"]) == 403
    imprint.run("config", "set", "secret", "shared")
    assert status("shared") == 200
