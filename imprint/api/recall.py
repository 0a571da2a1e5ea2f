"""Search, and injected context."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from imprint.api.entries import Detail, Entry, Label, Limit, Offset, Scope
from imprint.api.relations import Relation


class Search(Scope, frozen=True, kw_only=True):
    query: str
    limit: Limit = 10
    detail: Detail = "full"
    max_tokens: Annotated[int, Meta(ge=0)] = 0
    as_of: str | None = None
    files: list[str] = []  # favoured
    only_files: list[str] = []  # required
    concepts: list[str] = []  # any of these
    kinds: list[str] = []
    layer: Literal["", "base", "refined", "rooted"] = ""
    topic: str = ""
    scope: Literal["", "project", "personal"] = ""
    namespace: str = ""
    session: str = ""
    since: str | None = None
    until: str | None = None


class Results(Struct, frozen=True, kw_only=True):
    total: int
    results: list[Entry]
    tokens: int = 0
    query: str = ""  # what was searched for, without any pasted matter
    profile: str = ""  # question or task, which chose the weights
    weights: dict[str, float] = {}
    fusion: str = ""
    semantic: bool = False


class Timeline(Struct, frozen=True, kw_only=True):
    id: str
    before: Annotated[int, Meta(ge=0, le=1000)] = 5
    after: Annotated[int, Meta(ge=0, le=1000)] = 5
    detail: Detail = "standard"


class Around(Struct, frozen=True, kw_only=True):
    before: list[Entry]
    entry: Entry
    after: list[Entry]
    total: int  # entries in its session, or in its project if it has none
    tokens: int


class Show(Struct, frozen=True):
    id: str


class Shown(Entry, frozen=True, kw_only=True):
    versions: list[Entry]
    links: list[Relation]
    before: list[Entry]
    after: list[Entry]


class Block(Struct, frozen=True):
    type: str
    label: str
    content: str
    priority: int


class Context(Struct, frozen=True):
    context: str
    tokens: int
    blocks: list[Block]
    count: int


class StartUp(Scope, frozen=True, kw_only=True):
    session: str = ""
    agent: str = ""  # such as claude-code, to leave out the rule files that it loads itself
    budget: Annotated[int, Meta(ge=0)] = 0


class Lazy(Scope, frozen=True, kw_only=True):
    session: str = ""
    text: str = ""
    files: list[str] = []
    concepts: list[str] = []
    as_of: str | None = None


class Listing(Scope, frozen=True, kw_only=True):
    limit: Limit = 20
    offset: Offset = 0
    kinds: list[str] = []
    layer: Literal["", "base", "refined", "rooted"] = "refined"
    topic: str = ""
    namespace: str = ""
    session: str = ""
    pinned: bool = False
    archived: bool = False
    until: str | None = None
    detail: Detail = "full"
    since: str | None = None
    as_of: str | None = None
    files: list[str] = []  # any of these
    concepts: list[str] = []  # any of these
    path_part: str = ""  # of a file's path, in any letter case
    check: bool = False  # against the code, to set `stale`


class Lookup(Struct, frozen=True):
    ids: Annotated[list[Label], Meta(max_length=1000)]
    detail: Detail = "standard"


class Turn(Struct, frozen=True, kw_only=True):
    id: str  # of the entry that was asked about
    question: str  # in short, and from an earlier prompt if this turn's only says "yes, do that"
    prompt: Entry | None
    ending: Entry | None


class Turns(Struct, frozen=True):
    turns: list[Turn]


class Capture(Struct, frozen=True, kw_only=True, rename="camel"):
    """A recorded query, and the ids that it returned."""

    id: str
    captured_at: str
    source: str
    operation: Literal["search", "relevant"]
    query_text: str
    returned_ids: list[str]
    result_count: int
    session_id: str = ""
    arguments: dict[str, Any] = {}


class Export(Struct, frozen=True):
    limit: Annotated[int, Meta(ge=1)] = 1000


class Captures(Struct, frozen=True):
    captures: list[Capture]


class Moved(Struct, frozen=True, kw_only=True):
    id: str
    query: str
    before: list[str]
    after: list[str]
    added: list[str]
    dropped: list[str]


class Replayed(Struct, frozen=True, kw_only=True):
    queries: int
    unchanged: int
    same_first: int
    overlap: float  # the mean share of ids that both runs returned
    moved: list[Moved]
