"""Reading the journal backwards. The cost follows what is read, and not the journal's size."""

import os
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from imprint.core.records import Line
from imprint.sinks.journal import decoded, segments, sound_seq
from imprint.sinks.journal.packing import is_plain, pieces, unpacked

Needles = Sequence[tuple[bytes, ...]]  # a line must hold one of each
_BLOCK_BYTES = 1 << 15


def newest_first(folder: Path, before: int, needles: Needles = ()) -> Iterator[Line]:
    """The sound lines ahead of that one. Needles only spare the decoding; callers check the records."""
    found = segments(folder)
    for segment in (path for path in reversed(found) if int(path.stem) < before):
        known = segment.stat()
        if needles and segment != found[-1]:
            spans = _holding(segment, (known.st_ino, known.st_size, known.st_mtime_ns), tuple(needles))
            blocks = _read(segment, spans)
        else:
            blocks = (block for _, _, block in _blocks(segment) if _has(block, needles))
        for block in blocks:
            for raw in reversed(block.splitlines(keepends=True)):
                if _has(raw, needles) and sound_seq(raw) < before and (line := decoded(raw)):
                    yield line


def _has(content: bytes, needles: Needles) -> bool:
    return all(any(needle in content for needle in choice) for choice in needles)


@lru_cache(maxsize=1024)
def _holding(segment: Path, _state: tuple[int, ...], needles: Needles) -> list[tuple[int, int]]:
    """The start and the length of each block of a closed segment that is worth reading."""
    return [(start, length) for start, length, block in _blocks(segment) if _has(block, needles)]


def _read(segment: Path, spans: list[tuple[int, int]]) -> Iterator[bytes]:
    if spans:
        with segment.open("rb") as file:
            yield from (unpacked(os.pread(file.fileno(), length, start)) for start, length in spans)


def _blocks(segment: Path) -> Iterator[tuple[int, int, bytes]]:
    """Whole lines, from the end, after their start and their length in the file."""
    with segment.open("rb") as file:
        if not is_plain(file):
            yield from reversed(list(pieces(file.read())))
            return
        end, size = file.seek(0, os.SEEK_END), _BLOCK_BYTES
        while end:
            start = file.seek(max(end - size, 0))
            block = file.read(end - start)
            skipped = block.find(b"\n", 0, -1) + 1 if start else 0
            if start and not skipped:
                size *= 4  # one line is longer than the block
            else:
                end, size = start + skipped, _BLOCK_BYTES
                yield end, len(block) - skipped, block[skipped:]
