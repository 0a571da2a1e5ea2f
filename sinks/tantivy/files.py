"""Checking tantivy's files without opening them as an index: a damaged one can crash the reader."""

import errno
import json
import os
import shutil
import struct
import zlib
from pathlib import Path

_FOOTER_MAGIC = 1337
_LEAST_ROOM = 16 << 20  # about what one new segment can take
_SEGMENT_PARTS = ("term", "idx", "pos", "store", "fast", "fieldnorm")


def is_intact(folder: Path) -> bool:
    """Whether every file of every live segment is there and has the checksum in its footer."""
    try:
        return all(map(_checksum_holds, committed(folder)))
    except (OSError, ValueError, LookupError, TypeError, AttributeError, struct.error):
        return False


def remove_uncommitted(folder: Path) -> None:
    """Before a writer opens. A commit that was cut off leaves files under the names that its repeat needs."""
    for path in set(folder.glob("*.del")) - set(committed(folder)):
        path.unlink(missing_ok=True)


def check_room(folder: Path) -> None:
    """After a failed write. tantivy does not pass on why its worker thread ended."""
    if folder.exists() and shutil.disk_usage(folder).free < _LEAST_ROOM:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def committed(folder: Path) -> list[Path]:
    files = []
    for segment in json.loads((folder / "meta.json").read_bytes())["segments"]:
        stem = segment["segment_id"].replace("-", "")
        files += [folder / f"{stem}.{part}" for part in _SEGMENT_PARTS]
        if deletes := segment.get("deletes"):
            files.append(folder / f"{stem}.{deletes['opstamp']}.del")
    return files


def _checksum_holds(path: Path) -> bool:
    """A file is its body, a JSON footer, the footer's length and a magic number."""
    with path.open("rb") as file:
        file.seek(-8, 2)
        length, magic = struct.unpack("<II", file.read(8))
        remaining = file.seek(-8 - length, 2)
        expected = json.loads(file.read(length))["crc"]
        file.seek(0)
        checksum = 0
        while remaining and (block := file.read(min(remaining, 1 << 20))):
            checksum = zlib.crc32(block, checksum)
            remaining -= len(block)
    return bool(magic == _FOOTER_MAGIC and checksum == expected)
