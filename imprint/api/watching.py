"""What happened, in order: the feed, a session's playback and the model's calls."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from imprint.api.entries import Entry, Label, Offset, Scope
from imprint.api.sessions import Session

PageSize = Annotated[int, Meta(ge=1, le=500)]


class Step(Struct, frozen=True, kw_only=True):
    type: Literal["entry", "action", "injection", "activity"]
    id: str
    time: str
    kind: str  # of an injection, its trigger
    title: str
    project: str
    session: str
    namespace: str = ""
    state: str = ""  # a tool call's outcome, or the status of an action or a prompt
    text: str = ""  # the start of an entry's, or what an injection said
    tool: str = ""
    tokens: int = 0
    entries: list[Entry] = []  # those that were injected


class ReadFeed(Scope, frozen=True, kw_only=True):
    only: Literal["", "captures", "subagents", "injections"] = ""
    before: Annotated[int, Meta(ge=0)] = 0  # a journal line's number
    limit: PageSize = 50  # a page ends with a whole line, so it can hold more


class Feed(Struct, frozen=True):
    steps: list[Step]
    next: int  # the `before` of the next page, or 0 at the end


class Play(Struct, frozen=True, kw_only=True):
    id: Label
    offset: Offset = 0
    limit: PageSize = 100
    at: Label = ""  # an entry's id; its page is given in place of `offset`


class Playback(Struct, frozen=True):
    session: Session
    steps: list[Step]
    total: int
    offset: int = 0


class Hours(Scope, frozen=True, kw_only=True):
    hours: Annotated[int, Meta(ge=1, le=744)] = 24


class Hour(Struct, kw_only=True):
    start: str
    calls: int = 0
    failed: int = 0
    tokens: int = 0


class ModelCalls(Struct, frozen=True):
    hours: list[Hour]  # oldest first
