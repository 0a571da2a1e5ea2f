"""Erasing, exporting, backing up and sharing."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from imprint.api.entries import Entry, Label, Limit, Path, Scope
from imprint.api.projects import Skipped


class Reset(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    confirm: bool = False  # without it, nothing changes
    backups: bool = False  # in the data directory's backups too


class Purge(Reset, frozen=True, kw_only=True):
    project: Annotated[str, Meta(pattern=r"\S", max_length=4096)]
    cwd: Path = ""
    everyone: bool = False  # in the shared store and on the other machines too
    local: bool = False  # which it is anyway


class Erase(Reset, frozen=True, kw_only=True):
    ids: list[Label] = []
    matching: Annotated[str, Meta(max_length=10_000)] = ""
    local: bool = False  # leave the shared store and the other machines as they are


class Erased(Struct, frozen=True, kw_only=True):
    erased: int  # entries; without `confirm`, those that would go
    done: bool
    records: dict[str, int]  # by type
    samples: list[Entry]  # only without `confirm`
    other_samples: list[str]  # tasks and facts, likewise
    shared_with: list[str]  # the stores that it reaches at the next sync
    backups: list[str]  # those that still hold some of it
    remaining: list[str]  # files that still hold it, your own among them
    warnings: list[str]


class ExportStore(Scope, frozen=True, kw_only=True):
    out: Path
    format: Literal["ndjson", "markdown"] = "ndjson"


class Exported(Struct, frozen=True):
    path: str
    entries: int
    records: int


class ImportStore(Scope, frozen=True, kw_only=True):
    path: Path
    dry_run: bool = False


class Imported(Struct, frozen=True, kw_only=True):
    new: int  # entries
    updated: int = 0  # entries of which it had a later revision
    records: int  # of any type, that were written
    skipped: list[Skipped]


class Prepare(Struct, frozen=True):
    minutes: Annotated[float, Meta(gt=0, le=1440)] = 10


class Held(Struct, frozen=True):
    path: str
    until: str | None  # None once it is released


class RestoreBackup(Struct, frozen=True):
    path: Path


class Restored(Struct, frozen=True):
    entries: int
    replaced: str  # a backup of the store as it was


class Checked(Struct, frozen=True):
    lines: int
    damaged: list[Skipped]


class Audit(Scope, frozen=True, kw_only=True):
    limit: Limit = 50
    before: Annotated[int, Meta(ge=0)] = 0  # a line's number
    id: Label = ""  # only the writes of this record
    marked: bool = False  # only those with redacted or flagged text
    origin: Label = ""  # only those whose origin starts with this
    records: Annotated[int, Meta(ge=0)] = 0  # end sooner, once the lines hold this many
    # Both leave out the bookkeeping and add switches and settings, which have no line and the `seq` 0.
    only: Literal["", "changes", "changes_and_captures"] = ""


class Written(Struct, frozen=True):
    type: str
    id: str
    about: str
    redactions: int = 0
    flagged: list[str] = []  # the reasons
    excerpt: str = ""  # around the first of either
    did: str = ""  # such as "Pinned a fact"; empty for bookkeeping
    title: str = ""
    project: str = ""


class AuditLine(Struct, frozen=True, kw_only=True):
    seq: int
    time: str
    origin: str
    writer: str
    records: list[Written]  # none, if they were erased
    who: str = ""


class AuditLines(Struct, frozen=True):
    lines: list[AuditLine]
    next: int = 0  # the `before` of the next page, or 0 at the end


class Sync(Scope, frozen=True, kw_only=True):
    uri: Path = ""  # remembered from then on
    base: bool | None = None  # whether captured entries leave too
    forks: bool | None = None  # whether it meets the same repository at other remotes
    off: bool = False
    rejoin: bool = False  # take back what a reset or a purge removed


class Synced(Struct, frozen=True, kw_only=True):
    uri: str
    pushed: int
    pulled: int
    conflicts: int
    writers: int
    warnings: list[str]
    proposals: int = 0  # teammates' rules that have arrived
    withheld: int = 0  # rows of what was erased here
