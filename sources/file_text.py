"""The text of a file to import, and the list of what was wrong with it."""

import json
import os
from contextlib import suppress
from datetime import UTC, datetime

from imprint import times
from imprint.api import Skipped
from imprint.errors import ImprintError
from imprint.records import storable

SNIFFED = 256 << 10
LARGEST_EXPORT = 1 << 30
_MOST_LISTED = 20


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
        with suppress(OSError), open(path, "rb") as file:
            return file.read(SNIFFED)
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
    if os.path.getsize(path) > largest:
        raise ImprintError(f"it is over {largest >> 20} MB; split it")
    with open(path, "rb") as file:
        return whole_text(file.read(), problems)


def modified_at(path: str) -> datetime:
    return min(datetime.fromtimestamp(os.path.getmtime(path), UTC), times.now())
