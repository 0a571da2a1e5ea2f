"""The arguments and results of the operations. Users' scripts rely on these fields: add, but never remove."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Detail = Literal["summary", "standard", "full"]
Strength = Annotated[int, Meta(ge=1, le=10)]
Limit = Annotated[int, Meta(ge=1, le=10_000)]


class Nothing(Struct, frozen=True):
    pass


class Scope(Struct, frozen=True, kw_only=True):
    """A project by name or path, or else the one at `cwd`. With neither, reads cover every project."""

    project: str = ""
    cwd: str = ""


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


class Search(Scope, frozen=True, kw_only=True):
    query: str
    limit: Limit = 10
    detail: Detail = "full"
    as_of: str | None = None
    files: list[str] = []


class Results(Struct, frozen=True):
    total: int
    results: list[Entry]


class NewEntry(Scope, frozen=True, kw_only=True, forbid_unknown_fields=True):
    text: str
    title: str = ""
    kind: str = ""
    key: str = ""
    files: list[str] = []
    concepts: list[str] = []
    strength: Strength | None = None
    pinned: bool = False
    session: str = ""
    time: str | None = None


class Save(Struct, frozen=True):
    items: list[NewEntry]


class Saved(Struct, frozen=True):
    entries: list[Entry]


class Show(Struct, frozen=True):
    id: str


class Shown(Entry, frozen=True, kw_only=True):
    versions: list[Entry]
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
    budget: Annotated[int, Meta(ge=0)] = 0


class Lazy(Scope, frozen=True, kw_only=True):
    session: str = ""
    text: str = ""
    files: list[str] = []
    concepts: list[str] = []


class Ingest(Scope, frozen=True, kw_only=True):
    paths: list[str]
    dry_run: bool = False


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
    text_bytes: int
    disk_bytes: dict[str, int]


class Stage(Struct, frozen=True, kw_only=True):
    name: str
    queued: int
    capacity: int
    done: int
    failed: int


class Pending(Struct, frozen=True, kw_only=True):
    events: int = 0  # accepted or spooled, and not yet in the journal
    tantivy: int = 0  # journal lines
    lancedb: int = 0
    embed: int = 0
    enrich: int = 0


class Status(Struct, frozen=True, kw_only=True):
    running: bool
    pid: int | None = None
    socket: str
    url: str | None = None
    health: str
    ready: bool = False
    version: str
    data_dir: str
    stages: list[Stage] = []
    pending: Pending = Pending()
    problems: list[str] = []
    warnings: list[str] = []
    watch: list[str] = []
    last_capture: str | None = None


class Drain(Struct, frozen=True):
    timeout: Annotated[float, Meta(ge=0)] | None = None
