"""Checks on a whole record from an export or another machine."""

from datetime import datetime

from msgspec.structs import asdict

from imprint.core.errors import ImprintError
from imprint.core.records import Entry, Record, Task, is_id

_TASK_STATUSES = ("todo", "in_progress", "handoff_ready", "blocked", "done", "cancelled")


def check_record(record: Record) -> None:
    if isinstance(record, Entry):
        sound = is_id(record.id) and 1 <= record.strength <= 10 and record.revision >= 1
        if (
            not sound
            or record.layer not in ("base", "refined", "rooted")
            or (record.source == "git" and not record.refs)
        ):
            raise ImprintError("the entry has a bad id, layer, strength or revision")
    if isinstance(record, Task) and not (
        record.status in _TASK_STATUSES and record.priority in ("low", "medium", "high")
    ):
        raise ImprintError("the task has a bad status or priority")
    for name, value in asdict(record).items():
        if isinstance(value, datetime) and (value.tzinfo is None or not 1 < value.year < 9999):
            raise ImprintError(f"`{name}` is out of range or has no time zone")
        if isinstance(value, int) and abs(value) >= 1 << 53:
            raise ImprintError(f"`{name}` is out of range")
