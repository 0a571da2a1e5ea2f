"""NDJSON files beside the journal, for what is no memory: events set aside, and captured queries."""

from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

T = TypeVar("T")
_LARGEST_FILE = 16 << 20


def append_line(path: Path, value: object) -> None:
    """A full file takes the place of the one before it. A failure here must not fail the caller."""
    with suppress(OSError, UnicodeError):
        if path.exists() and path.stat().st_size > _LARGEST_FILE:
            path.replace(path.with_suffix(".old"))
        with path.open("ab") as file:
            file.write(msgspec.json.encode(value) + b"\n")


def read_lines(path: Path, shape: type[T]) -> list[T]:
    """Oldest first, without any line that a crash has torn."""
    found = []
    for part in (path.with_suffix(".old"), path):
        with suppress(FileNotFoundError), part.open("rb") as file:
            for line in file:
                with suppress(msgspec.DecodeError, UnicodeError):
                    found.append(msgspec.json.decode(line, type=shape))
    return found
