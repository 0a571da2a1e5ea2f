"""The one shape into which every other memory tool's records are read. Nothing in it is scrubbed yet."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import datetime
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct

from imprint.core.errors import ImprintError
from imprint.core.records import digest
from imprint.sources.files.file_text import Problems, export_text
from imprint.sources.json_input.head import JsonHead
from imprint.sources.json_input.items import Item, JsonItems
from imprint.sources.json_input.lenient import Json, embedded, mappings, moment, string


class Foreign(Struct, frozen=True, kw_only=True):
    id: str  # the entry's
    agent: str  # the tool that it comes from
    kind: str
    text: str
    alias: str = ""  # a mark that is the same on each of the tool's machines
    layer: str = "refined"
    title: str = ""
    project: str = ""  # a name or a path; empty if the file does not say
    personal: bool = False
    session: str = ""
    session_times: tuple[datetime | None, ...] = ()  # its start and end
    namespace: str = ""
    key: str = ""
    tool: str = ""
    category: str = ""
    files: tuple[str, ...] = ()
    concepts: tuple[str, ...] = ()
    strength: int | None = None
    force: float = 0.0
    pinned: bool = False
    seen: int = 1
    created: datetime | None = None
    updated: datetime | None = None
    archived: str = ""
    ended: datetime | None = None
    reason: str = ""
    sources: tuple[str, ...] = ()  # ids of entries, as are the next
    replaces: tuple[str, ...] = ()


class Tie(Struct, frozen=True, kw_only=True):
    """What a tool says about entries that may come from another file. Its ends are their ids or aliases."""

    id: str
    agent: str
    source: str
    predicate: str  # DELETED, with no target; empty while the tool has no verdict, or has withdrawn it
    target: str = ""
    note: str = ""
    time: datetime | None = None


DELETED = "was deleted"
Read = TypeVar("Read", bound=Foreign | Tie)
Reader = Callable[[str, Problems], Iterable[Foreign | Tie]]  # takes a path


class Tool(NamedTuple):
    """How to know another tool's files, and how to read them."""

    recognises: Callable[[JsonHead], bool]
    read: Reader
    tables: frozenset[str] = frozenset()  # that its SQLite database always has
    read_database: Reader | None = None


class Export:
    """The items in the lists of these names. Each round over them reads the file anew, so none is held.

    After the first, `fields` has the file's other members. Only that round reports what is wrong.
    """

    def __init__(self, path: str, groups: Collection[str], problems: Problems) -> None:
        self.fields: Json = {}
        self._path, self._groups, self._problems = path, groups, problems

    def __iter__(self) -> Iterator[Item]:
        problems, self._problems = self._problems, Problems(self._path, [])
        yield from (items := JsonItems(export_text(self._path, problems), self._groups, problems))
        self.fields = items.fields


def converted(
    items: Iterable[Item], convert: Callable[[str, Json], Iterable[Read]], problems: Problems
) -> Iterator[Read]:
    """`convert` takes a list's name and an item, and raises ImprintError for one that it cannot use."""
    for item in items:
        try:
            for one in convert(item.group, item.fields):
                if isinstance(one, Foreign) and not one.text.strip():
                    raise ImprintError("has no text")
                yield one
        except ImprintError as error:
            number = f" {item.fields['id']}" if type(item.fields.get("id")) is int else ""
            problems.add(item.line, f"item{number} of {item.group or 'the list'} {error}")


def report_unread(export: Export, problems: Problems) -> None:
    """A later version of the tool may export lists that its reader does not know."""
    for name, value in export.fields.items():
        if count := len(mappings(value)):
            named = f"the list `{name}`" if re.fullmatch(r"[A-Za-z_]{1,24}", name) else "a list"
            problems.add(None, f"left out: {named} ({count}), which is not known")


def foreign_id(tool: str, group: str, own_id: Any, *more: str) -> str:
    if not label(own_id):
        raise ImprintError("has no id")
    return digest("import", tool, group, label(own_id), *more)


def row_id(tool: str, group: str, own_id: Any, created: datetime | None) -> str:
    """Every store counts its rows from 1, so the time tells two machines' rows apart."""
    return foreign_id(tool, group, own_id, created.isoformat() if created else "")


def label(value: Any) -> str:
    is_whole = type(value) is int or (type(value) is float and value.is_integer())
    return str(int(value)) if is_whole else string(value).strip()


def words(value: Any) -> str:
    return string(value).replace("\r\n", "\n").strip()


def labels(value: Any) -> tuple[str, ...]:
    """From a list, a list as JSON in a string, or a single one."""
    value = embedded(value)
    found = value if isinstance(value, list) else [] if value == "null" else [value]
    return tuple(dict.fromkeys(filter(None, map(label, found))))


def number(value: Any) -> float | None:
    try:
        return found if math.isfinite(found := float(value)) else None
    except (TypeError, ValueError, OverflowError):
        return None


def strength(value: Any) -> int | None:
    return min(max(round(found), 1), 10) if (found := number(value)) else None


def flag(value: Any) -> bool:
    return value in (1, "1", "true")


def time_in(fields: Json, name: str) -> datetime | None:
    """A time that cannot be read is refused, as a guess would reorder the memories."""
    value = fields.get(name)
    if (time := moment(value)) is None and value and not label(value).startswith(("0001-", "1970-")):
        raise ImprintError(f"has a `{name}` that is no ISO 8601 time; write it like 2026-01-05T10:00:00Z")
    return time


def paragraphs(*parts: str) -> str:
    return "\n\n".join(dict.fromkeys(filter(None, parts)))


def bullets(value: Any, heading: str = "") -> str:
    lines = [f"- {line}" for line in labels(value)]
    return "\n".join([heading, *lines]).strip() if lines else ""
