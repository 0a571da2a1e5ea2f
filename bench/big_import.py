"""The service's peak memory while it imports one huge transcript, beside that for a tenth of the size.

python -m bench.big_import [--megabytes 2048] [--line-megabytes 15]
"""

import argparse
import json
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import count
from pathlib import Path
from typing import Any
from uuid import uuid4

import psutil

from bench.sandbox import drain, throw_away_home, warm_service
from imprint import api

_SMALL_CALLS = 20  # between two long lines


def write_transcript(path: Path, size: int, line_size: int) -> int:
    """Returns how many long lines it has: tool output, a written file, a pasted log and an image, in turn."""
    session = str(uuid4())
    log = "".join(
        f"step {n}: compiled src/part_{n % 997}.py in {n % 89} ms\n" for n in range(line_size // 40)
    )
    log = log[: line_size * 97 // 100]  # JSON spends two bytes on a line break

    def line(role: str, content: Any) -> str:
        ids = {"sessionId": session, "uuid": str(uuid4()), "timestamp": "2026-01-05T10:00:00Z"}
        return json.dumps({"type": role, "cwd": "/gone/shop", **ids, "message": {"content": content}}) + "\n"

    def call(name: str, arguments: dict[str, str], output: Any) -> str:
        use = {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": name, "input": arguments}
        result = {"type": "tool_result", "tool_use_id": use["id"], "content": output}
        return line("assistant", [use]) + line("user", [result])

    with path.open("w") as file:
        for turn in count():
            if file.tell() >= size:
                break
            file.write(line("user", f"Build part {turn} and say what is slow."))
            for step in range(_SMALL_CALLS):
                file.write(call("Bash", {"command": f"make part_{turn}_{step}"}, log[:600]))
            if turn % 4 == 0:
                file.write(call("Bash", {"command": f"make all_{turn}"}, log))
            elif turn % 4 == 1:
                file.write(call("Write", {"file_path": f"/gone/shop/{turn}.log", "content": log}, "Written."))
            elif turn % 4 == 2:
                file.write(line("user", f"Here is log {turn}:\n{log}"))
            else:
                image = {"type": "image", "source": {"type": "base64", "data": "QUJD" * (line_size // 4)}}
                file.write(call("Read", {"file_path": f"/gone/shop/{turn}.png"}, [image]))
            file.write(line("assistant", [{"type": "text", "text": f"Part {turn} is slow to link."}]))
    return turn


def measure(folder: Path, size: int, line_size: int) -> str:
    folder.mkdir()
    long_lines = write_transcript(path := folder / "big.jsonl", size, line_size)
    with warm_service(folder / "data") as client, ThreadPoolExecutor(1) as pool:
        service = psutil.Process(client.status().pid)
        idle = peak = service.memory_info().rss
        started = time.monotonic()

        def work() -> api.Ingested:
            result = client.call("ingest", api.Ingest(paths=[str(path)]), api.Ingested)
            drain(client)
            return result

        running = pool.submit(work)
        while not wait([running], 0.01).done:
            peak = max(peak, service.memory_info().rss)
        result, seconds = running.result(), time.monotonic() - started
    if result.skipped:
        raise SystemExit(f"Not all was imported: {result.skipped[0]}")
    cells = path.stat().st_size >> 20, long_lines, result.new, round(seconds), idle >> 20, peak >> 20
    shutil.rmtree(folder)
    return f"| {' | '.join(f'{cell:,}' for cell in cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=2048)
    parser.add_argument("--line-megabytes", type=int, default=15)
    options = parser.parse_args()
    print("| File, MB | Long lines | Entries | Seconds | Idle RSS, MB | Peak RSS, MB |\n" + "|---" * 6 + "|")
    with throw_away_home() as home:
        os.environ["IMPRINT_EMBEDDER"] = "off"  # its model's memory has nothing to do with the file
        for share in (10, 1):
            size = (options.megabytes << 20) // share
            print(measure(home / str(share), size, options.line_megabytes << 20), flush=True)


if __name__ == "__main__":
    main()
