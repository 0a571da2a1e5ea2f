"""opencode keeps all its sessions in one SQLite database, which is read like a transcript that grows."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime

from msgspec.structs import replace

from imprint.core.errors import ImprintError
from imprint.core.events import Event
from imprint.core.records import Cursor
from imprint.sources.files.file_text import head_bytes
from imprint.sources.json_input.lenient import Json, decode, embedded, fault, mapping, mappings
from imprint.sources.other_tools.sqlite import is_database, selected, tables_in
from imprint.sources.transcripts.opencode import OpencodeParser
from imprint.sources.transcripts.reader import Portion, TranscriptReader, stamp_of, status_of

_TABLES = {"session", "message", "part"}
_COLUMNS = "id, parent_id, directory, permission, revert, time_created, time_updated"
_SESSIONS = f"SELECT {_COLUMNS} FROM session ORDER BY time_created"
_LATE_MILLISECONDS = 10_000  # a row's time is taken before its writer gets the lock
_MESSAGES_AT_ONCE = 50
_NOBODY_TO_ASK = {"permission": "question", "pattern": "*", "action": "deny"}  # as `opencode run` sets it


def holds_sessions(path: str) -> bool:
    with suppress(ImprintError):
        return is_database(head_bytes(path)) and tables_in(path) >= _TABLES
    return False


def last_worked_on(path: str) -> float:
    """Of a transcript or a database, which a mere launch changes too."""
    with suppress(OSError, ImprintError):
        if reader_for(path) is TranscriptReader:
            return os.path.getmtime(path)
        return (
            float(selected(path, "SELECT max(time_updated) AS time FROM session", ())[0]["time"] or 0) / 1000
        )
    return 0


def reader_for(path: str) -> type[TranscriptReader]:
    return (
        DatabaseReader if not path.endswith(".jsonl") and is_database(head_bytes(path)) else TranscriptReader
    )


class DatabaseReader(TranscriptReader):
    """Its cursor's `end` is the time of the latest change that was read, in milliseconds."""

    def _portions(self, most_events: Callable[[], int]) -> Iterator[Portion]:
        stat = status_of(str(self.path))
        sessions = {row["id"]: row for row in self._select(_SESSIONS)}
        now = int(datetime.now(UTC).timestamp() * 1000)
        # Another file, or a clock that was put back, can hold changes from before the cursor.
        is_known = not self._whole and self._cursor.stamp[:1] == (stat.st_ino,) and self._cursor.end <= now
        since = self._cursor.end - _LATE_MILLISECONDS if is_known else 0
        changed = [session for session in sessions.values() if session["time_updated"] >= since]
        events: list[Event] = []
        size = os.path.getsize(self.path)
        for number, session in enumerate(changed):
            for event in self._events(session, sessions, since):
                events.append(event)
                if len(events) >= most_events():
                    yield Portion(events, replace(self._cursor, size=0), size * number // len(changed))
                    events = []
        latest = min(max((session["time_updated"] for session in sessions.values()), default=0), now)
        cursor = Cursor(id=self._cursor.id, size=stat.st_size, end=latest, stamp=stamp_of(stat))
        self.reached_end = True
        yield Portion(events, replace(cursor, settled=self._settle), size)

    def _events(self, session: Json, sessions: dict[str, Json], since: int) -> Iterator[Event]:
        line = [session]
        while (parent := sessions.get(line[-1]["parent_id"])) and parent not in line:
            line.append(parent)
        context = {"session": line[-1]["id"], "cwd": session["directory"]}
        context |= {"namespace": session["id"]} if line[1:] else {}
        parser = OpencodeParser(self.path, context, datetime.now(UTC), self._found)
        headless = _NOBODY_TO_ASK in mappings(embedded(session.get("permission")))
        undone = mapping(embedded(session.get("revert"))).get("messageID")
        for message in self._messages(session, since):
            if message["id"] == undone:
                break
            yield from parser.feed(message | {"headless": headless}, 0)
        yield from parser.finish() if self._settle else ()

    def _messages(self, session: Json, since: int) -> Iterator[Json]:
        """Those older than their session are a fork's copies, of which consent may have withheld some."""
        wanted = (
            "SELECT id, data FROM message WHERE session_id = ? AND time_created >= ? AND time_updated >= ?"
        )
        rows = self._select(
            f"{wanted} ORDER BY time_created, id", session["id"], session["time_created"], since
        )
        for start in range(0, len(rows), _MESSAGES_AT_ONCE):
            messages = {row["id"]: self._data(row) for row in rows[start : start + _MESSAGES_AT_ONCE]}
            parts, marks = defaultdict(list), ", ".join("?" * len(messages))
            query = f"SELECT id, message_id, data FROM part WHERE message_id IN ({marks}) ORDER BY id"
            for part in self._select(query, *messages):
                parts[part["message_id"]].append(self._data(part))
            yield from (message | {"id": name, "parts": parts[name]} for name, message in messages.items())

    def _data(self, row: Json) -> Json:
        try:
            return mapping(decode(row["data"] or "{}"))
        except ValueError as error:
            self._skip(None, f"the row {row['id']} {fault(error)}")
            return {}

    def _select(self, query: str, *values: object) -> list[Json]:
        """Each on a connection of its own, so that a slow import holds no lock, and may change threads."""
        return selected(str(self.path), query, values)
