"""What consent has to remember of a session, in small files that hold none of its words."""

from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from imprint.core import times
from imprint.core.agents import agent_named
from imprint.core.datadir import DataDir, write_atomically
from imprint.core.events import Event
from imprint.core.records import digest
from imprint.core.switches import DISABLED

Span = tuple[datetime, datetime]
_AROUND_A_HOOK = timedelta(seconds=2)  # a record's time is near its hook's
_MOST_BEGUN = 64


class Noted(Struct, frozen=True, omit_defaults=True):
    project: str = ""  # one that was off while the session worked in it
    has_gap: bool = False  # something that it said or did was withheld
    has_hooks: bool = False  # noted only for an agent that may skip them
    begun: tuple[str, ...] = ()  # marks of the latest turns, calls and subagents that began while it was off
    enabled: datetime | None = None  # its first hook after a disabled one
    inherited: tuple[Span, ...] = ()  # of a fork: when any session was disabled, whose turns it may copy


class WithheldSessions:
    def __init__(self, data: DataDir) -> None:
        self._folder = data.withheld

    def of(self, session: str) -> Noted:
        try:
            return msgspec.json.decode(_path(self._folder, session, ".json").read_bytes(), type=Noted)
        except (FileNotFoundError, NotADirectoryError):
            return Noted()
        except (OSError, ValueError):
            return Noted(has_gap=True)

    def note(self, session: str, **fields: object) -> None:
        if session and (noted := replace(known := self.of(session), **fields)) != known:
            with suppress(OSError):  # on a full disk nothing else is written either
                self._folder.mkdir(mode=0o700, exist_ok=True)
                write_atomically(_path(self._folder, session, ".json"), msgspec.json.encode(noted))

    def note_hook(self, event: Event) -> None:
        """A hook that is not disabled ends the part of a transcript that stays out."""
        if agent_named(event.agent).may_skip_hooks:
            self.note(event.session, has_hooks=True)
        if event.kind == "session_start" and event.text == "fork":
            self.note(event.session, inherited=tuple(self._disabled_spans()))
        elif (last := self.still_disabled(event.session)) and last < event.time:
            self.note(event.session, enabled=event.time, has_gap=True)

    def note_withheld(self, event: Event) -> None:
        if event.kind in ("prompt", "reply", "tool", "task"):
            self.note(event.session, has_gap=True)
        if event.call and event.call.action == "edit":
            for path in (path for path in event.files if "/memory/" in path):
                self.note(_file_mark(path), has_gap=True)

    def note_off(self, event: Event) -> None:
        """What begins while capture is off would be retold by its end."""
        begins = {"prompt": event.turn, "touch": event.position, "subagent_start": event.namespace}
        if (name := begins.get(event.kind)) and digest(name) not in (begun := self.of(event.session).begun):
            self.note(event.session, begun=(*begun, digest(name))[-_MOST_BEGUN:])

    def retells_a_gap(self, event: Event) -> bool:
        if event.source == "file":  # an agent's memory file
            is_in_a_span = any(start <= event.time <= end for start, end in self._disabled_spans())
            return is_in_a_span or self.of(_file_mark(event.position)).has_gap
        noted = self.of(event.session)
        if event.kind == "summary":
            return noted.has_gap
        if event.kind == "prompt" and digest(event.turn) in noted.begun:  # a client may use one id for all
            self.note(event.session, begun=tuple(one for one in noted.begun if one != digest(event.turn)))
        ends = (event.position, event.namespace, event.turn if event.kind == "reply" else "")
        if noted.begun and any(name and digest(name) in noted.begun for name in ends):
            return True
        # The earlier turns of a session that was disabled were captured by their own hooks.
        return event.source == "transcript" and (
            self.still_disabled(event.session) is not None
            or (noted.enabled is not None and event.time < noted.enabled)
            or any(start <= event.time <= end for start, end in noted.inherited)
        )

    def may_be_disabled(self, event: Event) -> bool:
        """Only a hook sees IMPRINT_DISABLE, so a session that runs none waits to be asked for."""
        is_followed = event.source == "transcript" and not event.imported
        return (
            is_followed and agent_named(event.agent).may_skip_hooks and not self.of(event.session).has_hooks
        )

    def last_disabled(self) -> datetime | None:
        return max((end for _, end in self._disabled_spans()), default=None)

    def still_disabled(self, session: str) -> datetime | None:
        """The time of its last disabled hook, if none that was enabled has followed."""
        if not (fired := _fired(_path(self._folder, session, DISABLED))):
            return None
        enabled = self.of(session).enabled
        return None if enabled and enabled > fired[-1] else fired[-1]

    def _disabled_spans(self) -> list[Span]:
        sessions = filter(None, map(_fired, sorted(self._folder.glob(f"*{DISABLED}"))))
        return [(fired[0] - _AROUND_A_HOOK, fired[-1] + _AROUND_A_HOOK) for fired in sessions]


@lru_cache(256)  # each event asks for two
def _path(folder: Path, session: str, suffix: str) -> Path:
    return folder / (session.encode(errors="replace")[:100].hex() + suffix)


def _fired(path: Path) -> list[datetime]:
    """The times of a session's first and last disabled hooks."""
    try:
        lines = [line for line in path.read_bytes().split() if line.isdigit() and len(line) < 18]
        counts = [int(line) for line in lines[:1] + lines[-1:]] or [path.stat().st_mtime_ns // 1000]
    except OSError:
        return []
    return list(map(times.from_micros, counts))


def _file_mark(path: str) -> str:
    return digest("memory file", *Path(path).parts[-3:])  # its project's folder may be reached by a link
