"""Sessions, and the replay of past ones."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from imprint.api.briefing import Trigger
from imprint.api.entries import Entry, Label, Limit, Offset, Scope
from imprint.api.projects import Skipped
from imprint.api.tasks import Action


class ListSessions(Scope, frozen=True, kw_only=True):
    state: Literal["", "active", "completed", "abandoned"] = ""
    limit: Limit = 20
    offset: Offset = 0
    agent: Label = ""


class Session(Struct, frozen=True, kw_only=True):
    id: str
    project: str
    agent: str
    branch: str
    state: str
    started: str
    last_seen: str
    goal: str
    size: int = 0  # its entries
    title: str = ""  # what was done


class Sessions(Struct, frozen=True):
    sessions: list[Session]
    total: int = 0


class ShowActivity(Scope, frozen=True, kw_only=True):
    id: str = ""  # without one, every live session
    limit: Limit = 10


class SessionActivity(Session, frozen=True, kw_only=True):
    entries: list[Entry]
    actions: list[Action]


class Activity(Struct, frozen=True):
    sessions: list[SessionActivity]


class Reap(Scope, frozen=True, kw_only=True):
    idle_minutes: Annotated[float, Meta(ge=0, le=525_600)] | None = None


class Replay(Struct, frozen=True):
    paths: list[str]


class WouldInject(Struct, frozen=True, kw_only=True):
    time: str
    session: str
    project: str
    trigger: Trigger
    tokens: int
    context: str
    met: list[str]  # its files that were new to the session, and that it met afterwards


class TriggerTotals(Struct, frozen=True):
    injections: int
    tokens: int
    relevant: int  # lines that the session went on to meet, less those that chance explains
    lines: int = 0  # those that name a file which was new to the session; of others nothing can be known
    met: int = 0


class Played(Struct, frozen=True, kw_only=True):
    sessions: int
    prompts: int
    tool_calls: int
    rules: int
    fixes: int
    injected_tokens: int
    relevant_share: float
    by_trigger: dict[str, TriggerTotals]
    injections: list[WouldInject]
    skipped: list[Skipped]
