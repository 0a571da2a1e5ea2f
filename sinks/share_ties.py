"""Which projects are tied to a shared store. Like a setting, a tie outlasts restore, purge and reset."""

import secrets
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from imprint.core.datadir import DataDir, write_atomically


class Tie(Struct, frozen=True, kw_only=True):
    uri: str  # empty once it is turned off
    base: bool
    table: str  # the first that it took, whose name says the repository
    projects: tuple[str, ...]  # each id that the project has had
    forks: bool = False  # whether it meets the same repository at other remotes
    writers: tuple[str, ...] = ()  # each name that this machine has written under


class Ties(Struct, frozen=True):
    all: tuple[Tie, ...] = ()
    restored: int = 0  # it changes with each restore

    def of(self, project: str) -> Tie | None:
        return next((tie for tie in self.all if project in tie.projects), None)

    def having(self, tie: Tie) -> "Ties":
        """In the place of the one for the same project."""
        others = (other for other in self.all if other.projects[0] != tie.projects[0])
        return replace(self, all=tuple(sorted((*others, tie), key=lambda one: one.projects)))


def read_ties(data: DataDir) -> Ties:
    """A file that is missing or damaged is made anew from the journal, which follows it."""
    try:
        found = msgspec.json.decode(_path(data).read_bytes(), type=Ties)
    except (FileNotFoundError, msgspec.DecodeError, UnicodeError):
        return Ties()
    return replace(found, all=tuple(tie for tie in found.all if tie.projects))


def write_ties(data: DataDir, ties: Ties) -> None:
    if ties != read_ties(data):
        write_atomically(_path(data), msgspec.json.encode(ties))


def note_restore(data: DataDir) -> None:
    write_ties(data, replace(read_ties(data), restored=secrets.randbits(31)))


def home_of(data: DataDir) -> int:
    """It differs in a store that was copied or restored. The inode alone may not, as those are reused."""
    return data.journal.stat().st_ino ^ read_ties(data).restored


def _path(data: DataDir) -> Path:
    return data.path / "shares.json"
