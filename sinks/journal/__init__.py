"""The journal: append-only NDJSON in segments. It is the truth, and the views are built from it."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec

from imprint.core.datadir import write_atomically
from imprint.core.flushing import flush, sync_folder
from imprint.core.records import FORMAT_VERSION, Line, Record
from imprint.sinks.journal.packing import content_of, opened, packed
from imprint.sinks.journal.seal import is_sealed, seal_for

SEGMENT_BYTES = 2 << 20
_READ_BYTES = 8 << 20
_PREFIX = re.compile(rb'\{"v":\d{1,9},"seq":(\d{1,18}),')
_encoder = msgspec.json.Encoder()
_decoder = msgspec.json.Decoder(Line)


def segments(folder: Path) -> list[Path]:
    """Each is named after the sequence number of its first line."""
    return sorted(path for path in folder.glob("*.ndjson") if path.stem.isdigit())


def sealed(line: object) -> bytes:
    body = _encoder.encode(line)[:-1]
    return body + seal_for(body)


def sound_seq(raw: bytes) -> int:
    """The line's sequence number, or 0 if the line is damaged."""
    found = _PREFIX.match(raw)
    return int(found[1]) if found and is_sealed(raw) else 0


class Journal:
    """The one writer. `last` is the sequence number of the last durable line."""

    def __init__(self, folder: Path, writer: str, segment_bytes: int = 0) -> None:
        self.folder = folder
        self.writer = writer
        self.last = 0
        self._segment_bytes = segment_bytes or SEGMENT_BYTES
        self._descriptor = -1
        self._segment: Path | None = None
        self._size = 0
        folder.mkdir(mode=0o700, exist_ok=True)
        if found := segments(folder):
            self._resume(found[-1])

    def append(self, changes: Iterable[tuple[Record, ...]], time: datetime, origin: str = "") -> list[Line]:
        """Write and flush the changes as one group. On an error, none of them stays."""
        numbered = enumerate(changes, self.last + 1)
        lines = [Line(FORMAT_VERSION, seq, self.writer, time, records, origin) for seq, records in numbered]
        if not lines:
            return lines
        if self._descriptor < 0 or self._size >= self._segment_bytes:
            self._pack()  # first, so that a segment with a successor never changes under a reader
            self._open(self.folder / f"{self.last + 1:012}.ndjson", 0)
        content = memoryview(b"".join(map(sealed, lines)))
        try:
            written = 0
            while written < len(content):
                written += os.pwrite(self._descriptor, content[written:], self._size + written)
            flush(self._descriptor)
        except OSError:
            with suppress(OSError):
                os.ftruncate(self._descriptor, self._size)
            raise
        self._size += len(content)
        self.last = lines[-1].seq
        return lines

    def skip_to(self, last: int) -> None:
        """Lines up to that one were lost. Their numbers are not given again, so the loss shows."""
        self._open(self.folder / f"{last + 1:012}.ndjson", 0)
        self.last = last

    def __del__(self) -> None:
        self.close()  # a start that fails is tried again, in the same process

    def close(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
            self._descriptor = -1

    def _pack(self) -> None:
        if self._segment:
            with suppress(OSError):  # it serves as well uncompressed
                write_atomically(self._segment, packed(content_of(self._segment, self._size)))

    def _resume(self, segment: Path) -> None:
        self.last, size = int(segment.stem) - 1, 0
        if (content := content_of(segment)) != segment.read_bytes():  # its successor was never begun
            write_atomically(segment, content)
        with segment.open("rb") as file:
            for raw in file:
                if not raw.endswith(b"\n"):
                    break  # torn by a crash, so it was never acknowledged
                size += len(raw)
                self.last = max(self.last, sound_seq(raw) or self.last + 1)
        self._open(segment, size)

    def _open(self, segment: Path, size: int) -> None:
        descriptor = os.open(segment, os.O_WRONLY | os.O_CREAT, 0o600)
        self.close()
        self._segment, self._descriptor, self._size = segment, descriptor, size
        if os.fstat(descriptor).st_size != size:
            os.ftruncate(descriptor, size)
        flush(descriptor)  # lines that a killed service wrote but never flushed count as stored from here on
        sync_folder(self.folder)


def decoded(raw: bytes) -> Line | None:
    """None for a damaged line."""
    with suppress(msgspec.DecodeError, UnicodeError):
        return _decoder.decode(raw) if sound_seq(raw) else None
    return None


def all_lines(folder: Path, last: int = sys.maxsize) -> Iterator[Line]:
    """The sound lines up to that one. It is safe while the writer goes on."""
    yield from (line for line in lines_in(segments(folder)) if line.seq <= last)


def lines_in(some_segments: Iterable[Path]) -> Iterator[Line]:
    for segment in some_segments:
        with opened(segment) as file:
            yield from filter(None, map(decoded, file))


class JournalReader:
    """Follows the journal from a sequence number. A damaged or missing line is counted and passed over."""

    def __init__(self, journal: Journal, after: int) -> None:
        self.position = after
        self.damaged = 0
        self._journal = journal
        earlier = [segment for segment in segments(journal.folder) if int(segment.stem) <= after + 1]
        self._first_seq = int(earlier[-1].stem) if earlier else 0
        self._offset = 0

    def read(self, most_bytes: int = _READ_BYTES) -> list[Line]:
        return list(self.lines(most_bytes))

    def lines(self, most_bytes: int = _READ_BYTES) -> Iterator[Line]:
        """The next durable ones. `position` moves on even if all of them were damaged."""
        last = self._journal.last
        for segment in segments(self._journal.folder):
            if int(segment.stem) < self._first_seq:
                continue
            if int(segment.stem) > self._first_seq:
                self._first_seq, self._offset = int(segment.stem), 0
            with opened(segment) as file:
                file.seek(self._offset)
                for raw in file:
                    if self.position >= last or most_bytes <= 0:
                        return
                    self._offset += len(raw)
                    if line := self._decode(raw):
                        self.damaged += line.seq - self.position - 1
                        self.position = line.seq
                        most_bytes -= len(raw)
                        yield line
            if self.position >= last:
                return
        self.damaged += last - self.position
        self.position = last

    def _decode(self, raw: bytes) -> Line | None:
        found = _PREFIX.match(raw)
        return decoded(raw) if found and int(found[1]) > self.position else None
