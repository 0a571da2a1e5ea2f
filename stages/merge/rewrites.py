"""A transcript's record whose words have changed since it was stored."""

from collections.abc import Collection
from datetime import datetime, timedelta

from imprint.core.filters import Filter
from imprint.core.records import MESSAGES, REQUESTS, Entry, source_mark
from imprint.history.changes import Changes
from imprint.history.revisions import archived, restored
from imprint.stages.merge.taking_back import take_back

REWRITTEN = "its transcript was rewritten"
_HOOK_DELAY = timedelta(seconds=5)
_MOST_NEARBY = 200


def supersede_former(changes: Changes, message: Entry, standing: Collection[str], now: datetime) -> None:
    """A message's id comes from its words, so its record is known by its place in the session.

    `standing` has the ids of messages that the transcript still holds.
    """
    if message.kind not in MESSAGES:
        return
    nearby = Filter(
        session=message.session,
        kinds=REQUESTS if message.kind in REQUESTS else (message.kind,),
        after=message.valid_from - _HOOK_DELAY,
        before=message.valid_from + _HOOK_DELAY,
    )
    former = [
        changes.relabel(archived(other, "superseded", REWRITTEN, now))
        for other in changes.select(nearby, _MOST_NEARBY)
        if _is_same_record(other, message)
        and not any(one == message.id or one in standing for one in (other.id, *other.sources))
        and is_as_captured(other)
    ]
    take_back(changes, former, REWRITTEN, now)


def bring_back(changes: Changes, message: Entry) -> Entry:
    """For words that a later rewrite has put back."""
    for part in changes.find(source_mark(message.id)):
        if part.reason == REWRITTEN and part.kind in MESSAGES:
            changes.relabel(restored(part))
    return changes.relabel(restored(message))


def is_as_captured(entry: Entry) -> bool:
    return entry.revision == 1 and not (entry.pinned or entry.archived)


def _is_same_record(other: Entry, message: Entry) -> bool:
    if (other.turn, other.namespace) != (message.turn, message.namespace):
        return False
    if other.source == "hook":  # it has the hook's time
        return bool(other.alias) and other.final == message.final
    return other.source == "transcript" and other.valid_from == message.valid_from
