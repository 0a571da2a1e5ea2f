"""What Codex leaves in its files alone: whether a person is there, and where a rewind went back to."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from imprint.sources.json_input.lenient import Json, decode, integer, mapping, string

_MOST_READ = 1 << 18
_TRIGGER = re.compile(rb'"turn_trigger": ?"(\w+)"')
_REWOUND_FILE = re.compile(r"rollout-.*[0-9a-f]{12}_[0-9a-f-]{36}\.")
_THREAD = re.compile(r"[0-9a-f-]{36}")


def is_headless(header: Json, trigger: str = "") -> bool:
    """A turn's trigger beats the header, since either kind of run can resume the other's session."""
    return trigger == "exec" or (trigger != "user" and header.get("source") in ("exec", "mcp"))


def runs_headless(path: Path) -> bool:
    """For a hook. Its turn's start is the latest in the file."""
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as file:
                header = mapping(mapping(decode(file.readline(_MOST_READ))).get("payload"))
                file.seek(max(path.stat().st_size - _MOST_READ, 0))
                return is_headless(header, b"".join(_TRIGGER.findall(file.read(_MOST_READ))[-1:]).decode())
    return False


def rewound_since(path: Path, header: Json) -> datetime | None:
    """A rewind goes on in a new file, whose header points at the first abandoned line of an earlier one."""
    if not _REWOUND_FILE.match(path.name):
        return None
    if not (base := mapping(header.get("history_base"))):
        return datetime.min.replace(tzinfo=UTC)
    thread, offset = string(base.get("thread_id")), integer(base.get("end_byte_offset")) or 0
    # Beside it, or else in another day's folder.
    for folder in ("", "../../../[0-9]*/[0-9]*/[0-9]*/") if _THREAD.fullmatch(thread) else ():
        for earlier in filter(Path.is_file, path.parent.glob(f"{folder}rollout-*{thread}.jsonl")):
            with suppress(OSError, ValueError), earlier.open("rb") as file:
                file.seek(offset)
                stamp = string(mapping(decode(file.readline(_MOST_READ))).get("timestamp"))
                return datetime.fromisoformat(stamp).astimezone(UTC)
    return None
