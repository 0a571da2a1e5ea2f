"""The table in docs/limits.md, at its real values."""

import gzip
import json
import re
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from imprint.core import times
from imprint.core.errors import ImprintError
from imprint.sources.hooks.payload import parse_hook
from imprint.sources.hooks.spool import next_spooled
from imprint.sources.json_input import size as json_size
from tests.stress.rig import exchange, head, request
from tests.support.records import Claude

MB = 1 << 20
MEMORY_CAP = 500 * MB
HOOK, SAVE = "/imprint/hook/claude-code", "/imprint/op/save"


def refusal(rig, door, content):
    status, body = exchange(rig.connect(door), content)
    return status, json.loads(body)["error"]


def nested(depth):
    return '{"items":[' * (depth // 2) + "1" + "]}" * (depth // 2)


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux, to read another process's peak memory")
def test_past_each_limit_the_refusal_names_it_and_memory_stays_under_the_cap(rig, imprint, home):
    rig.start()
    for door, most in (("socket", 64), ("tcp", 8)):
        too_large = (413, f"the request is over {most} MB; send it in parts")
        with rig.connect(door) as stream:  # the length is enough, with no byte of the body sent
            stream.sendall(head(SAVE, most * MB + 1))
            assert stream.recv(12) == b"HTTP/1.1 413"
        chunked = head(SAVE, 0).replace(b"Content-Length: 0", b"Transfer-Encoding: chunked")
        chunks = (b"100000\r\n" + b" " * MB + b"\r\n") * (most + 1) + b"0\r\n\r\n"
        assert refusal(rig, door, chunked + chunks) == too_large
        crowded = b"[" + b"{}," * (most * MB // 3 - 1) + b"0]"  # it would take 25 times its size
        for path in (SAVE, "/mcp", *[HOOK] * (door == "socket")):
            assert refusal(rig, door, request(path, crowded))[1].endswith("has over 1,000,000 JSON values")
        assert refusal(rig, door, request(SAVE, b"[" * 500_000)) == (
            400,
            "the request body is nested too deeply",
        )
    assert refusal(rig, "socket", b"GET /" + b"x" * MB) == (431, "the request's head is over 64 KB")
    assert exchange(rig.connect("tcp"), b"GET /" + b"x" * 20_000)[0] == 431
    long_save = request(SAVE, {"items": [{"text": "x" * 16_000_001, "project": "shop"}]})
    assert refusal(rig, "socket", long_save) == (
        413,
        "the text is over 16,000,000 characters; save it in parts",
    )

    first, last = (json.dumps(Claude(imprint.cwd).prompt(text)).encode() for text in ("first", "last"))
    lines = [first, b"x" * (130 * MB), b"[" + b"{}," * (20 * MB) + b"0]", b"[" * 500_000, last, b""]
    (transcript := home / "t.jsonl.gz").write_bytes(gzip.compress(b"\n".join(lines), 1))
    (note := home / "note.md").write_text("word " * 2 * MB)
    with (export := home / "export.json").open("w") as file:  # sparse
        file.write('[{"chat_messages": []}')
        file.truncate(1024 * MB + 1)
    skipped = imprint.call("ingest", paths=[transcript, note, export])["skipped"]
    assert sorted(item["reason"] for item in skipped) == [
        "it is over 1024 MB; split it",
        "it is over 8 MB; split it",
        "the line has over 1,000,000 JSON values",
        "the line is nested too deeply",
        "the line is over 64 MB",
    ]
    assert sorted(rig.texts()) == ["first", "last"]
    peak = int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{rig.process.pid}/status").read_text())[0]) << 10
    print(f"peak resident memory: {peak // MB} MB")
    assert peak < MEMORY_CAP


def test_nesting_is_read_to_200_levels_and_no_depth_is_a_fault_of_the_service(rig, imprint):
    rig.start()
    for depth in (190, *range(300, 1600, 60), 10_000):
        payload = {"hook_event_name": "PostToolUse", "session_id": "s", "tool_name": "mcp__a__b"}
        deep = json.dumps(payload | {"tool_input": 0, "tool_response": 0}).replace("0", nested(depth))
        status, body = exchange(rig.connect("socket"), request(HOOK, deep.encode()))
        assert status == 200 or (depth > 200 and b"nested too deeply" in body), depth
        assert exchange(rig.connect("socket"), request(SAVE, nested(depth).encode()))[0] == 400, depth
    assert not imprint.client.data.set_aside.exists()


def test_the_spool_takes_no_payload_that_the_service_would_refuse_and_is_read_in_parts(tmp_path):
    with pytest.raises(ImprintError, match="over 64 MB"):
        parse_hook(bytes(64 * MB + 1), "codex", times.now())
    for number in range(5):
        with (tmp_path / f"{number}.json").open("w") as file:
            file.truncate(5 * MB)
    assert [path.stem for path in next_spooled(tmp_path, 128)] == ["0", "1"]


_TEXT = st.text('\\",[{x', max_size=8)
_JSON = st.recursive(
    _TEXT,
    lambda inner: st.lists(inner, min_size=1) | st.dictionaries(_TEXT, inner, min_size=1),
    max_leaves=12,
)


@given(_JSON, st.integers(1, 9))
def test_only_values_count_and_no_text_that_looks_like_them(monkeypatch, value, block):
    def count(value):
        members = [] if isinstance(value, str) else value.values() if isinstance(value, dict) else value
        return sum(1 + count(member) for member in members)

    monkeypatch.setattr(json_size, "_BLOCK", block)
    monkeypatch.setattr(json_size, "MOST_VALUES", count([value]))
    json_size.check_values(json.dumps([value]))
    with pytest.raises(json_size.JsonLimitError):
        json_size.check_values(json.dumps([value, 0]))
