"""The text of a file to import, and the list of what was wrong with it."""

import gzip
import json
import os
import zlib
from contextlib import suppress
from datetime import UTC, datetime
from typing import IO

from imprint.api import Skipped
from imprint.core import times
from imprint.core.errors import ImprintError
from imprint.core.records import storable

SNIFFED = 256 << 10
LARGEST_EXPORT = 1 << 30
_MOST_LISTED = 20
_GZIP = b"\x1f\x8b"


class Problems:
    """Of one file. No reason quotes the file, since a reason does not pass the scrubber."""

    def __init__(self, path: str, skipped: list[Skipped], outer: "Problems | None" = None) -> None:
        self.found = 0
        self._path = storable(path)
        self._skipped = skipped
        self._whole = outer or self

    def inside(self, member: str) -> "Problems":
        return Problems(f"{self._path}/{member}", self._skipped, self)

    def add(self, line: int | None, reason: str) -> None:
        self._whole.found += 1
        if self._whole.found == _MOST_LISTED + 1:
            reason = "further bad items of this file are skipped without being listed"
        if self._whole.found <= _MOST_LISTED + 1:
            self._skipped.append(Skipped(path=self._path, line=line, reason=reason))

    def give_up(self, line: int | None, reason: str) -> None:
        """Why reading ends early is listed however much was before."""
        self._whole.found += 1
        self._skipped.append(Skipped(path=self._path, line=line, reason=reason))


def head_bytes(path: str) -> bytes:
    if os.path.isfile(path):  # opening a pipe would block
        with suppress(OSError, zlib.error), open(path, "rb") as file:
            raw = file.read(SNIFFED)
            # Unlike `gzip`, this gives what there is of a file that is cut short.
            return zlib.decompressobj(wbits=31).decompress(raw, SNIFFED) if raw.startswith(_GZIP) else raw
    return b""


def head_text(raw: bytes) -> str:
    return raw.decode(json.detect_encoding(raw), "replace")


def whole_text(raw: bytes, problems: Problems) -> str:
    encoding = json.detect_encoding(raw)
    try:
        return raw.decode(encoding)
    except UnicodeDecodeError as error:
        text = raw.decode(encoding, "replace")
        if error.reason not in ("unexpected end of data", "truncated data"):  # a cut is the reader's to tell
            line = text.count("\n", 0, text.index("\ufffd")) + 1
            problems.add(line, "characters that are not UTF-8 or UTF-16 are lost; save the file as UTF-8")
        return text


def read_text(path: str, largest: int, problems: Problems) -> str:
    if os.path.getsize(path) <= largest:
        with open(path, "rb") as file:
            raw = _unpacked(file, largest) if file.peek(2).startswith(_GZIP) else file.read()
        if len(raw) <= largest:
            return whole_text(raw, problems)
    raise ImprintError(f"it is over {largest >> 20} MB; split it")


def _unpacked(file: IO[bytes], largest: int) -> bytes:
    """It stops once there is more than `largest`."""
    raw = bytearray()
    try:
        with suppress(EOFError), gzip.open(file) as packed:  # a cut is the reader's to tell
            while len(raw) <= largest and (piece := packed.read1(SNIFFED)):
                raw += piece
    except (zlib.error, gzip.BadGzipFile):
        raise ImprintError("the compressed data is damaged") from None
    return bytes(raw)


def modified_at(path: str) -> datetime:
    return min(datetime.fromtimestamp(os.path.getmtime(path), UTC), times.now())
