"""Relations between entries, and facts."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from imprint.api.entries import Entry, Label, Name, Scope


class Relate(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    source: str
    target: str
    type: Name = "relates_to"
    both: bool = False
    note: str = ""
    session: Label = ""


class Relation(Struct, frozen=True, kw_only=True):
    id: str
    source: str
    type: str
    target: str
    note: str
    time: str


class Relations(Struct, frozen=True):
    links: list[Relation]


class Unrelate(Struct, frozen=True):
    id: str


class Traverse(Struct, frozen=True, kw_only=True):
    id: str
    depth: Annotated[int, Meta(ge=1, le=5)] = 2


class Reached(Struct, frozen=True, kw_only=True):
    id: str
    title: str
    kind: str
    relation: str
    direction: Literal["outgoing", "incoming"]
    note: str
    depth: int
    via: str  # the entry that it was reached from
    link: str


class Traversal(Struct, frozen=True):
    entry: Entry
    nodes: list[Reached]


class Triple(Scope, frozen=True, kw_only=True, forbid_unknown_fields=True):
    subject: Name
    predicate: Name
    object: Name


class NewFact(Triple, frozen=True, kw_only=True):
    valid_from: str | None = None
    valid_to: str | None = None
    confidence: Annotated[float, Meta(ge=0, le=1)] = 1.0
    source: Label = ""
    scope: Literal["project", "personal"] = "project"
    session: Label = ""


class EndFact(Triple, frozen=True, kw_only=True):
    ended: str | None = None


class Ended(Struct, frozen=True):
    ended: bool  # there was such a fact to end


class About(Scope, frozen=True, kw_only=True):
    entity: str = ""  # empty for every fact


class FactsAt(About, frozen=True, kw_only=True):
    as_of: str | None = None


class Fact(Struct, frozen=True, kw_only=True):
    id: str
    subject: str
    predicate: str
    object: str
    valid_from: str
    valid_to: str | None
    confidence: float
    source: str
    project: str
    types: list[str] = []  # of the subject and the object, where a model named them


class Facts(Struct, frozen=True):
    facts: list[Fact]
