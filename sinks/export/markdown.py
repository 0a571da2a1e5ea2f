"""The export for people: what is current in each project, with its sessions' conversations."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import IO, NamedTuple

from imprint.core.records import Entry, Link, Project, Record, Task

_MARKUP = re.compile(r"[\\`*\[\]<>&]|\b_|_\b")
_FIRST = ("intuition", "rule", "decision")


class _Item(NamedTuple):
    rank: int  # of its section
    heading: str
    time: float
    text: str


def write_markdown(file: IO[bytes], records: Iterable[Record]) -> None:
    names: dict[str, str] = {}
    items: defaultdict[str, list[_Item]] = defaultdict(list)  # by project
    for record in records:
        if isinstance(record, Project):
            names[record.id] = record.name
        elif isinstance(record, Entry) and not record.valid_to:
            text = "\n".join(_entry(record))
            items[record.project].append(_Item(*_section(record), record.valid_from.timestamp(), text))
        elif isinstance(record, Task):
            items[record.project].append(_Item(2, "Tasks", record.created.timestamp(), _task(record)))
        elif isinstance(record, Link) and record.kind == "fact" and not record.archived:
            items[record.project].append(_Item(2, "Facts", 0, _fact(record)))
    for project, held in items.items():
        file.write(f"# {_plain(names.get(project, project))}\n\n".encode())
        sections = defaultdict(list)  # those of one rank stand in the order of their first items
        for item in sorted(held, key=attrgetter("rank", "time", "text")):
            sections[item.rank, item.heading].append(item.text)
        for (_, heading), texts in sections.items():
            file.write("\n".join([f"## {heading}\n", *texts, ""]).encode())


def _task(task: Task) -> str:
    said = "\n\n".join(filter(None, [task.description, *task.notes, task.next_step]))
    state = f"{task.status}, {task.priority} priority"
    return "\n".join([f"### {_plain(task.title)}", "", state, *_fenced(said), ""])


def _fact(link: Link) -> str:
    until = f"{link.valid_to:%Y-%m-%d}" if link.valid_to else "now"
    said = _plain(f"{link.subject} {link.predicate} {link.object}")
    return f"- {said} ({link.valid_from:%Y-%m-%d} to {until})\n"


def _section(entry: Entry) -> tuple[int, str]:
    if entry.layer == "base" and entry.session:
        return 4, f"Session {_plain(entry.session)}"
    return (0 if entry.kind in _FIRST else 3 if entry.layer == "base" else 1), _plain(entry.kind.capitalize())


def _entry(entry: Entry) -> Iterator[str]:
    if entry.tool:
        yield f"- {_plain(entry.title)}\n"
        return
    about = [entry.kind, f"{entry.valid_from:%Y-%m-%d %H:%M} UTC", entry.id]
    about += ["pinned" if entry.pinned else "", entry.author, *entry.files[:10]]
    yield f"### {_plain(entry.title)}"
    yield ""
    yield _plain(" · ".join(filter(None, about)))
    if entry.text != entry.title:
        yield from _fenced(entry.text)
    yield ""


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def _fenced(text: str) -> list[str]:
    """Stored text stays text, whatever markup it holds."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return ["", f"{fence}text", text, fence] if text else []
