"""Events that a stage could not handle, kept for a look later."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec

from imprint.events import Event

_LARGEST_FILE = 16 << 20


def set_aside(path: Path, stage: str, cause: str, scrubbed: Event | None, time: datetime) -> None:
    with suppress(OSError, UnicodeError):  # the count in the status remains
        if path.exists() and path.stat().st_size > _LARGEST_FILE:
            path.replace(path.with_suffix(".old"))
        with path.open("ab") as file:
            file.write(
                msgspec.json.encode({"time": time, "stage": stage, "cause": cause, "event": scrubbed}) + b"\n"
            )
