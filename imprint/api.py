"""The arguments and results of the operations. Users' scripts rely on these fields: add, but never remove."""

from typing import Annotated, Any, Literal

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


class Search(Scope, frozen=True, kw_only=True):
    query: str
    limit: Limit = 10
    detail: Detail = "full"
    max_tokens: Annotated[int, Meta(ge=0)] = 0
    as_of: str | None = None
    files: list[str] = []  # favoured
    only_files: list[str] = []  # required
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


class NewEntry(Scope, frozen=True, kw_only=True, forbid_unknown_fields=True):
    text: str
    title: str = ""
    kind: str = ""
    key: str = ""
    topic: str = ""
    scope: Literal["project", "personal"] = "project"
    namespace: str = ""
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
    as_of: str | None = None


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


class Embedder(Struct, frozen=True):
    name: str
    state: str  # off, waiting, loading, downloading, ready or failed
    cause: str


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
    embedder: Embedder | None = None
    problems: list[str] = []
    warnings: list[str] = []
    watch: list[str] = []
    last_capture: str | None = None


class Drain(Struct, frozen=True):
    timeout: Annotated[float, Meta(ge=0)] | None = None
    embed: bool = True


class Checkouts(Struct, frozen=True):
    paths: list[str]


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
