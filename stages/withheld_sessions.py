"""What consent has to remember of a session, in small files that hold none of its words."""

import math
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from imprint import times
from imprint.datadir import DataDir, write_atomically
from imprint.events import Event
from imprint.switches import DISABLED


class Noted(Struct, frozen=True, omit_defaults=True):
    project: str = ""  # one that was off while the session worked in it
    has_gap: bool = False  # something that it said or did was withheld
    since: datetime | None = None  # its transcript counts from here on


class WithheldSessions:
    def __init__(self, data: DataDir) -> None:
        self._folder = data.withheld

    def of(self, session: str) -> Noted:
        try:
            return msgspec.json.decode(self._path(session, ".json").read_bytes(), type=Noted)
        except (FileNotFoundError, NotADirectoryError):
            return Noted()
        except (OSError, ValueError):
            return Noted(has_gap=True)

    def note(self, session: str, **fields: object) -> None:
        if session and (noted := replace(known := self.of(session), **fields)) != known:
            with suppress(OSError):  # on a full disk nothing else is written either
                self._folder.mkdir(mode=0o700, exist_ok=True)
                write_atomically(self._path(session, ".json"), msgspec.json.encode(noted))

    def note_hook(self, event: Event) -> None:
        """A hook that is not disabled ends the part of a transcript that stays out."""
        if event.kind == "session_start" and event.text == "fork":  # it may copy a disabled session's turns
            is_cut = any(self._folder.glob(f"*{DISABLED}"))
        else:
            is_cut = self._disabled_after(event.session, None) < times.micros(event.time)
        if is_cut:
            self.note(event.session, since=event.time, has_gap=True)

    def was_disabled(self, event: Event) -> bool:
        """Of a transcript's event. Earlier turns of that session were captured by their own hooks."""
        since = self.of(event.session).since
        return bool(since and event.time < since) or self._disabled_after(event.session, since) < math.inf

    def last_noted(self) -> datetime | None:
        changed = [path.stat().st_mtime_ns for path in self._folder.glob(f"*{DISABLED}")]
        return times.from_micros(max(changed) // 1000) if changed else None

    def _disabled_after(self, session: str, since: datetime | None) -> float:
        """The time of the last disabled hook, if none that was enabled has followed; else infinity."""
        try:
            written = self._path(session, DISABLED).read_bytes()
        except OSError:
            return math.inf
        fired, since = int(written) if written.isdigit() else 0, since or self.of(session).since
        return math.inf if since and times.micros(since) > fired else fired

    def _path(self, session: str, suffix: str) -> Path:
        return self._folder / (session.encode(errors="replace")[:100].hex() + suffix)
