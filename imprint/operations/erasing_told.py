"""Which lines of what agents were told an erasure takes. The others stay, to show what was said."""

import re
from collections.abc import Callable, Collection, Iterable
from datetime import datetime

from imprint.core.records import ERASED, SHORT_ID, Entry, Injection, Record, Task
from imprint.recall.recap import EARLIER_FILES

_NAMED = re.compile(rf"\b[0-9a-f]{{{SHORT_ID}}}")


def lines_to_erase(
    records: Iterable[Record],
    gone: Collection[str],
    captured: Collection[tuple[str, str]],
    until: datetime,
    matches: Callable[[str], bool],
) -> dict[str, list[int]]:
    """By injection. `gone` are ids, and `captured` the projects and sessions that lose captured entries.

    A line about a session draws on all of it and names one entry. A list of commands, or of other
    sessions' files, names none.
    """
    named = {one[:SHORT_ID] for one in gone}
    projects, sessions = {project for project, _ in captured}, {session for _, session in captured if session}
    retelling: set[str] = set()
    found: dict[str, list[int]] = {}
    for record in records:
        if isinstance(record, Entry) and record.layer == "base" and record.session in sessions:
            retelling.add(record.id[:SHORT_ID])
        elif isinstance(record, Task) and (record.handoff in gone or record.checkpoint in gone):
            named.add(record.id[:SHORT_ID])  # its next step comes from there
        elif isinstance(record, Injection) and record.text:
            is_earlier = record.time <= until
            unnamed = (one for one in record.entries if one[:SHORT_ID] not in record.text)
            unnamed_go = any(one in gone for one in unnamed)
            lists_go = is_earlier and record.project in projects
            lost = [named, retelling] if is_earlier else [named]
            if numbers := _lines(record.text, lost, lists_go, unnamed_go, matches):
                found[record.id] = numbers
    return found


def without_lines(text: str, numbers: Collection[int]) -> str:
    return "\n".join(ERASED if at in numbers else line for at, line in enumerate(text.split("\n")))


def _lines(
    text: str, lost: list[set[str]], lists_go: bool, unnamed_go: bool, matches: Callable[[str], bool]
) -> list[int]:
    lines, numbers, heading = text.split("\n"), list[int](), list[int]()
    for at, line in enumerate(lines):
        ids = _NAMED.findall(line)
        goes_on = line.startswith(" ") and at - 1 in numbers
        is_unnamed = " id " not in line.partition("]")[0] and not line.startswith("<")
        if line.endswith(":") and not line.startswith(("- ", " ")):
            heading = [at]  # it may name a file of the lines under it
        if (
            goes_on
            or (is_unnamed and (unnamed_go or (lists_go and line.startswith("- "))))
            or (lists_go and EARLIER_FILES in line)
            or any(not some.isdisjoint(ids) for some in lost)
            or matches(line)
        ):
            numbers += [*heading, at]
    # The words may run from one line into the next.
    is_left = matches("\n".join(line for at, line in enumerate(lines) if at not in numbers))
    return list(range(len(lines))) if is_left else sorted(set(numbers))
