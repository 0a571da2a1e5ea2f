"""The lines of a transcript file in bounded memory, whether it is plain, compressed or UTF-16."""

import gzip
import io
import json
import os
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import IO, NamedTuple, cast

import zstandard

from imprint.core.errors import ImprintError

LONGEST_LINE = 64 << 20
_TAIL = 4096


class RawLine(NamedTuple):
    start: int
    end: int
    content: bytes | None  # None for a line over the limit
    complete: bool  # it ends in a line break


class LineFile:
    def __init__(self, path: Path) -> None:
        self._file = path.open("rb")
        self._stream: IO[bytes] = self._file
        magic = self._file.peek(4)[:4]
        if magic == b"\x28\xb5\x2f\xfd":
            unpacked = zstandard.ZstdDecompressor().stream_reader(self._file, read_across_frames=True)
            self._stream = io.BufferedReader(cast("io.RawIOBase", unpacked))
        elif magic[:2] == b"\x1f\x8b":
            self._stream = cast("IO[bytes]", gzip.GzipFile(fileobj=self._file))
        self._text = None
        if (encoding := json.detect_encoding(magic)).startswith("utf-16"):  # else offsets count its own bytes
            self._text = io.TextIOWrapper(self._file, encoding, errors="replace", newline="\n")
        self.seekable = self._stream is self._file and not self._text

    def close(self) -> None:
        self._file.close()

    def bytes_read(self) -> int:
        return self._file.tell()

    def before(self, end: int) -> bytes:
        """The last few bytes up to there, in a seekable file."""
        return os.pread(self._file.fileno(), min(end, _TAIL), max(end - _TAIL, 0)) if self.seekable else b""

    def lines(self, start: int = 0) -> Iterator[RawLine]:
        if self.seekable:
            self._file.seek(start)
        pieces = self._pieces()
        for piece in pieces:
            end, content = start + len(piece), piece if len(piece) < LONGEST_LINE else None
            while content is None and not piece.endswith(b"\n") and (piece := next(pieces, b"")):
                end += len(piece)
            yield RawLine(start, end, content, piece.endswith(b"\n"))
            start = end

    def _pieces(self) -> Iterator[bytes]:
        try:
            if self._text:
                while line := self._text.readline(LONGEST_LINE):
                    yield line.encode()
            else:
                while piece := self._stream.readline(LONGEST_LINE):
                    yield piece
        except (zstandard.ZstdError, zlib.error, EOFError, gzip.BadGzipFile):
            raise ImprintError("the compressed data is damaged or cut short") from None


def checksum_of(path: Path, end: int) -> int | None:
    """Of the lines up to there, if the file has as many."""
    checksum = 0
    with closing(LineFile(path)) as file, suppress(ImprintError):
        for line in file.lines():
            checksum = zlib.crc32((line.content or b"")[: end - line.start], checksum)
            if line.end >= end:
                return checksum
    return None
