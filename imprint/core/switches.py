"""The user's switches, and when each was set. They are no memory, so they have a file of their own, which
no restore, purge or reset touches, and which a hook can read while the service is down."""

import fcntl
import heapq
import os
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from imprint.core import times
from imprint.core.actor import ACTOR
from imprint.core.datadir import DataDir, write_atomically
from imprint.core.errors import ImprintError, UnavailableError, describe
from imprint.core.records import Project

Switch = Literal["capture", "inject", "pause", "opt_in"]
LONG_AGO = datetime(1970, 1, 1, tzinfo=UTC)
DISABLED = ".disabled"  # a hook writes such a file, with the time of each call under IMPRINT_DISABLE
_JUST_NOW = timedelta(minutes=5)


class Flip(Struct, frozen=True, omit_defaults=True):
    switch: Switch
    on: bool | None  # None gives a project's folders the default again
    time: datetime
    project: Project | None = None  # as it was then, so that it is known again under any id
    by: str = ""  # who asked for it


class Switches:
    def __init__(self, data: DataDir) -> None:
        self.problem = ""
        self._path = data.switches
        self._read: tuple[object, list[Flip]] = (None, [])

    @property
    def flips(self) -> list[Flip]:
        """In the order in which they were set. A file that cannot be read counts as a pause."""
        try:
            stat = self._path.stat()
            if (stamp := (stat.st_ino, stat.st_mtime_ns, stat.st_size)) != self._read[0]:
                self._read = stamp, msgspec.json.decode(self._path.read_bytes(), type=list[Flip])
        except (FileNotFoundError, NotADirectoryError):
            self._read = None, []
        except (OSError, ValueError):
            fix = "delete it, and set your switches again"
            self.problem = f"{self._path} cannot be read, so nothing is captured; {fix}"
            return [Flip("pause", True, LONG_AGO)]
        self.problem = ""
        return self._read[1]

    def until(self, switch: Switch, time: datetime | None) -> list[Flip]:
        """With None, all of them."""
        flips = [flip for flip in self.flips if flip.switch == switch]
        # Once the clock has been put back, the switch decides about the present, and not its times.
        if time is None or (flips and times.is_ahead(flips[-1].time) and abs(times.now() - time) < _JUST_NOW):
            return flips
        return [flip for flip in flips if flip.time <= time]

    def is_on(self, switch: Literal["pause", "opt_in"], time: datetime | None = None) -> bool:
        return any(flip.on for flip in self.until(switch, time)[-1:])

    def set(self, switch: Literal["pause", "opt_in"], on: bool, time: datetime) -> None:
        flip = Flip(switch, on, time, by=ACTOR.get())
        self._change(lambda flips: flips if self.is_on(switch) == on else [*flips, flip])

    def add(self, added: Iterable[Flip]) -> None:
        self._change(lambda flips: [*flips, *(replace(flip, by=ACTOR.get()) for flip in added)])

    def take_over(self, earlier: Iterable[Flip]) -> None:
        """From a backup or an older format. What was set here since has the last word."""
        self._change(lambda flips: _interleaved([flip for flip in earlier if flip not in flips], flips))

    def _change(self, changed: Callable[[list[Flip]], list[Flip]]) -> None:
        try:
            folder = os.open(self._path.parent, os.O_RDONLY)
            try:
                fcntl.flock(folder, fcntl.LOCK_EX)
                before = self.flips
                if self.problem:
                    raise UnavailableError(self.problem)
                if (after := changed(before)) != before:
                    write_atomically(self._path, msgspec.json.encode(after))
            finally:
                os.close(folder)
        except OSError as error:
            raise UnavailableError(f"cannot write {self._path}: {describe(error)}") from None


def kept_in_a_backup(data: DataDir) -> dict[Path, bytes]:
    """Without these, an import on a new machine would bring in all that was withheld."""
    disabled = data.withheld.glob(f"*{DISABLED}")
    paths = [data.switches, *(one for path in disabled for one in (path, path.with_suffix(".json")))]
    return {path.relative_to(data.path): path.read_bytes() for path in paths if path.is_file()}


def take_over_from(backup: DataDir, data: DataDir) -> None:
    flips = (theirs := Switches(backup)).flips
    if theirs.problem:
        raise ImprintError(f"{backup.switches} cannot be read; delete it to restore without its switches")
    Switches(data).take_over(flips)
    for name, content in kept_in_a_backup(backup).items():
        if name.parent.name and not (data.path / name).exists():
            data.withheld.mkdir(mode=0o700, exist_ok=True)
            write_atomically(data.path / name, content)


def _interleaved(others: list[Flip], own: list[Flip]) -> list[Flip]:
    """By time, but each list keeps its order, which a clock that was put back does not change."""
    return list(heapq.merge(others, own, key=lambda flip: flip.time))
