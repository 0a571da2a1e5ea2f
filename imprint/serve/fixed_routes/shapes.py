"""The bodies of the fixed routes. Existing clients rely on these names, which are in camel case."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from imprint import api


class _Shape(Struct, frozen=True, kw_only=True, rename="camel"):
    pass


class Where(_Shape, frozen=True, kw_only=True):
    session_id: api.Label = ""
    project: api.Path = ""
    cwd: api.Path = ""


class InSession(Where, frozen=True, kw_only=True):
    session_id: api.Name


class Ok(_Shape, frozen=True):
    status: str = "ok"


class Observe(Struct, frozen=True, kw_only=True):
    session_id: api.Name
    hook_type: api.Label = ""
    project_dir: api.Path = ""
    tool_name: api.Label = ""
    tool_input: Any = None
    tool_output: Any = None
    user_prompt: str = ""
    error: str = ""
    timestamp: str = ""


class Memory(_Shape, frozen=True, kw_only=True):
    id: str
    created_at: str
    updated_at: str
    type: str
    title: str
    content: str
    concepts: list[str]
    files: list[str]
    session_ids: list[str]
    strength: int
    version: int
    pinned: bool
    project: str


class Observation(_Shape, frozen=True, kw_only=True):
    id: str
    session_id: str
    timestamp: str
    type: str
    title: str
    narrative: str
    concepts: list[str]
    files: list[str]


class Observed(_Shape, frozen=True):
    observation: Observation


class Session(_Shape, frozen=True, kw_only=True):
    id: str
    project: str
    cwd: str
    started_at: str
    status: str


class Started(_Shape, frozen=True):
    session: Session
    context: str


class Lazy(Where, frozen=True, kw_only=True):
    text: str = ""
    files: list[api.Path] = []
    concepts: list[api.Label] = []


class StartUp(Where, frozen=True, kw_only=True):
    budget: Annotated[int, Meta(ge=0)] = 0


class Search(_Shape, frozen=True, kw_only=True):
    query: str
    limit: api.Limit = 20
    project: api.Path = ""
    cwd: api.Path = ""


class Recall(Search, frozen=True, kw_only=True):
    limit: api.Limit = 8


class Hit(Observation, frozen=True, kw_only=True):
    score: float
    bm25_score: float
    vec_score: float
    rank: int
    project: str


class Hits(_Shape, frozen=True):
    count: int
    results: list[Hit]


class Source(_Shape, frozen=True, kw_only=True):
    id: str
    session_id: str
    type: str
    title: str
    score: float


class Recalled(_Shape, frozen=True, kw_only=True):
    answer: str
    sources: list[Source]
    used: int
    skipped: str  # why there is no answer


class Remember(Where, frozen=True, kw_only=True):
    content: Annotated[str, Meta(pattern=r"\S")]
    title: str = ""
    type: api.Label = ""
    concepts: list[api.Label] = []
    files: list[api.Path] = []
    strength: api.Strength | None = None
    key: str = ""
    topic: api.Label = ""


class OneMemory(_Shape, frozen=True):
    memory: Memory


class ListMemories(_Shape, frozen=True, kw_only=True):
    type: str = ""
    limit: api.Limit = 50
    offset: Annotated[int, Meta(ge=0, le=1_000_000)] = 0
    before: str = ""
    project: api.Path = ""


class Memories(_Shape, frozen=True):
    memories: list[Memory]
    total: int


class SetConcepts(_Shape, frozen=True):
    id: str
    concepts: list[api.Label] = []


class Pin(_Shape, frozen=True):
    id: str
    pinned: bool = True


class Health(_Shape, frozen=True, kw_only=True):
    status: str
    version: str
    commit: str
    uptime: str
    uptime_seconds: int
    python: str
    threads: int
    timestamp: str


class Pipeline(_Shape, frozen=True, kw_only=True):
    raw_count: int
    compressed_count: int
    memory_count: int
    lesson_count: int
    insight_count: int
    active_sessions: int
    backlog: int
    last_by_action: dict[str, str]
    usage: dict[str, int]
    health: str
