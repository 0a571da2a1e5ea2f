"""Undoing what came of a message, once the transcript shows that nobody typed it or that it was rewound."""

from datetime import datetime

from msgspec.structs import replace

from imprint.core.events import Event
from imprint.core.filters import Filter
from imprint.core.records import MESSAGES, Entry, source_mark, turn_mark
from imprint.history.changes import Changes, keeping
from imprint.history.revisions import archived, restored
from imprint.rules.weighing import citing, closed, rules_and_proposals, weigh
from imprint.stages.merge.actions import drop_request

_MOST_MESSAGES = 5000


def rewind(changes: Changes, event: Event, now: datetime) -> None:
    """The turns' tool calls stay as they are, since their changes may still be on disk."""
    said = changes.select(Filter(session=event.session, kinds=MESSAGES, flags=("main",)), _MOST_MESSAGES)
    gone = [
        changes.relabel(replace(message, rewound=True)) for message in said if is_taken_back(message, event)
    ]
    take_back(changes, gone, "its turn was rewound", now)


def is_taken_back(message: Entry, rewind: Event) -> bool:
    if rewind.since:
        return rewind.since <= message.valid_from < rewind.time
    return turn_mark(message.turn) in rewind.turns


def take_back(changes: Changes, messages: list[Entry], reason: str, now: datetime) -> None:
    if not messages:
        return
    project, session, ids = messages[0].project, messages[0].session, {message.id for message in messages}
    learned = changes.select(Filter(session=session, kinds=("learning",)), _MOST_MESSAGES)
    derived = [entry for message in messages for entry in changes.find(source_mark(message.id))]
    for entry in [*learned, *derived]:
        if entry.kind not in ("proposal", *MESSAGES) and not (
            ids.isdisjoint(entry.sources) or entry.archived or entry.pinned
        ):
            changes.put(archived(entry, "orphaned", reason, now))
    for message in messages:
        drop_request(changes, message)
    withdrawn = set()
    for rule in rules_and_proposals(changes, project):
        can_go = rule.basis and rule.archived in ("", "superseded") and not rule.pinned
        if not can_go or ids.isdisjoint(rule.sources):
            continue
        # A rule that they brought back from being dropped is dropped again.
        was_dropped = any(v.valid_to and v.valid_to < rule.valid_from for v in _earlier(changes, rule)[-1:])
        kept = _still_behind(changes, rule, ids)
        changes.relabel(kept or archived(rule, "forgotten" if was_dropped else "retracted", reason, now))
        if kept is None or kept.kind != rule.kind:
            withdrawn.add(f"by {rule.id}")
    for old in closed(changes, project):
        if old.archived == "superseded" and old.reason in withdrawn:
            weigh(changes, changes.put(restored(old)))


def _still_behind(changes: Changes, rule: Entry, gone: set[str]) -> Entry | None:
    """The rule as it is without those messages."""
    rest = citing(changes, rule, [source for source in rule.sources if source not in gone])
    if not rest.sources:
        return None
    # A proposal that one of them made stand is a proposal again.
    earlier = _earlier(changes, rule)
    before = earlier[-1] if earlier and rule.kind == "rule" else None
    if before and before.kind == "proposal" and set(rest.sources) <= set(before.sources):
        return keeping(rest, before, "kind", "title", "text", "strength", "basis", "force")
    return rest


def _earlier(changes: Changes, rule: Entry) -> list[Entry]:
    return [version for version in changes.versions(rule.id) if version.revision < rule.revision]
