"""What the stages and recall need from the stores, without knowing which stores those are."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple, Protocol

from msgspec import Struct

from imprint.records import Entry, Project, Session

Order = Literal["newest", "oldest", "strongest"]


class Filter(Struct, frozen=True, kw_only=True):
    """Which entries. An empty field allows everything."""

    project: str = ""
    session: str = ""
    not_session: str = ""
    layer: str = ""
    kinds: tuple[str, ...] = ()
    files: tuple[str, ...] = ()  # any of these, by whole path
    file_endings: tuple[str, ...] = ()  # or by its last parts, as people name files
    concepts: tuple[str, ...] = ()  # or any of these, in lower case
    min_strength: int = 0
    main_agent_only: bool = False
    final_only: bool = False
    as_of: datetime | None = None  # valid at that time; without it, the current versions
    after: datetime | None = None


class Match(NamedTuple):
    entry: Entry
    bm25: float
    chunk: int


@dataclass
class Tally:
    kinds: Counter[str] = field(default_factory=Counter)
    agents: Counter[str] = field(default_factory=Counter)
    outcomes: Counter[str] = field(default_factory=Counter)
    projects: Counter[str] = field(default_factory=Counter)
    activity: Counter[str] = field(default_factory=Counter)
    text_bytes: int = 0


class Store(Protocol):
    @property
    def projects(self) -> Mapping[str, Project]: ...

    @property
    def sessions(self) -> Mapping[str, Session]: ...

    def find(self, mark: str) -> list[Entry]:
        """The current entries with this mark (see `Entry.marks`), as soon as they are in the journal."""

    def select(self, wanted: Filter, order: Order, limit: int) -> list[Entry]:
        """Entries that pass the filter, as soon as they are in the journal."""

    def match(self, text: str, wanted: Filter, limit: int) -> tuple[int, list[Match]]:
        """How many indexed entries match the words, and the best of them."""

    def count(self, wanted: Filter) -> int:
        """How many indexed entries pass the filter."""

    def versions(self, entry_id: str) -> list[Entry]:
        """Every indexed revision, oldest first."""
