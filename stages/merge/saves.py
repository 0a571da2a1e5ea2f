"""What a deliberate save amounts to: a new entry, a key's next revision, or a repeat."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from imprint.core.events import Event, Note
from imprint.core.records import Entry, words_mark
from imprint.history.changes import Changes, keeping
from imprint.history.revisions import archived, is_repeat, repeated, says_the_same

_RACE = timedelta(minutes=1)  # saves that are sent side by side can arrive out of order


def merge_save(
    changes: Changes, entry: Entry, event: Event, window: timedelta, now: datetime
) -> tuple[Entry, bool]:
    """The entry that stands for the save, and whether it is new."""
    known = changes.known(entry)
    if known and entry.key:
        if entry.valid_from + _RACE < known.valid_from <= now:
            return _backdated(changes, known, entry)
        entry = _filled_in(entry, known, event)
    if known and (known.archived or (entry.key and not says_the_same(known, entry))):
        return changes.revise(known, keeping(entry, known, "project")), True
    if known and (known.id == entry.id or known.valid_from == entry.valid_from):
        return known, False  # a replay
    same_words = [known] if known else changes.find(words_mark(entry.project, entry.text))
    if entry.kind == "rule":  # it is in force once, however often it is given
        window = timedelta.max
    first = next((other for other in same_words if is_repeat(other, entry, window)), None)
    if first and (known or not entry.key):
        return changes.put(repeated(first, entry)), False
    return (known, False) if known else (changes.put(entry), True)


def _filled_in(entry: Entry, known: Entry, event: Event) -> Entry:
    """What a save under a key leaves out, it does not mean to drop."""
    note = event.note or Note()
    entry = keeping(
        entry, known, *(name for name in ("kind", "topic", "strength") if not getattr(note, name))
    )
    return replace(
        entry,
        files=entry.files if event.files else tuple(dict.fromkeys(known.files + entry.files)),
        concepts=entry.concepts if note.concepts else tuple(dict.fromkeys(known.concepts + entry.concepts)),
    )


def _backdated(changes: Changes, known: Entry, entry: Entry) -> tuple[Entry, bool]:
    """An earlier value of a key is history, and must not take the place of a later one."""
    versions = changes.versions(known.id)
    if any((version.valid_from, version.text) == (entry.valid_from, entry.text) for version in versions):
        return known, False
    if replayed := changes.find(entry.id):
        return replayed[0], False
    until = min(version.valid_from for version in versions if version.valid_from > entry.valid_from)
    return changes.put(archived(replace(entry, key=""), "superseded", f"by {known.id}", until)), True
