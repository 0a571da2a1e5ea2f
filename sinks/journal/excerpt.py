"""The few lines of the journal that mention something, found by their bytes without decoding the others."""

import io
from collections.abc import Collection, Iterator
from pathlib import Path

from imprint.core.records import Line
from imprint.sinks.journal import decoded, segments, sound_seq
from imprint.sinks.journal.packing import FRAME_START, pieces
from imprint.sinks.journal.seal import is_sealed


class Excerpt:
    def __init__(self, folder: Path) -> None:
        self.needles: set[bytes] = set()
        self.is_sound = True  # no line is damaged or missing, so none can have been overlooked
        self.by_segment: dict[Path, dict[int, Line]] = {segment: {} for segment in segments(folder)}

    def lines(self) -> Iterator[Line]:
        return (found[seq] for found in self.by_segment.values() for seq in sorted(found))

    def widen(self, needles: Collection[bytes]) -> None:
        """By the lines that hold any of these. It reads the whole journal."""
        new, last = set(needles) - self.needles, 0
        for segment, found in self.by_segment.items():
            self.is_sound &= int(segment.stem) == last + 1
            for start, _, content in pieces(stored := segment.read_bytes()):
                raws = io.BytesIO(content).readlines() or [b""]
                last += len(raws)
                is_vouched_for = stored.startswith(FRAME_START, start) and not content.startswith(FRAME_START)
                self.is_sound &= sound_seq(raws[-1]) == last and (is_vouched_for or all(map(is_sealed, raws)))
                held = [needle for needle in new if needle in content]
                for line in map(decoded, {raw for needle in held for raw in raws if needle in raw}):
                    if line:
                        found[line.seq] = line
                    else:
                        self.is_sound = False
        self.needles |= new


def is_sound(folder: Path) -> bool:
    (excerpt := Excerpt(folder)).widen([])
    return excerpt.is_sound
