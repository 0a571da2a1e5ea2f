"""Another tool's relations and deletions. They come last, since their entries may be in any of its files."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from imprint.core import times
from imprint.core.events import Event, Note, Seen
from imprint.core.ports import Store
from imprint.core.records import Entry, Record
from imprint.history.changes import Changes
from imprint.history.revisions import archived
from imprint.operations.links import relation
from imprint.operations.parts import Writer
from imprint.sources.files.file_text import Problems
from imprint.sources.other_tools.items import DELETED, Tie

_CHUNK = 200


async def import_ties(
    writer: Writer, ties: list[tuple[Tie, Problems]], read: set[str], dry_run: bool
) -> None:
    """`read` has the marks of the import's entries, stored or not."""
    now, store = times.now(), writer.store
    latest = {tie.id: (tie, problems) for tie, problems in sorted(ties, key=lambda pair: pair[0].time or now)}
    allowed: list[tuple[Tie, Event]] = []
    for tie, problems in latest.values():
        if not tie.predicate:
            continue
        ends = [tie.source] if tie.predicate == DELETED else [tie.source, tie.target]
        found = [store.find(end)[:1] if end else [] for end in ends]
        if all(found) and not dry_run:
            time, project, note = min(tie.time or now, now), found[0][0].project, Note(kind=tie.predicate)
            event = Event(kind="note", source="import", time=time, project=project, text=tie.note, note=note)
            allowed.append((tie, event))
        elif tie.predicate != DELETED and not all(f or e in read for f, e in zip(found, ends, strict=True)):
            problems.add(None, "a relation is left out, as one of its two notes is missing")
    for start in range(0, len(allowed), _CHUNK):
        part, events = zip(*allowed[start : start + _CHUNK], strict=True)
        await writer.edit_with(events, partial(_change, store, part), bulk=True)


def _change(store: Store, ties: Sequence[Tie], staged: list[Seen], records: list[Record]) -> None:
    """Each tie has passed the stages as a note, for its words and its project's consent."""
    changes = Changes(store)
    for given, seen in zip(ties, staged, strict=True):
        event = seen.event
        if seen.withheld or not event.note:
            continue
        tie = replace(given, time=event.time, predicate=event.note.kind, note=event.text)
        for source in changes.find(tie.source)[:1]:
            if tie.predicate == DELETED:
                _forget(changes, tie, source)
            elif (targets := changes.find(tie.target)) and targets[0].id != source.id:
                _relate(changes, tie, source, targets[0])
    records += changes.records()


def _forget(changes: Changes, tie: Tie, entry: Entry) -> None:
    """What was changed after its deletion, there or here, stays."""
    if not entry.archived and (time := tie.time or times.now()) >= (entry.last_seen or entry.valid_from):
        changes.put(archived(entry, "forgotten", f"in {tie.agent}", time))


def _relate(changes: Changes, tie: Tie, source: Entry, target: Entry) -> None:
    """Only a link that is new has any effect, so that a repeat undoes nothing that the user has done."""
    store, time = changes.store, tie.time or times.now()
    link = replace(relation(source, tie.predicate, target, tie.note, ""), valid_from=time)
    if link.id in store.links or store.tombstones.cover(time, [link.id], importing=True):
        return
    changes.keep(link)
    stands = source.archived != "forgotten" and source.reason != f"by {target.id}"
    if link.predicate == "supersedes" and stands and not target.archived:
        changes.put(archived(target, "superseded", f"by {source.id}", time))
