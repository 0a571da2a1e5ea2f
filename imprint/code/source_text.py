"""A project's file as it is now, for checking names against it. The text is only ever held in memory."""

import os
import re
import stat
from functools import lru_cache

_LARGEST = 512 << 10


def source_text(root: str, path: str) -> str | None:
    """None for what cannot tell: a file that is missing, large, outside the project, or no plain file."""
    try:
        found = os.lstat(full := os.path.join(root, path))
        inside = not path.startswith(("/", "..", "~"))
        is_plain = inside and stat.S_ISREG(found.st_mode) and found.st_size <= _LARGEST
        return _read(full, found.st_mtime_ns, found.st_size) if is_plain else None
    except (OSError, ValueError):
        return None


def defines(text: str | None, symbol: str) -> bool:
    at = text.find(symbol) if text else -1
    return (
        text is not None
        and at >= 0
        and bool(re.compile(rf"\b{re.escape(symbol)}\b").search(text, max(at - 1, 0)))
    )


@lru_cache(maxsize=32)
def _read(path: str, _modified: int, _size: int) -> str:
    with open(path, "rb") as file:
        return file.read().decode("utf-8-sig", "replace")
