"""The shape of `story.toml`, the two weeks of made-up work behind `imprint demo --dashboard`."""

from datetime import datetime, timedelta
from importlib.resources import files
from typing import Any

import msgspec
from msgspec import Struct

from imprint.core import times

_START = times.now()  # one moment for the whole story, so that its parts agree
_UNITS = {"d": "days", "h": "hours", "m": "minutes"}


def ago(span: str) -> datetime:
    """For a span such as `3d 2h`."""
    return _START - timedelta(**{_UNITS[part[-1]]: int(part[:-1]) for part in span.split()})


class _Part(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class Session(_Part, frozen=True, kw_only=True):
    id: str
    project: str = "shop"
    agent: str
    branch: str = "main"
    span: tuple[str, str]
    state: str = "completed"
    ledger: tuple[int, int, int]  # model calls, injections, and those that were used
    steps: list[list[str]]

    def moments(self, count: int) -> list[datetime]:
        """Evenly spread from its start to its end."""
        start, end = map(ago, self.span)
        return [start + (end - start) * number / max(count - 1, 1) for number in range(count)]


class Memory(_Part, frozen=True, kw_only=True):
    ago: str
    kind: str
    title: str = ""
    text: str
    project: str = "shop"
    session: str = ""
    files: tuple[str, ...] = ()
    concepts: tuple[str, ...] = ()
    topic: str = ""
    key: str = ""
    strength: int = 7
    pinned: bool = False
    links: dict[str, str] = {}  # the other memory's name, and the relation


class Made(Memory, frozen=True, kw_only=True):
    """What no save can give, as a model or the filing of a note would have made it."""

    category: str = ""
    confidence: float = 1.0
    evidence: tuple[str, ...] = ()
    log: tuple[tuple[str, str, str], ...] = ()  # of an intuition: a memory, its verdict and the reason


class Story(_Part, frozen=True, kw_only=True):
    identity: str
    deleted: list[str]
    facts: list[list[str]]
    sessions: list[Session]
    saved: dict[str, Memory]
    made: dict[str, Made]
    tasks: dict[str, dict[str, Any]]
    operations: list[dict[str, Any]]

    def files(self, project: str) -> set[str]:
        memories = (m for m in (*self.saved.values(), *self.made.values()) if m.project == project)
        steps = (step for session in self.sessions if session.project == project for step in session.steps)
        touched = {step[1] for step in steps if step[0] in ("read", "edit")}
        return touched.union(*(memory.files for memory in memories))


def load_story() -> Story:
    return msgspec.toml.decode(files(__package__).joinpath("story.toml").read_bytes(), type=Story)
