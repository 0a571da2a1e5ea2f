"""Transcripts written again as if their sessions ran now, side by side and with time sped up."""

import json
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

SECONDS_FOR_A_MINUTE = 0.5
LONGEST_PAUSE = 150  # minutes; after this long, the stages do nothing more until a day has passed
_A_DAY = 24 * 60


def play(transcripts: list[Path], folder: Path, after_a_day: Callable[[Path], None]) -> None:
    """`after_a_day` stands in for what a session's pause of a day or more would bring."""
    due: list[tuple[float, Path, dict[str, Any] | None]] = []
    for path in transcripts:
        minutes, latest = 0.0, 0.0
        for record in map(json.loads, path.read_bytes().splitlines()):
            if stamp := record.get("timestamp"):
                written = datetime.fromisoformat(stamp).timestamp() / 60
                minutes += min(max(written - (latest or written), 0), LONGEST_PAUSE)
                due += [(minutes * SECONDS_FOR_A_MINUTE, path, None)] * (0 < latest <= written - _A_DAY)
                latest = max(latest, written)
            due.append((minutes * SECONDS_FOR_A_MINUTE, folder / path.name, record))
    started = time.monotonic()
    for seconds, path, record in sorted(due, key=lambda line: line[0]):
        time.sleep(max(started + seconds - time.monotonic(), 0))
        if record is None:
            after_a_day(path)
            continue
        now = {"timestamp": datetime.now(UTC).isoformat()} if "timestamp" in record else {}
        with path.open("a") as file:
            file.write(json.dumps(record | now) + "\n")
    time.sleep(LONGEST_PAUSE * SECONDS_FOR_A_MINUTE)
