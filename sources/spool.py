"""Scrubbed events that hooks left on disk while the service was down or busy."""

import os
import time
from pathlib import Path

import msgspec

from imprint.datadir import write_atomically
from imprint.events import Event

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


def read_spool(path: Path) -> list[Event] | None:
    """None for a damaged file, which is renamed so that it is met only once."""
    try:
        return _decoder.decode(path.read_bytes())
    except FileNotFoundError:
        return []
    except (msgspec.DecodeError, UnicodeError):
        path.rename(path.with_suffix(".damaged"))
        return None
