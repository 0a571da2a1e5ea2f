"""How an entry changes: a new revision, a repeat, and the archive."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from imprint.core.records import Entry

_CONTENT = ("title", "text", "kind", "key", "topic", "files", "concepts", "strength")


def says_the_same(known: Entry, entry: Entry) -> bool:
    same = all(getattr(known, name) == getattr(entry, name) for name in _CONTENT)
    return same and known.pinned >= entry.pinned


def revised(known: Entry, entry: Entry) -> tuple[Entry, Entry]:
    """The old revision, closed, and `entry` as the next. A revision cannot end before it began."""
    since = max(entry.valid_from, known.valid_to or known.valid_from)
    closed = replace(known, valid_to=known.valid_to or since, archived="", reason="")
    return closed, restored(
        replace(entry, id=known.id, revision=known.revision + 1, valid_from=since, author="")
    )


def is_repeat(first: Entry, entry: Entry, window: timedelta) -> bool:
    """For two entries with the same words."""
    return (
        not first.archived
        and abs(entry.valid_from - first.valid_from) < window
        and (first.kind, first.namespace, first.paths) == (entry.kind, entry.namespace, entry.paths)
        and first.title.lower() == entry.title.lower()
    )


def repeated(first: Entry, entry: Entry) -> Entry:
    """Counts the repeat, and keeps whatever it adds."""
    return replace(
        first,
        seen=first.seen + 1,
        last_seen=max(entry.valid_from, first.last_seen or first.valid_from),
        files=tuple(dict.fromkeys(first.files + entry.files)),
        concepts=tuple(dict.fromkeys(first.concepts + entry.concepts)),
        topic=first.topic or entry.topic,
        strength=max(first.strength, entry.strength),
        pinned=first.pinned or entry.pinned,
    )


def archived(entry: Entry, how: str, reason: str, now: datetime, by: str = "") -> Entry:
    return replace(entry, archived=how, reason=reason, archived_by=by, valid_to=max(now, entry.valid_from))


def restored(entry: Entry) -> Entry:
    return replace(entry, archived="", reason="", archived_by="", valid_to=None)
