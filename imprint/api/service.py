"""The service itself."""

from typing import Annotated

from msgspec import Meta, Struct


class Stage(Struct, frozen=True, kw_only=True):
    name: str
    queued: int
    capacity: int
    done: int
    failed: int
    rate: float = 0  # done in a second, lately
    blocked: bool = False  # its queue is full, and the stage before it waits
    problem: str = ""
    feeds: list[str] = []  # the stages that its results go to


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


class Provider(Struct, frozen=True):
    name: str
    model: str
    breaker: str  # closed, or open after repeated failures
    cause: str


class Model(Struct, frozen=True, kw_only=True):
    state: str  # off, ready, paused or failing
    providers: list[Provider]
    cause: str
    last_success: str | None
    set_aside: int  # entries that the model always failed on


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
    model: Model | None = None
    problems: list[str] = []
    warnings: list[str] = []
    left_out: str = ""  # what this platform has no library for
    watch: list[str] = []
    last_capture: str | None = None
    paused: bool = False
    overridden: list[str] = []  # the settings that the service's environment decides


class Drain(Struct, frozen=True):
    timeout: Annotated[float, Meta(ge=0)] | None = None
    embed: bool = True


class Checkup(Struct, frozen=True, kw_only=True):
    indexed: int  # entries in tantivy
    stored: int | None  # entries in LanceDB, or None if it cannot be read
    damaged_lines: int
    set_aside: int
    last_capture: str | None
    last_consolidation: str | None
    stale: int
    withheld_until: str | None  # the last time at which the user had capture off anywhere
    capture_trouble: str
    last_compaction: str | None = None
    variables: list[str] = []  # the names of those for settings, proxies and clouds that the service has
    shell_problem: str = ""


class Backup(Struct, frozen=True):
    path: str
    bytes: int
