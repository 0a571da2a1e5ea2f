"""Reading one transcript, from its start or from a cursor, in portions that each end with a new cursor."""

import os
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from imprint.api import Skipped
from imprint.core.errors import ImprintError, describe
from imprint.core.events import Event
from imprint.core.heap import release_free_memory
from imprint.core.records import Cursor, digest, storable
from imprint.core.right_of_way import HOOKS_FIRST
from imprint.sources.json_input.lenient import decode, fault, mapping
from imprint.sources.json_input.long_strings import without_long_middles
from imprint.sources.transcripts.lines import LONGEST_LINE, LineFile, RawLine, checksum_of
from imprint.sources.transcripts.parser import Found, Mark, Parser
from imprint.sources.transcripts.parsers import parser_for

_SUFFIXES = (".jsonl", ".jsonl.zst", ".jsonl.gz")
PORTION_EVENTS = 192
_PORTION_BYTES = 1 << 20
_LONG_PORTION_BYTES = 4 << 20
_MOST_REPORTED = 20


class Portion(NamedTuple):
    events: list[Event]
    cursor: Cursor
    bytes_read: int


def transcripts_in(folder: str) -> Iterator[str]:
    """A file stands for itself."""
    yield from filter(os.path.isfile, [folder])
    for parent, folders, names in os.walk(folder):
        folders.sort()
        yield from (os.path.join(parent, name) for name in sorted(names) if name.endswith(_SUFFIXES))


def status_of(path: str) -> os.stat_result:
    """A database changes in its log, so that file's times count."""
    stat = os.stat(path)
    with suppress(OSError):
        if path.endswith(".db") and (log := os.stat(f"{path}-wal")).st_mtime_ns > stat.st_mtime_ns:
            # Not its time of status change, which a reader moves too.
            changed = {"st_mtime": log.st_mtime, "st_mtime_ns": log.st_mtime_ns, "st_ctime_ns": 0}
            return os.stat_result(tuple(stat), changed)
    return stat


def stamp_of(stat: os.stat_result) -> tuple[int, ...]:
    """With the time of the status change, which an editor cannot put back."""
    return stat.st_ino, stat.st_mtime_ns, stat.st_ctime_ns


class TranscriptReader:
    def __init__(
        self,
        path: str,
        cursor: Cursor | None,
        found: Found,
        *,
        settle: bool,
        whole: bool = False,
        trusting: bool = False,
    ) -> None:
        """With `settle`, the file is taken as finished: calls without a result are recorded as they stand.

        With `whole`, what the cursor has passed is read too. With `trusting`, a file that seems only to have
        grown is not compared with the cursor's checksum, which takes a read of all of it.
        """
        self.path = Path(path)
        self.skipped: list[Skipped] = []
        self.bad_lines = 0
        self.reached_end = False
        self.was_rewritten = False
        self.was_trusted = False
        self._cursor = cursor or Cursor(id=storable(path))
        self._found = found
        self._settle = settle
        self._whole = whole
        self._trusting = trusting
        self._parser: Parser | None = None
        self._context = {"session": storable(self.path.name).partition(".")[0]}
        self._yielded = 0

    def portions(
        self, most_events: Callable[[], int] = lambda: PORTION_EVENTS
    ) -> Generator[Portion, None, None]:
        """Never raises for a bad file or line: those are listed in `skipped`."""
        try:
            if not self.path.is_file():
                raise ImprintError("not a regular file")
            yield from self._portions(most_events)
        except Exception as error:
            self._skip(None, describe(error))

    def _portions(self, most_events: Callable[[], int]) -> Iterator[Portion]:
        with closing(LineFile(self.path)) as file:
            yield from self._read(file, most_events)

    def _read(self, file: LineFile, most_events: Callable[[], int]) -> Iterator[Portion]:
        stat = self.path.stat()
        modified = datetime.fromtimestamp(stat.st_mtime, UTC)
        head = digest(repr(next(file.lines(), RawLine(0, 0, b"", False)).content)) if file.seekable else ""
        start = self._start(file, stat, head)
        self._context |= start.context
        checksum = start.checksum or 0
        events: list[Event] = []
        end, portion_start = start.resume, start.end
        try:
            for number, line in enumerate(HOOKS_FIRST.given(file.lines(start.resume)), 1):
                read = self._parse(line, None if start.resume else number, modified, line.end > start.end)
                if read is None:
                    break
                end = line.end
                if end > start.end:
                    events += read
                    checksum = zlib.crc32((line.content or b"")[max(start.end - line.start, 0) :], checksum)
                if len(events) >= most_events() or end - portion_start >= _PORTION_BYTES:
                    yield self._portion(events, self._cursor_at(end, head, checksum, file), file)
                    if end - portion_start >= _LONG_PORTION_BYTES:
                        release_free_memory()
                    events, portion_start = [], end
        except ImprintError as error:
            self._skip(None, str(error))
        cursor = self._cursor_at(end, head, checksum, file)
        cursor = replace(
            cursor, size=stat.st_size, stamp=stamp_of(stat), settled=bool(stat.st_size) and self._settle
        )
        if self._settle and self._parser:
            events += self._parser.finish()
        self.reached_end = True
        yield self._portion(events, cursor, file)
        if (
            stat.st_size
            and not self._yielded
            and not start.end
            and (self._settle or (end and not self._parser))
        ):
            unknown = "not a transcript of any agent that Imprint knows"
            self._skip(None, "it holds no prompt, reply or tool call" if self._parser else unknown)

    def _start(self, file: LineFile, stat: os.stat_result, head: str) -> Cursor:
        """The cursor, if the file still holds what was read up to it, and else the file's beginning."""
        cursor = self._cursor
        if cursor.end and cursor.checksum is None:  # an earlier release stored it
            ends_a_line = file.before(cursor.end).endswith((b"\n", b"}"))
            fits = head == cursor.head and ends_a_line if file.seekable else stat.st_size == cursor.size
            cursor = replace(cursor, checksum=checksum_of(self.path, cursor.end) if fits else None)
            self.was_rewritten = cursor.checksum is None
        elif cursor.end:
            is_same_file = cursor.stamp[:1] in ((), (stat.st_ino,))
            has_grown = is_same_file and (stat.st_size > cursor.size or stamp_of(stat) == cursor.stamp)
            ends_alike = zlib.crc32(file.before(cursor.end)) == cursor.tail
            self.was_trusted = self._trusting and has_grown and ends_alike and file.seekable
            self.was_rewritten = (
                not self.was_trusted and checksum_of(self.path, cursor.end) != cursor.checksum
            )
        if self.was_rewritten or self._whole or not cursor.end:
            return Cursor(id=cursor.id)
        return cursor if file.seekable else replace(cursor, resume=0, context={})

    def _parse(self, line: RawLine, number: int | None, modified: datetime, new: bool) -> list[Event] | None:
        """The line's events, or None for a last line that is still being written."""
        try:
            if line.content is None:
                raise ImprintError(f"the line is over {LONGEST_LINE >> 20} MB")
            if not line.content.strip(b" \t\r\n\xef\xbb\xbf"):
                return []
            try:
                record = mapping(decode(without_long_middles(line.content)))
            except ValueError as error:
                if line.complete:
                    raise ImprintError(f"the line {fault(error)}") from None
                if self._settle:
                    self._skip(number, "the last line is cut short")
                return None
            if self._parser is None and (parser := parser_for(record, self._context.get("agent", ""))):
                self._parser = parser(self.path, self._context, modified, self._found)
            return self._parser.feed(record, line.start) if self._parser else []
        except Exception as error:  # one odd record must not cost the rest of the file
            if new:
                self._skip(number, describe(error))
            return []

    def _cursor_at(self, end: int, head: str, checksum: int, file: LineFile) -> Cursor:
        mark = self._parser.resume_point(end) if self._parser else Mark(end, self._context)
        return Cursor(
            id=self._cursor.id,
            head=head,
            end=end,
            resume=mark.offset,
            context=mark.context,
            checksum=checksum,
            tail=zlib.crc32(file.before(end)),
            unchecked=self.was_trusted,
        )

    def _portion(self, events: list[Event], cursor: Cursor, file: LineFile) -> Portion:
        self._yielded += len(events)
        if self.was_rewritten:
            events = [replace(event, rewritten=True) for event in events]
        return Portion(events, cursor, file.bytes_read())

    def _skip(self, line: int | None, reason: str) -> None:
        self.bad_lines += 1
        if line is None or self.bad_lines <= _MOST_REPORTED:
            self.skipped.append(Skipped(path=self._cursor.id, line=line, reason=reason))
        elif self.bad_lines == _MOST_REPORTED + 1:
            more = "further bad lines of this file are skipped without being listed"
            self.skipped.append(Skipped(path=self._cursor.id, line=line, reason=more))
