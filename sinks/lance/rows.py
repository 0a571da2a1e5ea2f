"""What passes between the service and LanceDB's worker."""

from collections import defaultdict
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from imprint.core.records import Activity, Entry, Injection, Line, Record, Session, row_of

TableRow = tuple[str, tuple[Any, ...]]  # a table, and values in the order of its columns
Counted = dict[str, dict[int, tuple[Any, ...]]]  # by table, then by row


class Row(NamedTuple):
    """Of a shared store."""

    id: str
    born: int  # in microseconds; an erasure takes the rows that are no younger than itself
    body: str
    vectors: bytes = b""


class Page(NamedTuple):
    rows: list[Row]
    cursor: tuple[int, int]  # the table's version, or 0 while more rows wait; and the last row


class Progress(msgspec.Struct):
    """Of the view."""

    stamp: str = ""
    applied: int = 0
    versions: dict[str, int] = msgspec.field(default_factory=dict)


PROGRESS = "applied.json"


def progress_of(folder: Path) -> Progress:
    try:
        return msgspec.json.decode((folder / PROGRESS).read_bytes(), type=Progress)
    except (OSError, msgspec.DecodeError):
        return Progress()


def rows_in(line: Line) -> list[TableRow]:
    return list(filter(None, map(_counted, line.put)))


def counted(lines: list[list[TableRow]]) -> Counted:
    found: Counted = defaultdict(dict)
    for name, values in chain.from_iterable(lines):
        found[name][values[0]] = values
    return found


def _counted(record: Record) -> TableRow | None:
    match record:
        case Entry():
            described = (record.valid_to is None, record.kind, record.agent, record.outcome)
            return "entries", (record.row, record.project, *described, len(record.text.encode()))
        case Session():
            return "sessions", (row_of("Session", record.id), record.project, record.state)
        case Activity():
            return "activity", (row_of("Activity", record.id), record.project, record.kind)
        case Injection():
            return "injections", (row_of("Injection", record.id), record.project, record.tokens)
    return None
