"""The text of a file to import, and the list of what was wrong with it."""

import codecs
import gzip
import json
import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from io import BufferedIOBase
from itertools import accumulate

from imprint.api import Skipped
from imprint.core import times
from imprint.core.errors import ImprintError
from imprint.core.records import storable
from imprint.language.prose import encoding_of

SNIFFED = 256 << 10
LARGEST_EXPORT = 1 << 30
_LARGEST_NOTE = 8 << 20
_BLOCK = 1 << 20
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


def note_text(path: str, problems: Problems) -> str:
    raw = b"".join(_file_blocks(path, _LARGEST_NOTE))
    text = raw.decode(encoding := encoding_of(raw), "replace")
    # No byte tells one code page from another, so the user is told of the guess.
    if not text.isascii() and (encoding == "cp1252" or "\ufffd" in text):
        problems.add(None, f"it was read as {encoding}; if its characters look wrong, save the file as UTF-8")
    return text


def export_text(path: str, problems: Problems) -> Iterator[str]:
    return json_text(_file_blocks(path, LARGEST_EXPORT), problems)


def json_text(blocks: Iterator[bytes], problems: Problems) -> Iterator[str]:
    """JSON is Unicode, so the first line with any other bytes is reported."""
    decoder, line, is_sound = None, 1, True
    for raw in blocks:
        decoder = decoder or codecs.getincrementaldecoder(json.detect_encoding(raw))("replace")
        text = decoder.decode(raw)
        if is_sound and text.count("\ufffd") > raw.count("\ufffd".encode()):
            line, is_sound = line + text.count("\n", 0, text.index("\ufffd")), False
            problems.add(line, "characters that are not UTF-8 or UTF-16 are lost; save the file as UTF-8")
        line += text.count("\n")
        yield text


def _file_blocks(path: str, largest: int) -> Iterator[bytes]:
    """Unpacked, if it is gzipped. One that is too large is refused before its first block."""
    with open(path, "rb") as file:
        is_packed = file.peek(2).startswith(_GZIP)
        stream = gzip.GzipFile(fileobj=file) if is_packed else file
        if os.path.getsize(path) > largest or (is_packed and _unpacks_to_over(stream, largest)):
            raise ImprintError(f"it is over {largest >> 20} MB; split it")
        stream.seek(0)
        yield from _blocks_of(stream)


def _blocks_of(stream: BufferedIOBase) -> Iterator[bytes]:
    with suppress(EOFError):  # a cut is the reader's to tell
        while block := stream.read1(_BLOCK):
            yield block


def _unpacks_to_over(stream: BufferedIOBase, largest: int) -> bool:
    try:
        return any(size > largest for size in accumulate(map(len, _blocks_of(stream))))
    except (zlib.error, gzip.BadGzipFile):
        raise ImprintError("the compressed data is damaged") from None


def modified_at(path: str) -> datetime:
    return min(datetime.fromtimestamp(os.path.getmtime(path), UTC), times.now())
