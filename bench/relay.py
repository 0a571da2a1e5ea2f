"""What starting `imprint mcp` costs a session, beside importing the SDK that it would otherwise need."""

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench.results import Result
from bench.sandbox import warm_service
from bench.timing import Case, in_turns
from imprint.install.agents import MCP_ARGUMENTS

_ROUNDS = 15
_OPENING = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "bench", "version": "1"},
}
_MESSAGES = [
    {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": _OPENING},
    {"jsonrpc": "2.0", "id": 2, "method": "tools/list"},
]


def measure(home: Path) -> Iterator[Result]:
    lines = "".join(json.dumps(message) + "\n" for message in _MESSAGES).encode()
    run = partial(
        subprocess.check_output, input=lines, env=os.environ | {"IMPRINT_DATA_DIR": str(home / "store")}
    )
    cases: dict[str, Case] = {
        "relay": lambda _: partial(run, [sys.executable, *MCP_ARGUMENTS]),
        "floor": lambda _: partial(run, [sys.executable, "-c", "import mcp.server"]),
    }
    with warm_service(home / "store"):
        if b"memory_recall" not in cases["relay"](0)():
            raise SystemExit("the relay listed no tools, so the times mean nothing")
        relay, floor = map(statistics.median, in_turns(cases, range(_ROUNDS)).values())
    yield Result(
        "MCP relay, start to exit / importing the SDK",
        f"{relay:.0f} and {floor:,.0f} ms",
        relay / floor,
        "×",
        0.3,
    )
