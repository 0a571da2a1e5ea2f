"""Projects, topics, filing and imports."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from imprint.api.entries import Label, Limit, Name, Offset, Path, Scope


class Project(Struct, frozen=True, kw_only=True):
    id: str
    name: str
    entries: int
    paths: list[str]
    remotes: list[str]
    capture: bool
    inject: bool


class Projects(Struct, frozen=True):
    projects: list[Project]


class Topic(Struct, frozen=True):
    name: str
    entries: int


class Topics(Struct, frozen=True):
    topics: list[Topic]


class Rename(Scope, frozen=True, kw_only=True):
    name: Name


class MergeProject(Scope, frozen=True, kw_only=True):
    into: Annotated[str, Meta(min_length=1, max_length=4096)]


class Relocate(Scope, frozen=True, kw_only=True):
    path: Path


class Switch(Scope, frozen=True, kw_only=True):
    capture: bool | None = None
    inject: bool | None = None


class Paused(Struct, frozen=True):
    paused: bool


class Queue(Struct, frozen=True):
    limit: Limit = 20
    offset: Offset = 0


class Refile(Scope, frozen=True, kw_only=True):
    """Without a project, the entry's own is confirmed."""

    id: str
    topic: Label | None = None


class Survey(Scope, frozen=True, kw_only=True):
    latest: Annotated[int, Meta(ge=0, le=10_000)] = 0  # take concepts and files from this many entries alone
    all_projects: bool = False


class Profile(Struct, frozen=True, kw_only=True):
    project: str
    sessions: int
    entries: int
    memories: int
    facts: int
    links: int
    concepts: dict[str, int]
    files: dict[str, int]
    description: str = ""  # by a model
    kinds: dict[str, int] = {}  # of the `latest` entries


class Pattern(Struct, frozen=True, kw_only=True):
    kind: Literal["repeated_failure", "changed_together"]
    text: str
    count: int
    latest: str  # an entry's id


class Patterns(Struct, frozen=True):
    patterns: list[Pattern]


class Ingest(Scope, frozen=True, kw_only=True):
    paths: list[str]
    dry_run: bool = False
    git: bool = False


class Skipped(Struct, frozen=True, kw_only=True):
    path: str
    line: int | None
    reason: str


class Ingested(Struct, frozen=True, kw_only=True):
    files: int
    sessions: int
    prompts: int
    tool_calls: int
    failed_tool_calls: int
    commits: int = 0
    new: int
    skipped: list[Skipped]


class Progress(Struct, frozen=True):
    done: int
    total: int


class Stats(Struct, frozen=True, kw_only=True):
    project: str | None
    entries: int
    searchable: int
    sessions: int
    active_sessions: int
    failed_tool_calls: int
    kinds: dict[str, int]
    agents: dict[str, int]
    projects: dict[str, int]
    activity: dict[str, int]
    injections: int
    injected_tokens: int
    text_bytes: int
    disk_bytes: dict[str, int]


class Checkouts(Struct, frozen=True):
    paths: list[str]
