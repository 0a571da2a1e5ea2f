"""A full segment is compressed in place, so that a reader finds it under one name at every moment.

It becomes a row of zstd frames, each with a few whole lines. Damage then costs only the lines of one frame.
"""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import zstandard

from imprint.sinks.journal.seal import is_sealed

_FRAME_BYTES = 64 << 10
_PLAIN_START = b'{"v":'
FRAME_START = b"\x28\xb5\x2f\xfd"  # it is no UTF-8, so no sound line holds it


def packed(lines: bytes) -> bytes:
    """With a damaged line they stay as they are, so that a frame's checksum vouches for each of its lines."""
    if not all(map(is_sealed, io.BytesIO(lines))):
        return lines
    compressor, frames, start = zstandard.ZstdCompressor(write_checksum=True), [], 0
    while start < len(lines):
        end = lines.find(b"\n", start + _FRAME_BYTES) + 1 or len(lines)
        frames.append(compressor.compress(lines[start:end]))
        start = end
    return b"".join(frames)


def is_plain(file: io.BufferedReader) -> bool:
    return _PLAIN_START.startswith(file.peek()[: len(_PLAIN_START)])


def opened(segment: Path) -> BinaryIO:
    """Its lines. An offset into them stays right when the segment is compressed."""
    if is_plain(file := segment.open("rb")):
        return file
    with file:
        return io.BytesIO(unpacked(file.read()))


def content_of(segment: Path, size: int = -1) -> bytes:
    with opened(segment) as file:
        return file.read(size)


def unpacked(stored: bytes) -> bytes:
    return b"".join(lines for _, _, lines in pieces(stored))


def pieces(stored: bytes) -> Iterator[tuple[int, int, bytes]]:
    """The start, the length and the lines of each frame. What is no sound frame is given as it stands."""
    decompressor, start = zstandard.ZstdDecompressor(), 0
    while start < len(stored):
        end, lines = _frame_at(decompressor, stored, start)
        if not end:
            found = stored.find(FRAME_START, start + 1)
            end = len(stored) if found < 0 else found
            lines = stored[start:] if found < 0 else stored[start:end].removesuffix(b"\n") + b"\n"
        yield start, end - start, lines
        start = end


def _frame_at(decompressor: zstandard.ZstdDecompressor, stored: bytes, start: int) -> tuple[int, bytes]:
    """Its end and its lines, or 0 and nothing."""
    stream, parts, end = decompressor.decompressobj(), [], start
    try:
        while not stream.eof and (block := stored[end : end + _FRAME_BYTES // 4]):
            parts.append(stream.decompress(block))
            end += len(block)
    except zstandard.ZstdError:
        return 0, b""
    return (end - len(stream.unused_data), b"".join(parts)) if stream.eof else (0, b"")
