"""Whole records from an export or another machine are checked and scrubbed like any other write."""

import re
from datetime import datetime
from typing import Any, TypeVar

from msgspec.structs import asdict, replace

from imprint.core.errors import ImprintError
from imprint.core.records import Entry, Record, Task
from imprint.stages.scrub import scrub_id, scrub_text

R = TypeVar("R", bound=Record)
is_id = re.compile(r"[0-9a-f]{16}").fullmatch
_NAMES = ("id", "name", "session", "namespace", "turn", "key", "claimed_by", "archived_by")
_TASK_STATUSES = ("todo", "in_progress", "handoff_ready", "blocked", "done", "cancelled")


def vetted(record: R) -> R:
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
    return replace(record, **{name: _vetted(name, value) for name, value in asdict(record).items()})


def _vetted(name: str, value: Any) -> Any:
    if isinstance(value, datetime) and (value.tzinfo is None or not 1 < value.year < 9999):
        raise ImprintError(f"`{name}` is out of range or has no time zone")
    if isinstance(value, int) and abs(value) >= 1 << 53:
        raise ImprintError(f"`{name}` is out of range")
    if isinstance(value, tuple):
        return tuple(_vetted(name, item) for item in value)
    if not isinstance(value, str) or is_id(value):
        return value
    return scrub_id(value) if name in _NAMES else scrub_text(value)
