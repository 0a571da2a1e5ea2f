"""Asking about a project: its brief, a file's past, what was done, and what a session was told."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from imprint.api.entries import Label, Limit, Scope

Trigger = Literal["start", "prompt", "file", "error", "overlap", "subagent"]


class AskBrief(Scope, frozen=True, kw_only=True):
    shared: bool = False  # for a file in the repository: no personal entries, and no rules from files


class Brief(Struct, frozen=True):
    text: str  # Markdown
    tokens: int
    commands: list[str] = []  # those in it that pass here
    forgotten_commands: list[str] = []


class Why(Scope, frozen=True, kw_only=True):
    file: Annotated[str, Meta(pattern=r"\S", max_length=4096)]  # a path, or `path:line`
    limit: Limit = 10


class Change(Struct, frozen=True, kw_only=True):
    id: str  # of the turn's ending, or else of its edit
    session: str  # empty for a commit
    time: str
    agent: str
    branch: str
    asked: str
    concluded: str
    files: list[str]


class Reasons(Struct, frozen=True, kw_only=True):
    file: str
    line: int  # 0 if none was given, or no known change wrote it
    results: list[Change]
    total: int
    note: str = ""


class AskDigest(Scope, frozen=True, kw_only=True):
    since: Label = ""  # a time, or words such as `yesterday` or `7d`; if empty, the last week of work
    limit: Limit = 100


class Worked(Struct, frozen=True, kw_only=True):
    id: str
    project: str
    day: str
    branch: str
    agent: str
    title: str
    asked: str
    files: list[str]


class Digest(Struct, frozen=True, kw_only=True):
    since: str
    sessions: list[Worked]
    total: int


class AskTold(Scope, frozen=True, kw_only=True):
    session: Label = ""  # or its start; without one, the last that was told anything


class Injected(Struct, frozen=True, kw_only=True):
    time: str
    trigger: Trigger
    why: str
    text: str  # empty after an erasure
    tokens: int
    entries: list[str]


class Told(Struct, frozen=True, kw_only=True):
    session: str
    injections: list[Injected]
    tokens: int
