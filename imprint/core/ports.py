"""What the stages and recall need from the stores, without knowing which stores those are."""

from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple, Protocol, TypeVar

from imprint import api
from imprint.core.filters import Filter, Order
from imprint.core.records import (
    Action,
    Activity,
    Call,
    Conflict,
    Cursor,
    Entry,
    Injection,
    LedgerLine,
    Link,
    Project,
    Record,
    Session,
    Share,
    Stamp,
    Task,
    Trail,
    Use,
    Watermark,
)
from imprint.core.settings import Settings
from imprint.core.tombstones import Tombstones

T = TypeVar("T")
Report = Callable[[api.Progress], Awaitable[None]]


class Matches(NamedTuple):
    """The best keyword matches, best first and each entry once."""

    found: dict[int, tuple[float, int]]  # by row: the BM25 score, and the chunk that has it
    ideal: float  # the score of a chunk of average length that has every word of the query once
    total: int  # how many entries match; only those found, unless `in_depth`
    # Both only with `in_depth`: each word's rarity with rows that have it, and rows that have every word.
    by_word: tuple[tuple[float, Set[int]], ...] = ()
    complete: Set[int] = frozenset()

    @property
    def best_coverage(self) -> float:
        return next((score / self.ideal for score, _ in self.found.values()), 0)


@dataclass
class Tally:
    kinds: Counter[str] = field(default_factory=Counter)
    agents: Counter[str] = field(default_factory=Counter)
    outcomes: Counter[str] = field(default_factory=Counter)
    projects: Counter[str] = field(default_factory=Counter)
    activity: Counter[str] = field(default_factory=Counter)
    sessions: Counter[str] = field(default_factory=Counter)  # by state
    text_bytes: int = 0
    injections: int = 0
    injected_tokens: int = 0


class Store(Protocol):
    """Entries can be read as soon as they are in the journal, but by `match` and `count` once indexed."""

    @property
    def projects(self) -> Mapping[str, Project]: ...

    @property
    def sessions(self) -> Mapping[str, Session]: ...

    @property
    def cursors(self) -> Mapping[str, Cursor]: ...

    @property
    def tasks(self) -> Mapping[str, Task]: ...

    @property
    def actions(self) -> Mapping[str, Action]:
        """The latest 2,000."""

    @property
    def conflicts(self) -> Mapping[str, Conflict]: ...

    @property
    def trails(self) -> Mapping[str, Trail]: ...

    @property
    def watermarks(self) -> Mapping[str, Watermark]: ...

    @property
    def tombstones(self) -> Tombstones: ...

    @property
    def shares(self) -> Mapping[str, Share]: ...

    @property
    def stamps(self) -> Mapping[str, Stamp]: ...

    @property
    def links(self) -> Mapping[str, Link]: ...

    def links_at(self, end: str) -> list[Link]:
        """Those that have this entry or name at either end, ended or not, but for archived ones."""

    def find(self, mark: str) -> list[Entry]:
        """The last revisions, archived or not, of the entries with this mark (see `Entry.marks`)."""

    def side_is_archived(self, side: str) -> bool:
        """For an entry that a stored conflict names."""

    def entries_of(self, project: str) -> Iterator[Entry]:
        """With old revisions and archived entries."""

    def at_row(self, row: int) -> Entry: ...

    def select(self, wanted: Filter, order: Order, limit: int) -> list[Entry]: ...

    def match(self, text: str, wanted: Filter, limit: int, *, in_depth: bool = False) -> Matches: ...

    def count(self, wanted: Filter) -> int: ...

    def versions(self, entry_id: str) -> list[Entry]:
        """Every revision, oldest first."""

    def injections(self, session: str) -> list[Injection]:
        """What was injected into a session, as far as it is indexed."""

    def actions_of(self, session: str) -> list[Action]:
        """However old the session is, as far as they are indexed."""

    def activities(self, session: str) -> list[Activity]: ...

    def uses(self, session: str) -> list[Use]: ...

    def calls(self, *, session: str = "", project: str = "", since: datetime | None = None) -> list[Call]:
        """Those of a session, or of a project, or all; oldest first, as far as they are indexed."""

    def ledger(self, since: datetime | None) -> Iterator[LedgerLine]: ...


class Editor(Protocol):
    """How what a later stage has made gets back into the capture flow."""

    @property
    def store(self) -> Store: ...

    @property
    def settings(self) -> Settings: ...

    @property
    def held(self) -> str: ...

    async def searchable(self) -> None: ...

    async def edit(self, change: Callable[[list[Record]], T]) -> T: ...

    async def edit_with(self, items: Sequence[Any], change: Callable[[list[Any], list[Record]], T]) -> T: ...


def newest_time(store: Store, project: str, now: datetime, not_session: str = "") -> datetime:
    """Of a project's newest entry, from which its ages count."""
    newest = store.select(Filter(project=project, not_session=not_session), "newest", 1)
    return min([now, *(entry.valid_from for entry in newest)])
