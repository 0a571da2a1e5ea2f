"""What an operation may ask of the running flow."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple, Protocol, TypeVar

import trio

from imprint import api
from imprint.code.blast_radius import Neighbours
from imprint.code.staleness import Checker
from imprint.core.datadir import DataDir
from imprint.core.events import Event, Observation, Place, Receipt
from imprint.core.ports import Store, Tally
from imprint.core.records import Entry, Injection, Project, Record, Session
from imprint.core.settings import Settings
from imprint.history.catalog import Catalog
from imprint.providers.embedder import Embedder
from imprint.recall.window import Windows
from imprint.rules.repeats import Meaning
from imprint.sources.files.rule_files import RuleFile
from imprint.stages.asking.jobs import Job
from imprint.stages.budget.ceilings import Budget
from imprint.stages.consent import Consent

T = TypeVar("T")
Report = Callable[[api.Progress], Awaitable[None]]


class Code(Protocol):
    async def checker(self, root: str, patience: float, *, first_only: bool = False) -> Checker | None: ...

    def ask(self, checker: Checker) -> bool: ...


class Asked(NamedTuple):
    answer: Any  # checked and scrubbed, or None
    cause: str  # why there is none
    sent: bool


class Gate(Protocol):
    budget: Budget

    @property
    def is_on(self) -> bool: ...

    def is_paused(self, session: str = "") -> bool:
        """Whether the day's ceiling, or this session's, is reached."""

    def trouble(self) -> str: ...

    def try_again(self) -> None: ...

    async def ask(self, stage: str, project: str, session: str, job: Job) -> Asked:
        """The only way to a model."""


class Refining(Protocol):
    @property
    def gate(self) -> Gate: ...

    async def consolidate(self, sessions: list[Session], projects: list[str]) -> int:
        """Run a boundary until it is done or paused. Returns how many entries decayed."""

    async def credit(self, sessions: list[str]) -> None: ...

    def pending(self) -> int: ...


class Syncing(Protocol):
    async def exchange(self, project: str, *, push: bool = True) -> api.Synced | None:
        """None if the store had to close for an erasure; the next flow's exchange goes on from there."""

    async def configure(self, project: Project, uri: str, request: api.Sync) -> None: ...


class Counting(Protocol):
    @property
    def meaning(self) -> Meaning: ...

    def count_soon(self, projects: Iterable[str]) -> None: ...

    async def count(self, projects: Iterable[str]) -> None:
        """Bring the proposals, the commands and the traps up to date."""

    async def count_commands(self, projects: Iterable[str]) -> None:
        """Only the commands and the traps, which need no embedder."""


class CheckoutRules(NamedTuple):
    rules: Sequence[Entry] = ()  # as its files give them, stored or not
    files: Sequence[RuleFile] = ()
    is_withheld: bool = False  # some file may not be captured


class Checkouts(Protocol):
    async def read(
        self, place: Place, touched: Iterable[str], *, everywhere: bool, keep: bool
    ) -> CheckoutRules: ...

    async def mirror(self, place: Place, found: CheckoutRules) -> None: ...


class ClusterNames(NamedTuple):
    """What a model has called each set of memories. It goes with the flow, so an erasure clears it."""

    known: dict[str, str]
    asking: trio.Lock


class Runtime(Protocol):
    data: DataDir
    settings: Settings
    windows: Windows
    consent: Consent
    cluster_names: ClusterNames

    @property
    def store(self) -> Store: ...

    @property
    def code(self) -> Code: ...

    @property
    def refining(self) -> Refining: ...

    @property
    def counting(self) -> Counting: ...

    @property
    def checkouts(self) -> Checkouts: ...

    @property
    def syncing(self) -> Syncing: ...

    @property
    def last_line(self) -> int: ...

    @property
    def held(self) -> str:
        """Why nothing is written now, if so."""

    async def hold(self, until: datetime | None) -> None: ...

    async def maintain(self, job: Callable[[], T]) -> T:
        """Close the store and run the job. This runtime is then done with."""

    async def successor(self) -> "Runtime":
        """This one while it is open, and else the next."""

    async def upgrade(self) -> None:
        """Judge again the rules and fixes that an earlier release made."""

    async def read_transcripts(self, paths: Iterable[str]) -> None:
        """Journal their new lines now."""

    async def board_changed(self, seen: int) -> int:
        """Wait until tasks or actions are past this version, or the flow closes. Returns the version."""

    async def journal_grew(self, seen: int) -> int:
        """Wait until the journal is past this line, or the flow closes. Returns its last line."""

    def reload_settings(self) -> None: ...

    def sign_in_link(self) -> str: ...

    async def embedded(self) -> None: ...

    async def place(self, scope: api.Scope) -> Place:
        """The project that a read means. Nothing is registered."""

    async def capture(self, events: list[Event]) -> list[Receipt]:
        """Journal a hook's events through the hook lane. One that is set aside has no receipt."""

    async def write(self, events: list[Event]) -> list[Receipt]:
        """The same through the bulk lane, for any number of events."""

    async def draft(self, event: Event) -> Observation:
        """What the stages make of a save, with nothing stored."""

    async def edit(self, change: Callable[[list[Record]], T]) -> T:
        """Run `change` with no other write going on. The records that it adds make one journal line."""

    async def identify(self, folder: str) -> Project:
        """The project that this folder would be on its own."""

    async def reimport(self) -> api.Ingested:
        """Read the imported notes and rule files again."""

    async def ingest(self, paths: list[str], project: str, dry_run: bool, report: Report) -> api.Ingested:
        """Import files and folders, into `project` (a name or an absolute path) if one is given."""

    async def take_spool(self) -> None:
        """Journal what hooks left on disk."""

    async def searchable(self) -> None:
        """Wait until all that is in the journal now can be searched."""

    async def settle(self) -> None:
        """Wait until all that hooks and transcripts hold now can be searched."""

    async def drain(self, embed: bool) -> None: ...

    async def ingest_commits(
        self, paths: list[str], project: str, dry_run: bool, report: Report
    ) -> api.Ingested: ...

    @property
    def embedder(self) -> Embedder | None: ...

    async def catalogs(self, projects: list[str], *, with_vectors: bool) -> list[Catalog]:
        """With `with_vectors`, also waits for stored vectors that are still on their way from disk."""

    async def neighbours(self, root: str, patience: float) -> Neighbours: ...

    def warm_up(self, place: Place) -> None:
        """Start loading what lazy injection will need there."""

    async def record(self, injection: Injection) -> None:
        """Send it to the journal, without waiting for the flush."""

    async def tally(self, project: str) -> Tally: ...

    def status(self) -> api.Status: ...

    def capture_trouble(self) -> str:
        """Why capture is failing, if it is."""

    @property
    def damaged_lines(self) -> int: ...

    def count_hook(self, problem: str = "") -> None: ...

    def close(self, *, rebuild: bool = False) -> None:
        """Finish what was accepted, then stop, or start again with both views built anew."""
