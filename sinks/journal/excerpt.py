"""The few lines of the journal that mention something, found by their bytes without decoding the others."""

import io
from collections.abc import Collection, Iterator
from pathlib import Path

from imprint.core.records import Line
from imprint.sinks.journal import decoded, segments, sound_seq
from imprint.sinks.journal.packing import content_of


class Excerpt:
    def __init__(self, folder: Path) -> None:
        self.needles: set[bytes] = set()
        self.is_sound = True  # no line is damaged or missing, so none can have been overlooked
        self.by_segment: dict[Path, dict[int, Line]] = {segment: {} for segment in segments(folder)}
        self._is_checked = False

    def lines(self) -> Iterator[Line]:
        return (found[seq] for found in self.by_segment.values() for seq in sorted(found))

    def widen(self, needles: Collection[bytes]) -> None:
        """By the lines that hold any of these. It reads the whole journal."""
        new, last = set(needles) - self.needles, 0
        for segment, found in self.by_segment.items():
            content = content_of(segment)
            if not self._is_checked:
                numbers = list(map(sound_seq, io.BytesIO(content)))
                self.is_sound &= int(segment.stem) == last + 1
                self.is_sound &= numbers == list(range(last + 1, (last := last + len(numbers)) + 1))
            for raw in {raw for needle in new for raw in _holding(content, needle)}:
                if line := decoded(raw):
                    found[line.seq] = line
                else:
                    self.is_sound = False
        self.needles |= new
        self._is_checked = True


def is_sound(folder: Path) -> bool:
    (excerpt := Excerpt(folder)).widen([])
    return excerpt.is_sound


def _holding(content: bytes, needle: bytes) -> Iterator[bytes]:
    end = 0
    while end < len(content) and (at := content.find(needle, end)) >= 0:
        end = content.find(b"\n", at) + 1 or len(content)
        yield content[content.rfind(b"\n", 0, at) + 1 : end]
