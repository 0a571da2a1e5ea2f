"""Saving and editing."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from imprint.api.entries import Entry, Label, Name, Path, Scope, Strength


class NewEntry(Scope, frozen=True, kw_only=True, forbid_unknown_fields=True):
    text: str
    title: str = ""
    kind: Label = ""
    key: str = ""
    topic: Label = ""
    scope: Literal["project", "personal"] = "project"
    namespace: Label = ""
    files: list[Path] = []
    concepts: list[Label] = []
    strength: Strength | None = None
    pinned: bool = False
    session: Label = ""
    time: str | None = None


class Save(Struct, frozen=True):
    items: list[NewEntry]


class Update(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What is left out stays as it is."""

    id: str
    text: str | None = None
    title: str | None = None
    kind: Label | None = None
    key: str | None = None
    files: list[Path] | None = None
    strength: Strength | None = None
    topic: Label | None = None
    concepts: list[Label] | None = None
    add_concepts: list[Label] = []
    remove_concepts: list[Label] = []
    pinned: bool | None = None
    session: Label = ""
    cwd: Path = ""


class Supersede(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The successor is the entry `by`, or a new one with this `text`."""

    id: str
    by: str = ""
    text: str = ""
    title: str = ""
    reason: str = ""
    session: Label = ""


class Forget(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Entries by id, or all that one session produced."""

    ids: Annotated[list[str], Meta(max_length=10_000)] = []
    session: str = ""
    reason: str = ""


class ForgetCommand(Scope, frozen=True, kw_only=True, forbid_unknown_fields=True):
    command: str  # as the brief has it
    undo: bool = False


class ForgottenCommand(Struct, frozen=True):
    command: str
    forgotten: bool


class Changed(Struct, frozen=True):
    ids: list[str]
    count: int
    dependents: list[Entry] = []  # made from those, and so archived or restored with them


class Key(Scope, frozen=True, kw_only=True):
    key: Name
    namespace: str = ""
    scope: Literal["project", "personal"] = "project"


class SuggestKey(Struct, frozen=True, kw_only=True):
    title: str = ""
    text: str = ""
    kind: str = ""


class SuggestedKey(Struct, frozen=True):
    key: str


class CheckDuplicate(Scope, frozen=True, kw_only=True):
    text: str


class Duplicates(Struct, frozen=True, kw_only=True):
    duplicate: bool  # a saved entry has the same words
    exact: list[Entry]
    similar: list[Entry]


class Stale(Scope, frozen=True, kw_only=True):
    days: Annotated[float, Meta(gt=0, le=36_500)] = 30
    limit: Annotated[int, Meta(ge=1, le=200)] = 50
    namespace: str = ""


class Compact(Scope, frozen=True, kw_only=True, forbid_unknown_fields=True):
    ids: Annotated[list[str], Meta(min_length=1, max_length=200)]
    title: str = ""
    text: str = ""
    session: Label = ""


class Compacted(Struct, frozen=True, kw_only=True):
    archived: int
    summary_id: str | None
    total_before: int
    total_after: int
