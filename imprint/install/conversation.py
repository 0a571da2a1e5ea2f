"""Asking a program that speaks JSON-RPC on its standard streams."""

import json
import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

_SECONDS = 30


def ask(
    command: Sequence[str], messages: list[dict[str, Any]], environment: dict[str, str] | None = None
) -> Any:
    """The last message's result, or None if any fails or the program takes too long."""
    with (
        suppress(OSError, ValueError, AttributeError),
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment
        ) as process,
    ):
        assert process.stdin and process.stdout
        (deadline := threading.Timer(_SECONDS, process.terminate)).start()
        try:
            answer: dict[str, Any] = {}
            for message in messages:
                process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
                process.stdin.flush()
                while "id" in message and answer.get("id") != message["id"]:
                    answer = json.loads(process.stdout.readline())
                if "error" in answer:
                    return None
            return answer.get("result")
        finally:
            deadline.cancel()
            process.terminate()
    return None
