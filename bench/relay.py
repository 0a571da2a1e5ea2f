"""What starting `imprint mcp` costs a session, beside importing the SDK that it would otherwise need."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator

from imprint.client import Client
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


def measure(client: Client) -> Iterator[str]:
    cases = {
        "floor: import the SDK's server": ["-c", "import mcp.server"],
        "imprint mcp: start, initialize, list the tools, exit": MCP_ARGUMENTS,
    }
    lines = "".join(json.dumps(message) + "\n" for message in _MESSAGES).encode()
    environment = os.environ | {"IMPRINT_DATA_DIR": str(client.data.path)}
    seconds: dict[str, list[float]] = {name: [] for name in cases}
    for _ in range(_ROUNDS):
        for name, arguments in cases.items():
            started = time.perf_counter()
            said = subprocess.check_output([sys.executable, *arguments], input=lines, env=environment)
            seconds[name].append(time.perf_counter() - started)
        if b"memory_recall" not in said:
            raise SystemExit(f"the relay listed no tools, so the times mean nothing: {said!r}")
    floor = statistics.median(next(iter(seconds.values())))
    yield f"| MCP, {_ROUNDS} runs | Median ms | First ms | Median / floor |\n|---|--:|--:|--:|"
    for name, taken in seconds.items():
        median = statistics.median(taken)
        yield f"| {name} | {median * 1000:.0f} | {taken[0] * 1000:.0f} | {median / floor:.2f} |"
