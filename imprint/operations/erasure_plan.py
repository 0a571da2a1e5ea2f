"""What an erasure is asked to take, and what it then does to each record."""

from datetime import datetime

from msgspec import Struct, field
from msgspec.structs import replace

from imprint.core import records as r
from imprint.core.actor import ACTOR
from imprint.core.records import Record, record_key
from imprint.operations.erasing_told import without_lines


class Target(Struct, frozen=True, kw_only=True):
    how: str  # erase, purge, reset or retention
    time: datetime  # for retention, the age limit
    ids: frozenset[str] = frozenset()
    hints: frozenset[str] = frozenset()  # they only make it quicker
    text: str = ""
    projects: frozenset[str] = frozenset()  # one, and those that were merged into it
    tells_others: bool = True
    pulled: r.Erasure | None = None  # another machine's, which this one carries out
    by: str = field(default_factory=ACTOR.get)


class Plan(Struct, kw_only=True):
    """It holds none of the words, since it is written down to survive a crash."""

    drop: set[str] = set()  # by `record_key`
    blank: set[str] = set()  # these stay, without the names that they hold
    vectors: set[int] = set()
    tombstones: list[r.Erasure] = []
    unsaid: dict[str, list[int]] = {}  # of each injection, the lines that go
    homes: dict[
        str, tuple[str, str]
    ] = {}  # of each session that also worked elsewhere: that project and branch

    def cleaned(self, record: Record) -> Record | None:
        if (key := record_key(record)) in self.drop:
            return None
        if isinstance(record, r.Injection) and record.id in self.unsaid:
            record = replace(record, text=without_lines(record.text, self.unsaid[record.id]), pointed=())
        if isinstance(record, r.Injection) and (key in self.blank or self.takes(*record.entries)):
            return replace(record, files=(), concepts=(), ahead_of=(), pointed=())
        if isinstance(record, r.Use) and (key in self.blank or self.takes(record.entry)):
            return replace(record, met=())
        if isinstance(record, r.Session) and key in self.blank:
            return replace(record, changed=(), branch="", transcripts=(), root="")
        if isinstance(record, r.Session) and record.id in self.homes:
            project, branch = self.homes[record.id]
            left = record if record.project == project else replace(record, transcripts=(), root="")
            return replace(left, project=project, branch=branch, changed=())
        # What told of both projects goes, so the rest of the session is refined again.
        if isinstance(record, r.Watermark) and record.id in self.homes:
            return replace(record, settled=None, enriched=None)
        if isinstance(record, r.Call) and record.session in self.homes and self.takes(*record.entries):
            return replace(record, entries=(), shared=())
        if isinstance(record, r.Task) and self.takes(record.handoff, record.checkpoint):
            return replace(record, handoff="", checkpoint="", next_step="", questions=(), risks=())
        return record

    def takes(self, *entry_ids: str) -> bool:
        return any(f"entry/{entry_id}" in self.drop for entry_id in entry_ids)
