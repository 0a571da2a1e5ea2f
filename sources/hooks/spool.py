"""Scrubbed events that hooks left on disk while the service was down or busy."""

import os
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from imprint.core.datadir import write_atomically
from imprint.core.events import Event

_READ_TOGETHER = 8 << 20
_decoder = msgspec.json.Decoder(list[Event])


def write_spool(folder: Path, scrubbed: list[Event]) -> Path:
    folder.mkdir(mode=0o700, exist_ok=True)
    path = folder / f"{time.time_ns():020}-{os.getpid()}.json"
    write_atomically(path, msgspec.json.encode(scrubbed))
    return path


def spooled(folder: Path) -> list[Path]:
    """Oldest first."""
    try:
        return [folder / name for name in sorted(os.listdir(folder)) if name.endswith(".json")]
    except OSError:
        return []


def next_spooled(folder: Path, most: int) -> list[Path]:
    """The oldest, and only so many as are read into memory together."""
    paths, size = spooled(folder)[:most], 0
    for count, path in enumerate(paths, 1):
        with suppress(OSError):
            size += path.stat().st_size
        if size > _READ_TOGETHER:
            return paths[:count]
    return paths


def read_spool(path: Path) -> list[Event] | None:
    """None for a damaged file, which is renamed so that it is met only once."""
    try:
        return _decoder.decode(path.read_bytes())
    except FileNotFoundError:
        return []
    except (msgspec.DecodeError, UnicodeError):
        path.rename(path.with_suffix(".damaged"))
        return None
