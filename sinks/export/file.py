"""Imprint's export: a header, each record in its last state, and a last line that counts them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import msgspec
from msgspec.structs import replace

from imprint.core import records as r
from imprint.core.flushing import flush
from imprint.core.records import Entry, Line, Record

NAME = "imprint-export"
Exported = r.Project | r.Session | Entry | r.Link | r.Task | r.Conflict | r.Action | r.Activity | r.LedgerLine


def last_states(
    journal: Callable[[], Iterable[Line]], wanted: Callable[[Exported], bool]
) -> Iterator[Exported]:
    """Projects first, and the rest in the order of their last writes, with an entry's revisions together."""
    last: dict[str, int] = {}
    projects: dict[str, r.Project] = {}
    revised: set[str] = set()
    for number, record in enumerate(_records(journal)):
        last[r.record_key(record)] = number
        if isinstance(record, r.Project):
            projects[record.id] = record
        elif isinstance(record, Entry) and record.revision > 1:
            revised.add(record.id)
    yield from map(portable, filter(wanted, projects.values()))
    revisions: defaultdict[str, dict[int, Entry]] = defaultdict(dict)
    for number, record in enumerate(_records(journal)):
        is_last = last[r.record_key(record)] == number
        if isinstance(record, Entry) and record.id in revised:
            revisions[record.id][record.revision] = record
            if is_last:
                history = [entry for _, entry in sorted(revisions.pop(record.id).items())]
                if wanted(history[-1]):
                    yield from history
        elif is_last and not isinstance(record, r.Project) and wanted(record):
            yield portable(record)


def portable(record: Exported) -> Exported:
    """Without what is true only on this machine: its folders' inodes, the files that are followed,
    and what a model may read."""
    if isinstance(record, r.Project):
        return replace(record, sightings=(), parting=())
    return replace(record, transcripts=(), live_since=None) if isinstance(record, r.Session) else record


def write_ndjson(file: IO[bytes], records: Iterable[Record]) -> None:
    encode, count = msgspec.json.Encoder().encode, 0
    file.write(encode({"format": NAME, "version": r.FORMAT_VERSION}) + b"\n")
    for record in records:
        file.write(encode(record) + b"\n")
        count += 1
    file.write(encode({"type": "end", "records": count}) + b"\n")


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A failure leaves no half export under that name."""
    draft = path.with_name(f".{path.name}.partial")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            flush(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _records(journal: Callable[[], Iterable[Line]]) -> Iterator[Exported]:
    return (record for line in journal() for record in line.put if isinstance(record, Exported))
