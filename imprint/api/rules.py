"""Standing rules, and the proposals that wait for the user's word."""

from typing import Literal

from msgspec import Struct

from imprint.api.entries import Entry, Label, Path, Scope
from imprint.api.tasks import Conflict, Filled, Listed


class ListRules(Listed, frozen=True, kw_only=True):
    proposed: bool = False  # the proposals instead, best first
    recount: bool = True  # look for new proposals first, which may wait for the embedder


class Rule(Entry, frozen=True, kw_only=True):
    state: str  # standing or proposed; or why it is neither, as in `archived`
    sessions: int  # in how many the user asked for it
    paths: list[str]


class Rules(Struct, frozen=True):
    total: int
    results: list[Rule]
    tokens: int = 0


class SettledRule(Rule, frozen=True, kw_only=True):
    conflicts: list[Conflict]
    superseded: list[Entry]


class NewRule(Scope, frozen=True, kw_only=True):
    text: Filled
    scope: Literal["project", "personal"] = "project"
    session: Label = ""
    paths: list[Path] = []  # `.gitignore` patterns; it is told when such a path is at hand


class ConfirmRule(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    id: str
    session: Label = ""


class EditRule(ConfirmRule, frozen=True, kw_only=True):
    text: Filled


class DropRule(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    id: str
    reason: str = ""
