"""An entry as users see it, and what every request shares."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Detail = Literal["summary", "standard", "full"]
Strength = Annotated[int, Meta(ge=1, le=10)]
Limit = Annotated[int, Meta(ge=1, le=10_000)]
Offset = Annotated[int, Meta(ge=0, le=1_000_000)]
Label = Annotated[str, Meta(max_length=500)]
Name = Annotated[str, Meta(pattern=r"\S", max_length=500)]
Path = Annotated[str, Meta(max_length=4096)]


class Nothing(Struct, frozen=True):
    pass


class Scope(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A project by name or path, or else the one at `cwd`. With neither, reads cover every project."""

    project: Path = ""
    cwd: Path = ""


class Entry(Struct, frozen=True, kw_only=True):
    id: str
    layer: str
    kind: str
    title: str
    text: str
    project: str
    session: str
    time: str
    files: list[str]
    score: float = 0.0
    signals: dict[str, float] = {}
    snippet: str = ""
    strength: int
    pinned: bool
    revision: int
    valid_to: str | None
    key: str
    topic: str
    scope: str
    agent: str
    namespace: str
    branch: str
    tool: str
    outcome: str
    exit_code: int | None
    concepts: list[str]
    symbols: list[str]
    urls: list[str]
    errors: list[str]
    refs: list[str]
    seen: int
    last_seen: str | None
    archived: str
    reason: str
    sources: list[str]
    confidence: float
    commit: str = ""
    stale: str = ""  # why; set by search, `show` and `relevant`
    unmerged: str = ""  # the branch
    renamed: dict[str, str] = {}  # `files` has the new names
    source: str = ""  # `model` for what a model wrote, and `derived` for what was gathered by rule
    author: str = ""  # if it came from a shared store
    category: str = ""
    force: float = 0.0  # of an intuition, or of a proposal
    rewound: bool = False  # the user took its turn back
    conclusion: str = ""  # of a prompt that a search found: how its turn ended

    @property
    def label(self) -> str:
        return f"{self.kind}, rewound" if self.rewound else self.kind

    @property
    def caveat(self) -> str:
        """What the check against the code found, to follow a title."""
        if self.unmerged:
            return f" (on the unmerged branch {self.unmerged})"
        if self.stale:
            return f" (stale: {self.stale})"
        return "".join(f" ({old} is now {new})" for old, new in list(self.renamed.items())[:2])


class Entries(Struct, frozen=True):
    entries: list[Entry]


Saved = Entries
