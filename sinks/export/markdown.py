"""The export for people: what is current in each project, with its sessions' conversations."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import IO

from imprint.core.records import Entry, Link, Project, Record, Task

_MARKUP = re.compile(r"[\\`*\[\]<>&]|\b_|_\b")
_FIRST = ("intuition", "rule", "decision")


def write_markdown(file: IO[bytes], records: Iterable[Record]) -> None:
    names: dict[str, str] = {}
    held: defaultdict[str, defaultdict[tuple[int, str], list[tuple[float, str]]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for record in records:
        if isinstance(record, Project):
            names[record.id] = record.name
        elif isinstance(record, Entry) and not record.valid_to:
            held[record.project][_section(record)].append(
                (record.valid_from.timestamp(), "\n".join(_entry(record)))
            )
        elif isinstance(record, Task):
            said = "\n\n".join(filter(None, [record.description, *record.notes, record.next_step]))
            lines = [
                f"### {_plain(record.title)}",
                "",
                f"{record.status}, {record.priority} priority",
                *_fenced(said),
                "",
            ]
            held[record.project][2, "Tasks"].append((record.created.timestamp(), "\n".join(lines)))
        elif isinstance(record, Link) and record.kind == "fact" and not record.archived:
            until = f"{record.valid_to:%Y-%m-%d}" if record.valid_to else "now"
            said = _plain(f"{record.subject} {record.predicate} {record.object}")
            held[record.project][2, "Facts"].append(
                (0, f"- {said} ({record.valid_from:%Y-%m-%d} to {until})\n")
            )
    for project, sections in held.items():
        file.write(f"# {_plain(names.get(project, project))}\n\n".encode())
        for (_, heading), items in sorted(sections.items(), key=lambda item: (item[0][0], min(item[1])[0])):
            file.write("\n".join([f"## {heading}\n", *(text for _, text in sorted(items)), ""]).encode())


def _section(entry: Entry) -> tuple[int, str]:
    if entry.layer == "base" and entry.session:
        return 4, f"Session {_plain(entry.session)}"
    return (0 if entry.kind in _FIRST else 3 if entry.layer == "base" else 1), _plain(entry.kind.capitalize())


def _entry(entry: Entry) -> Iterator[str]:
    if entry.tool:
        yield f"- {_plain(entry.title)}\n"
        return
    about = [
        entry.kind,
        f"{entry.valid_from:%Y-%m-%d %H:%M} UTC",
        entry.id,
        "pinned" * entry.pinned,
        entry.author,
    ]
    yield from (
        f"### {_plain(entry.title)}",
        "",
        _plain(" · ".join(filter(None, [*about, *entry.files[:10]]))),
    )
    yield from (*_fenced(entry.text * (entry.text != entry.title)), "")


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def _fenced(text: str) -> list[str]:
    """Stored text stays text, whatever markup it holds."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return ["", f"{fence}text", text, fence] if text else []
